// The options, checks and output shapes of layer normalisation and RMS normalisation.
#pragma once

#include <cstddef>

#include "lanewise/spec/norm.hpp"

namespace lanewise {

struct LayerNormOptions {
  int axis = -1;  ///< The statistics are over this axis and all after it. Negative ones count from the end.
  float epsilon = 1e-5F;
};

using RmsNormOptions = LayerNormOptions;

namespace detail {

struct TrailingNormSpec : NormSpec<LayerNormOptions> {
  static constexpr Traits traits{.in_place = true};

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const Description x = inputs[0];
    const int axis = arguments.options.axis;
    if (!check.axis(axis, x.shape)) return;
    Shape trailing;
    for (std::size_t k = resolve_axis(axis, x.rank()); k < x.rank(); ++k) trailing.push_back(x.shape[k]);
    add_output(check, x, trailing, arguments, outputs);
  }

  static void fields(auto& options, auto visit) {
    visit("axis", options.axis);
    visit("epsilon", options.epsilon);
  }
};

}  // namespace detail

/// y = (x - mean) / sqrt(variance + epsilon) * scale + bias. `scale` and `bias` have the shape of the axes from `axis`
/// on.
struct LayerNormSpec : detail::TrailingNormSpec {
  static constexpr const char* name = "layer_norm";
};

/// y = x / sqrt(mean of x^2 + epsilon) * scale + bias. The axes, `scale` and `bias` are as for LayerNormSpec.
struct RmsNormSpec : detail::TrailingNormSpec {
  static constexpr const char* name = "rms_norm";
};

}  // namespace lanewise
