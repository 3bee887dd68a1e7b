// The options, checks and output shapes of softmax.
#pragma once

#include <cstddef>

#include "lanewise/spec/softmax_shape.hpp"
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

  static void narrow(const Description& input, const Options& options, auto& form) {
    constexpr std::size_t fewest_lanes = 4;
    const detail::AxisSplit rows = detail::split_at(input.shape, options.axis);
    if (detail::is_brief_softmax(rows, options.log) && !detail::transposes_rows(rows, fewest_lanes))
      form.named("OnlyRows");
  }

  static void fields(auto& options, auto visit) {
    visit("beta", options.beta);
    visit("axis", options.axis, FieldRole::axis);
    visit("log", options.log);
  }
};

}  // namespace lanewise
