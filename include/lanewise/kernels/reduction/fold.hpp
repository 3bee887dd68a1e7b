// The ways to fold many elements into one, shared by pooling and reduction. A fold has:
//
//   load(source, i, count)         a vector of terms, in units of `scale`; integers where that is exact
//   identity<T>(), combine(a, b)   the value that changes nothing, and the operation itself
//   finish(total, divisor, scale)  a reduction's result as a real value, no longer in units of `scale`
//   from_mean(mean)                the result of a pool, in units of `scale`
//   start<Terms>(), total(terms)   only if terms are a Pair of vectors: their identity, and their value as floats
//
// `scale` is the input's quantisation scale, or 1 for floats.
#pragma once

#include <concepts>
#include <cstddef>
#include <limits>

#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

struct ExactTerms {
  template <class Lanes, class Count>
  LANEWISE_INLINE static auto load(Source<Lanes> source, std::size_t i, Count count) {
    return source.load_exact(i, count);
  }
  template <class F>
  LANEWISE_INLINE static F finish(F total, F /*divisor*/, F scale) {
    return total * scale;
  }

  template <class F>
  LANEWISE_INLINE static F from_mean(F mean) {
    return mean;
  }
};

// The mean or, with a divisor of 1, the sum.
struct MeanFold : ExactTerms {
  template <class T>
  static constexpr T identity() {
    return 0;
  }
  template <class Vector>
  LANEWISE_INLINE static Vector combine(Vector a, Vector b) {
    return a + b;
  }
  template <class F>
  LANEWISE_INLINE static F finish(F total, F divisor, F scale) {
    return divide(total, divisor) * scale;
  }
};

// The root mean square or, with a divisor of 1, the L2 norm.
struct RootMeanSquareFold : MeanFold {
  template <class Lanes, class Count>
  LANEWISE_INLINE static auto load(Source<Lanes> source, std::size_t i, Count count) {
    const auto x = to_floats(source.load_exact(i, count));
    return x * x;
  }
  template <class F>
  LANEWISE_INLINE static F finish(F total, F divisor, F scale) {
    return square_root(divide(total, divisor)) * scale;
  }

  template <class F>
  LANEWISE_INLINE static F from_mean(F mean) {
    return square_root(mean);
  }
};

struct SumOfSquaresFold : RootMeanSquareFold {
  template <class F>
  LANEWISE_INLINE static F finish(F total, F /*divisor*/, F scale) {
    return opaque(total * scale) * scale;
  }
};

struct MagnitudeFold : MeanFold {
  template <class Lanes, class Count>
  LANEWISE_INLINE static auto load(Source<Lanes> source, std::size_t i, Count count) {
    return xsimd::abs(to_floats(source.load_exact(i, count)));
  }
};

struct MaxFold : ExactTerms {
  template <class T>
  static constexpr T identity() {
    if constexpr (std::integral<T>) return std::numeric_limits<T>::min();
    else return -unbounded;
  }
  template <class Vector>
  LANEWISE_INLINE static Vector combine(Vector a, Vector b) {
    return maximum(a, b);
  }
};

struct MinFold : ExactTerms {
  template <class T>
  static constexpr T identity() {
    if constexpr (std::integral<T>) return std::numeric_limits<T>::max();
    else return unbounded;
  }
  template <class Vector>
  LANEWISE_INLINE static Vector combine(Vector a, Vector b) {
    return minimum(a, b);
  }
};

// Whether a fold adds its partial results, so that floats can accumulate rounding errors and integers can overflow.
template <class Fold>
concept Summing = std::derived_from<Fold, MeanFold>;

template <class Fold, class Lanes>
using TermsOf = decltype(Fold::load(std::declval<Source<Lanes>>(), 0, Full{}));

template <class Fold, class Lanes>
concept SumsFloats = Summing<Fold> && std::same_as<TermsOf<Fold, Lanes>, Floats<typename Lanes::Arch>>;

template <class Fold, class Vector>
LANEWISE_INLINE Vector identity_of() {
  if constexpr (requires { Fold::template start<Vector>(); }) return Fold::template start<Vector>();
  else return Vector(Fold::template identity<typename Vector::value_type>());
}

template <class Fold, class Vector>
LANEWISE_INLINE auto total_of(Vector terms) {
  if constexpr (requires { Fold::total(terms); }) return Fold::total(terms);
  else return to_floats(terms);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
