// Functions of two elements.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <limits>

#include "lanewise/core/clamp.hpp"
#include "lanewise/kernels/elementwise/broadcast.hpp"
#include "lanewise/simd/lanes.hpp"
#include "lanewise/simd/power.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Lanes>
struct BinaryLanes {
  Lanes a, b;
  decltype(a.within({}, false)) output;
};

// Each function is told whether its operands are quantised, and so never NaN.
struct AddValues {
  template <bool Integers, class F>
  LANEWISE_INLINE static F of(F a, F b) {
    // Fusing one operand's scaling into the sum would keep equal and opposite values from cancelling.
    return Integers ? opaque(a) + opaque(b) : a + b;
  }
};

struct SubtractValues {
  template <bool Integers, class F>
  LANEWISE_INLINE static F of(F a, F b) {
    return Integers ? opaque(a) - opaque(b) : a - b;
  }
};

struct MultiplyValues {
  template <bool Integers, class F>
  LANEWISE_INLINE static F of(F a, F b) {
    return a * b;
  }
};

struct DivideValues {
  template <bool Integers, class F>
  LANEWISE_INLINE static F of(F a, F b) {
    // Any divisor will do for 0, and 1 keeps 0 / 0 from being NaN.
    return detail::divide(a, Integers ? xsimd::select(a == F(0.0F), F(1.0F), b) : b);
  }
};

struct LesserValue {
  template <bool Integers, class F>
  LANEWISE_INLINE static F of(F a, F b) {
    return Integers ? xsimd::min(a, b) : minimum(a, b);
  }
};

struct GreaterValue {
  template <bool Integers, class F>
  LANEWISE_INLINE static F of(F a, F b) {
    return Integers ? xsimd::max(a, b) : maximum(a, b);
  }
};

struct ParametricRelu {
  template <bool Integers, class F>
  LANEWISE_INLINE static F of(F x, F slope) {
    return leaky_relu(x, slope);
  }
};

struct PowerOfValues {
  template <bool Integers, class F>
  LANEWISE_INLINE static F of(F a, F b) {
    return power_of(a, b);
  }
};

// target[i] = clamp(function(a[i], b[i]))
template <class Function, class Lanes, class T = typename Lanes::Storage>
LANEWISE_NOINLINE void combine_rows(const BinaryLanes<Lanes>& shared, Run<T> a, Run<T> b, T* target,
                                    std::size_t length) {
  using F = Floats<typename Lanes::Arch>;
  constexpr std::size_t width = Lanes::width;
  constexpr bool integers = !std::same_as<typename Lanes::Exact, F>;
  const BinaryLanes<Lanes> lanes = shared;  // A copy cannot alias the target, so it may stay in registers.
  for_each_group<width, std::max<std::size_t>(Lanes::group, 2)>(
      length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
        F results[vectors];
        LANEWISE_UNROLL
        for (std::size_t v = 0; v < vectors.value; ++v)
          results[v] = Function::template of<integers>(lanes.a.load(a.at(i) + v * width, count),
                                                       lanes.b.load(b.at(i) + v * width, count));
        lanes.output.store(target + i, results, count);
      });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
