// Moves rectangles of elements, recoding them on the way.
//
// A recoder has `load(source, count)` and `store(target, vectors, count)` for vectors of 32-bit lanes. Its `group` is
// the number of vectors that it stores most efficiently in one call.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A recoder that keeps each element's real value.
template <class FromLanes, class ToLanes>
struct Requantise {
  using Arch = typename FromLanes::Arch;
  using From = typename FromLanes::Storage;
  using To = typename ToLanes::Storage;
  static constexpr std::size_t group = std::max<std::size_t>(ToLanes::group, 2);

  template <class Count>
  LANEWISE_INLINE Floats<Arch> load(const From* source, Count count) const {
    return from.load(source, count);
  }
  template <std::size_t Vectors, class Count>
  LANEWISE_INLINE void store(To* target, const Floats<Arch> (&values)[Vectors], Count count) const {
    // Only a float input can lie on a rounding tie that the caller intended, so only floats pay for a true division.
    if constexpr (std::integral<From>) to.store(target, values, count);
    else to.store_exact(target, values, count);
  }

  FromLanes from;
  ToLanes to;
};

// A recoder that keeps the stored value, but adds `shift` to integers. The result must fit in To.
template <class FromType, class ToType, class A>
struct Shift {
  using Arch = A;
  using From = FromType;
  using To = ToType;

  template <class Count>
  LANEWISE_INLINE auto load(const From* source, Count count) const {
    if constexpr (std::integral<From>) return load_ints<Arch>(source, count) + Ints<Arch>(shift);
    else return detail::load<Arch>(source, count);
  }
  template <class Vector, class Count>
  LANEWISE_INLINE void store(To* target, const Vector (&values)[1], Count count) const {
    if constexpr (std::integral<To>) store_ints(target, values[0], count);
    else detail::store(target, values[0], count);
  }

  int shift = 0;
};

template <class Recoder>
LANEWISE_INLINE void copy_row(Recoder recoder, const typename Recoder::From* source, typename Recoder::To* target,
                              std::size_t length) {
  constexpr std::size_t width = lane_count<typename Recoder::Arch>;
  for_each_group<width, Recoder::group>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
    decltype(recoder.load(source, count)) values[vectors];
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < vectors.value; ++v) values[v] = recoder.load(source + i + v * width, count);
    recoder.store(target + i, values, count);
  });
}

// A Shift along a row needs no 32-bit lanes, so this overload uses lanes as narrow as the target's elements.
template <class From, class To, class Arch>
LANEWISE_INLINE void copy_row(Shift<From, To, Arch> recoder, const From* source, To* target, std::size_t length) {
  using Vector = xsimd::batch<To, Arch>;
  if (std::same_as<From, To> && recoder.shift == 0 && length > 16 * Vector::size) {
    std::memmove(target, source, length * sizeof(To));
    return;
  }
  const auto move = [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    Vector values;
    if constexpr (sizeof(From) < sizeof(To)) values = load_shorts<Arch>(source + i, count);
    else values = load<Arch>(reinterpret_cast<const To*>(source + i), count);
    if constexpr (std::integral<To>) values += Vector(static_cast<To>(recoder.shift));
    store(target + i, values, count);
  };
  if (length < Vector::size) return length == 0 ? void() : move(0, length);
  for (std::size_t i = 0; i + Vector::size < length; i += Vector::size) move(i, Full{});
  move(length - Vector::size, Full{});  // The last vector overlaps the one before, to avoid a partial vector.
}

// `rows` runs of `columns` adjacent source elements.
struct Rectangle {
  std::size_t rows, columns, source_stride, target_stride;
  std::size_t slack = 0;  // Elements after each row of the target that may be overwritten.
};

// As memmove of Size bytes. Compilers do not inline memmove itself beyond 16 bytes.
template <std::size_t Size>
struct MoveBytes {
  LANEWISE_INLINE void operator()(const std::byte* from, std::byte* to) const {
    const auto bytes = load_word<std::array<std::byte, Size>>(from);
    std::memcpy(to, bytes.data(), Size);
  }
};

// Copies rows of 1 to 2 * Size - 1 bytes. Size is halved until it fits in a row, and each row is then moved as a first
// and a last piece of Size bytes, which may overlap.
template <std::size_t Size>
LANEWISE_NOINLINE void copy_short_rows(const std::byte* source, std::byte* target, Rectangle area) {
  if constexpr (Size > 1) {
    if (area.columns < Size) return copy_short_rows<Size / 2>(source, target, area);
  }
  const std::size_t last = area.columns - Size;
  std::size_t row = 0;
  const auto copy_until = [&](std::size_t end, auto move) LANEWISE_INLINE_LAMBDA {
    for (; row + 4 <= end; row += 4) {
      LANEWISE_UNROLL
      for (std::size_t i = 0; i < 4; ++i)
        move(source + (row + i) * area.source_stride, target + (row + i) * area.target_stride);
    }
  };
  const auto in_two = [&](const std::byte* from, std::byte* to) LANEWISE_INLINE_LAMBDA {
    MoveBytes<Size>{}(from, to);
    MoveBytes<Size>{}(from + last, to + last);
  };
  if (last == 0) {
    copy_until(area.rows, MoveBytes<Size>{});
  } else if (area.source_stride >= area.columns && (area.target_stride == area.columns || last + area.slack >= Size)) {
    // One move of 2 * Size bytes is enough if the bytes that it writes past the row fall in the slack or in the next
    // row. The last row is left to the exact copy below.
    copy_until(saturating_sub(area.rows, 1), MoveBytes<2 * Size>{});
  } else {
    copy_until(area.rows, in_two);
  }
  for (; row < area.rows; ++row) in_two(source + row * area.source_stride, target + row * area.target_stride);
}

// Copies rows of floats that are so short and close together that one vector spans four rows.
template <class Arch>
LANEWISE_NOINLINE void copy_close_rows(const float* source, float* target, Rectangle area) {
  constexpr std::size_t width = lane_count<Arch>, together = 4;
  std::int32_t picks[width];
  std::fill_n(picks, width, -1);
  const auto pick_row = [&](std::size_t row) {
    for (std::size_t column = 0; column < area.columns; ++column)
      picks[row * area.target_stride + column] = static_cast<std::int32_t>(row * area.source_stride + column);
  };
  const auto copy_until = [&](std::size_t row, std::size_t end, std::size_t step) {
    const Ints<Arch> index = load<Arch>(picks);
    for (const std::size_t count = (step - 1) * area.source_stride + area.columns; row < end; row += step) {
      Native<Arch>::store_picked(target + row * area.target_stride,
                                 load<Arch>(source + row * area.source_stride, count), index);
    }
  };
  const std::size_t odd = area.rows % together;
  pick_row(0);
  copy_until(0, odd, 1);
  for (std::size_t row = 1; row < together; ++row) pick_row(row);
  copy_until(odd, area.rows, together);
}

// target[row * target_stride + column] = source[row * source_stride + column]
template <class Recoder>
LANEWISE_NOINLINE void copy_each_row(Recoder recoder, const typename Recoder::From* source,
                                     typename Recoder::To* target, Rectangle area) {
  for (std::size_t row = 0; row < area.rows; ++row)
    copy_row(recoder, source + row * area.source_stride, target + row * area.target_stride, area.columns);
}

// As copy_each_row, but with special kernels for many rows that are shorter than a vector.
template <class Recoder>
void copy_rows(Recoder recoder, const typename Recoder::From* source, typename Recoder::To* target, Rectangle area) {
  using From = typename Recoder::From;
  using Arch = typename Recoder::Arch;
  if constexpr (std::same_as<Recoder, Shift<From, From, Arch>>) {
    if constexpr (std::same_as<From, float> && Native<Arch>::has.store_picked) {
      const std::size_t pitch = std::max({area.columns, area.source_stride, area.target_stride});
      if (area.columns > 0 && pitch <= lane_count<Arch> / 4) return copy_close_rows<Arch>(source, target, area);
    }
    if (constexpr std::size_t size = sizeof(From); recoder.shift == 0 && area.columns > 0 && area.columns * size < 32) {
      return copy_short_rows<16>(
          reinterpret_cast<const std::byte*>(source), reinterpret_cast<std::byte*>(target),
          {area.rows, area.columns * size, area.source_stride * size, area.target_stride * size, area.slack * size});
    }
  }
  copy_each_row(recoder, source, target, area);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
