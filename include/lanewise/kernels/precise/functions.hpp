// Functions of one quantised element, in double precision. The tables of the 8-bit dtypes are made with these too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>

#include "lanewise/kernels/precise/path.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/unary.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// 1 / (1 + exp(-x)), without overflow.
inline double precise_sigmoid(double x) {
  const double e = std::exp(-std::abs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

inline double precise_value(double x, const ActivationOptions& options) {
  using enum ActivationKind;
  const double alpha = alpha_of(options), beta = beta_of(options);
  const auto soft_ramp = [x] { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); };
  if (const std::optional<Clamp> limits = clamp_of(options))
    return std::clamp(x, double{limits->min}, double{limits->max});
  switch (options.kind) {
    case leaky_relu: return x < 0 ? x * double{options.slope} : x;
    case sigmoid: return precise_sigmoid(x);
    case tanh: return std::tanh(x);
    case hard_swish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case gelu_tanh: return x * precise_sigmoid(std::sqrt(8 / std::numbers::pi) * x * (1 + 0.044715 * x * x));
    case silu: return x * precise_sigmoid(alpha * x);
    case mish: return x * std::tanh(soft_ramp());
    case elu:
    case selu: return beta * (x < 0 ? alpha * std::expm1(x) : x);
    case celu: return x < 0 ? alpha * std::expm1(std::min(x / alpha, 600.0)) : x;
    case softplus: return soft_ramp();
    case softsign: return x / (1 + std::abs(x));
    default: return std::clamp(alpha * x + beta, 0.0, 1.0);
  }
}

// Outside a function's domain the result is 0, which is how NaN is stored, and at a pole it is a number that saturates.
inline double precise_value(double x, const UnaryOptions& options) {
  using enum UnaryKind;
  constexpr double pole = 1e200;
  switch (options.kind) {
    case abs: return std::abs(x);
    case neg: return -x;
    case sign: return x == 0 ? 0 : std::copysign(1.0, x);
    case square: return x * x;
    case sqrt: return std::sqrt(std::max(x, 0.0));
    case rsqrt: return x > 0 ? 1 / std::sqrt(x) : x == 0 ? pole : 0;
    case reciprocal: return x == 0 ? pole : 1 / x;
    case exp: return std::exp(std::min(x, 400.0));
    case log: return x > 0 ? std::log(x) : x == 0 ? -pole : 0;
    case erf: return std::erf(x);
    case sin: return std::sin(x);
    case cos: return std::cos(x);
    case floor: return std::floor(x);
    case ceil: return std::ceil(x);
    default: return std::nearbyint(x);
  }
}

// The float functions' errors are relative to their results, but for those that add two terms, or that magnify the
// rounding of their input.
inline double function_error(const Coding& input, const Coding& output, const ActivationOptions& options) {
  using enum ActivationKind;
  if (options.kind == hard_sigmoid) return 4 * float_rounding * std::abs(double{beta_of(options)});
  if (options.kind == hard_swish && !input.exact_in_floats()) return 2 * float_rounding;
  // With a negative alpha, celu grows exponentially, from as little as the least normal float.
  return options.kind == celu && alpha_of(options) < 0 ? 300 * float_rounding * output.reach() : 0;
}

inline double function_error(const Coding& input, const Coding& /*output*/, const UnaryOptions& options) {
  using enum UnaryKind;
  if (input.exact_in_floats()) return 0;
  if (options.kind == sin || options.kind == cos) return float_rounding * input.reach();
  if (options.kind == log) return float_rounding;
  return options.kind == floor || options.kind == ceil || options.kind == round ? 1 : 0;
}

template <class Options>
class PreciseFunction {
 public:
  static double float_error(const Signature& tensors, const Options& options) {
    return function_error(Coding(tensors.inputs[0]), Coding(tensors.outputs[0]), options);
  }

  PreciseFunction(const Signature& tensors, const Options& options)
      : options_(options), chunks_{tensors.inputs[0].shape.elements()} {}

  Work work() const { return chunks_.work(64); }

  void run(const PreciseTensors& tensors, Interval units, double* /*scratch*/) const {
    map(tensors, chunks_.elements(units.first, units.last), options_);
  }

  static void map(const PreciseTensors& tensors, Interval elements, const Options& options) {
    for (std::size_t i = elements.first; i < elements.last; ++i)
      tensors.store(i, precise_value(tensors.real(i), options));
  }

 private:
  Options options_;
  Chunks chunks_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
