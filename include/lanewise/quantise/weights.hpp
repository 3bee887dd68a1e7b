// Stores a layer's float weights as integers, with a scale for each output channel, and corrects its bias for their
// rounding.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/quantise/ranges.hpp"
#include "lanewise/quantise/tensors.hpp"

namespace lanewise::detail {

// The F32 weights of a layer, and the channel of its input that each one multiplies.
class FloatWeights {
 public:
  static bool held_by(const Vertex& vertex) {
    return is_product(vertex) && !vertex.operation().constants.empty() &&
           vertex.operation().constants[0].info().is<F32>();
  }

  // Whether the channels of the layer's input and of its output are their last axes.
  static bool has_channels_last(const Vertex& layer) {
    const auto* const dense = layer.node.options<FullyConnectedOptions>();
    return bias_period(layer) != 0 && channel_count(layer.inputs[0]) != 0 &&
           (dense == nullptr || dense->flattened_from == FlattenedFrom::input);
  }

  explicit FloatWeights(const Vertex& layer)
      : values(layer.operation().constants[0].values<float>()),
        filter(filter_in(layer)),
        channels_(std::max<std::size_t>(channel_count(layer.inputs[0]), 1)),
        groups_(has_channels_last(layer) ? std::max<std::size_t>(channels_ / filter.inputs.extent, 1) : 1) {}

  // Calls visit(position, channel) for each weight of one output, with its index in `values` and the input channel that
  // it multiplies. Each group of outputs reads its own channels, and a layer that flattens its input reads each channel
  // many times. `channel` is meaningful only if `has_channels_last`.
  template <class Visit>
  void for_each(std::size_t output, Visit visit) const {
    const std::size_t first = output / (filter.outputs.extent / groups_) * filter.inputs.extent % channels_;
    for (std::size_t y = 0; y < filter.height.extent; ++y) {
      for (std::size_t x = 0; x < filter.width.extent; ++x) {
        const std::size_t start = filter.start_of(output) + y * filter.height.stride + x * filter.width.stride;
        for (std::size_t i = 0, c = first; i < filter.inputs.extent; ++i, c = c + 1 == channels_ ? 0 : c + 1)
          visit(start + i * filter.inputs.stride, c);
      }
    }
  }

  std::span<const float> values;
  Filter filter;

 private:
  static Filter filter_in(const Vertex& layer) {
    Checker check("quantise");
    const Operation& operation = layer.operation();
    const Constant& weights = operation.constants[0];
    if (!operation.is<ConvTranspose2dSpec>()) return filter_of(check, weights.weights(), weights.shape().rank());
    const Description data = layer.inputs[0].info().with_layout(layer.node.recipe.data.layout);
    return ConvTranspose2dSpec::place(check, data, operation.arguments<ConvTranspose2dSpec>()).filter;
  }

  std::size_t channels_, groups_;
};

// Factors that even out the channels' ranges. Each channel of the quantised layer's input or output is that of the
// float layer times its factor, and the weights make up for it. An empty list stands for ones.
struct LayerFactors {
  std::span<const float> input{}, output{};
};

// The share of a channel's outputs that one weight adds to. A transposed convolution spreads each input pixel over
// several output pixels, and a weight serves only one of those.
inline double share_of_outputs(const Vertex& layer) {
  const auto* const options = layer.node.options<ConvTranspose2dOptions>();
  return options == nullptr ? 1 : 1.0 / options->stride.height / options->stride.width;
}

// The layer's weights and bias, with the weights stored in D. An output's largest weight becomes the highest stored
// value. Rounding a weight w to r moves the mean of its output by (r - w) * mean(x), which is taken out of the bias.
// The weights must be finite.
template <Quantised D>
std::vector<Constant> quantised_constants(const Vertex& layer, const ChannelRanges& input, LayerFactors factors) {
  using T = typename D::Storage;
  const std::vector<Constant>& old = layer.operation().constants;
  const FloatWeights weights(layer);
  const std::size_t channels = std::max<std::size_t>(channel_count(layer.inputs[0]), 1);
  std::vector<float> divisors(channels, 1);
  std::vector<double> means(channels);
  std::ranges::copy(factors.input, divisors.begin());
  for (std::size_t c = 0; FloatWeights::has_channels_last(layer) && c < input.channels(); ++c)
    means[c] = input.certain_mean(c) * static_cast<double>(divisors[c]) * share_of_outputs(layer);

  const Pages memory = Pages::for_overwrite(weights.values.size() * sizeof(T));
  T* const stored = reinterpret_cast<T*>(memory.data());
  const ChannelValues old_bias = old.size() > 1 ? old[1].channel_values() : ChannelValues();
  std::vector<float> scales(weights.filter.outputs.extent), bias(scales.size());
  for (std::size_t o = 0; o < scales.size(); ++o) {
    float largest = 0;
    weights.for_each(o, [&](std::size_t i, std::size_t c) {
      largest = std::max(largest, std::abs(weights.values[i] / divisors[c]));
    });
    // A channel of zeros still needs a small quantisation scale, since the step to which its bias is rounded is
    // proportional to that scale.
    const float scale = std::max(largest / std::numeric_limits<T>::max(), 0x1p-40F);
    double shift = 0;
    weights.for_each(o, [&](std::size_t i, std::size_t c) {
      const float weight = weights.values[i] / divisors[c];
      stored[i] = static_cast<T>(std::lrint(weight / scale));
      shift += static_cast<double>(static_cast<float>(stored[i]) * scale - weight) * means[c];
    });
    const float gain = factors.output.empty() ? 1 : factors.output[o];
    scales[o] = scale * gain;
    bias[o] = static_cast<float>(value_or(old_bias, o, 0) - shift) * gain;
  }
  return {Constant(TensorInfo<D>(old[0].shape()), memory).as_weights(old[0].weights().order, std::move(scales)),
          Constant(Bias(bias))};
}

// The same operation with integer weights of `size` bytes each. Weights that are integers already stay as they are.
inline Operation with_quantised_weights(const Vertex& layer, std::size_t size, const ChannelRanges& input,
                                        LayerFactors factors = {}) {
  Operation operation = layer.operation();
  if (FloatWeights::held_by(layer)) {
    operation.constants = size == 1 ? quantised_constants<QASYMM8_SIGNED>(layer, input, factors)
                                    : quantised_constants<QS16>(layer, input, factors);
  }
  return operation;
}

}  // namespace lanewise::detail
