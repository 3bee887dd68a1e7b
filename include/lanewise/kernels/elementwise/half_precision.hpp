// Rounding to float16 and bfloat16. The results stay in floats, which hold every value of both.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "lanewise/simd/math.hpp"
#include "lanewise/spec/cast.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Returns the value if it is exactly a float, and otherwise whichever of the two floats around it has a last bit of 1.
// That bit records that something was cut off, so rounding the float to 16 bits gives the same result as rounding the
// value itself.
inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const std::uint64_t wanted = magnitude_bits(value), found = magnitude_bits(static_cast<double>(nearest));
  if (found == wanted || is_nan(value)) return nearest;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - (found > wanted ? 1U : 0U)) | 1U);
}

// The same for an integer. A double may not hold an integer beyond 2^53 exactly, so such an integer is first rounded to
// an odd multiple of 2^11, unless it is a multiple of 2^11 already.
template <std::integral T>
float round_to_odd(T value) {
  constexpr std::int64_t exact = std::int64_t{1} << 53, unit = 1 << 11;
  std::int64_t wide = value;
  if ((wide > exact || wide < -exact) && wide % unit != 0) wide = (wide & -unit) | unit;
  return round_to_odd(static_cast<double>(wide));
}

// Rounds to the nearest value of precision P, with ties to even. To the float's bits, the code adds just under half the
// place value of the lowest bit that is kept, and then 1 more if that bit is set. The addition carries into the kept
// bits exactly when the value should round up.
template <Precision P, class Arch>
LANEWISE_INLINE Floats<Arch> round_to_half(Floats<Arch> x) {
  using I = Ints<Arch>;
  const auto bits_of = [](float value) { return I(std::bit_cast<std::int32_t>(value)); };
  constexpr int dropped = P == Precision::float16 ? 13 : 16;
  const I bits = xsimd::bitwise_cast<std::int32_t>(x), infinity(0x7f800000);
  const I magnitude = xsimd::min(bits_of_abs(x), infinity);
  I rounded = (magnitude + I((1 << (dropped - 1)) - 1) + (magnitude >> dropped & I(1))) & I(-(1 << dropped));
  if constexpr (P == Precision::float16) {
    // Below 2^-14, float16 values are a constant 2^-24 apart. So are floats from 0.5 to 1, so adding 0.5 and
    // subtracting it again does the rounding.
    const Floats<Arch> half(0.5F), subnormal = opaque(xsimd::bitwise_cast<float>(magnitude) + half) - half;
    rounded = xsimd::select(magnitude < bits_of(0x1p-14F), xsimd::bitwise_cast<std::int32_t>(subnormal), rounded);
    rounded = xsimd::select(rounded > bits_of(65504.0F), infinity, rounded);
  }
  const I sign = bits ^ bits_of_abs(x);
  return xsimd::bitwise_cast<float>(xsimd::select(bits_of_abs(x) > infinity, bits, rounded | sign));
}

template <Precision P, class Arch>
LANEWISE_NOINLINE void round_row_to_half(const float* source, float* target, std::size_t length) {
  for_each_vector<lane_count<Arch>>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    detail::store(target + i, round_to_half<P>(load<Arch>(source + i, count)), count);
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
