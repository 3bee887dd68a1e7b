// The options, checks and output shapes of padding.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

/// What the border holds. The examples add two elements before a b c.
enum class PadMode : std::uint8_t {
  constant,   ///< The option `value`.
  reflect,    ///< c b a b c
  symmetric,  ///< b a a b c
  edge,       ///< a a a b c
  wrap,       ///< b c a b c
};

constexpr EnumNames names_of(PadMode) { return {"PadMode", "constant reflect symmetric edge wrap"}; }

struct PadOptions {
  Index before{};   ///< Elements added at the start of each axis, in memory order. The default is none.
  Index after{};    ///< Elements added at the end of each axis.
  float value = 0;  ///< A real value, which is quantised with the output's parameters.
  PadMode mode = PadMode::constant;
  Index crop_before{};  ///< Elements removed from the start of each axis first: the negative amounts of ONNX.
  Index crop_after{};   ///< Elements removed from the end of each axis first.
};

namespace detail {

// Whether the output is the whole input inside a border of `value`.
inline bool is_constant_border(const PadOptions& options) {
  const auto none = [](const Index& amounts) {
    return std::all_of(amounts.begin(), amounts.end(), [](std::size_t amount) { return amount == 0; });
  };
  return options.mode == PadMode::constant && none(options.crop_before) && none(options.crop_after);
}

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
  check_amounts("crop_before", options.crop_before);
  check_amounts("crop_after", options.crop_after);
  Shape shape = input;
  for (std::size_t axis = 0; check && axis < shape.rank(); ++axis) {
    const std::size_t added = options.before[axis] + options.after[axis];
    const std::size_t removed = options.crop_before[axis] + options.crop_after[axis];
    check.that(removed <= input[axis], {"axis ", axis, " is cropped by ", removed, "; expected at most ", input[axis]});
    check.that(options.mode == PadMode::constant || added == 0 || removed < input[axis],
               {"axis ", axis, " has no elements to repeat; expected some, unless mode is constant"});
    shape[axis] = saturating_sub(input[axis], removed) + added;
  }
  check.addressable("padded", shape);
  return shape;
}

}  // namespace detail

struct PadSpec {
  using Options = PadOptions;
  static constexpr const char* name = "pad";
  static constexpr Traits traits{.moves_values = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.choice("mode", options.mode, PadMode::wrap);
    outputs.add(inputs[0].with_shape(detail::padded_shape(check, inputs[0].shape, options)));
  }

  static void fields(auto& options, auto visit) {
    visit("before", options.before, FieldRole::per_axis);
    visit("after", options.after, FieldRole::per_axis);
    visit("value", options.value);
    visit("mode", options.mode);
    visit("crop_before", options.crop_before, FieldRole::per_axis);
    visit("crop_after", options.crop_after, FieldRole::per_axis);
  }
};

}  // namespace lanewise
