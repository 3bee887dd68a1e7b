// The mathematical functions of one element, as row functions.
#pragma once

#include "lanewise/kernels/elementwise/row_function.hpp"
#include "lanewise/simd/trigonometry.hpp"
#include "lanewise/spec/unary.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// -1 or 1. Zeros and NaN stay as they are.
template <class Arch>
LANEWISE_INLINE Floats<Arch> sign_of(Floats<Arch> x) {
  return xsimd::select(xsimd::abs(x) > Floats<Arch>(0.0F), or_sign(Floats<Arch>(1.0F), x), x);
}

// The row function for options that UnarySpec has accepted.
template <class Arch>
RowFunction<Arch> row_function(const UnaryOptions& options) {
  using F = Floats<Arch>;
  using K = Coefficients;
  using Kind = UnaryKind;
  switch (options.kind) {
    case Kind::abs: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return xsimd::abs(x); }, 1};
    case Kind::neg: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return from_bits(bits_of(x) ^ sign_bit); }, 1};
    case Kind::sign: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return sign_of(x); }, 1};
    case Kind::square: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return x * x; }, 1};
    case Kind::sqrt: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return square_root(x); }, 2};
    case Kind::rsqrt: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return divide(F(1.0F), square_root(x)); }, 3};
    case Kind::reciprocal: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return divide(F(1.0F), x); }, 2};
    case Kind::exp: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return exponential(x).value(); }, 2};
    case Kind::log: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return natural_log(x); }, 3};
    case Kind::erf: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return error_function(x); }, 3};
    case Kind::sin: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return sine_or_cosine<false>(x); }, 3};
    case Kind::cos: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return sine_or_cosine<true>(x); }, 3};
    case Kind::floor: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return floor_of(x); }, 2};
    case Kind::ceil: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return ceiling_of(x); }, 2};
    case Kind::round: break;
  }
  return {[](F x, K) LANEWISE_INLINE_LAMBDA { return round_even(x); }, 2};
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
