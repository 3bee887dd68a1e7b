// Bilinear and cubic resizing of quantised values, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "lanewise/core/layout.hpp"
#include "lanewise/kernels/precise/path.hpp"
#include "lanewise/kernels/resize/filter_taps.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

class PreciseResize {
 public:
  // Pixels of both signs may cancel. A float sum rounds once for each tap, up to the block size of `long_sum`.
  static double float_error(const Signature& tensors, const ResizeAxis& down, const ResizeAxis& across) {
    double terms = Coding(tensors.inputs[0]).reach(), roundings = 4;
    for (const ResizeAxis* axis : {&down, &across}) {
      if (axis->options.kind == ResizeKind::bicubic) terms *= FilterTaps<double>(*axis, tensors.memory).gain;
      roundings += static_cast<double>(std::min<std::size_t>(FilterTaps<double>::most_taps(*axis), 34));
    }
    return roundings * float_rounding * terms;
  }

  PreciseResize(const Signature& tensors, const ResizeAxis& down, const ResizeAxis& across)
      : input_(planes_of(tensors.inputs[0].shape, tensors.inputs[0].axes())),
        rows_(down, tensors.memory),
        columns_(across, tensors.memory) {}

  // A unit is an output row. Scratch holds the input rows that it is made of, blended into one.
  Work work() const {
    const std::size_t length = input_.width * input_.depth, outputs = columns_.pixels.size() * input_.depth;
    return {input_.depth == 0 ? 0 : input_.count * rows_.pixels.size(),
            saturating_product(length + outputs, 4 * (rows_.pitch + columns_.pitch)),
            saturating_product(length, sizeof(double))};
  }

  void run(const PreciseTensors& tensors, Interval units, double* blended) const {
    const std::size_t depth = input_.depth, length = input_.width * depth, height = rows_.pixels.size();
    // Weights such as 1/3 are not exact in doubles either. A sum as small as their rounding is one that cancels to 0.
    const double noise = 0x1p-48 * rows_.gain * columns_.gain * tensors.input.reach();
    std::size_t at = units.first * columns_.pixels.size() * depth;
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t y = unit % height, top = unit / height * input_.height + rows_.pixels[y].first;
      std::fill_n(blended, length, 0.0);
      for (std::size_t k = 0; k < rows_.pixels[y].size(); ++k) {
        const double weight = rows_.weights[y * rows_.pitch + k];
        for (std::size_t i = 0; i < length; ++i) blended[i] += weight * tensors.real((top + k) * length + i);
      }
      for (std::size_t x = 0; x < columns_.pixels.size(); ++x) {
        const Interval pixels = columns_.pixels[x];
        for (std::size_t c = 0; c < depth; ++c) {
          double sum = 0;
          for (std::size_t k = 0; k < pixels.size(); ++k)
            sum += columns_.weights[x * columns_.pitch + k] * blended[(pixels.first + k) * depth + c];
          tensors.store(at++, std::abs(sum) <= noise ? 0 : sum);
        }
      }
    }
  }

 private:
  Planes input_;
  FilterTaps<double> rows_, columns_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
