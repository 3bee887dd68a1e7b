// Arithmetic between two tensors of integers or of doubles.
#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>

#include "lanewise/kernels/direct/division.hpp"
#include "lanewise/kernels/direct/functions.hpp"
#include "lanewise/spec/elementwise.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Raises to a power by repeated squaring. A negative exponent gives a fraction, which is truncated to 0, unless the
// base is 1 or -1.
struct IntegerPower {
  template <class V>
  LANEWISE_INLINE static V of(V base, V exponent) {
    const V zero(0), one(1);
    const auto negative = exponent < zero;
    V power = xsimd::select(negative & (Magnitude::of(base, base) != one), zero, one);
    exponent = xsimd::select(negative, exponent & one, exponent);
    for (; xsimd::any(exponent != zero); exponent >>= 1, base = Times::of(base, base))
      power = Times::of(power, xsimd::select((exponent & one) == zero, one, base));
    return power;
  }
};

struct Ratio {
  template <Doubles V>
  LANEWISE_INLINE static V of(V a, V b) {
    return a / b;
  }
};

struct DoublePower {
  static double of(double base, double exponent) { return std::pow(base, exponent); }
};

struct DirectPrelu {
  template <class V>
  LANEWISE_INLINE static V of(V x, V slope) {
    if constexpr (Doubles<V>) return xsimd::select(x < V(0), x * slope, x);
    else return Plus::of(Greatest::of(x, V(0)), Times::of(Least::of(x, V(0)), slope));
  }
};

template <class T, class Arch>
class DirectElementwisePlan {
 public:
  DirectElementwisePlan(const Signature& tensors, const ElementwiseOptions& options)
      : pairs_(ElementwiseSpec::name, tensors), kernel_(kernel_for(options.kind)), clamp_(options.clamp) {}

  void run(const Buffers& buffers, const Context& context) const {
    pairs_.run(buffers, context, [this](Run<T> a, Run<T> b, T* target, std::size_t length) {
      kernel_(a, b, target, length);
      clamp_(target, target, length);
    });
  }

 private:
  static PairKernel<T> kernel_for(ElementwiseKind kind) {
    switch (kind) {
      case ElementwiseKind::add: return combine_pairs<Plus, Arch, T>;
      case ElementwiseKind::subtract: return combine_pairs<Minus, Arch, T>;
      case ElementwiseKind::multiply: return combine_pairs<Times, Arch, T>;
      case ElementwiseKind::divide: return divide_pairs<std::conditional_t<Doubles<T>, Ratio, Quotient>, Arch, T>;
      case ElementwiseKind::minimum: return combine_pairs<Least, Arch, T>;
      case ElementwiseKind::maximum: return combine_pairs<Greatest, Arch, T>;
      case ElementwiseKind::pow:
        return combine_pairs<std::conditional_t<Doubles<T>, DoublePower, IntegerPower>, Arch, T>;
      case ElementwiseKind::prelu: break;
    }
    return combine_pairs<DirectPrelu, Arch, T>;
  }

  PairPlan<Arch, T> pairs_;
  PairKernel<T> kernel_;
  DirectClamp<T, Arch> clamp_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
