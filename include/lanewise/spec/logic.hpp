// The options, checks and output shapes of the operators on truth values.
#pragma once

#include <cstdint>

#include "lanewise/spec/broadcast.hpp"
#include "lanewise/spec/checks.hpp"

namespace lanewise {

enum class LogicKind : std::uint8_t { logical_and, logical_or, logical_xor };

constexpr EnumNames names_of(LogicKind) { return {"LogicKind", "logical_and logical_or logical_xor"}; }

struct LogicOptions {
  LogicKind kind = LogicKind::logical_and;
};

/// Two Bool inputs, which are broadcast.
struct LogicSpec {
  using Options = LogicOptions;
  static constexpr const char* name = "logic";
  static constexpr Traits traits{
      .inputs = {2}, .input_names = {"first input", "second input"}, .in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.choice("kind", options.kind, LogicKind::logical_xor);
    detail::check_bool(check, "input", inputs[0]);
    outputs.add(inputs[0].with_shape(detail::broadcast_shape(check, inputs[0].shape, inputs[1].shape)));
  }

  static void fields(auto& options, auto visit) { visit("kind", options.kind); }
};

/// There is nothing to choose.
struct LogicalNotOptions {};

struct LogicalNotSpec {
  using Options = LogicalNotOptions;
  static constexpr const char* name = "logical_not";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    detail::check_bool(check, "input", inputs[0]);
    outputs.add(inputs[0]);
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

/// There is nothing to choose.
struct WhereOptions {};

/// Inputs: a Bool condition, the values to take where it is true, and the values to take where it is false. All three
/// are broadcast.
struct WhereSpec {
  using Options = WhereOptions;
  static constexpr const char* name = "where";
  static constexpr Traits traits{.inputs = {3},
                                 .input_names = {"condition", "first input", "second input"},
                                 .data = 0b110,
                                 .in_place = true,
                                 .moves_values = true,
                                 .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    detail::check_bool(check, "condition", inputs[0]);
    detail::check_built_in(check, "input", inputs[1]);
    detail::check_same_params(check, "second input", inputs[2], inputs[1]);
    const Shape values = detail::broadcast_shape(check, inputs[1].shape, inputs[2].shape);
    detail::add_moved(check, outputs, inputs[1].with_shape(detail::broadcast_shape(check, inputs[0].shape, values)));
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

}  // namespace lanewise
