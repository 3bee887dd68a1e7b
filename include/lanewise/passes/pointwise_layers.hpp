// A one-dimensional convolution of one tap is a fully connected layer on each step. Only in that form can it take the
// element-wise functions after it as steps, such as the residual sum of a WaveNet. The layer keeps its name.
#pragma once

#include <utility>
#include <vector>

#include "lanewise/passes/tables.hpp"
#include "lanewise/spec/conv1d.hpp"
#include "lanewise/spec/fully_connected.hpp"

namespace lanewise::detail {

inline void conv1d_as_dense(Graph& graph, Vertex& layer) {
  if (producer<Conv1dSpec>(layer.output()) == nullptr || layer.readers != 1 ||
      pointwise(layer.uses[0][0].reader->output()) == nullptr)
    return;
  const auto [weights, bias, options] = layer.operation().arguments<Conv1dSpec>();
  Checker check("conv1d_as_dense");
  const Conv1dLayer placed = Conv1dSpec::place(check, layer.inputs[0].info().shape, {weights, bias, options});
  const WindowAxis& steps = placed.steps;
  if (steps.span() != 1 || steps.stride != 1 || steps.padded() != steps.input || options.groups != 1 ||
      options.channels_first || options.streaming || options.block != 1)
    return;

  // With one tap, each order of the weights is that of a matrix.
  const Filter& filter = placed.filter;
  const bool by_output = filter.inputs.stride == 1 && filter.outputs.stride == filter.inputs.extent;
  std::vector<Constant> constants = layer.operation().constants;
  const Shape matrix = by_output ? Shape{filter.outputs.extent, filter.inputs.extent}
                                 : Shape{filter.inputs.extent, filter.outputs.extent};
  constants[0] = constants[0]
                     .described_as(constants[0].info().with_shape(matrix))
                     .as_weights(by_output ? WeightOrder::oi : WeightOrder::io,
                                 {weights.channel_scales.begin(), weights.channel_scales.end()});
  const Operation dense =
      Operation::of<FullyConnectedSpec>({.clamp = options.clamp, .last_axis = true}, std::move(constants));
  const Edge y = graph.add(layer.node.name, dense, {layer.inputs[0]}, {.params = {layer.output().info().params}});
  if (!y) return;
  Graph::swap_names(layer, *y.from);
  graph.replace(layer.output(), y);
}

}  // namespace lanewise::detail
