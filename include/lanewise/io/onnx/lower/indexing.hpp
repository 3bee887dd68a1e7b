// Operators that select, join or place parts of tensors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lanewise/io/onnx/context.hpp"
#include "lanewise/spec/one_hot.hpp"
#include "lanewise/spec/scatter.hpp"
#include "lanewise/spec/split.hpp"
#include "lanewise/spec/triangle.hpp"

namespace lanewise::detail::onnx {

inline int axis_attribute(Context& c, const Value& x, std::int64_t otherwise) {
  return static_cast<int>(c.axis(c.integer("axis", otherwise), x));
}

// Inputs of shape [0] are skipped, since exporters join such empty vectors to tensors of any rank.
inline Values lower_concat(Context& c) {
  Values parts;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (c.stored(k).dims() != Dims{0}) parts.push_back(c.input(k));
  }
  if (parts.empty()) parts.push_back(c.input(0));
  return {c.concat(parts, c.axis(c.opset < 4 ? c.integer("axis", 1) : c.integer("axis"), parts[0]))};
}

// The sizes of `count` pieces of `extent`. Each is `size`, or what remains if that is less: 10 by 4 gives 4, 4, 2.
inline Dims piece_sizes(Context& c, Dim extent, const Dim& size, std::int64_t count) {
  const std::size_t limit = c.builder.limits().tensors;
  Dims sizes;
  c.require(std::cmp_less_equal(count, limit),
            {"its ", count, " pieces are beyond the limit of ", limit, " tensors (SizeLimits::tensors)"});
  for (; c.ok() && std::ssize(sizes) < count; extent = extent - sizes.back()) sizes.push_back(lesser(size, extent));
  return sizes;
}

// Where the sizes or the extent vary, each piece is a slice, whose size each run checks. The last takes the rest.
inline Values split(Context& c, const Value& x, int axis, const Dims& sizes) {
  SplitOptions options{axis};
  for (const Dim& size : sizes) {
    c.require(!size.is_fixed() || std::in_range<std::size_t>(size.most()), {"a piece has size ", size.most()});
    options.sizes.push_back(static_cast<std::size_t>(size.most()));
  }
  c.require(sizes.size() <= c.builder.limits().tensors,
            {"its ", sizes.size(), " pieces are beyond the limit on tensors (SizeLimits::tensors)"});
  if (!c.ok() || (sizes.is_fixed() && extent_of(x, to_size(axis)).is_fixed()))
    return c.builder.add(Operation::of<SplitSpec>(options), {x});
  const std::size_t along = to_size(axis);
  const Dim extent = extent_of(x, along);
  Values pieces;
  Dim start = 0;
  for (const Dim& given : sizes) {
    const Dim size = given.is_measured() ? bounded(given, {0, extent.most()}) : given;
    const Dim stop = pieces.size() + 1 == sizes.size() ? extent : start + size;
    pieces.push_back(with_extent(c.builder, slice_of(c.builder, x, along, start, stop), along, size));
    start = stop;
  }
  return pieces;
}

inline Values lower_split(Context& c) {
  const Value x = c.stored(0);
  const int axis = axis_attribute(c, x, 0);
  const Dim extent = extent_of(x, to_size(axis));
  const std::int64_t count = std::ssize(c.wanted);
  Dims sizes = c.moved_dims("split", 1, 13);
  c.require(c.integer("num_outputs", count) == count, {"num_outputs is not its number of outputs"});
  if (sizes.empty()) {
    c.require(c.opset >= 18 || !extent.is_fixed() || extent.most() % count == 0,
              {"extent ", extent.most(), " does not split into ", count, " equal pieces"});
    sizes = c.opset >= 18 ? piece_sizes(c, extent, ceil_divided(extent, count), count)
                          : Dims(c.wanted.size(), floor_divided(extent, count));
  }
  c.require(std::ssize(sizes) == count, {"it has ", sizes.size(), " sizes for ", count, " outputs"});
  return split(c, x, axis, sizes);
}

inline Values lower_slice(Context& c) {
  const Value x = c.stored(0);
  const Dims starts = c.moved_dims("starts", 1, 10), ends = c.moved_dims("ends", 2, 10);
  Integers axes = c.moved_list("axes", 3, 10);
  const Dims steps = c.has(4) ? c.dims_at(4, "steps") : Dims(starts.size(), 1);
  if (axes.empty()) axes = count_from(0, std::ssize(starts));
  c.require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
            {"its starts, ends, axes and steps differ in length"});
  Dims start(x.rank(), 0), stop = x.info().shape, step(x.rank(), 1);
  bool whole = true;
  for (std::size_t i = 0; i < starts.size() && c.ok(); ++i) {
    const std::size_t axis = c.axis(axes[i], x);
    if (!c.ok()) return {};
    start[axis] = starts[i];
    stop[axis] = ends[i];
    step[axis] = steps[i];
    whole = whole && starts[i] == 0 && is_less(ends[i], extent_of(x, axis)) == 0 && steps[i] == 1;
  }
  return {whole ? x : slice_of(c.builder, x, start, stop, step)};
}

// If one end crops more than the whole axis, takes the excess off the padding at the other end. With extent 3, before =
// -5 and after = 4 become -3 and 2.
inline void crop_into_border(const Dim& extent, Dim& before, Dim& after) {
  if (!Dims{extent, before, after}.is_fixed()) return;
  Dim &crop = before.most() < after.most() ? before : after, &border = before.most() < after.most() ? after : before;
  if ((crop + extent).most() >= 0 || border.most() < 0 || (border + crop + extent).most() < 0) return;
  border = border + crop + extent;
  crop = -extent;
}

inline Values lower_pad(Context& c) {
  constexpr PadMode modes[] = {PadMode::constant, PadMode::reflect, PadMode::edge, PadMode::wrap};
  const Value x = c.input(0);
  const PadMode mode = modes[c.choice("mode", {"constant", "reflect", "edge", "wrap"})];
  const Dims pads = c.moved_dims(c.opset < 2 ? "paddings" : "pads", 1, 11);
  const Integers axes = c.has(3) ? c.integers_at(3, "axes") : count_from(0, rank_of(x));
  c.require(pads.size() == 2 * axes.size(), {"it has ", pads.size(), " pads for ", axes.size(), " axes"});
  Dims before(x.rank()), after(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = c.axis(axes[i], x);
    if (!c.ok()) return {};
    before[axis] = pads[i];
    after[axis] = pads[axes.size() + i];
    if (mode == PadMode::constant) crop_into_border(extent_of(x, axis), before[axis], after[axis]);
  }
  const Value fill = c.has(2) ? c.input(2) : c.number(c.real("value", 0));
  if (mode != PadMode::constant || size_of(fill) == 0) return {c.pad(x, before, after, 0, mode)};
  if (fill.is_constant()) {
    const std::vector<double> values = c.reals_of<F64>(c.reshape(fill, {}), "a value");
    if (!c.ok()) return {};
    const auto value = static_cast<float>(values[0]);
    const bool exact =
        is_real(x) ? is_nan(value) || static_cast<double>(value) == values[0] : std::abs(value) < 0x1p24F;
    if (exact) return {c.pad(x, before, after, value)};
  }
  // The fill value is computed at run time, or a float cannot hold it exactly, so a mask selects it instead.
  const Value inside = c.broadcast(c.cast(c.whole(1), dtype_info<Bool>), x.dims());
  const Value mask = c.pad(inside, before, after);
  return {c.where(mask, c.pad(x, before, after), c.reshape(fill, {}))};
}

inline Values lower_gather(Context& c) {
  const Value x = c.stored(0), indices = c.input(1);
  return {c.gather(x, indices, c.axis(c.integer("axis", 0), x))};
}

inline Values lower_gather_elements(Context& c) {
  const Value x = c.stored(0), indices = c.input(1);
  return {c.builder.add<GatherElementsSpec>({x, indices}, {axis_attribute(c, x, 0)})};
}

inline Values lower_gather_nd(Context& c) {
  const Value x = c.stored(0), indices = c.input(1);
  return {c.builder.add<GatherNdSpec>({x, indices}, {static_cast<int>(c.axis(c.integer("batch_dims", 0), x))})};
}

// Scatter is the old name of ScatterElements. c.variant is 1 for ScatterND.
inline Values lower_scatter(Context& c) {
  const auto reduction = static_cast<ScatterReduction>(c.choice("reduction", {"none", "add", "mul", "min", "max"}));
  const auto data = [&](std::size_t k) { return reduction == ScatterReduction::none ? c.input(k) : c.numbers(k); };
  const Values inputs{data(0), c.input(1), data(2)};
  if (c.variant != 0) return {c.like_input(c.builder.add<ScatterNdSpec>(inputs, {reduction}))};
  return {c.like_input(c.builder.add<ScatterElementsSpec>(inputs, {axis_attribute(c, inputs[0], 0), reduction}))};
}

inline Values lower_one_hot(Context& c) {
  const Value given = c.input(0), indices = given.info().is<I32>() ? given : c.cast(given, dtype_info<I64>);
  c.typed_input = 2;
  const Dim depth = c.builder.bounded_extent(c.dim_at(1, "a depth"));
  if (depth.is_fixed()) c.positive(depth.most(), "depth");
  const auto axis = static_cast<int>(axis_of(c.builder, c.integer("axis", -1), indices.rank() + 1));
  const Operation one_hot = Operation::of<OneHotSpec>({.axis = axis, .wrap_negative = c.opset >= 11});
  return c.builder.add(with_option(c.builder, one_hot, "depth", {depth}), {indices, c.input(2)});
}

inline Values lower_trilu(Context& c) {
  const Value x = c.input(0);
  const bool upper = c.flag("upper", true);
  if (!c.has(1) || c.input(1).is_constant())
    return {c.builder.add<TriangleSpec>({x}, {upper, c.has(1) ? c.integer_at(1, "a diagonal") : 0})};
  if (!c.require(x.rank() >= 2, {"its input has shape ", x.info().shape, "; expected at least rank 2"})) return {};
  const Value rows = c.along(c.count(extent_of(x, x.rank() - 2)), 0, 2);
  const Value diagonals = c.subtract(c.count(extent_of(x, x.rank() - 1)), rows);
  const Value kept =
      c.compare(upper ? CompareKind::greater_equal : CompareKind::less_equal, diagonals, c.reshape(c.input(1), {}));
  return {c.where(kept, x, c.number_like(x, 0))};
}

inline constexpr Rule indexing_rules[] = {
    {"Concat", lower_concat},
    {"Gather", lower_gather},
    {"GatherElements", lower_gather_elements},
    {"GatherND", lower_gather_nd},
    {"OneHot", lower_one_hot},
    {"Pad", lower_pad},
    {"Scatter", lower_scatter, false},
    {"ScatterElements", lower_scatter, false},
    {"ScatterND", lower_scatter, true},
    {"Slice", lower_slice},
    {"Split", lower_split},
    {"Trilu", lower_trilu},
};

}  // namespace lanewise::detail::onnx
