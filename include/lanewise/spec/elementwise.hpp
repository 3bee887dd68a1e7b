// The options, checks and output shapes of arithmetic between two tensors.
#pragma once

#include <cstdint>

#include "lanewise/core/clamp.hpp"
#include "lanewise/spec/broadcast.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise {

enum class ElementwiseKind : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  prelu,  ///< a, or a * b where a is below 0
  pow,    ///< a to the power of b, with the special cases of C's pow
};

constexpr EnumNames names_of(ElementwiseKind) {
  return {"ElementwiseKind", "add subtract multiply divide minimum maximum prelu pow"};
}

struct ElementwiseOptions {
  ElementwiseKind kind = ElementwiseKind::add;
  Clamp clamp{};
};

struct ElementwiseSpec {
  using Options = ElementwiseOptions;
  static constexpr const char* name = "elementwise";
  static constexpr Traits traits{.inputs = {2},
                                 .input_names = {"first input", "second input"},
                                 .in_place = true,
                                 .clamps = true,
                                 .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.choice("kind", options.kind, ElementwiseKind::pow);
    detail::check_clamp(check, options.clamp);
    check.that(inputs[0].kind() != DtypeKind::boolean, {"input is ", inputs[0].dtype, "; expected a dtype of numbers"});
    outputs.add(inputs[0].with_shape(detail::broadcast_shape(check, inputs[0].shape, inputs[1].shape)),
                OutputParams::stated);
  }

  static void narrow(const Description& input, const Options& options, auto& form) {
    if (input.is<F32>() || input.kind() == DtypeKind::affine) form.only(options.kind);
  }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("clamp", options.clamp);
  }
};

}  // namespace lanewise
