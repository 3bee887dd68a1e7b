// The options, checks and output shapes of comparisons and tests for NaN and infinity.
#pragma once

#include <cstdint>

#include "lanewise/spec/broadcast.hpp"
#include "lanewise/spec/checks.hpp"

namespace lanewise {

enum class CompareKind : std::uint8_t { equal, not_equal, less, less_equal, greater, greater_equal };

constexpr EnumNames names_of(CompareKind) {
  return {"CompareKind", "equal not_equal less less_equal greater greater_equal"};
}

struct CompareOptions {
  CompareKind kind = CompareKind::equal;
};

/// Two inputs of one dtype, which are broadcast, and a Bool output. Quantised inputs may differ in their parameters.
struct CompareSpec {
  using Options = CompareOptions;
  static constexpr const char* name = "compare";
  static constexpr Traits traits{
      .inputs = {2}, .input_names = {"first input", "second input"}, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.choice("kind", options.kind, CompareKind::greater_equal);
    detail::check_built_in(check, "input", inputs[0]);
    outputs.add(inputs[0].as<Bool>().with_shape(detail::broadcast_shape(check, inputs[0].shape, inputs[1].shape)));
  }

  static void fields(auto& options, auto visit) { visit("kind", options.kind); }
};

enum class ClassifyKind : std::uint8_t { nan, infinite, positive_infinity, negative_infinity, finite };

constexpr EnumNames names_of(ClassifyKind) {
  return {"ClassifyKind", "nan infinite positive_infinity negative_infinity finite"};
}

struct ClassifyOptions {
  ClassifyKind kind = ClassifyKind::nan;
};

/// An F32 input and a Bool output.
struct ClassifySpec {
  using Options = ClassifyOptions;
  static constexpr const char* name = "classify";
  static constexpr Traits traits{.axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.choice("kind", options.kind, ClassifyKind::finite);
    check.that(inputs[0].is<F32>(), {"input is ", inputs[0].dtype, "; expected F32"});
    outputs.add(inputs[0].as<Bool>());
  }

  static void fields(auto& options, auto visit) { visit("kind", options.kind); }
};

}  // namespace lanewise
