// A transposed convolution as several ordinary ones. Outputs that are a stride apart meet the same taps, so each such
// phase of the output is a convolution of the input at stride 1, with a part of the filter.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <numeric>
#include <utility>

#include "lanewise/core/buffer.hpp"
#include "lanewise/spec/conv_transpose2d.hpp"

namespace lanewise::detail {

// A layer that writes the same memory, and suits the kernel better.
inline TransposedLayer simplified(TransposedLayer layer, bool planar) {
  Filter& filter = layer.filter;
  TransposedAxis& x = layer.columns;
  // If windows just tile a row, the pixels of each are like one pixel with more channels, which fill more lanes.
  if (!planar && layer.groups == 1 && x.taps == x.stride && x.dilation == 1 && x.before == 0 &&
      x.output == x.input * x.stride) {
    filter.group = {filter.outputs.extent, filter.width.stride};
    filter.outputs.extent *= x.taps;
    filter.width = {};
    x = {.input = x.input, .output = x.input};
  }
  // One row is laid out as one column is, and a column can be cut into bands.
  if (layer.rows.input == 1 && layer.rows.output == 1) {
    std::swap(layer.rows, layer.columns);
    std::swap(filter.height, filter.width);
  }
  return layer;
}

// Along one axis. Output first + q * stride is the sum, for j below `taps`, of tap last_tap - j * tap_step times the
// padded input at origin + q + j * spacing.
struct Phase {
  std::size_t first = 0, outputs = 0, taps = 0, last_tap = 0, origin = 0;
};

struct AxisPhases {
  AxisPhases(const TransposedAxis& axis, std::pmr::memory_resource* memory)
      : stride(axis.stride),
        output(axis.output),
        tap_step(stride / std::gcd(stride, axis.dilation)),
        spacing(axis.dilation / std::gcd(stride, axis.dilation)),
        window{.input = axis.input, .output = divide_up(output, stride)},
        phases_(std::min(axis.taps, tap_step), memory) {
    const auto step = static_cast<std::ptrdiff_t>(stride);
    // Where a tap of the first input lands.
    const auto landing = [&](std::size_t tap) {
      return static_cast<std::ptrdiff_t>(tap * axis.dilation) - axis.before;
    };
    const auto start = [&](const Phase& phase) {
      return (static_cast<std::ptrdiff_t>(phase.first) - landing(phase.last_tap)) / step;
    };
    std::ptrdiff_t lowest = 0;
    for (std::size_t tap = 0; tap < phases_.size(); ++tap) {
      const auto first = static_cast<std::size_t>((landing(tap) % step + step) % step);
      if (first >= output) continue;
      const std::size_t taps = divide_up(axis.taps - tap, tap_step);
      phases_[count_] = {first, divide_up(output - first, stride), taps, tap + (taps - 1) * tap_step};
      lowest = std::min(lowest, start(phases_[count_++]));
    }
    window.before = static_cast<std::size_t>(-lowest);
    for (std::size_t i = 0; i < count_; ++i) {
      Phase& phase = phases_[i];
      phase.origin = static_cast<std::size_t>(start(phase) - lowest);
      window.taps = std::max(window.taps, phase.origin + (phase.taps - 1) * spacing + 1);
    }
  }

  // Only the phases that have taps are listed.
  const Phase* begin() const { return phases_.data(); }
  const Phase* end() const { return begin() + count_; }
  std::size_t size() const { return count_; }
  bool has_gaps() const { return count_ < std::min(stride, output); }

  // A phase's part of one axis of the filter. Its stride is negative, and wraps round.
  Filter::Axis part(const Phase& phase, Filter::Axis whole) const { return {phase.taps, 0 - tap_step * whole.stride}; }

  std::size_t stride, output, tap_step, spacing;
  WindowAxis window;  // One that covers every phase's.

 private:
  Buffer<Phase> phases_;
  std::size_t count_ = 0;
};

}  // namespace lanewise::detail
