// The options, checks and output shapes of L2 and L1 normalisation.
#pragma once

#include "lanewise/spec/spec.hpp"

namespace lanewise {

struct LpNormOptions {
  int axis = -1;           ///< A position in the shape; negative ones count from the end.
  int p = 2;               ///< 2 for the root of the sum of squares, or 1 for the sum of magnitudes.
  float epsilon = 1e-12F;  ///< A lower bound on the divisor. It is 1e-6 in TFLite and 0 in ONNX.
};

/// y = x / max(norm, epsilon) along one axis. A line of zeros stays zeros.
struct LpNormSpec {
  using Options = LpNormOptions;
  static constexpr const char* name = "lp_norm";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.real("input", inputs[0]);
    check.axis(options.axis, inputs[0].shape);
    check.that(options.p == 1 || options.p == 2, {"p is ", options.p, "; expected 1 or 2"});
    check.not_negative("epsilon", options.epsilon);
    outputs.add(detail::covering(inputs[0], -1, 1));
  }

  static void fields(auto& options, auto visit) {
    visit("axis", options.axis, FieldRole::axis);
    visit("p", options.p);
    visit("epsilon", options.epsilon);
  }
};

}  // namespace lanewise
