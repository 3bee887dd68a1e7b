// The options, checks and output shapes of a slice.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

/// Each list is empty, or has an item for each axis. Negative positions count from the end, and those beyond either end
/// are clamped, as in ONNX.
struct SliceOptions {
  Extents start{};  ///< The default is the first element in the step's direction.
  Extents stop{};   ///< The stop position is excluded. The default is past the last element in the step's direction.
  Extents step{};   ///< Anything but 0. The default is 1.
};

namespace detail {

// The positions first + i * step, for i below count.
struct Progression {
  std::size_t first = 0, count = 0;
  std::ptrdiff_t step = 1;
};

// The positions that the slice takes along one axis. The options must be valid. If there are fewer than two positions,
// the step makes no difference and is given as 1.
constexpr Progression slice_along(const Shape& shape, std::size_t axis, const SliceOptions& options) {
  const auto extent = static_cast<std::ptrdiff_t>(shape[axis]);
  if (extent == 0) return {};
  const std::ptrdiff_t step = options.step.empty() ? 1 : std::clamp(options.step[axis], -extent, extent);
  const auto position = [&](const Extents& list, std::ptrdiff_t otherwise) {
    return list.empty() ? otherwise : list[axis] + (list[axis] < 0 ? extent : 0);
  };
  const std::ptrdiff_t top = step > 0 ? extent : extent - 1;
  const auto start = std::clamp<std::ptrdiff_t>(position(options.start, step > 0 ? 0 : top), 0, top);
  const auto stop = std::clamp<std::ptrdiff_t>(position(options.stop, step > 0 ? top : -1), -1, top);
  const std::ptrdiff_t count = std::max<std::ptrdiff_t>((stop - start + step + (step > 0 ? -1 : 1)) / step, 0);
  return {static_cast<std::size_t>(count == 0 ? 0 : start), static_cast<std::size_t>(count), count > 1 ? step : 1};
}

}  // namespace detail

/// The output has the input's rank.
struct SliceSpec {
  using Options = SliceOptions;
  static constexpr const char* name = "slice";
  static constexpr Traits traits{.moves_values = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    detail::check_per_axis(check, "start", options.start.size(), x.shape);
    detail::check_per_axis(check, "stop", options.stop.size(), x.shape);
    detail::check_per_axis(check, "step", options.step.size(), x.shape);
    for (const std::ptrdiff_t step : options.step) check.that(step != 0, {"a step is 0; expected any other"});
    Shape shape = x.shape;
    for (std::size_t axis = 0; check && axis < x.rank(); ++axis)
      shape[axis] = detail::slice_along(x.shape, axis, options).count;
    detail::add_moved(check, outputs, x.with_shape(shape));
  }

  static void fields(auto& options, auto visit) {
    visit("start", options.start, FieldRole::per_axis);
    visit("stop", options.stop, FieldRole::per_axis);
    visit("step", options.step, FieldRole::per_axis);
  }
};

}  // namespace lanewise
