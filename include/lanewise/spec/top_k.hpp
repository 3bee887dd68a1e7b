// The options, checks and output shapes of top-k.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct TopKOptions {
  std::size_t k = 1;
  int axis = -1;
  bool largest = true;  ///< The largest values in falling order, or else the smallest in rising order.
};

/// The outputs are the values and their I32 indices. Of equal values, the one with the lower index comes first.
struct TopKSpec {
  using Options = TopKOptions;
  static constexpr const char* name = "top_k";
  static constexpr Traits traits{.axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
    Description y = inputs[0];
    if (!detail::check_built_in(check, "input", y) || !check.axis(options.axis, y.shape)) return;
    std::size_t& extent = y.shape[detail::resolve_axis(options.axis, y.rank())];
    check.that(extent <= most, {"axis ", options.axis, " has extent ", extent, "; expected at most ", most});
    check.that(options.k <= extent, {"k is ", options.k, "; expected at most the axis's extent, ", extent});
    extent = options.k;
    detail::add_moved(check, outputs, y);
    outputs.add(y.as<I32>(), OutputParams::usual, "indices");
  }

  static void fields(auto& options, auto visit) {
    visit("k", options.k);
    visit("axis", options.axis, FieldRole::axis);
    visit("largest", options.largest);
  }
};

}  // namespace lanewise
