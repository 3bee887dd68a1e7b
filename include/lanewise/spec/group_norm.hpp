// The options, checks and output shapes of group normalisation and instance normalisation.
#pragma once

#include <cstddef>

#include "lanewise/spec/norm.hpp"

namespace lanewise {

struct GroupNormOptions {
  int groups = 1;  ///< The number of groups, which must divide the number of channels.
  float epsilon = 1e-5F;
};

struct InstanceNormOptions {
  float epsilon = 1e-5F;
};

/// y = (x - mean) / sqrt(variance + epsilon) * scale + bias, with statistics over each group of adjacent channels of
/// each image. `scale` and `bias` have a value for each channel.
struct GroupNormSpec : detail::NormSpec<GroupNormOptions> {
  static constexpr const char* name = "group_norm";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::image};

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const Description x = inputs[0];
    const int groups = arguments.options.groups;
    if (!check.image("input", x) || !check.at_least("groups", groups, 1)) return;
    const std::size_t channels = x.shape[x.axes().channels];
    check.that(channels % detail::to_size(groups) == 0,
               {"groups is ", groups, "; expected a divisor of the ", channels, " channels"});
    add_output(check, x, {channels}, arguments, outputs);
  }

  static void fields(auto& options, auto visit) {
    visit("groups", options.groups);
    visit("epsilon", options.epsilon);
  }
};

/// Group normalisation with one group for each channel.
struct InstanceNormSpec : detail::NormSpec<InstanceNormOptions> {
  static constexpr const char* name = "instance_norm";
  static constexpr Traits traits = GroupNormSpec::traits;

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const Description x = inputs[0];
    if (check.image("input", x)) add_output(check, x, {x.shape[x.axes().channels]}, arguments, outputs);
  }

  static void fields(auto& options, auto visit) { visit("epsilon", options.epsilon); }
};

}  // namespace lanewise
