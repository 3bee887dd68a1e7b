// exp and the functions built on it. All are within 1e-6, relative, and safe for any input.
#pragma once

#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// exp(x) = power * (1 + fraction), where power is 2^n.
template <class Arch>
struct SplitExponential {
  Floats<Arch> power, fraction;
};

// exp(x) / 2^whole - 1, where `whole` is the nearest whole number to x / ln 2.
template <class Arch>
LANEWISE_INLINE Floats<Arch> exponential_fraction(Floats<Arch> x, Floats<Arch> whole) {
  using F = Floats<Arch>;
  // r = x - whole * ln 2, with ln 2 in two parts so that the first product is exact.
  const F r = multiply_add(whole, F(2.12194440e-4F), opaque(multiply_add(whole, F(-0.693359375F), x)));
  // A minimax fit of exp(r) - 1 on |r| <= 0.347, within 4.6e-7 relative.
  F series = multiply_add(r, F(0.00833808249F), F(0.0418730712F));
  series = multiply_add(r, series, F(0.166668318F));
  series = multiply_add(r, series, F(0.499993997F));
  return multiply_add(r * r, series, r);
}

// Splits exp(x) with no check for overflow, which cannot happen for x <= 0 or for bounded_exp's x <= 88. For x below
// -87.7, n is -127, so the exponent bits n + 127 are all zero and `power` is exactly 0.
template <class Arch>
LANEWISE_INLINE SplitExponential<Arch> split_exponential(Floats<Arch> x) {
  using F = Floats<Arch>;
  x = xsimd::max(x, F(-88.0F));
  F scaled = x * F(1.44269504F);
  if constexpr (!Native<Arch>::has.converts_any_float) scaled = nan_to(scaled, F(0.0F));
  const Ints<Arch> n = round_nearest(scaled);
  return {xsimd::bitwise_cast<float>((n + 127) << 23), exponential_fraction(x, to_floats(n))};
}

template <class Arch>
LANEWISE_INLINE Floats<Arch> exp_of_nonpositive(Floats<Arch> x) {
  const auto [power, fraction] = split_exponential(x);
  return multiply_add(power, fraction, power);
}

// exp(min(x, 88)), which never overflows.
template <class Arch>
LANEWISE_INLINE Floats<Arch> bounded_exp(Floats<Arch> x) {
  return exp_of_nonpositive(xsimd::min(x, Floats<Arch>(88.0F)));
}

template <class Arch>
LANEWISE_INLINE Floats<Arch> minus_abs(Floats<Arch> x) {
  return -xsimd::abs(x);
}

// With e = exp(-|x|), the sigmoid is e / (1 + e) for x < 0, and 1 / (1 + e) otherwise.
template <class Arch>
LANEWISE_INLINE Floats<Arch> sigmoid(Floats<Arch> x) {
  const Floats<Arch> one(1.0F);
  const Floats<Arch> e = exp_of_nonpositive(minus_abs(x));
  return divide(xsimd::select(x < Floats<Arch>(0.0F), e, one), one + e);
}

// With m = exp(-2|x|) - 1, which keeps its precision near 0: tanh |x| = -m / (m + 2).
template <class Arch>
LANEWISE_INLINE Floats<Arch> tanh(Floats<Arch> x) {
  using F = Floats<Arch>;
  const auto [power, fraction] = split_exponential(F(2.0F) * xsimd::max(minus_abs(x), F(-20.0F)));
  const F m = opaque(multiply_add(power, fraction, opaque(power - F(1.0F))));
  return xsimd::abs(divide(m, m + F(2.0F))) | xsimd::bitofsign(x);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
