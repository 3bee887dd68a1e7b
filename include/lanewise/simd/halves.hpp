// 64-bit integers as two vectors of 32-bit halves, whose lanes line up with those of floats and narrower integers.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
using IntMask = xsimd::batch_bool<std::int32_t, Arch>;

// Each lane is high * 2^32 + low, with `low` unsigned.
template <class Arch>
struct Halves {
  LANEWISE_INLINE static Halves of(Ints<Arch> x) { return {x, x >> 31}; }

  // True in the lanes whose value fits in an int32, so that `low`, read as signed, is the whole value.
  LANEWISE_INLINE IntMask<Arch> fits_low() const { return high == low >> 31; }

  LANEWISE_INLINE friend IntMask<Arch> operator==(Halves a, Halves b) { return (a.low == b.low) & (a.high == b.high); }
  LANEWISE_INLINE friend IntMask<Arch> operator<=(Halves a, Halves b) { return ~(b < a); }
  LANEWISE_INLINE friend IntMask<Arch> operator<(Halves a, Halves b) {
    // Flipping the sign bit of both low halves makes a signed comparison order them as unsigned numbers.
    const Ints<Arch> sign(std::numeric_limits<std::int32_t>::min());
    return (a.high < b.high) | ((a.high == b.high) & ((a.low ^ sign) < (b.low ^ sign)));
  }

  LANEWISE_INLINE friend Halves select(IntMask<Arch> mask, Halves yes, Halves no) {
    return {xsimd::select(mask, yes.low, no.low), xsimd::select(mask, yes.high, no.high)};
  }

  Ints<Arch> low, high;
};

// Loads 64-bit integers, or the bit patterns of doubles, and splits each into its low and high halves.
template <class Arch, class T, class Count = Full>
  requires(sizeof(T) == 8)
LANEWISE_INLINE Halves<Arch> load_halves(const T* source, Count count = {}) {
  constexpr std::size_t width = lane_count<Arch>;
  return read_lanes<width>(source, count, [](const T* p) LANEWISE_INLINE_LAMBDA -> Halves<Arch> {
    if constexpr (Native<Arch>::has.even_lanes) {
      const auto low_halves = [](auto a, auto b) LANEWISE_INLINE_LAMBDA {
        return xsimd::bitwise_cast<std::int32_t>(
            Floats<Arch>(Native<Arch>::even_lanes(xsimd::bitwise_cast<float>(a), xsimd::bitwise_cast<float>(b))));
      };
      const auto* const bytes = reinterpret_cast<const std::uint8_t*>(p);
      const auto a = xsimd::bitwise_cast<std::uint64_t>(load<Arch>(bytes));
      const auto b = xsimd::bitwise_cast<std::uint64_t>(load<Arch>(bytes + sizeof a));
      return {low_halves(a, b), low_halves(a >> 32, b >> 32)};
    } else {
      std::int32_t low[lane_count<Arch>], high[lane_count<Arch>];
      for (std::size_t lane = 0; lane < width; ++lane) {
        const auto bits = load_word<std::int64_t>(p + lane);
        low[lane] = static_cast<std::int32_t>(bits);
        high[lane] = static_cast<std::int32_t>(bits >> 32);
      }
      return {load<Arch>(low), load<Arch>(high)};
    }
  });
}

template <class Arch, class Count = Full>
LANEWISE_INLINE void store_halves(std::int64_t* target, Halves<Arch> values, Count count = {}) {
  constexpr std::size_t width = lane_count<Arch>;
  write_lanes<width>(target, count, [&](std::int64_t* p) LANEWISE_INLINE_LAMBDA {
    const auto store_both = [p](Floats<Arch> first, Floats<Arch> second) LANEWISE_INLINE_LAMBDA {
      detail::store(p, xsimd::bitwise_cast<std::int64_t>(first));
      detail::store(p + width / 2, xsimd::bitwise_cast<std::int64_t>(second));
    };
    const auto low = xsimd::bitwise_cast<float>(values.low), high = xsimd::bitwise_cast<float>(values.high);
    if constexpr (Native<Arch>::has.zip)
      store_both(Native<Arch>::zip_low(low, high), Native<Arch>::zip_high(low, high));
    else store_both(xsimd::zip_lo(low, high), xsimd::zip_hi(low, high));
  });
}

// Loads one integer for each lane of a float vector. Returns Halves for a 64-bit T, and otherwise Ints.
template <class Arch, std::integral T, class Count = Full>
LANEWISE_INLINE auto load_integers(const T* source, Count count = {}) {
  if constexpr (sizeof(T) == 8) return load_halves<Arch>(source, count);
  else if constexpr (sizeof(T) == 4) return load<Arch>(source, count);
  else return load_ints<Arch>(source, count);
}

// Each lane must be in T's range.
template <std::integral T, class Arch, class Count = Full>
LANEWISE_INLINE void store_integers(T* target, Ints<Arch> values, Count count = {}) {
  if constexpr (sizeof(T) == 8) store_halves(target, Halves<Arch>::of(values), count);
  else if constexpr (sizeof(T) == 4) detail::store(target, values, count);
  else store_ints(target, values, count);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
