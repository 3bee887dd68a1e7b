// The options, checks and output shapes of argmax and argmin.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

enum class ArgReduceKind : std::uint8_t { max, min };

constexpr EnumNames names_of(ArgReduceKind) { return {"ArgReduceKind", "max min"}; }

struct ArgReduceOptions {
  ArgReduceKind kind = ArgReduceKind::max;
  int axis = -1;
  bool keep_dims = false;  ///< The axis stays, with extent 1.
  bool last = false;       ///< Of equal elements, the last wins rather than the first.
};

struct ArgReduceSpec {
  using Options = ArgReduceOptions;
  static constexpr const char* name = "arg_reduce";
  static constexpr Traits traits{.axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
    const Description x = inputs[0];
    check.choice("kind", options.kind, ArgReduceKind::min);
    if (!check.axis(options.axis, x.shape)) return;
    const std::size_t axis = detail::resolve_axis(options.axis, x.rank());
    check.that(x.shape[axis] >= 1 && x.shape[axis] <= most,
               {"axis ", options.axis, " has extent ", x.shape[axis], "; expected 1 to ", most});
    outputs.add(x.as<I32>().with_shape(detail::reduced_shape(x.shape, 1U << axis, options.keep_dims)));
  }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("axis", options.axis, FieldRole::axis);
    visit("keep_dims", options.keep_dims);
    visit("last", options.last);
  }
};

}  // namespace lanewise
