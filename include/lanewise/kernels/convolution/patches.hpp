// Convolution of layers whose bands would take far too much memory: layers with very wide rows, or with a huge
// dilation, stride or padding. Their output is cut into small patches, and only the inputs that a patch reads are
// staged.
//
// Along each axis, a staged patch takes the shorter of two forms. One holds every position from the patch's first tap
// to its last. The other holds only the positions that are read. With dilation, those are the first tap of each output,
// then the second tap of each, and so on. For example, 2 outputs of 3 taps at stride 1 and dilation 100 span 202
// positions, but are staged as just 0, 1, 100, 101, 200 and 201, and then read with a dilation of 2. Without dilation
// they are one window after another, so that adjacent taps stay adjacent, as packed weights may need. In any form, the
// patch is the input of a layer with the same weights and no padding, which the usual kernels run.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/convolution/shape.hpp"

namespace lanewise::detail {

// No layer is cut into patches if its bands are within this size.
inline constexpr std::size_t small_band_bytes = 1 << 18;

// The size of the largest band that is used: eight times the size that the larger of the input and output images has as
// floats, but from 256 KiB to 16 MiB.
inline std::size_t most_band_bytes(const ConvShape& shape) {
  const std::size_t elements = std::max(saturating_product(shape.input_pixels(), shape.inputs),
                                        saturating_product(shape.output_pixels(), shape.outputs));
  return std::clamp<std::size_t>(saturating_product(elements, 8 * sizeof(float)), small_band_bytes, 1 << 24);
}

inline bool needs_patches(const ConvShape& shape, std::size_t band_bytes) {
  return band_bytes > most_band_bytes(shape) && shape.output_pixels() != 0;
}

// A patch is either several whole rows of outputs or a part of one row, so its output pixels are consecutive.
class Patches {
 public:
  // A run of `count` image pixels that starts at pixel `source` and steps by `spacing`. They are staged side by side,
  // starting at pixel `target` of the patch.
  struct Piece {
    std::size_t source, spacing, target, count;
  };

  Patches() = default;

  // `pixel_bytes` is the size of a staged pixel. Patches are sized for the worst case, in which each tap of each output
  // needs a pixel of its own.
  Patches(const Window& image, std::size_t pixel_bytes) : image_(image) {
    constexpr std::size_t budget = 1 << 20, fewest = 28, most = 1024;
    const std::size_t window_bytes = saturating_product(image.rows.taps * image.columns.taps, pixel_bytes);
    pixels_ = std::clamp(budget / std::max<std::size_t>(window_bytes, 1), fewest, most);
    staged_ = {stage(image.rows, pixels_ / image.columns.output), stage(image.columns, pixels_)};
  }

  // Upper bounds on the output pixels and the staged pixels of a patch, in this image or any smaller one.
  std::size_t most_outputs() const { return std::min(pixels_, image_.rows.output * image_.columns.output); }
  std::size_t most_inputs() const {
    const auto& [rows, columns] = image_;
    const std::size_t height = std::min(pixels_, rows.output), width = std::min(pixels_, columns.output);
    // A patch of h by w outputs reaches (h * stride + taller) * (w * stride + wider) pixels at most.
    const std::size_t taller = saturating_sub(rows.span(), rows.stride),
                      wider = saturating_sub(columns.span(), columns.stride);
    const std::size_t reached = capped_product({most_outputs(), rows.stride, columns.stride}) +
                                capped_product({taller, width, columns.stride}) +
                                capped_product({wider, height, rows.stride}) + capped_product({taller, wider});
    return std::min({reached, capped_product({most_outputs(), rows.taps, columns.taps}),
                     capped_product({rows.reach(height), columns.reach(width)})});
  }

  // The window that slides over a staged patch.
  const Window& window() const { return staged_; }

  std::size_t count() const { return divide_up(image_.rows.output, staged_.rows.output) * strips().count(); }

  // A patch's outputs, as pixel numbers in the image.
  Interval outputs(std::size_t patch) const {
    const std::size_t width = image_.columns.output;
    const Interval ys = rows_of(patch), xs = columns_of(patch);
    return {ys.first * width + xs.first, (ys.last - 1) * width + xs.last};
  }

  // Visits the parts of a staged patch that are not padding.
  LANEWISE_NOINLINE void for_each_piece(std::size_t patch, Callback<const Piece&> visit) const {
    for_each_along(image_.rows, staged_.rows, rows_of(patch).first, [&](const Piece& ys) {
      for_each_along(image_.columns, staged_.columns, columns_of(patch).first, [&](const Piece& xs) {
        for (std::size_t y = 0; y < ys.count; ++y) {
          visit({(ys.source + y * ys.spacing) * image_.columns.input + xs.source, xs.spacing,
                 (ys.target + y) * staged_.columns.input + xs.target, xs.count});
        }
      });
    });
  }

 private:
  static WindowAxis stage(const WindowAxis& axis, std::size_t wanted) {
    const std::size_t outputs = std::clamp<std::size_t>(wanted, 1, axis.output);
    const std::size_t read = saturating_product(outputs, axis.taps);
    if (read >= axis.reach(outputs)) return {axis.reach(outputs), outputs, axis.taps, axis.stride, axis.dilation};
    if (has_adjacent_taps(axis)) return {read, outputs, axis.taps, axis.taps, 1};
    return {read, outputs, axis.taps, 1, outputs};
  }

  static bool has_adjacent_taps(const WindowAxis& axis) { return axis.taps > 1 && axis.dilation == 1; }

  // Visits the pieces along one axis, for the patch whose first output on that axis is `first`.
  static void for_each_along(const WindowAxis& axis, const WindowAxis& staged, std::size_t first,
                             Callback<const Piece&> visit) {
    // The patch is runs of `length` positions that are `spacing` apart. Each run starts `gap` beyond the one before.
    std::size_t length = staged.input, spacing = 1, gap = axis.stride;
    if (const bool sparse = staged.input < axis.reach(staged.output); sparse && has_adjacent_taps(axis)) {
      length = axis.taps;
    } else if (sparse) {
      length = staged.output;
      spacing = axis.stride;
      gap = axis.dilation;
    }
    for (std::size_t done = 0, start = first * axis.stride; done < staged.input; done += length, start += gap) {
      const Interval inside = axis.inside(start, spacing, length);
      if (inside.size() > 0)
        visit({start + inside.first * spacing - axis.before, spacing, done + inside.first, inside.size()});
    }
  }

  Chunks strips() const { return {image_.columns.output, staged_.columns.output}; }
  Interval columns_of(std::size_t patch) const { return strips()[patch % strips().count()]; }
  Interval rows_of(std::size_t patch) const {
    return Chunks{image_.rows.output, staged_.rows.output}[patch / strips().count()];
  }

  Window image_, staged_;
  std::size_t pixels_ = 0;  // The output pixels that a patch may have.
};

}  // namespace lanewise::detail
