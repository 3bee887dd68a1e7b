// Stores a layer's float weights as integers, with a scale for each output channel.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/net/operation.hpp"
#include "lanewise/spec/conv_transpose2d.hpp"

namespace lanewise::detail {

// Calls visit(i) for the position of each of an output's weights.
template <class Visit>
void for_each_weight(const Filter& filter, std::size_t output, Visit visit) {
  for (std::size_t y = 0; y < filter.height.extent; ++y) {
    for (std::size_t x = 0; x < filter.width.extent; ++x) {
      const std::size_t start = filter.start_of(output) + y * filter.height.stride + x * filter.width.stride;
      for (std::size_t i = 0; i < filter.inputs.extent; ++i) visit(start + i * filter.inputs.stride);
    }
  }
}

// A channel's largest magnitude becomes the highest stored value. The weights must be finite.
template <Quantised D>
Constant quantised_weights(const Constant& reals, const Filter& filter) {
  using T = typename D::Storage;
  const Pages memory = Pages::for_overwrite(reals.shape().elements() * sizeof(T));
  const std::span<const float> values = reals.values<float>();
  T* const stored = reinterpret_cast<T*>(memory.data());
  std::vector<float> scales(filter.outputs.extent);
  for (std::size_t output = 0; output < scales.size(); ++output) {
    float largest = 0;
    for_each_weight(filter, output, [&](std::size_t i) { largest = std::max(largest, std::abs(values[i])); });
    // A channel of zeros still needs a fine scale, since its bias is rounded to it.
    const float scale = scales[output] = std::max(largest / std::numeric_limits<T>::max(), 0x1p-40F);
    for_each_weight(filter, output, [&](std::size_t i) { stored[i] = static_cast<T>(std::lrint(values[i] / scale)); });
  }
  return Constant(TensorInfo<D>(reals.shape()), memory).as_weights(reals.weights().order, std::move(scales));
}

// `data` is the layer's input, in the layout that it reads.
inline void quantise_weights(Operation& layer, const Description& data) {
  if (layer.constants.empty() || !layer.constants[0].info().is<F32>()) return;
  Checker check("quantise");
  const Constant& reals = layer.constants[0];
  const Filter filter = layer.is<ConvTranspose2dSpec>()
                            ? ConvTranspose2dSpec::place(check, data, layer.arguments<ConvTranspose2dSpec>()).filter
                            : filter_of(check, reals.weights(), reals.shape().rank());
  layer.constants[0] = data.element_size == 1 ? quantised_weights<QASYMM8_SIGNED>(reals, filter)
                                              : quantised_weights<QS16>(reals, filter);
}

}  // namespace lanewise::detail
