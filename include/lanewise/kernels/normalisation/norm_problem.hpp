// What the kernels of layer, RMS, group, instance and Lp norms are given.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory_resource>

#include "lanewise/core/buffer.hpp"
#include "lanewise/core/weights.hpp"
#include "lanewise/kernels/normalisation/moments.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The tensor is [outer, groups * channels, positions] if it is planar, and otherwise [outer, positions, groups *
// channels]. A set is one group of one outer index. Each channel has a scale and a bias, unless both are null.
struct NormProblem {
  std::size_t outer, groups, channels, positions;
  NormStatistic statistic;
  const float *scale = nullptr, *bias = nullptr;
};

// The number of weights that a plan keeps: a scale and a bias for each channel, if either is given.
inline std::size_t norm_weight_count(const ChannelValues& scale, const ChannelValues& bias) {
  const auto count = [](const ChannelValues& values) { return values.present() ? values.stored.shape.elements() : 0; };
  return 2 * std::max(count(scale), count(bias));
}

// All the scales, then all the biases, and then `padding` zeros. It is empty if neither is given.
template <std::floating_point T>
LANEWISE_NOINLINE Buffer<T> norm_weights(const ChannelValues& scale, const ChannelValues& bias, std::size_t padding,
                                         std::pmr::memory_resource* memory) {
  const std::size_t channels = norm_weight_count(scale, bias) / 2;
  Buffer<T> weights(channels == 0 ? 0 : 2 * channels + padding, memory);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    weights[channel] = static_cast<T>(value_or(scale, channel, 1));
    weights[channels + channel] = static_cast<T>(value_or(bias, channel, 0));
  }
  return weights;
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
