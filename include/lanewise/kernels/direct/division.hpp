// Whole quotients and their remainders. No instruction set divides vectors of integers, so integers of small magnitude
// are divided as floats.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "lanewise/kernels/elementwise/pairs.hpp"
#include "lanewise/simd/elementary.hpp"
#include "lanewise/simd/halves.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The lanes in which Quotient's vector form is exact: a dividend in [-2^20, 2^20), with any 32-bit divisor.
template <class Arch>
LANEWISE_INLINE IntMask<Arch> divides_in_floats(Ints<Arch> a, Ints<Arch> /*b*/) {
  return a >> 20 == a >> 31;
}

template <class Arch>
LANEWISE_INLINE IntMask<Arch> divides_in_floats(Halves<Arch> a, Halves<Arch> b) {
  return divides_in_floats(a.low, b.low) & a.fits_low() & b.fits_low();
}

// a / b, rounded towards 0. Processors trap on a divisor of 0 and on the lowest value divided by -1, so those two
// divisors are handled separately: the first gives 0, and the second a wrapping negation.
struct Quotient {
  template <std::integral T>
  static T of(T a, T b) {
    return b == 0 ? 0 : b == -1 ? Minus::of(T{0}, a) : a / b;
  }

  // The quotient q = (|a| + 1/2) / |b| has the same whole part as |a| / |b|, and is more than q * 2^-22 away from any
  // integer. So the rounding of the float division cannot change the whole part.
  template <class Arch>
  LANEWISE_INLINE static Ints<Arch> of(Ints<Arch> a, Ints<Arch> b) {
    const Floats<Arch> x = to_floats(a), y = to_floats(xsimd::select(b == 0, Ints<Arch>(0x7fffffff), b));
    return xsimd::batch_cast<std::int32_t>(detail::divide(x + or_sign(Floats<Arch>(0.5F), x), y));
  }
};

// The remainder of a / b that has the sign of a.
struct Remainder {
  template <std::integral T>
  static T of(T a, T b) {
    return b == 0 || b == -1 ? 0 : a % b;
  }

  template <class Arch>
  LANEWISE_INLINE static Ints<Arch> of(Ints<Arch> a, Ints<Arch> b) {
    return xsimd::select(b == 0, b, a - Quotient::of(a, b) * b);
  }

  template <std::floating_point T>
  static T of(T a, T b) {
    return std::fmod(a, b);
  }
};

// Whether a quotient is negative and not whole, so that rounding it towards 0 has rounded it up.
template <class V>
LANEWISE_INLINE auto rounded_up(V remainder, V b) {
  return remainder != 0 && (remainder ^ b) < 0;
}

struct FloorQuotient {
  template <std::integral T>
  static T of(T a, T b) {
    return Quotient::of(a, b) - (rounded_up(Remainder::of(a, b), b) ? 1 : 0);
  }

  template <class Arch>
  LANEWISE_INLINE static Ints<Arch> of(Ints<Arch> a, Ints<Arch> b) {
    return xsimd::decr_if(Quotient::of(a, b), rounded_up(Remainder::of(a, b), b));
  }

  template <class Arch>
  LANEWISE_INLINE static Floats<Arch> of(Floats<Arch> a, Floats<Arch> b) {
    return xsimd::floor(detail::divide(a, b));
  }

  template <Doubles V>
  LANEWISE_INLINE static V of(V a, V b) {
    return xsimd::floor(a / b);
  }
};

// The remainder of a / b that has the sign of b.
struct FloorRemainder {
  template <class T>
    requires is_scalar<T>
  static T of(T a, T b) {
    const T rest = Remainder::of(a, b);
    if constexpr (std::floating_point<T>) {
      if (magnitude_bits(rest) == 0) return std::copysign(rest, b);
    }
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }

  template <class Arch>
  LANEWISE_INLINE static Ints<Arch> of(Ints<Arch> a, Ints<Arch> b) {
    const Ints<Arch> rest = Remainder::of(a, b);
    return rest + xsimd::select(rounded_up(rest, b), b, Ints<Arch>(0));
  }
};

// Sets target[i] to a quotient or a remainder of a[i] and b[i]. Integers are divided as vectors of floats for as long
// as that is exact. From the first vector whose values are too large, the row is computed an element at a time.
template <class Function, class Arch, class T>
LANEWISE_NOINLINE void divide_pairs(Run<T> a, Run<T> b, T* target, std::size_t length) {
  if constexpr (std::floating_point<T>) {
    combine_pairs<Function, Arch>(a, b, target, length);
  } else {
    std::size_t i = 0;
    for (; i + lane_count<Arch> <= length; i += lane_count<Arch>) {
      const auto x = load_integers<Arch>(a.at(i)), y = load_integers<Arch>(b.at(i));
      if (!xsimd::all(divides_in_floats(x, y))) break;
      if constexpr (sizeof(T) == 8) store_integers(target + i, Function::of(x.low, y.low));
      else store_integers(target + i, Function::of(x, y));
    }
    for (; i < length; ++i) target[i] = Function::of(*a.at(i), *b.at(i));
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
