// Functions of two quantised elements, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

#include "lanewise/kernels/precise/path.hpp"
#include "lanewise/spec/elementwise.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

struct PreciseCombiner {
  // Returns nullopt if the float kernel is accurate enough.
  static std::optional<PreciseCombiner> if_needed(const ElementwiseOptions& options, const Coding& a, const Coding& b,
                                                  const Coding& output) {
    const PreciseCombiner combiner{options, a, b, output};
    const double error = combiner.float_error();
    if (floats_suffice(a, output, error) && floats_suffice(b, output, error)) return std::nullopt;
    return combiner;
  }

  // The float kernels first round each operand to a float. A sum may cancel until only that rounding error is left, and
  // a power magnifies the error.
  double float_error() const {
    using enum ElementwiseKind;
    if (a.exact_in_floats() && b.exact_in_floats()) return 0;
    if (options.kind == add || options.kind == subtract) return float_rounding * (a.reach() + b.reach());
    return options.kind == pow ? float_rounding * (b.reach() + 64) * output.reach() : 0;
  }

  // Element i of an operand is at i & mask, so a mask of 0 repeats its first vector.
  template <class Arch>
  void run(const void* left, std::size_t left_mask, const void* right, std::size_t right_mask, void* target,
           std::size_t length) const {
    const double low = options.clamp.min, high = options.clamp.max;
    if (options.kind == ElementwiseKind::add || options.kind == ElementwiseKind::subtract) {
      const double gain = options.kind == ElementwiseKind::add ? b.scale() : -b.scale();
      for (std::size_t i = 0; i < length; i += lane_count<Arch>) {
        const auto x = a.load_steps<Arch>(left, i & left_mask, (i & left_mask) + length - i);
        const auto y = b.load_steps<Arch>(right, i & right_mask, (i & right_mask) + length - i);
        output.store(target, i, length, (x * a.scale() + y * gain).clamped(low, high));
      }
      return;
    }
    for (std::size_t i = 0; i < length; ++i) {
      const double result = combine(a.real(left, i & left_mask), b.real(right, i & right_mask));
      output.store(target, i, std::clamp(result, low, high));
    }
  }

  // Computes every kind but add and subtract, which `run` does in vectors. The kinds here take the precise path in only
  // two cases: a tensor's quantisation scale is outside [2^-50, 2^45], or the kind is pow and `b` can hold values so
  // large that float_error() exceeds half the output's quantisation scale.
  double combine(double x, double y) const {
    using enum ElementwiseKind;
    switch (options.kind) {
      case multiply: return x * y;
      case divide: return x == 0 ? 0 : x / y;
      case minimum: return std::min(x, y);
      case maximum: return std::max(x, y);
      case prelu: return x < 0 ? x * y : x;
      default: return power(x, y);
    }
  }

  // A negative base needs a whole exponent. As in the float kernel, an exponent that rounds to a whole number as a
  // float is treated as that whole number.
  static double power(double base, double exponent) {
    const double rounded = to_finite_float(exponent);
    return std::pow(base, base < 0 && rounded == std::floor(rounded) ? rounded : exponent);
  }

  ElementwiseOptions options;
  Coding a, b, output;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
