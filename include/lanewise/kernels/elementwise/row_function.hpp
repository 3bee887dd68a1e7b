// A function of each float of a row, chosen at run time. Each is compiled once, whatever dtypes and operators use it.
#pragma once

#include <cstddef>

#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The numbers in a function's formula.
struct Coefficients {
  float a = 0, b = 0, c = 0;
};

template <class Arch>
class RowFunction {
  static constexpr std::size_t width = lane_count<Arch>;

 public:
  // `Function` is a lambda without captures, from a vector and the Coefficients to a vector. `cost` is the time for an
  // element, in the unit of Executor::min_share.
  template <class Function>
  RowFunction(Function /*function*/, std::size_t cost, Coefficients coefficients = {})
      : kernel_(map_vectors<Function>), coefficients_(coefficients), cost_(cost) {}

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
  // It takes whole vectors only, so that the function's body is compiled once.
  template <class Function>
  static void map_vectors(const float* source, float* target, std::size_t length, const Coefficients& shared) {
    const Coefficients coefficients = shared;  // A copy cannot alias the target, so it may stay in registers.
    for (std::size_t i = 0; i < length; i += width)
      detail::store(target + i, Function{}(load<Arch>(source + i), coefficients));
  }

  void (*kernel_)(const float*, float*, std::size_t, const Coefficients&);
  Coefficients coefficients_;
  std::size_t cost_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
