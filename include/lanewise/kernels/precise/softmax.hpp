// Softmax of quantised values, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "lanewise/kernels/precise/exponential_sum.hpp"
#include "lanewise/kernels/precise/path.hpp"
#include "lanewise/spec/softmax.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

class PreciseSoftmax {
 public:
  // The logarithm turns the relative error of a sum that is near 1 into an absolute one.
  static double float_error(const Signature& /*tensors*/, const SoftmaxOptions& options) {
    return options.log ? 96 * float_rounding : 0;
  }

  PreciseSoftmax(const Signature& tensors, const SoftmaxOptions& options)
      : split_(split_at(tensors.inputs[0].shape, options.axis)), options_(options) {}

  // A unit is a line: the elements that share one softmax.
  Work work() const {
    return {split_.extent == 0 ? 0 : split_.outer * split_.inner, saturating_product(split_.extent, 128)};
  }

  void run(const PreciseTensors& tensors, Interval lines, double* /*scratch*/) const {
    const std::size_t stride = split_.inner, span = split_.extent * stride;
    const double sign = options_.beta < 0 ? -1 : 1, gain = std::abs(double{options_.beta}) * tensors.input.scale();
    for (std::size_t line = lines.first; line < lines.last; ++line) {
      const std::size_t start = line / stride * span + line % stride, end = start + span;
      double peak = sign * tensors.steps(start);
      for (std::size_t i = start; i < end; i += stride) peak = std::max(peak, sign * tensors.steps(i));
      const auto exponent = [&](std::size_t i) { return (sign * tensors.steps(i) - peak) * gain; };
      ExponentialSum sum;
      for (std::size_t i = start; i < end; i += stride) sum.add(exponent(i));
      const double logarithm = sum.logarithm();
      for (std::size_t i = start; i < end; i += stride) {
        const double y = exponent(i) - logarithm;
        tensors.store(i, options_.log ? y : std::exp(y));
      }
    }
  }

 private:
  AxisSplit split_;
  SoftmaxOptions options_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
