// The integer forms of the functions of one element.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include "lanewise/core/clamp.hpp"
#include "lanewise/kernels/elementwise/pairs.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/unary.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The whole numbers within a Clamp.
template <class T, class Arch>
class IntegerClamp {
  using Limits = std::numeric_limits<T>;

 public:
  explicit IntegerClamp(Clamp clamp = {})
      : min_(saturating_cast<T>(std::ceil(clamp.min))), max_(saturating_cast<T>(std::floor(clamp.max))) {}

  LANEWISE_NOINLINE void operator()(const T* source, T* target, std::size_t length) const {
    if (source == target && min_ == Limits::min() && max_ == Limits::max()) return;
    const xsimd::batch<T, Arch> low(min_), high(max_);
    for_each_vector<xsimd::batch<T, Arch>::size>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      detail::store(target + i, clamp(load<Arch>(source + i, count), low, high), count);
    });
  }

 private:
  T min_, max_;
};

// Functions of one element are written as functions of a pair, which get it twice.
struct Negation {
  template <class V>
  LANEWISE_INLINE static V of(V x, V /*same*/) {
    return Minus::of(V(0), x);
  }
};

struct Magnitude {
  template <class V>
  LANEWISE_INLINE static V of(V x, V same) {
    return Greatest::of(x, Negation::of(x, same));
  }
};

// The plan of Unary and Activation. Every kind but abs, neg and square is a clamp.
template <class T, class Arch>
class IntegerFunctionPlan {
 public:
  IntegerFunctionPlan(const Signature& tensors, const ActivationOptions& options)
      : chunks_{tensors.inputs[0].shape.elements()}, clamp_(clamp_of(options).value_or(Clamp{})) {}

  IntegerFunctionPlan(const Signature& tensors, const UnaryOptions& options)
      : chunks_{tensors.inputs[0].shape.elements()}, clamp_(options.kind == UnaryKind::sign ? Clamp{-1, 1} : Clamp{}) {
    if (options.kind == UnaryKind::abs) kernel_ = combine_pairs<Magnitude, Arch, T>;
    if (options.kind == UnaryKind::neg) kernel_ = combine_pairs<Negation, Arch, T>;
    if (options.kind == UnaryKind::square) kernel_ = combine_pairs<Times, Arch, T>;
  }

  void run(const Buffers& buffers, const Context& context) const {
    share_out(UnarySpec::name, chunks_.work(1), context, [&](std::size_t first, std::size_t last, std::byte*) {
      const Interval part = chunks_.elements(first, last);
      const T* const source = buffers.input<T>() + part.first;
      T* const target = buffers.output<T>() + part.first;
      if (kernel_ != nullptr) kernel_({source}, {source}, target, part.size());
      else clamp_(source, target, part.size());
    });
  }

 private:
  Chunks chunks_;
  IntegerClamp<T, Arch> clamp_;
  PairKernel<T> kernel_ = nullptr;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
