// Folds a border of zeros into the padding of the convolutions that read it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "lanewise/graph/graph.hpp"
#include "lanewise/spec/conv2d.hpp"
#include "lanewise/spec/depthwise_conv2d.hpp"
#include "lanewise/spec/pad.hpp"

namespace lanewise::detail {

template <OperatorSpec Layer>
bool absorb_pad(Vertex& layer, const PadOptions& pad) {
  if (!layer.operation().is<Layer>()) return false;
  const Description padded = layer.inputs[0].info().with_layout(layer.node.recipe.data.layout);
  const ImageAxes axes = padded.axes();
  if (layer.varies() && layer.node.options<typename Layer::Options>()->padding.automatic) return false;
  for (const std::size_t axis : {axes.batch, axes.channels}) {
    if (pad.before[axis] != 0 || pad.after[axis] != 0) return false;
  }
  // A layer cannot pad an image that has no rows or no columns.
  const Dims inner = layer.inputs[0].from->inputs[0].shape();
  if (inner[axes.height].least() <= 0 || inner[axes.width].least() <= 0) return false;
  Checker check("fold_pads");
  const auto [rows, columns] = Layer::place(check, padded, layer.operation().arguments<Layer>()).window;
  if (std::max(rows.padded(), columns.padded()) > to_size(std::numeric_limits<int>::max())) return false;
  layer.operation().options<typename Layer::Options>()->padding = {
      static_cast<int>(rows.before + pad.before[axes.height]), static_cast<int>(rows.after + pad.after[axes.height]),
      static_cast<int>(columns.before + pad.before[axes.width]),
      static_cast<int>(columns.after + pad.after[axes.width])};
  return true;
}

inline void fold_pad(Graph& graph, Vertex& layer) {
  const Vertex* const border = producer<PadSpec>(layer.inputs[0]);
  if (border == nullptr || !border->operation().varying.empty()) return;
  const PadOptions& pad = *border->node.options<PadOptions>();
  const Edge inner = border->inputs[0];
  if (!is_constant_border(pad) || magnitude_bits(pad.value) != 0 ||
      inner.info().params != layer.inputs[0].info().params || inner.shape().elements() == 0)
    return;
  if (absorb_pad<Conv2dSpec>(layer, pad) || absorb_pad<DepthwiseConv2dSpec>(layer, pad))
    graph.reconnect(layer, 0, inner);
}

}  // namespace lanewise::detail
