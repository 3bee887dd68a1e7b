// What the activation functions are.
#pragma once

#include <cstdint>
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
  hard_swish,  ///< x * relu6(x + 3) / 6
};

constexpr EnumNames names_of(ActivationKind) {
  return {"ActivationKind", "relu relu6 clamp leaky_relu sigmoid tanh hard_swish"};
}

struct ActivationOptions {
  ActivationKind kind = ActivationKind::relu;
  Clamp clamp{};        ///< For the kind `clamp` only.
  float slope = 0.01F;  ///< For the kind `leaky_relu` only.
};

namespace detail {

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
    check.choice("kind", options.kind, ActivationKind::hard_swish);
    detail::check_clamp(check, options.clamp);
    check.that(options.kind == ActivationKind::clamp || detail::is_open(options.clamp),
               {"clamp is [", options.clamp.min, ", ", options.clamp.max, "]; expected none unless kind is clamp"});
    check.finite("slope", options.slope);
    if (options.kind == ActivationKind::sigmoid) outputs.add(detail::covering(inputs[0], 0, 1));
    else outputs.add(options.kind == ActivationKind::tanh ? detail::covering(inputs[0], -1, 1) : inputs[0]);
  }

  static std::optional<Clamp> as_clamp(const Options& options) { return detail::clamp_of(options); }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("clamp", options.clamp);
    visit("slope", options.slope);
  }
};

}  // namespace lanewise
