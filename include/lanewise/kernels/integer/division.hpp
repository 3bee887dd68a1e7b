// Whole quotients and their remainders. No instruction set divides vectors of integers.
#pragma once

#include <cmath>
#include <concepts>

#include "lanewise/kernels/elementwise/pairs.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Rounds towards 0. Processors trap on a divisor of 0, and on the lowest value over -1.
struct Quotient {
  template <std::integral T>
  static T of(T a, T b) {
    return b == 0 ? 0 : b == -1 ? Minus::of(T{0}, a) : a / b;
  }
};

// It has the sign of a.
struct Remainder {
  template <std::integral T>
  static T of(T a, T b) {
    return b == 0 || b == -1 ? 0 : a % b;
  }

  template <std::floating_point T>
  static T of(T a, T b) {
    return std::fmod(a, b);
  }
};

struct FloorQuotient {
  template <std::integral T>
  static T of(T a, T b) {
    return Quotient::of(a, b) - (Remainder::of(a, b) != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }

  template <class Arch>
  LANEWISE_INLINE static Floats<Arch> of(Floats<Arch> a, Floats<Arch> b) {
    return xsimd::floor(detail::divide(a, b));
  }
};

// It has the sign of b.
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
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
