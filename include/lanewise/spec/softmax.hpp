// The options, checks and output shapes of softmax.
#pragma once

#include "lanewise/spec/spec.hpp"

namespace lanewise {

struct SoftmaxOptions {
  float beta = 1;
  int axis = -1;     ///< A position in the shape; negative ones count from the end.
  bool log = false;  ///< Give the logarithm of the result.
};

struct SoftmaxSpec {
  using Options = SoftmaxOptions;
  static constexpr const char* name = "softmax";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.finite("beta", options.beta);
    check.axis(options.axis, inputs[0].shape);
    outputs.add(options.log ? detail::covering(inputs[0], -16, 0) : detail::covering(inputs[0], 0, 1));
  }

  static void fields(auto& options, auto visit) {
    visit("beta", options.beta);
    visit("axis", options.axis, FieldRole::axis);
    visit("log", options.log);
  }
};

}  // namespace lanewise
