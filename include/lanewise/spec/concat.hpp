// The options, checks and output shapes of concatenation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "lanewise/core/strided_view.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise {

struct ConcatOptions {
  int axis = 0;  ///< The inputs follow one another along this axis, unless there are origins.
  /// Where each input starts in the output. The inputs must cover every element of the output exactly once.
  std::vector<Index> origins{};
};

namespace detail {

inline Shape join_along(Checker& check, Descriptions inputs, int axis) {
  if (!check.axis(axis, inputs[0].shape)) return {};
  Shape whole = inputs[0].shape;
  const std::size_t along = resolve_axis(axis, whole.rank());
  for (std::size_t i = 1; i < inputs.size() && check; ++i) {
    Shape expected = whole;
    expected[along] = inputs[i].shape[along];
    check.that(inputs[i].shape == expected, {"input ", i, " has shape ", inputs[i].shape, "; expected ", expected});
    whole[along] += expected[along];
    check.addressable("joined", whole);
  }
  return whole;
}

// The smallest shape that holds every input at its origin.
inline Shape bounding_shape(Descriptions inputs, const std::vector<Index>& origins) {
  Shape whole = inputs[0].shape;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (std::size_t axis = 0; axis < whole.rank(); ++axis)
      whole[axis] = std::max(whole[axis], std::min(origins[i][axis], max_elements + 1) + inputs[i].shape[axis]);
  }
  return whole;
}

inline bool boxes_meet(const Index& a, const Shape& a_shape, const Index& b, const Shape& b_shape) {
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    if (std::max(a[axis], b[axis]) >= std::min(a[axis] + a_shape[axis], b[axis] + b_shape[axis])) return false;
  }
  return true;
}

// Checks that the inputs cover `whole` exactly once. They do if each lies inside `whole`, no two overlap, and their
// sizes add up to the size of `whole`.
inline void check_cover(Checker& check, Descriptions inputs, const std::vector<Index>& origins, const Shape& whole) {
  if (!check.addressable("output", whole)) return;
  std::size_t covered = 0;
  for (std::size_t i = 0; i < inputs.size() && check_box(check, origins[i], inputs[i].shape, whole); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (boxes_meet(origins[j], inputs[j].shape, origins[i], inputs[i].shape))
        check.that(false, {"inputs ", j, " and ", i, " overlap at origins ", origins[j], " and ", origins[i]});
    }
    covered += inputs[i].shape.elements();
  }
  check.that(covered == whole.elements(),
             {"inputs cover ", covered, " elements; expected all ", whole.elements(), " of shape ", whole});
}

// The shape of the output. If the caller has `given` an output, the origins are checked against that output's shape.
inline Shape joined_shape(Checker& check, Descriptions inputs, const ConcatOptions& options, Descriptions given) {
  if (!check.that(!inputs.empty(), {"there are no inputs; expected at least one"})) return {};
  if (options.origins.empty()) return join_along(check, inputs, options.axis);
  check.that(options.axis == 0, {"axis is ", options.axis, " and there are origins too; expected one or the other"});
  check.that(options.origins.size() == inputs.size(),
             {"there are ", options.origins.size(), " origins; expected ", inputs.size(), ", one for each input"});
  if (!check) return {};
  const Shape bounds = bounding_shape(inputs, options.origins);
  check_cover(check, inputs, options.origins, given.empty() ? bounds : given[0].shape);
  return bounds;
}

}  // namespace detail

struct ConcatSpec {
  using Options = ConcatOptions;
  static constexpr const char* name = "concat";
  static constexpr Traits traits{.inputs = {1, InputCount::any}, .moves_values = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Shape shape = detail::joined_shape(check, inputs, options, outputs.given());
    if (!check) return;
    const Description first = inputs[0];
    bool shared = true;
    for (const Description& input : inputs) shared = shared && input.params == first.params;
    outputs.add(first.with_shape(shape), shared ? OutputParams::usual : OutputParams::stated);
  }

  static void fields(auto& options, auto visit) {
    visit("axis", options.axis, options.origins.empty() ? FieldRole::axis : FieldRole::none);
    visit("origins", options.origins, FieldRole::per_axis);
  }
};

}  // namespace lanewise
