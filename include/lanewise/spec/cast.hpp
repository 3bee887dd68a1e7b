// What a cast is.
#pragma once

#include "lanewise/spec/checks.hpp"

namespace lanewise {

/// There is nothing to choose.
struct CastOptions {};

/// Converts stored values, whatever a scale and a zero point make of them. The caller chooses the output's dtype.
struct CastSpec {
  using Options = CastOptions;
  static constexpr const char* name = "cast";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    const Description x = inputs[0], y(outputs.dtype(), x.shape, outputs.dtype().params, x.layout);
    detail::check_built_in(check, "input", x);
    detail::check_built_in(check, "output", y);
    outputs.add(y);
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

}  // namespace lanewise
