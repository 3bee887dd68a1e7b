// Convolutions work on a band of output rows at a time. The input rows that a band reads are first staged in scratch
// memory, with their padding and with the channels of each pixel adjacent, unless they are like that already.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/kernels/convolution/patches.hpp"
#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/kernels/copy/transpose.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Stages the input rows of `image` that the output rows `band` read. Padding is filled with `zero`, the value that the
// recoder would write for an input that stands for 0.0. Only the channels `wanted` are sure to be staged.
template <bool Planar, class Recoder>
LANEWISE_NOINLINE void stage_band(Recoder recoder, const typename Recoder::From* image, typename Recoder::To* staged,
                                  typename Recoder::To zero, Interval band, const ConvShape& shape,
                                  Interval wanted = {0, max_elements}) {
  const WindowAxis &rows = shape.window.rows, &columns = shape.window.columns;
  const std::size_t channels = shape.inputs, width = shape.staged_width(), pitch = width * channels;
  const std::size_t start = band.first * rows.stride, height = rows.reach(band.size());
  const Interval ys = rows.inputs_among(start, height);
  const std::size_t top = std::min(saturating_sub(rows.before, start), height), bottom = top + ys.size();
  const std::size_t left = columns.before * channels, right = left + columns.input * channels;

  std::fill_n(staged, top * pitch, zero);
  std::fill_n(staged + bottom * pitch, (height - bottom) * pitch, zero);
  for (std::size_t y = top; width > columns.input && y < bottom; ++y) {
    std::fill_n(staged + y * pitch, left, zero);
    std::fill_n(staged + y * pitch + right, pitch - right, zero);
  }
  if (ys.size() == 0) return;

  // If there is no padding at the sides, all the rows are copied as one long row.
  const std::size_t pieces = width == columns.input ? 1 : ys.size(), pixels = ys.size() / pieces * columns.input;
  staged += top * pitch + left;
  if constexpr (Planar) {
    if (shape.planar_input) {
      for (std::size_t i = 0; i < pieces; ++i) {
        transpose_rows(recoder, image + (ys.first + i) * columns.input, staged + i * pitch,
                       {channels, pixels, rows.input * columns.input, channels});
      }
      return;
    }
  }
  image += ys.first * columns.input * channels;
  if (wanted.size() < channels) {
    for (std::size_t i = 0; i < pieces; ++i) {
      copy_each_row(recoder, image + i * pixels * channels + wanted.first, staged + i * pitch + wanted.first,
                    {pixels, wanted.size(), channels, channels});
    }
    return;
  }
  copy_each_row(recoder, image, staged, {pieces, pixels * channels, pixels * channels, pitch});
}

// As stage_band, for the inputs of one patch.
template <bool Planar, class Recoder>
LANEWISE_NOINLINE void stage_patch(Recoder recoder, const typename Recoder::From* image, typename Recoder::To* staged,
                                   typename Recoder::To zero, const Patches& patches, std::size_t patch,
                                   const ConvShape& shape) {
  const std::size_t channels = shape.inputs;
  std::fill_n(staged, patches.window().rows.input * patches.window().columns.input * channels, zero);
  patches.for_each_piece(patch, [&](const Patches::Piece& piece) {
    // Pixels that are adjacent in the image are copied together, and others one by one.
    const std::size_t together = piece.spacing == 1 ? piece.count : 1, parts = piece.count / together;
    auto* const target = staged + piece.target * channels;
    if constexpr (Planar) {
      if (shape.planar_input) {
        for (std::size_t i = 0; i < parts; ++i) {
          transpose_rows(recoder, image + piece.source + i * piece.spacing, target + i * channels,
                         {channels, together, shape.input_pixels(), channels});
        }
        return;
      }
    }
    copy_each_row(recoder, image + piece.source * channels, target,
                  {parts, together * channels, piece.spacing * channels, channels});
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
