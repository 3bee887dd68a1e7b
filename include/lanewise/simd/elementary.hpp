// Elementary functions over the whole range of floats, with C's results for infinities, NaN and signed zeros.
// Polynomials are minimax fits, and each states its relative error before rounding.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "lanewise/simd/exponential.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// first + x * (second + x * ...)
template <class Vector, class T, class... More>
LANEWISE_INLINE Vector polynomial([[maybe_unused]] Vector x, T first, More... more) {
  if constexpr (sizeof...(more) == 0) return Vector(first);
  else if constexpr (sizeof(T) == sizeof(float)) return multiply_add(x, polynomial(x, more...), Vector(first));
  else return xsimd::fma(x, polynomial(x, more...), Vector(first));
}

template <class Arch>
LANEWISE_INLINE Ints<Arch> bits_of(Floats<Arch> x) {
  return xsimd::bitwise_cast<std::int32_t>(x);
}

template <class Arch>
LANEWISE_INLINE Floats<Arch> from_bits(Ints<Arch> bits) {
  return xsimd::bitwise_cast<float>(bits);
}

inline constexpr std::int32_t sign_bit = std::numeric_limits<std::int32_t>::min(), quiet_nan_bits = 0x7fc00000;

// Returns `x` with the sign bit of `other` ORed in: a lane is negative if it is negative in either argument.
template <class Arch>
LANEWISE_INLINE Floats<Arch> or_sign(Floats<Arch> x, Floats<Arch> other) {
  return from_bits(bits_of(x) | (bits_of(other) & Ints<Arch>(sign_bit)));
}

// The nearest whole number, with ties to even.
template <class Arch>
LANEWISE_INLINE Floats<Arch> round_even(Floats<Arch> x) {
  const Floats<Arch> size = xsimd::abs(x), whole_above(0x1p23F);
  return or_sign(xsimd::select(size < whole_above, opaque(size + whole_above) - whole_above, size), x);
}

template <class Arch>
LANEWISE_INLINE Floats<Arch> floor_of(Floats<Arch> x) {
  const Floats<Arch> nearest = round_even(x);
  return xsimd::select(nearest > x, nearest - Floats<Arch>(1.0F), nearest);
}

template <class Arch>
LANEWISE_INLINE Floats<Arch> ceiling_of(Floats<Arch> x) {
  const Floats<Arch> nearest = round_even(x);
  return or_sign(xsimd::select(nearest < x, nearest + Floats<Arch>(1.0F), nearest), x);
}

// exp(x) = 2^whole * (1 + fraction), for |x| <= 170. The factor 2^whole is applied last, so value * exp(x) overflows or
// underflows only if the product itself is out of range, even where exp(x) alone would be.
template <class Arch>
struct Exponential {
  using F = Floats<Arch>;

  LANEWISE_INLINE explicit Exponential(F x)
      : shifted(opaque(multiply_add(x, F(1.44269504F), F(rounding_shift)))),
        whole(opaque(shifted - F(rounding_shift))),
        fraction(exponential_fraction(x, whole)) {}

  // value * 2^whole
  LANEWISE_INLINE F scale(F value) const {
    if constexpr (Native<Arch>::has.scale) {
      return Native<Arch>::scale(value, whole);
    } else {
      // 2^whole may be outside the range of a float, so multiply by two smaller powers of two in turn. Each exponent
      // has a bias of 127, so the two biased exponents sum to whole + 254.
      const Ints<Arch> both = bits_of(shifted) - (std::bit_cast<std::int32_t>(rounding_shift) - 254), half = both >> 1;
      return opaque(value * from_bits(half << 23)) * from_bits((both - half) << 23);
    }
  }

  // value * exp(x)
  LANEWISE_INLINE F times(F value) const { return scale(multiply_add(value, fraction, value)); }
  LANEWISE_INLINE F value() const { return scale(fraction + F(1.0F)); }

  // exp(x) - 1, which keeps its precision near 0.
  LANEWISE_INLINE F minus_one() const { return xsimd::select(whole == F(0.0F), fraction, value() - F(1.0F)); }

  F shifted, whole, fraction;
};

// For x below this limit, both exp(x) and x * exp(x) round to 0.
inline constexpr float vanishing_exponent = -115;

template <class Arch>
LANEWISE_INLINE Exponential<Arch> exponential(Floats<Arch> x) {
  return Exponential<Arch>(clamp(x, Floats<Arch>(vanishing_exponent), Floats<Arch>(89.0F)));
}

// |x| = 2^exponent * mantissa, with the mantissa in [sqrt(1/2), sqrt(2)). Valid only for finite, non-zero x.
template <class Arch>
struct SplitFloat {
  Floats<Arch> exponent, mantissa;
};

template <class Arch>
LANEWISE_INLINE SplitFloat<Arch> split_float(Floats<Arch> x) {
  using F = Floats<Arch>;
  constexpr std::int32_t root_half_bits = 0x3f3504f3;
  const F size = xsimd::abs(x);
  const auto subnormal = size < F(std::numeric_limits<float>::min());
  const Ints<Arch> above = bits_of(xsimd::select(subnormal, size * F(0x1p23F), size)) - root_half_bits;
  return {to_floats(above >> 23) - xsimd::select(subnormal, F(23.0F), F(0.0F)),
          from_bits((above & 0x7fffff) + root_half_bits)};
}

// `logarithm` where `size` is positive and finite; otherwise -inf for 0, and `size` itself for infinity and NaN.
template <class Arch>
LANEWISE_INLINE Floats<Arch> with_log_limits(Floats<Arch> logarithm, Floats<Arch> size) {
  using F = Floats<Arch>;
  return xsimd::select(size == F(0.0F), F(-unbounded),
                       xsimd::select(size <= F(std::numeric_limits<float>::max()), logarithm, size));
}

template <class Arch>
LANEWISE_INLINE Floats<Arch> natural_log(Floats<Arch> x) {
  using F = Floats<Arch>;
  const auto [exponent, mantissa] = split_float(x);
  const F f = opaque(mantissa - F(1.0F));
  // log(1 + f), within 3e-8.
  const F series = polynomial(f, -0.499999911F, 0.333339512F, -0.250017554F, 0.199620724F, -0.165705085F, 0.149179757F,
                              -0.143075168F, 0.0873482972F);
  const F result = multiply_add(exponent, F(0.693147181F), multiply_add(f * f, series, f));
  return xsimd::select(x < F(0.0F), from_bits(Ints<Arch>(quiet_nan_bits)), with_log_limits(result, x));
}

// natural_log as an out-of-line function, for callers outside the hottest loops.
template <class Arch>
LANEWISE_NOINLINE Floats<Arch> logarithm(Floats<Arch> x) {
  return natural_log(x);
}

// log(1 + x) for x in [0, 1], within 2.2e-7.
template <class Arch>
LANEWISE_INLINE Floats<Arch> log_one_plus(Floats<Arch> x) {
  const Floats<Arch> series = polynomial(x, -0.499981791F, 0.332840621F, -0.245368645F, 0.178472012F, -0.109022819F,
                                         0.0449865721F, -0.00877893623F);
  return multiply_add(x * x, series, x);
}

// erf |x| = 1 - exp(|x| * series), within 3.5e-8. For |x| above 3.95, erf |x| rounds to 1.
template <class Arch>
LANEWISE_INLINE Floats<Arch> error_function(Floats<Arch> x) {
  using F = Floats<Arch>;
  const F size = xsimd::min(xsimd::abs(x), F(3.95F));
  const F series = polynomial(size, -1.12837923F, -0.636616468F, -0.102814414F, 0.0193217136F, -0.000205713019F,
                              -0.00125174876F, 0.000381001417F, -4.07080297e-05F);
  return or_sign(xsimd::abs(Exponential<Arch>(opaque(size * series)).minus_one()), x);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
