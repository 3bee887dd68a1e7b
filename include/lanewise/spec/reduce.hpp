// The options, checks and output shapes of reductions.
#pragma once

#include <cstdint>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

enum class ReduceKind : std::uint8_t {
  sum,
  mean,
  max,
  min,
  product,
  l1,  ///< The sum of magnitudes.
  l2,  ///< The root of the sum of squares.
  sum_of_squares,
  log_sum_exp,
};

constexpr EnumNames names_of(ReduceKind) {
  return {"ReduceKind", "sum mean max min product l1 l2 sum_of_squares log_sum_exp"};
}

struct ReduceOptions {
  ReduceKind kind = ReduceKind::sum;
  Axes axes{};             ///< In any order; repeats count once. The default is all of them.
  bool keep_dims = false;  ///< Reduced axes stay, with extent 1.
};

namespace detail {

// A mask in which bit k is set if `axes` names axis k. An empty list sets every bit.
inline unsigned axis_bits(Checker& check, const Axes& axes, const Shape& shape) {
  unsigned bits = axes.empty() ? ~0U : 0;
  for (const int axis : axes) {
    if (check.axis(axis, shape)) bits |= 1U << resolve_axis(axis, shape.rank());
  }
  return bits;
}

}  // namespace detail

struct ReduceSpec {
  using Options = ReduceOptions;
  static constexpr const char* name = "reduce";
  static constexpr Traits traits{.axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    check.choice("kind", options.kind, ReduceKind::log_sum_exp);
    const bool orders = options.kind == ReduceKind::max || options.kind == ReduceKind::min;
    const bool keeps_integers = options.kind <= ReduceKind::l1 || options.kind == ReduceKind::sum_of_squares;
    if (!orders && (!keeps_integers || x.kind() != DtypeKind::integer)) check.real("input", x);
    const bool grows = options.kind == ReduceKind::sum || options.kind >= ReduceKind::product;
    outputs.add(x.with_shape(
                    detail::reduced_shape(x.shape, detail::axis_bits(check, options.axes, x.shape), options.keep_dims)),
                grows ? OutputParams::stated : OutputParams::usual);
  }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("axes", options.axes, FieldRole::axis);
    visit("keep_dims", options.keep_dims);
  }
};

}  // namespace lanewise
