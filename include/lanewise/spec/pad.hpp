// What padding is.
#pragma once

#include <cstddef>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

struct PadOptions {
  Index before{};   ///< Elements added at the start of each axis, in memory order. The default is none.
  Index after{};    ///< The same, at the end.
  float value = 0;  ///< A real value, which is quantised with the output's parameters.
};

namespace detail {

// An Index reads as 0 beyond its rank, so an empty one adds nothing.
inline Shape padded_shape(Checker& check, const Shape& input, const PadOptions& options) {
  const auto check_amounts = [&](const char* name, const Index& amounts) {
    check.that(amounts.rank() == 0 || amounts.rank() == input.rank(),
               {name, " is ", amounts, "; expected an amount for each axis of ", input});
    for (const std::size_t amount : amounts)
      check.that(amount <= max_elements, {name, " is ", amounts, ", which overflows: the limit is ", max_elements});
  };
  check_amounts("before", options.before);
  check_amounts("after", options.after);
  Shape shape = input;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) shape[axis] += options.before[axis] + options.after[axis];
  check.addressable("padded", shape);
  return shape;
}

}  // namespace detail

struct PadSpec {
  using Options = PadOptions;
  static constexpr const char* name = "pad";
  static constexpr Traits traits{.moves_values = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    outputs.add(inputs[0].with_shape(detail::padded_shape(check, inputs[0].shape, options)));
  }

  static void fields(auto& options, auto visit) {
    visit("before", options.before, FieldRole::per_axis);
    visit("after", options.after, FieldRole::per_axis);
    visit("value", options.value);
  }
};

}  // namespace lanewise
