// The options, checks and output shapes of batch normalisation.
#pragma once

#include <cmath>
#include <cstddef>

#include "lanewise/core/clamp.hpp"
#include "lanewise/core/weights_view.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise {

struct BatchNormOptions {
  float epsilon = 1e-5F;
  Clamp clamp{};
};

/// Each member has one value for every channel. A plan copies the values.
struct BatchNormParameters {
  ChannelValues mean{};
  ChannelValues variance{};
  ChannelValues beta{};   ///< 0 if absent.
  ChannelValues gamma{};  ///< 1 if absent.
};

/// What a network's BatchNorm node takes.
struct BatchNormArguments {
  BatchNormParameters parameters{};
  BatchNormOptions options{};
};

namespace detail {

inline void check_batch_norm(Checker& check, const BatchNormParameters& parameters, std::size_t channels) {
  check_channel_values(check, "mean", parameters.mean, channels);
  check_channel_values(check, "variance", parameters.variance, channels);
  if (parameters.beta.present()) check_channel_values(check, "beta", parameters.beta, channels);
  if (parameters.gamma.present()) check_channel_values(check, "gamma", parameters.gamma, channels);
}

// gamma / sqrt(variance + epsilon)
inline double batch_norm_gain(const BatchNormParameters& parameters, std::size_t channel, float epsilon) {
  return value_or(parameters.gamma, channel, 1) /
         std::sqrt(value_or(parameters.variance, channel, 1) + static_cast<double>(epsilon));
}

}  // namespace detail

struct BatchNormSpec {
  using Options = BatchNormOptions;
  using Arguments = BatchNormArguments;
  static constexpr const char* name = "batch_norm";
  static constexpr Traits traits{.in_place = true, .clamps = true, .axes = AxisRule::image};

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const Description x = inputs[0];
    const ChannelValues& mean = arguments.parameters.mean;
    if (check.image("input", x) && mean.present()) check.shape("mean", mean.stored.shape, {x.shape[x.axes().channels]});
    check.not_negative("epsilon", arguments.options.epsilon);
    detail::check_clamp(check, arguments.options.clamp);
    outputs.add(x, OutputParams::stated);
  }

  static void check_values(Checker& check, const Signature& tensors, const Arguments& arguments) {
    const Description x = tensors.inputs[0];
    detail::check_batch_norm(check, arguments.parameters, x.shape[x.axes().channels]);
  }

  static void fields(auto& options, auto visit) {
    visit("epsilon", options.epsilon);
    visit("clamp", options.clamp);
  }

  static void weights(auto& arguments, auto visit) {
    visit("parameters.mean", arguments.parameters.mean);
    visit("parameters.variance", arguments.parameters.variance);
    visit("parameters.beta", arguments.parameters.beta);
    visit("parameters.gamma", arguments.parameters.gamma);
  }
};

}  // namespace lanewise
