// The functions of one double. Those that instructions compute exactly use vectors. The rest go through the standard
// library one by one, since a double is chosen for its accuracy.
#pragma once

#include <cstddef>
#include <optional>

#include "lanewise/kernels/direct/functions.hpp"
#include "lanewise/spec/formulas.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// In floor, ceil and round, copysign restores the sign of a zero result, which xsimd drops on some instruction sets.
template <UnaryKind Kind>
struct ExactFunction {
  template <Doubles V>
  LANEWISE_INLINE static V of(V x, V /*same*/) {
    if constexpr (Kind == UnaryKind::sign) return xsimd::select(xsimd::abs(x) > V(0), xsimd::copysign(V(1), x), x);
    else if constexpr (Kind == UnaryKind::sqrt) return xsimd::sqrt(x);
    else if constexpr (Kind == UnaryKind::reciprocal) return V(1) / x;
    else if constexpr (Kind == UnaryKind::floor) return xsimd::copysign(xsimd::floor(x), x);
    else if constexpr (Kind == UnaryKind::ceil) return xsimd::copysign(xsimd::ceil(x), x);
    else return xsimd::copysign(xsimd::nearbyint(x), x);
  }
};

template <class Arch>
class DirectFunctionPlan<double, Arch> {
 public:
  DirectFunctionPlan(const Signature& tensors, const ActivationOptions& options)
      : chunks_{tensors.inputs[0].shape.elements()} {
    if (const std::optional<Clamp> limits = clamp_of(options)) clamp_.emplace(*limits);
    else activation_ = options;
  }

  DirectFunctionPlan(const Signature& tensors, const UnaryOptions& options)
      : chunks_{tensors.inputs[0].shape.elements()}, kernel_(kernel_for(options.kind)), unary_(options) {}

  void run(const Buffers& buffers, const Context& context) const {
    const Work work = chunks_.work(kernel_ != nullptr || clamp_ ? 2 : 64);
    share_out(UnarySpec::name, work, context, [&](std::size_t first, std::size_t last, std::byte*) {
      const Interval part = chunks_.elements(first, last);
      const double* const source = buffers.input<double>() + part.first;
      double* const target = buffers.output<double>() + part.first;
      if (kernel_ != nullptr) return kernel_({source}, {source}, target, part.size());
      if (clamp_) return (*clamp_)(source, target, part.size());
      for (std::size_t i = 0; i < part.size(); ++i)
        target[i] = activation_ ? value_of(*activation_, source[i]) : value_of(unary_, source[i]);
    });
  }

 private:
  // Null for a function that has no vector form.
  static PairKernel<double> kernel_for(UnaryKind kind) {
    using enum UnaryKind;
    switch (kind) {
      case abs: return combine_pairs<Magnitude, Arch, double>;
      case neg: return combine_pairs<Negation, Arch, double>;
      case square: return combine_pairs<Times, Arch, double>;
      case sign: return combine_pairs<ExactFunction<sign>, Arch, double>;
      case sqrt: return combine_pairs<ExactFunction<sqrt>, Arch, double>;
      case reciprocal: return combine_pairs<ExactFunction<reciprocal>, Arch, double>;
      case floor: return combine_pairs<ExactFunction<floor>, Arch, double>;
      case ceil: return combine_pairs<ExactFunction<ceil>, Arch, double>;
      case round: return combine_pairs<ExactFunction<round>, Arch, double>;
      default: return nullptr;
    }
  }

  Chunks chunks_;
  PairKernel<double> kernel_ = nullptr;
  std::optional<DirectClamp<double, Arch>> clamp_;
  std::optional<ActivationOptions> activation_;
  UnaryOptions unary_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
