// Division with the quotient rounded to a whole number, and the remainders of such divisions.
#pragma once

#include <cstdint>

#include "lanewise/spec/broadcast.hpp"
#include "lanewise/spec/checks.hpp"

namespace lanewise {

enum class DivisionKind : std::uint8_t {
  floor_divide,  ///< floor(a / b)
  floor_modulo,  ///< a - b * floor(a / b), which has the sign of b: Python's %
  fmod,          ///< a - b * trunc(a / b), which has the sign of a: C's % and fmod
};

constexpr EnumNames names_of(DivisionKind) { return {"DivisionKind", "floor_divide floor_modulo fmod"}; }

struct DivisionOptions {
  DivisionKind kind = DivisionKind::floor_divide;
};

/// Two inputs of F32, F64, I32 or I64, which are broadcast. An integer divisor of 0 gives 0.
struct DivisionSpec {
  using Options = DivisionOptions;
  static constexpr const char* name = "division";
  static constexpr Traits traits{
      .inputs = {2}, .input_names = {"dividend", "divisor"}, .in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.choice("kind", options.kind, DivisionKind::fmod);
    detail::check_numbers(check, inputs[0]);
    outputs.add(inputs[0].with_shape(detail::broadcast_shape(check, inputs[0].shape, inputs[1].shape)));
  }

  static void fields(auto& options, auto visit) { visit("kind", options.kind); }
};

}  // namespace lanewise
