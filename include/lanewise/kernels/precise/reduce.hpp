// Reductions of quantised values, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "lanewise/core/loop_nest.hpp"
#include "lanewise/kernels/precise/exponential_sum.hpp"
#include "lanewise/kernels/precise/path.hpp"
#include "lanewise/spec/reduce.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Bit `axis` of `axes` says whether that axis is folded.
class PreciseReduce {
 public:
  // A product accumulates the rounding error of every factor, and a log-sum-exp adds a logarithm that may cancel the
  // greatest input. The other kinds cannot cancel: they sum integers exactly, or sum terms of one sign.
  static double float_error(const Signature& tensors, ReduceKind kind, unsigned /*axes*/) {
    const auto count = [](const Description& x) { return std::max(static_cast<double>(x.shape.elements()), 1.0); };
    const double terms = count(tensors.inputs[0]) / count(tensors.outputs[0]);
    if (kind == ReduceKind::product) return 2 * terms * float_rounding * Coding(tensors.outputs[0]).reach();
    return kind == ReduceKind::log_sum_exp ? (64 + 4 * std::log(terms)) * float_rounding : 0;
  }

  PreciseReduce(const Signature& tensors, ReduceKind kind, unsigned axes) : kind_(kind) {
    const Shape shape = tensors.inputs[0].shape;
    const Strides strides = dense_strides(shape);
    for (std::size_t axis = 0; axis < shape.rank(); ++axis)
      ((axes >> axis & 1U) != 0 ? folded_ : kept_).push({shape[axis], {strides[axis]}});
  }

  // A unit is an output.
  Work work() const { return {kept_.iterations(), saturating_product(folded_.iterations(), 64)}; }

  void run(const PreciseTensors& tensors, Interval outputs, double* /*scratch*/) const {
    LoopNest<1>::Cursor start(kept_, outputs.first);
    for (std::size_t i = outputs.first; i < outputs.last; ++i, start.advance())
      tensors.store(i, reduce(tensors, start[0]));
  }

 private:
  // Calls visit(x) for each term of the output whose first term is element `start`, with x in steps of the input.
  template <class Visit>
  void for_each(const PreciseTensors& tensors, std::size_t start, Visit visit) const {
    LoopNest<1>::Cursor term(folded_);
    for (std::size_t left = folded_.iterations(); left > 0; --left, term.advance())
      visit(tensors.steps(start + term[0]));
  }

  double reduce(const PreciseTensors& tensors, std::size_t start) const {
    if (kind_ == ReduceKind::product) return product(tensors, start);
    const double step = tensors.input.scale();
    double sum = 0, magnitudes = 0, squares = 0, least = tensors.steps(start), most = least;
    for_each(tensors, start, [&](double x) {
      sum += x;
      magnitudes += std::abs(x);
      squares += x * x;
      least = std::min(least, x);
      most = std::max(most, x);
    });
    switch (kind_) {
      case ReduceKind::sum: return sum * step;
      case ReduceKind::mean: return sum * step / static_cast<double>(folded_.iterations());
      case ReduceKind::max: return most * step;
      case ReduceKind::min: return least * step;
      case ReduceKind::l1: return magnitudes * step;
      case ReduceKind::l2: return std::sqrt(squares) * step;
      case ReduceKind::sum_of_squares: return squares * step * step;
      default: break;
    }
    ExponentialSum exponentials;
    for_each(tensors, start, [&](double x) { exponentials.add((x - most) * step); });
    return most * step + exponentials.logarithm();
  }

  // The running product is held as mantissa * 2^exponent, so that no partial product overflows.
  double product(const PreciseTensors& tensors, std::size_t start) const {
    double mantissa = 1, exponent = 0;
    for_each(tensors, start, [&](double x) {
      int shift = 0;
      mantissa = std::frexp(mantissa * (x * tensors.input.scale()), &shift);
      exponent += shift;
    });
    return std::ldexp(mantissa, static_cast<int>(std::clamp(exponent, -500.0, 500.0)));
  }

  ReduceKind kind_;
  LoopNest<1> kept_, folded_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
