// Moves a rectangle of elements to its transpose, a square of vectors at a time, through a recoder of copy.hpp.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/core/buffer.hpp"
#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/simd/shuffle.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// At most one vector each way.
template <class Recoder>
LANEWISE_NOINLINE void transpose_corner(Recoder recoder, const typename Recoder::From* source,
                                        typename Recoder::To* target, Rectangle area) {
  constexpr std::size_t width = lane_count<typename Recoder::Arch>;
  decltype(recoder.load(source, Full{})) square[width];
  for (std::size_t row = 0; row < width; ++row)
    square[row] = recoder.load(source + std::min(row, area.rows - 1) * area.source_stride, area.columns);
  transpose(square);
  for (std::size_t column = 0; column < area.columns; ++column)
    recoder.store(target + column * area.target_stride, {square[column]}, area.rows);
}

// At most one vector each way, moved as whole vectors.
template <class Recoder>
LANEWISE_INLINE void transpose_square(Recoder recoder, const typename Recoder::From* source,
                                      typename Recoder::To* target, Rectangle area) {
  constexpr std::size_t width = lane_count<typename Recoder::Arch>;
  decltype(recoder.load(source, Full{})) square[width];
  LANEWISE_UNROLL
  for (std::size_t i = 0, at = 0; i < width; ++i, at = opaque(at + area.source_stride))
    square[i] = i == 0 || i < area.rows ? recoder.load(source + at, Full{}) : square[0];
  transpose(square);
  LANEWISE_UNROLL
  for (std::size_t i = 0, at = 0; i < width; ++i, at = opaque(at + area.target_stride)) {
    if (i < area.columns) recoder.store(target + at, {square[i]}, Full{});
  }
}

// A rectangle that is narrower than a vector, such as three channels, moves whole vectors wherever their excess stays
// inside it. Excess that is stored is overwritten by the next column, so that needs a target with no gaps.
template <class Recoder>
LANEWISE_NOINLINE void transpose_narrow(Recoder recoder, const typename Recoder::From* source,
                                        typename Recoder::To* target, Rectangle area) {
  constexpr std::size_t width = lane_count<typename Recoder::Arch>;
  const std::size_t height = std::min(area.rows, width), breadth = std::min(area.columns, width);
  const std::size_t source_end = (area.rows - 1) * area.source_stride + area.columns;
  const std::size_t target_end = height == width                   ? ~std::size_t{0}
                                 : area.target_stride == area.rows ? area.columns * area.rows
                                                                   : 0;
  const Rectangle square{height, breadth, area.source_stride, area.target_stride};
  for (std::size_t left = 0; left < area.columns; left += width) {
    for (std::size_t top = 0; top < area.rows; top += width) {
      const std::size_t row = std::min(top, area.rows - height), column = std::min(left, area.columns - breadth);
      const std::size_t from = row * area.source_stride + column, to = column * area.target_stride + row;
      if (from + (height - 1) * area.source_stride + width <= source_end &&
          to + (breadth - 1) * area.target_stride + width <= target_end)
        transpose_square(recoder, source + from, target + to, square);
      else transpose_corner(recoder, source + from, target + to, square);
    }
  }
}

// target[column * target_stride + row] = source[row * source_stride + column]
template <class Recoder>
LANEWISE_NOINLINE void transpose_rows(Recoder recoder, const typename Recoder::From* source,
                                      typename Recoder::To* target, Rectangle area) {
  constexpr std::size_t width = lane_count<typename Recoder::Arch>;
  if (area.rows < width || area.columns < width) return transpose_narrow(recoder, source, target, area);
  // Long rows are read side by side, and are more than a processor follows by itself.
  const bool streams = area.source_stride * sizeof(*source) >= 2048 && area.columns > area.rows;
  for (std::size_t left = 0; left < area.columns; left += width) {
    for (std::size_t top = 0; top < area.rows; top += width) {
      // The last square steps back to stay whole, and writes some elements twice.
      const std::size_t row = std::min(top, area.rows - width), column = std::min(left, area.columns - width);
      const auto* const from = source + row * area.source_stride + column;
      if (streams && left * sizeof(*source) % cache_line == 0) {
        LANEWISE_UNROLL
        for (std::size_t i = 0; i < width; ++i) prefetch(from, i * area.source_stride * sizeof(*source) + cache_line);
      }
      transpose_square(recoder, from, target + column * area.target_stride + row,
                       {width, width, area.source_stride, area.target_stride});
    }
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
