// Writes a layer as a DynamicFullyConnected, which quantises each row of its input with a range of its own as it runs.
// That suits data in which a few tokens or pixels have huge values. A 1x1 convolution is such a layer on pixels.
#pragma once

#include <cstddef>
#include <optional>

#include "lanewise/quantise/weights.hpp"

namespace lanewise::detail {

// The options of the fully connected layer that computes the same as this node, if there is one.
inline std::optional<FullyConnectedOptions> as_fully_connected(const Vertex& vertex) {
  const Operation& operation = vertex.operation();
  if (operation.is<FullyConnectedSpec>()) return *operation.options<FullyConnectedOptions>();
  if (!is_any_of<Conv1dSpec, Conv2dSpec>(operation) || !FloatWeights::has_channels_last(vertex)) return std::nullopt;
  const Shape &input = vertex.inputs[0].info().shape, &output = vertex.node.outputs[0].shape;
  const std::size_t last = input.rank() - 1;
  if (operation.constants[0].shape().elements() != input[last] * output[last] ||
      first_axes(input, last) != first_axes(output, last))
    return std::nullopt;
  // With one tap and a stride of 1, an output that has the input's size has no padding.
  const auto dense = [](const auto& options, bool unsuited) -> std::optional<FullyConnectedOptions> {
    if (unsuited || options.groups != 1) return std::nullopt;
    return FullyConnectedOptions{.clamp = options.clamp, .last_axis = true};
  };
  if (const auto* const image = operation.options<Conv2dOptions>())
    return dense(*image, image->stride.height != 1 || image->stride.width != 1);
  const Conv1dOptions& sequence = *operation.options<Conv1dOptions>();
  return dense(sequence, sequence.stride != 1 || sequence.streaming);
}

// `constants` are the layer's 8-bit weights and its bias.
inline Operation per_row_operation(const FullyConnectedOptions& options, std::vector<Constant> constants) {
  Checker check("quantise");
  const Weights weights = constants[0].weights();
  const Filter filter = filter_of(check, weights, weights.shape.rank());
  const std::size_t inputs = filter.inputs.extent, outputs = filter.outputs.extent;
  const bool by_output = filter.inputs.stride == 1;
  constants[0] =
      constants[0]
          .described_as(constants[0].info().with_shape(by_output ? Shape{outputs, inputs} : Shape{inputs, outputs}))
          .as_weights(by_output ? WeightOrder::oi : WeightOrder::io,
                      {weights.channel_scales.begin(), weights.channel_scales.end()});
  return Operation::of<DynamicFullyConnectedSpec>(options, std::move(constants));
}

}  // namespace lanewise::detail
