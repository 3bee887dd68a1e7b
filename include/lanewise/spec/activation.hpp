// The options, checks and output shapes of the activation functions.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "lanewise/core/clamp.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise {

enum class ActivationKind : std::uint8_t {
  relu,        ///< max(x, 0)
  relu6,       ///< min(max(x, 0), 6)
  clamp,       ///< min(max(x, clamp.min), clamp.max)
  leaky_relu,  ///< x, or slope * x below 0
  sigmoid,     ///< 1 / (1 + exp(-x))
  tanh,
  hard_swish,    ///< x * relu6(x + 3) / 6
  gelu,          ///< x * (1 + erf(x / sqrt(2))) / 2
  gelu_tanh,     ///< x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2
  silu,          ///< x * sigmoid(alpha * x)
  mish,          ///< x * tanh(softplus(x))
  elu,           ///< x, or alpha * (exp(x) - 1) below 0
  selu,          ///< beta * elu(x)
  celu,          ///< x, or alpha * (exp(x / alpha) - 1) below 0
  softplus,      ///< log(1 + exp(x))
  softsign,      ///< x / (1 + |x|)
  hard_sigmoid,  ///< min(max(alpha * x + beta, 0), 1)
};

constexpr EnumNames names_of(ActivationKind) {
  return {"ActivationKind",
          "relu relu6 clamp leaky_relu sigmoid tanh hard_swish gelu gelu_tanh silu mish elu selu celu softplus "
          "softsign hard_sigmoid"};
}

struct ActivationOptions {
  ActivationKind kind = ActivationKind::relu;
  Clamp clamp{};        ///< For the kind `clamp` only.
  float slope = 0.01F;  ///< For the kind `leaky_relu` only.
  /// Coefficients for the kinds whose formulas use them. The defaults are ONNX's: alpha = 1.6732632 and beta = 1.050701
  /// for `selu`, alpha = 0.2 and beta = 0.5 for `hard_sigmoid`, and otherwise 1.
  std::optional<float> alpha{}, beta{};
  /// GELU, SiLU and Mish have the form x * gate(x). Where x is infinite and the gate is 0, they give their limit, 0. If
  /// this is set they give NaN instead, as the plain product does.
  bool as_product = false;
};

namespace detail {

constexpr float alpha_of(const ActivationOptions& options) {
  if (options.kind == ActivationKind::selu) return options.alpha.value_or(1.67326324F);
  return options.alpha.value_or(options.kind == ActivationKind::hard_sigmoid ? 0.2F : 1.0F);
}

constexpr float beta_of(const ActivationOptions& options) {
  if (options.kind == ActivationKind::selu) return options.beta.value_or(1.05070099F);
  return options.beta.value_or(options.kind == ActivationKind::hard_sigmoid ? 0.5F : 1.0F);
}

inline void check_coefficients(Checker& check, const ActivationOptions& options) {
  using enum ActivationKind;
  const ActivationKind kind = options.kind;
  const bool has_beta = kind == selu || kind == hard_sigmoid;
  const float alpha = alpha_of(options), beta = beta_of(options);
  check.that(!options.alpha || has_beta || kind == silu || kind == elu || kind == celu,
             {"alpha is ", alpha, "; expected none unless kind is silu, elu, selu, celu or hard_sigmoid"});
  check.that(!options.beta || has_beta, {"beta is ", beta, "; expected none unless kind is selu or hard_sigmoid"});
  check.finite("alpha", alpha);
  check.finite("beta", beta);
  check.that(kind != celu || std::abs(alpha) >= std::numeric_limits<float>::min(),
             {"alpha is ", alpha, "; expected a number that celu can divide by"});
}

// The limits of an activation that only clamps.
constexpr std::optional<Clamp> clamp_of(const ActivationOptions& options) {
  if (options.kind == ActivationKind::relu) return Clamp::relu();
  if (options.kind == ActivationKind::relu6) return Clamp::relu6();
  if (options.kind == ActivationKind::clamp) return options.clamp;
  return std::nullopt;
}

}  // namespace detail

struct ActivationSpec {
  using Options = ActivationOptions;
  static constexpr const char* name = "activation";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.choice("kind", options.kind, ActivationKind::hard_sigmoid);
    detail::check_clamp(check, options.clamp);
    check.that(options.kind == ActivationKind::clamp || detail::is_open(options.clamp),
               {"clamp is [", options.clamp.min, ", ", options.clamp.max, "]; expected none unless kind is clamp"});
    check.finite("slope", options.slope);
    detail::check_coefficients(check, options);
    if (!as_clamp(options) || inputs[0].kind() != DtypeKind::integer) check.real("input", inputs[0]);
    switch (options.kind) {
      case ActivationKind::sigmoid:
      case ActivationKind::hard_sigmoid: outputs.add(detail::covering(inputs[0], 0, 1)); break;
      case ActivationKind::tanh:
      case ActivationKind::softsign: outputs.add(detail::covering(inputs[0], -1, 1)); break;
      default: outputs.add(inputs[0]);
    }
  }

  static std::optional<Clamp> as_clamp(const Options& options) { return detail::clamp_of(options); }

  static void narrow(const Description& input, const Options& options, auto& form) {
    if (input.is<F32>() || input.kind() == DtypeKind::affine) form.only(options.kind);
  }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("clamp", options.clamp);
    visit("slope", options.slope);
    visit("alpha", options.alpha);
    visit("beta", options.beta);
    visit("as_product", options.as_product);
  }
};

}  // namespace lanewise
