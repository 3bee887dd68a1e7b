// The options, checks and output shapes of one-hot encoding.
#pragma once

#include <cstddef>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct OneHotOptions {
  std::size_t depth = 1;      ///< The number of classes.
  int axis = -1;              ///< The position of the class axis in the output.
  bool wrap_negative = true;  ///< Negative indices count from the end, as in ONNX. In TFLite they match no class.
};

/// Inputs: indices of I32 or I64, and a tensor [off value, on value] of any dtype. An index that matches no class is
/// not an error.
struct OneHotSpec {
  using Options = OneHotOptions;
  static constexpr const char* name = "one_hot";
  static constexpr Traits traits{.inputs = {2}, .input_names = {"indices", "values"}, .data = 0b10};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description indices = inputs[0], values = inputs[1];
    detail::check_indices(check, indices);
    check.shape("values", values.shape, {2});
    if (!detail::check_output_rank(check, indices.rank() + 1)) return;
    Shape shape = indices.shape;
    shape.push_back(options.depth);
    if (!check.axis(options.axis, shape)) return;
    const std::size_t axis = detail::resolve_axis(options.axis, shape.rank());
    for (std::size_t i = indices.rank(); i > axis; --i) shape[i] = shape[i - 1];
    shape[axis] = options.depth;
    detail::add_moved(check, outputs, values.with_shape(shape).with_layout(Plain::name));
  }

  static void fields(auto& options, auto visit) {
    visit("depth", options.depth);
    visit("axis", options.axis);
    visit("wrap_negative", options.wrap_negative);
  }
};

}  // namespace lanewise
