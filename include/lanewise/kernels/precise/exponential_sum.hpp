// The sum that softmax and log-sum-exp share, in double precision.
#pragma once

#include <cmath>
#include <cstddef>

#include "lanewise/simd/isa.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The sum of exp(x) for values that are at most 0, of which at least one is 0. The terms that are exactly 1 are counted
// apart, so that the logarithm keeps its precision when the others are tiny.
class ExponentialSum {
 public:
  void add(double x) {
    if (x == 0) ++peaks_;
    else rest_ += std::exp(x);
  }

  double logarithm() const { return std::log1p(static_cast<double>(peaks_ - 1) + rest_); }

 private:
  std::size_t peaks_ = 0;
  double rest_ = 0;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
