// Bilinear and cubic resizing of quantised values, in double precision.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/core/layout.hpp"
#include "lanewise/kernels/precise/path.hpp"
#include "lanewise/kernels/resize/filter_taps.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
class PreciseResize {
  using D = DoubleLanes<Arch>;

 public:
  // Pixels of both signs may cancel. A float sum rounds once for each tap, up to the block size of `long_sum`.
  static double float_error(const Signature& tensors, const ResizeAxis& down, const ResizeAxis& across) {
    double error = linear_error(tensors, FilterTaps<double>::most_taps(down), FilterTaps<double>::most_taps(across));
    for (const ResizeAxis* axis : {&down, &across}) {
      if (axis->options.kind == ResizeKind::bicubic) error *= FilterTaps<double>(*axis, tensors.memory).gain;
    }
    return error;
  }

  // The error with this many taps on each axis, if no weight is negative.
  static double linear_error(const Signature& tensors, std::size_t down, std::size_t across) {
    constexpr std::size_t block = 34;
    const auto roundings = static_cast<double>(4 + std::min(down, block) + std::min(across, block));
    return roundings * float_rounding * Coding(tensors.inputs[0]).reach();
  }

  // A bicubic `float_error` allocates as many tables again.
  static Room room(const ResizeSizes& most, std::size_t threads) {
    const std::size_t doubles = (most.input.width + most.columns.outputs) * most.input.depth + 2 * D::size;
    return {most.rows.allocated<double>() + most.columns.allocated<double>(),
            most.workspace_size(saturating_product(doubles, sizeof(double)), threads)};
  }

  PreciseResize(const Signature& tensors, const ResizeAxis& down, const ResizeAxis& across)
      : input_(planes_of(tensors.inputs[0].shape, tensors.inputs[0].axes())),
        rows_(down, tensors.memory),
        columns_(across, tensors.memory) {}

  // A unit is an output row. Scratch holds two rows: the blend of that output's input rows, and then the result. Each
  // is followed by room for a vector.
  Work work() const {
    const std::size_t doubles = (input_.width + columns_.pixels.size()) * input_.depth + 2 * D::size;
    return {input_.depth == 0 ? 0 : input_.count * rows_.pixels.size(),
            saturating_product(doubles, rows_.pitch + columns_.pitch), saturating_product(doubles, sizeof(double))};
  }

  void run(const PreciseTensors& tensors, Interval units, double* blended) const {
    const std::size_t depth = input_.depth, length = input_.width * depth, height = rows_.pixels.size();
    const std::size_t outputs = columns_.pixels.size() * depth;
    double* const results = blended + length + D::size;
    std::fill(blended + length, results + outputs + D::size, 0.0);
    // Even doubles do not hold weights such as 1/3 exactly. A sum no larger than the error that this causes is taken to
    // have cancelled exactly, and is stored as 0.
    const double noise = 0x1p-48 * rows_.gain * columns_.gain * tensors.input.reach();
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t top = unit / height * input_.height;
      for (std::size_t i = 0; i < length; i += D::size) {
        weigh(rows_, unit % height, [&](std::size_t y) {
          return tensors.load_steps<Arch>((top + y) * length + i, (top + y + 1) * length);
        }).store(blended + i);
      }
      // A pixel's last vector may spill into the next pixel, which then overwrites it.
      for (std::size_t pixel = 0; pixel < columns_.pixels.size(); ++pixel) {
        for (std::size_t c = 0; c < depth; c += D::size) {
          weigh(columns_, pixel, [&](std::size_t x) {
            return D::load(blended + x * depth + c);
          }).store(results + pixel * depth + c);
        }
      }
      for (std::size_t i = 0; i < outputs; i += D::size) {
        tensors.store(unit * outputs + i, (unit + 1) * outputs,
                      (D::load(results + i) * tensors.input.scale()).zero_within(noise));
      }
    }
  }

 private:
  // The sum of weight * values(pixel) over the taps of output `o`.
  template <class Values>
  LANEWISE_INLINE static D weigh(const FilterTaps<double>& taps, std::size_t o, Values values) {
    const Interval pixels = taps.pixels[o];
    D sum;
    for (std::size_t k = 0; k < pixels.size(); ++k)
      sum = sum + values(pixels.first + k) * taps.weights[o * taps.pitch + k];
    return sum;
  }

  Planes input_;
  FilterTaps<double> rows_, columns_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
