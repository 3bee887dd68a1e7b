// The options, checks and output shapes of local contrast normalisation.
#pragma once

#include "lanewise/spec/norm_region.hpp"

namespace lanewise {

struct LcnOptions {
  /// The window is `size` by `size` pixels of all channels, or of one.
  NormRegion region = NormRegion::across_channels;
  int size = 9;
  float sigma = 2;          ///< The standard deviation of the Gaussian weights, in pixels.
  float threshold = 1e-4F;  ///< A lower bound on the divisor.
};

struct LcnSpec {
  using Options = LcnOptions;
  static constexpr const char* name = "lcn";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::image};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.image("input", inputs[0]);
    detail::check_region(check, options.region, options.size);
    check.positive("sigma", options.sigma);
    check.positive("threshold", options.threshold);
    outputs.add(inputs[0], OutputParams::stated);
  }

  static void fields(auto& options, auto visit) {
    visit("region", options.region);
    visit("size", options.size);
    visit("sigma", options.sigma);
    visit("threshold", options.threshold);
  }
};

}  // namespace lanewise
