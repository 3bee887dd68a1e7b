// One float to the power of another.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/simd/elementary.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// (2^exponent * mantissa)^y, within 1e-9. It is computed in doubles, because y multiplies any error in the logarithm.
template <class Arch, class D = xsimd::batch<double, Arch>>
LANEWISE_INLINE D power_of_parts(D exponent, D mantissa, D y) {
  // With s = (mantissa - 1) / (mantissa + 1), log(mantissa) = 2 atanh(s). Both atanh(s) and, at the end, exp(r) are
  // computed by their Taylor series.
  constexpr double log_two = 0.6931471805599453;
  const D s = (mantissa - 1.0) / (mantissa + 1.0);
  const D series = polynomial(s * s, 1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13);
  const D t = clamp(y * xsimd::fma(s * (2 / log_two), series, exponent), D(-200.0), D(200.0));
  // The low bits of `shifted` are round(t) + 1023, which is the biased exponent of 2^round(t).
  const D shifted = opaque(t + (0x1.8p52 + 1023));
  const D r = opaque(t - opaque(shifted - (0x1.8p52 + 1023))) * log_two;
  return polynomial(r, 1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320) *
         xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(shifted) << 52);
}

// x^y, with the special cases of C's pow. The function is long, so it is not inlined and all dtypes share one copy.
template <class Arch>
LANEWISE_NOINLINE Floats<Arch> power_of(Floats<Arch> x, Floats<Arch> y) {
  using F = Floats<Arch>;
  const auto squares = y == F(2.0F);
  if (xsimd::all(squares)) return x * x;
  if constexpr (!xsimd::has_simd_register<double, Arch>::value) {
    return xsimd::select(squares, x * x, lane_by_lane(x, y, [](float a, float b) { return std::pow(a, b); }));
  } else {
    const F size = xsimd::abs(x), one(1.0F);
    const auto [exponent, mantissa] = split_float(x);
    const auto exponents = xsimd::widen(with_log_limits(exponent, size));
    const auto mantissas = xsimd::widen(mantissa), ys = xsimd::widen(y);
    float magnitudes[F::size];
    LANEWISE_UNROLL
    for (std::size_t half = 0; half < 2; ++half) {
      power_of_parts<Arch>(exponents[half], mantissas[half], ys[half]).store_unaligned(magnitudes + half * F::size / 2);
    }
    F result = xsimd::select((size == one) | (y == F(0.0F)), one, load<Arch>(magnitudes));
    const F half_y = y * F(0.5F);
    const auto whole = round_even(y) == y, odd = whole & (round_even(half_y) != half_y);
    result = xsimd::select(odd, or_sign(result, x), result);
    const auto negative = (x < F(0.0F)) & (size <= F(std::numeric_limits<float>::max()));
    result = xsimd::select(negative & ~whole, from_bits(Ints<Arch>(quiet_nan_bits)), result);
    return xsimd::select(squares, x * x, result);
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
