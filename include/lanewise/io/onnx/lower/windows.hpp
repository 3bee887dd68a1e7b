// The attributes of convolutions and pools. A window with one axis has height 1.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lanewise/io/onnx/context.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise::detail::onnx {

// The number of spatial axes, or 1 if the node has failed. If the input is unknown, kernel_shape or the weights may
// still show that there are too many.
inline std::size_t spatial_axes(Context& c, const Value& x) {
  const Value weights = c.has(1) ? c.inputs[1].value : Value();
  c.require(x.rank() >= 3, {"its input has shape ", x.info().shape, "; expected at least rank 3"});
  const std::size_t rank = x.known() ? x.rank() : std::max(c.integers("kernel_shape").size() + 2, weights.rank());
  return c.supports_stated(rank <= 4, {"more than two spatial axes"}) ? x.rank() - 2 : 1;
}

// Reads a list attribute as `sides` pairs of a height and a width: two pairs for pads (before and after), and otherwise
// one. A list that is left out or empty is all `neutral`, and so are the heights if `axes`, the number of spatial axes,
// is 1: pads [1, 2] become [0, 1, 0, 2].
inline std::vector<int> window_list(Context& c, const char* name, std::size_t axes, int neutral,
                                    std::size_t sides = 1) {
  const Integers given = c.integers(name);
  std::vector<int> values(2 * sides, neutral);
  c.require(given.empty() || given.size() == axes * sides,
            {name, " has ", given.size(), " values; expected ", axes * sides});
  for (std::size_t i = 0; i < given.size() && c.require(std::in_range<int>(given[i]), {name, " has ", given[i]}); ++i)
    values[axes == 1 ? 2 * i + 1 : i] = static_cast<int>(given[i]);
  return values;
}

inline Size2d window_size(Context& c, const char* name, std::size_t axes, int neutral = 1) {
  const std::vector<int> values = window_list(c, name, axes, neutral);
  return {values[0], values[1]};
}

struct WindowAttributes {
  WindowAttributes(Context& c, const Value& x)
      : axes(spatial_axes(c, x)), stride(window_size(c, "strides", axes)), dilation(window_size(c, "dilations", axes)) {
    const std::vector<int> pads = window_list(c, "pads", axes, 0, 2);
    const Padding given{pads[0], pads[2], pads[1], pads[3]};
    const Padding rules[] = {given, given, Padding::valid(), Padding::same(), Padding::same_lower()};
    const std::size_t rule = c.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
    c.require(rule < 2 || given == Padding(), {"it has both auto_pad and pads"});
    padding = rules[rule];
    valid = rule == 2;
  }

  std::size_t axes;
  Size2d stride, dilation;
  Padding padding;
  bool valid = false;  // Whether auto_pad is VALID.
};

// [N, C, W] as [N, C, 1, W].
inline Value as_image(Context& c, const Value& x) { return x.rank() == 3 ? with_axis(c.builder, x, 2) : x; }

// Adds an image operator whose first input has one or two spatial axes. With one, the input is given a height of 1,
// which is removed from the result.
inline Value add_window(Context& c, Operation operation, Values inputs, const NodeTypes& types = {}) {
  const bool flat = inputs[0].rank() == 3;
  inputs[0] = as_image(c, inputs[0]);
  const Value y = add_planar(c.builder, std::move(operation), inputs, types);
  return flat ? c.reshape(y, {extent_of(y, 0), extent_of(y, 1), extent_of(y, 3)}) : y;
}

}  // namespace lanewise::detail::onnx
