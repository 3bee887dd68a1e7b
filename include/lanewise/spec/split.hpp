// The options, checks and output shapes of a split.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "lanewise/core/strided_view.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise {

/// Give one of `parts`, `sizes` and `boxes`.
struct SplitOptions {
  int axis = 0;   ///< For `parts` and `sizes`.
  int parts = 0;  ///< The number of equal pieces along the axis.
  /// The extent of each piece along the axis. They must add up to the input's extent.
  std::vector<std::size_t> sizes{};
  std::vector<Box> boxes{};  ///< Any boxes of the input. They may overlap, and need not cover it.
};

namespace detail {

// The number of pieces, or 0 if the options are wrong.
inline std::size_t count_pieces(Checker& check, const Shape& whole, const SplitOptions& options) {
  const int ways = (options.parts != 0 ? 1 : 0) + (options.sizes.empty() ? 0 : 1) + (options.boxes.empty() ? 0 : 1);
  check.that(ways == 1, {ways, " of parts, sizes and boxes are given; expected one"});
  if (!options.boxes.empty()) {
    check.that(options.axis == 0, {"axis is ", options.axis, " and there are boxes too; expected one or the other"});
    for (const Box& box : options.boxes) check_box(check, box.origin, box.shape, whole);
    return check ? options.boxes.size() : 0;
  }
  if (!check.axis(options.axis, whole)) return 0;
  const std::size_t extent = whole[resolve_axis(options.axis, whole.rank())];
  if (options.sizes.empty()) {
    check.that(options.parts > 0 && extent % to_size(options.parts) == 0,
               {"parts is ", options.parts, "; expected a positive divisor of the extent ", extent});
    return check ? to_size(options.parts) : 0;
  }
  std::size_t total = 0;
  for (const std::size_t size : options.sizes) total = std::min(total + std::min(size, extent + 1), extent + 1);
  check.that(total == extent, {"sizes are ", options.sizes, "; expected them to add up to the extent ", extent});
  return check ? options.sizes.size() : 0;
}

// Calls visit(i, box) for each piece. The options must be valid.
inline void for_each_box(const Shape& whole, const SplitOptions& options, Callback<std::size_t, const Box&> visit) {
  for (std::size_t i = 0; i < options.boxes.size(); ++i) visit(i, options.boxes[i]);
  const std::size_t along = resolve_axis(options.axis, whole.rank()), parts = to_size(options.parts);
  Box box{whole, whole};
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) box.origin[axis] = 0;
  for (std::size_t i = 0; i < parts + options.sizes.size(); ++i) {
    box.shape[along] = parts != 0 ? whole[along] / parts : options.sizes[i];
    visit(i, box);
    box.origin[along] += box.shape[along];
  }
}

}  // namespace detail

struct SplitSpec {
  using Options = SplitOptions;
  static constexpr const char* name = "split";
  static constexpr Traits traits{.moves_values = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    const std::size_t pieces = detail::count_pieces(check, x.shape, options), given = outputs.given().size();
    if (!check.that(given == 0 || given == pieces,
                    {"there are ", given, " outputs; expected ", pieces, ", one for each piece"}))
      return;
    detail::for_each_box(x.shape, options, [&](std::size_t, const Box& box) { outputs.add(x.with_shape(box.shape)); });
  }

  static void fields(auto& options, auto visit) {
    visit("axis", options.axis, options.boxes.empty() ? FieldRole::axis : FieldRole::none);
    visit("parts", options.parts);
    visit("sizes", options.sizes);
    visit("boxes", options.boxes, FieldRole::per_axis);
  }
};

}  // namespace lanewise
