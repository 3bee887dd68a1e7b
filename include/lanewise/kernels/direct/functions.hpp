// The functions of one element that integers have. Doubles share the simplest of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>

#include "lanewise/core/clamp.hpp"
#include "lanewise/kernels/elementwise/pairs.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/unary.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A Clamp for values of T. For integers the limits are rounded inwards, so [-1.5, 2.5] becomes [-1, 2].
template <class T, class Arch>
class DirectClamp {
 public:
  explicit DirectClamp(Clamp clamp = {})
      : min_(bound(std::integral<T> ? std::ceil(clamp.min) : clamp.min)),
        max_(bound(std::integral<T> ? std::floor(clamp.max) : clamp.max)),
        open_(min_ == bound(-unbounded) && max_ == bound(unbounded)) {}

  LANEWISE_NOINLINE void operator()(const T* source, T* target, std::size_t length) const {
    if (source == target && open_) return;
    if constexpr (HasVectors<T, Arch>) {
      const xsimd::batch<T, Arch> low(min_), high(max_);
      for_each_vector<xsimd::batch<T, Arch>::size>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
        detail::store(target + i, clamp(load<Arch>(source + i, count), low, high), count);
      });
    } else {
      for (std::size_t i = 0; i < length; ++i) target[i] = std::min(std::max(source[i], min_), max_);
    }
  }

 private:
  static T bound(float value) {
    if constexpr (std::integral<T>) return saturating_cast<T>(value);
    else
      return std::abs(value) < unbounded ? static_cast<double>(value)
             : value < 0                 ? -unbounded_double
                                         : unbounded_double;
  }

  T min_, max_;
  bool open_;
};

// A function of one element is written as a function of a pair, and is passed the same element twice.
struct Negation {
  template <class V>
  LANEWISE_INLINE static V of(V x, V /*same*/) {
    if constexpr (Doubles<V>) return -x;
    else return Minus::of(V(0), x);
  }
};

struct Magnitude {
  template <class V>
  LANEWISE_INLINE static V of(V x, V same) {
    if constexpr (Doubles<V>) return xsimd::abs(x);
    else return Greatest::of(x, Negation::of(x, same));
  }
};

// The plan of Unary and Activation for integers. Every kind but abs, neg and square is a clamp.
template <class T, class Arch>
class DirectFunctionPlan {
 public:
  DirectFunctionPlan(const Signature& tensors, const ActivationOptions& options)
      : chunks_{tensors.inputs[0].shape.elements()}, clamp_(clamp_of(options).value_or(Clamp{})) {}

  DirectFunctionPlan(const Signature& tensors, const UnaryOptions& options)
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
  DirectClamp<T, Arch> clamp_;
  PairKernel<T> kernel_ = nullptr;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
