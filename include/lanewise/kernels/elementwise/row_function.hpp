// A function of each float of a row, chosen at run time. Each is compiled once, whatever dtypes and operators use it.
#pragma once

#include <cstddef>

#include "lanewise/core/held_kinds.hpp"
#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The numbers in a function's formula.
struct Coefficients {
  float a = 0, b = 0, c = 0;
  bool as_product = false;  // A copy of ActivationOptions::as_product.
};

template <class Arch>
class RowFunction {
  static constexpr std::size_t width = lane_count<Arch>;

 public:
  // The function is Formula::of<Formula::shared_by(kind)>(vector, coefficients), for a kind among `Held` that is at
  // most `Last`. `cost` is the time for an element, in the unit of Executor::min_share.
  template <class Formula, auto Last, class Held>
  static RowFunction of(decltype(Last) kind, std::size_t cost, Coefficients coefficients = {}) {
    return {Held::template choose<Kernels<Formula>, Last>(kind), coefficients, cost};
  }

  std::size_t cost() const { return cost_; }

  // target[i] = function(source[i]). The two may be the same row.
  void operator()(const float* source, float* target, std::size_t length) const {
    const std::size_t rest = length % width, whole = length - rest;
    kernel_(source, target, whole, coefficients_);
    if (rest == 0) return;
    float tail[width];
    detail::store(tail, load<Arch>(source + whole, rest));
    kernel_(tail, tail, width, coefficients_);
    detail::store(target + whole, load<Arch>(tail), rest);
  }

 private:
  using Kernel = void (*)(const float*, float*, std::size_t, const Coefficients&);

  // `length` must be a whole number of vectors, so that the formula is not compiled a second time for a tail.
  template <class Formula, auto Kind>
  static void map_vectors(const float* source, float* target, std::size_t length, const Coefficients& shared) {
    const Coefficients coefficients = shared;  // A copy cannot alias the target, so it may stay in registers.
    for (std::size_t i = 0; i < length; i += width)
      detail::store(target + i, Formula::template of<Kind>(load<Arch>(source + i), coefficients));
  }

  template <class Formula>
  struct Kernels {
    using Type = Kernel;
    template <auto Kind>
    static constexpr Kernel of = map_vectors<Formula, Formula::shared_by(Kind)>;
  };

  RowFunction(Kernel kernel, Coefficients coefficients, std::size_t cost)
      : kernel_(kernel), coefficients_(coefficients), cost_(cost) {}

  Kernel kernel_;
  Coefficients coefficients_;
  std::size_t cost_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
