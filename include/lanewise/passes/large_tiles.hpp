// Lets convolutions use Winograd's larger tiles, where those are faster.
#pragma once

#include "lanewise/graph/graph.hpp"
#include "lanewise/kernels/convolution/winograd_side.hpp"
#include "lanewise/spec/conv2d.hpp"

namespace lanewise::detail {

inline void use_large_tiles(Graph& /*graph*/, Vertex& layer) {
  if (!layer.operation().is<Conv2dSpec>() || !layer.node.outputs[0].is<F32>()) return;
  Conv2dOptions& options = *layer.operation().options<Conv2dOptions>();
  const Description x = layer.inputs[0].info().with_layout(layer.node.recipe.data.layout);
  Checker check("large_tiles");
  const ConvLayer placed = Conv2dSpec::place(check, x, layer.operation().arguments<Conv2dSpec>());
  if (!check || !options.winograd) return;
  const ConvShape shape =
      ConvShape::of_images(x.shape, x.axes(), placed.window, placed.filter.outputs.extent, to_size(options.groups));
  if (winograd_side(shape, true) == 4) options.large_tiles = true;
}

}  // namespace lanewise::detail
