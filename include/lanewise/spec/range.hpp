// The options, checks and output shapes of a range of evenly spaced numbers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct RangeOptions {
  std::size_t count = 0;    ///< The length of the output.
  std::int64_t offset = 0;  ///< The number of steps from `start` to the first element.
};

/// y[i] = start + (offset + i) * step. The inputs are `start` and `step`, of one element each, and both F32, F64, I32
/// or I64.
struct RangeSpec {
  using Options = RangeOptions;
  static constexpr const char* name = "range";
  static constexpr Traits traits{.inputs = {2}, .input_names = {"start", "step"}};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description start = inputs[0];
    const Shape shape{options.count};
    detail::check_numbers(check, start);
    detail::check_one_element(check, "start", start);
    detail::check_one_element(check, "step", inputs[1]);
    if (check.addressable("output", shape)) outputs.add(start.with_shape(shape).with_layout(Plain::name));
  }

  static void fields(auto& options, auto visit) {
    visit("count", options.count);
    visit("offset", options.offset);
  }
};

}  // namespace lanewise
