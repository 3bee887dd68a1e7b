// The options, checks and output shapes of a cumulative sum.
#pragma once

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct CumulativeSumOptions {
  int axis = -1;
  bool exclusive = false;  ///< Each sum leaves out its own element, so the first is 0.
  bool reverse = false;    ///< Sums start at the end of the axis.
};

/// For F32, F64, I32 and I64.
struct CumulativeSumSpec {
  using Options = CumulativeSumOptions;
  static constexpr const char* name = "cumulative_sum";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    detail::check_numbers(check, inputs[0]);
    check.axis(options.axis, inputs[0].shape);
    outputs.add(inputs[0]);
  }

  static void fields(auto& options, auto visit) {
    visit("axis", options.axis, FieldRole::axis);
    visit("exclusive", options.exclusive);
    visit("reverse", options.reverse);
  }
};

}  // namespace lanewise
