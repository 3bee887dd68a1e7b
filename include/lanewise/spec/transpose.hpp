// The options, checks and output shapes of a transpose.
#pragma once

#include <cstddef>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

struct TransposeOptions {
  Axes order{};  ///< Axis i of the output is axis order[i] of the input. The default reverses the axes.
};

namespace detail {

inline bool check_order(Checker& check, const Axes& order, const Shape& shape) {
  check.that(order.empty() || order.size() == shape.rank(),
             {"order has ", order.size(), " axes; expected one for each axis of ", shape});
  unsigned seen = 0;
  for (const int axis : order) {
    if (!check.axis(axis, shape)) break;
    const unsigned bit = 1U << resolve_axis(axis, shape.rank());
    check.that((seen & bit) == 0, {"order has axis ", axis, " twice; expected each axis once"});
    seen |= bit;
  }
  return static_cast<bool>(check);
}

// Reorders a list with one number for each axis, such as extents or strides, so that result[i] is values[order[i]]. An
// empty order reverses the list.
constexpr Shape permuted(const Shape& values, const Axes& order) {
  Shape result = values;
  const std::size_t rank = values.rank();
  for (std::size_t i = 0; i < rank; ++i)
    result[i] = values[order.empty() ? rank - 1 - i : resolve_axis(order[i], rank)];
  return result;
}

}  // namespace detail

struct TransposeSpec {
  using Options = TransposeOptions;
  static constexpr const char* name = "transpose";
  static constexpr Traits traits{.moves_values = true};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    if (detail::check_order(check, options.order, x.shape))
      outputs.add(x.with_shape(detail::permuted(x.shape, options.order)).with_layout(outputs.layout()));
  }

  static void fields(auto& options, auto visit) { visit("order", options.order); }
};

}  // namespace lanewise
