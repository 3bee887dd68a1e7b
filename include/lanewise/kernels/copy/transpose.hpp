// Moves a rectangle of elements to its transpose, a square of vectors at a time, through a recoder of copy.hpp.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/simd/pick.hpp"
#include "lanewise/simd/shuffle.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Transposes a rectangle whose sides are at most a vector long, without touching memory outside the rectangle.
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

// As transpose_corner, but loads and stores whole vectors, which may reach past the ends of the rows.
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

inline constexpr std::size_t most_interleaved = 4;

// Transposes between two to four long rows and pixels with no gaps, in either direction: RR.. GG.. BB.. to RGBRGB.., or
// back. Each stored vector picks its lanes from all the loaded vectors.
template <class Recoder>
LANEWISE_NOINLINE void transpose_few(Recoder recoder, const typename Recoder::From* source,
                                     typename Recoder::To* target, Rectangle area) {
  using Arch = typename Recoder::Arch;
  using I = Ints<Arch>;
  using Vector = decltype(recoder.load(source, Full{}));
  constexpr std::size_t width = lane_count<Arch>;
  const bool interleaves = area.rows < area.columns;
  const std::size_t few = std::min(area.rows, area.columns), length = std::max(area.rows, area.columns);

  // The loaded vector and the lane that each stored lane comes from.
  I vectors[most_interleaved], lanes[most_interleaved];
  const I count(static_cast<std::int32_t>(few)), inverse(few == 3 ? 86 : few == 2 ? 128 : 64);
  LANEWISE_UNROLL
  for (std::size_t i = 0; i < most_interleaved; ++i) {
    const I pixels = lane_numbers<std::int32_t, Arch>() + I(static_cast<std::int32_t>(i * width));
    const I rows = lane_numbers<std::int32_t, Arch>() * count + I(static_cast<std::int32_t>(i));
    lanes[i] = interleaves ? (pixels * inverse) >> 8 : rows & I(width - 1);
    vectors[i] = interleaves ? pixels - lanes[i] * count : rows >> std::countr_zero(width);
  }

  const std::size_t load_step = interleaves ? area.source_stride : width,
                    store_step = interleaves ? width : area.target_stride;
  for (std::size_t done = 0; done < length; done += width) {
    const std::size_t at = std::min(done, length - width);  // The last vectors overlap earlier ones, to stay whole.
    const auto* const from = source + at * (interleaves ? 1 : few);
    auto* const to = target + at * (interleaves ? few : 1);
    Vector loaded[most_interleaved];
    LANEWISE_UNROLL
    for (std::size_t j = 0; j < most_interleaved; ++j)
      loaded[j] = j < 2 || j < few ? recoder.load(from + j * load_step, Full{}) : loaded[0];
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < most_interleaved; ++i) {
      if (i >= 2 && i >= few) continue;
      Vector picked = pick_lanes(loaded[0], lanes[i]);
      LANEWISE_UNROLL
      for (std::size_t j = 1; j < most_interleaved; ++j) {
        const auto wanted =
            xsimd::batch_bool_cast<typename Vector::value_type>(vectors[i] == I(static_cast<std::int32_t>(j)));
        if (j < 2 || j < few) picked = xsimd::select(wanted, pick_lanes(loaded[j], lanes[i]), picked);
      }
      recoder.store(to + i * store_step, {picked}, Full{});
    }
  }
}

// Transposes a rectangle with a side shorter than a vector, such as five channels. It still moves whole vectors
// wherever the extra lanes fall before the end of the rectangle. Extra lanes that are stored must be overwritten by the
// next column, so storing them needs a target with no gaps.
template <class Recoder>
LANEWISE_NOINLINE void transpose_narrow(Recoder recoder, const typename Recoder::From* source,
                                        typename Recoder::To* target, Rectangle area) {
  constexpr std::size_t width = lane_count<typename Recoder::Arch>;
  const std::size_t height = std::min(area.rows, width), breadth = std::min(area.columns, width);
  if constexpr (PermutesLanes<typename Recoder::Arch>) {
    const auto packed = [](std::size_t few, std::size_t stride) {
      return few > 1 && few <= most_interleaved && few == stride;
    };
    if ((breadth == width && packed(height, area.target_stride)) ||
        (height == width && packed(breadth, area.source_stride)))
      return transpose_few(recoder, source, target, area);
  }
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

// Transposes bytes in squares whose side is a whole vector, adding `shift` to each. Neither side of the rectangle may
// be shorter than that. A square is first transposed as blocks of 4 by 4 bytes, and then within each block.
template <class Arch>
LANEWISE_NOINLINE void transpose_bytes(const std::uint8_t* source, std::uint8_t* target, Rectangle area, int shift) {
  using Bytes = xsimd::batch<std::uint8_t, Arch>;
  using Words = xsimd::batch<std::uint32_t, Arch>;
  constexpr std::size_t width = Words::size, side = Bytes::size;
  // Swaps the fields of `b` under `mask` with those of `a` that are `bits` higher.
  const auto exchange = [](Words& a, Words& b, int bits, std::uint32_t mask) LANEWISE_INLINE_LAMBDA {
    const Words change = ((a >> bits) ^ b) & Words(mask);
    a ^= change << bits;
    b ^= change;
  };
  for (std::size_t left = 0; left < area.columns; left += side) {
    for (std::size_t top = 0; top < area.rows; top += side) {
      const std::size_t row = std::min(top, area.rows - side), column = std::min(left, area.columns - side);
      Words lines[4][width];  // lines[k][i] comes from row 4 * i + k, and then goes to column 4 * i + k.
      for (std::size_t k = 0; k < 4; ++k) {
        const std::uint8_t* const from = source + (row + k) * area.source_stride + column;
        LANEWISE_UNROLL
        for (std::size_t i = 0, at = 0; i < width; ++i, at = opaque(at + 4 * area.source_stride))
          lines[k][i] =
              xsimd::bitwise_cast<std::uint32_t>(load<Arch>(from + at) + Bytes(static_cast<std::uint8_t>(shift)));
        transpose(lines[k]);
      }
      for (std::size_t i = 0; i < width; ++i) {
        Words block[4] = {lines[0][i], lines[1][i], lines[2][i], lines[3][i]};
        exchange(block[0], block[2], 16, 0xffff);
        exchange(block[1], block[3], 16, 0xffff);
        exchange(block[0], block[1], 8, 0x00ff00ff);
        exchange(block[2], block[3], 8, 0x00ff00ff);
        LANEWISE_UNROLL
        for (std::size_t k = 0; k < 4; ++k)
          detail::store(target + (column + 4 * i + k) * area.target_stride + row,
                        xsimd::bitwise_cast<std::uint8_t>(block[k]));
      }
    }
  }
}

// target[column * target_stride + row] = source[row * source_stride + column]
template <class Recoder>
LANEWISE_NOINLINE void transpose_rows(Recoder recoder, const typename Recoder::From* source,
                                      typename Recoder::To* target, Rectangle area) {
  constexpr std::size_t width = lane_count<typename Recoder::Arch>;
  if (area.rows < width || area.columns < width) return transpose_narrow(recoder, source, target, area);
  using From = typename Recoder::From;
  using To = typename Recoder::To;
  if constexpr (sizeof(From) == 1 && sizeof(To) == 1 &&
                std::same_as<Recoder, Shift<From, To, typename Recoder::Arch>>) {
    if (std::min(area.rows, area.columns) >= 4 * width) {
      return transpose_bytes<typename Recoder::Arch>(reinterpret_cast<const std::uint8_t*>(source),
                                                     reinterpret_cast<std::uint8_t*>(target), area, recoder.shift);
    }
  }
  // Many long rows are read side by side, which is more streams than a processor prefetches by itself.
  const bool streams = area.source_stride * sizeof(*source) >= 2048 && area.columns > area.rows;
  for (std::size_t left = 0; left < area.columns; left += width) {
    for (std::size_t top = 0; top < area.rows; top += width) {
      // The last square overlaps the one before, to stay whole, so some elements are written twice.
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
