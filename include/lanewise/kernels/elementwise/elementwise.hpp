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
#include "lanewise/spec/elementwise.hpp"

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

// combine_rows, for a function that is chosen at run time.
template <class Lanes>
class RowCombiner {
  using T = typename Lanes::Storage;
  using Kernel = void (*)(const BinaryLanes<Lanes>&, Run<T>, Run<T>, T*, std::size_t);

 public:
  RowCombiner(const ElementwiseOptions& options, const Lanes& a, const Lanes& b, const Lanes& output)
      : lanes_{a, b, output.within(options.clamp, options.kind == ElementwiseKind::pow)},
        kernel_(kernel_for(options.kind)) {}

  void operator()(Run<T> a, Run<T> b, T* target, std::size_t length) const { kernel_(lanes_, a, b, target, length); }

 private:
  static Kernel kernel_for(ElementwiseKind kind) {
    switch (kind) {
      case ElementwiseKind::add: return combine_rows<AddValues, Lanes>;
      case ElementwiseKind::subtract: return combine_rows<SubtractValues, Lanes>;
      case ElementwiseKind::multiply: return combine_rows<MultiplyValues, Lanes>;
      case ElementwiseKind::divide: return combine_rows<DivideValues, Lanes>;
      case ElementwiseKind::minimum: return combine_rows<LesserValue, Lanes>;
      case ElementwiseKind::maximum: return combine_rows<GreaterValue, Lanes>;
      case ElementwiseKind::pow: return combine_rows<PowerOfValues, Lanes>;
      case ElementwiseKind::prelu: break;
    }
    return combine_rows<ParametricRelu, Lanes>;
  }

  BinaryLanes<Lanes> lanes_;
  Kernel kernel_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
