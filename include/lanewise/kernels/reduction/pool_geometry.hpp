// Where the windows of a pool lie. Nothing here depends on the pool's dtype or kind.
#pragma once

#include <cstddef>

#include "lanewise/core/executor.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise::detail {

struct PoolGeometry {
  Planes planes;
  Window window;
  bool count_padding;

  // The elements of one axis that an output reads: `count` of them, a dilation apart, from `first` on.
  struct Inputs {
    std::size_t first, count;
  };

  static Inputs inputs(const WindowAxis& axis, std::size_t output) {
    const std::size_t start = output * axis.stride;
    const Interval taps = axis.inside(start, axis.dilation, axis.taps);
    return {start + taps.first * axis.dilation - axis.before, taps.size()};
  }

  // The number of taps along one axis that count towards an average. Taps in the padding count only with
  // `count_padding`, and taps beyond the padding never count.
  float divisor(const WindowAxis& axis, std::size_t output) const {
    const WindowAxis counted = count_padding ? WindowAxis{.input = axis.padded()} : axis;
    return static_cast<float>(counted.inside(output * axis.stride, axis.dilation, axis.taps).size());
  }

  // A unit is one row of outputs.
  Work work() const {
    return {planes.depth == 0 ? 0 : planes.count * window.rows.output,
            saturating_product(window.columns.output * planes.depth, window.rows.taps * window.columns.taps)};
  }
};

}  // namespace lanewise::detail
