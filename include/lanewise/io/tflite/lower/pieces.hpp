// The builtins that join tensors or take parts of one.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "lanewise/io/tflite/lower/shapes.hpp"
#include "lanewise/spec/concat.hpp"

namespace lanewise::detail::tflite {

inline void lower_concatenation(Call& m) {
  const Clamp clamp = fused_activation(m, schema::Concatenation::activation);
  const Value joined = m.last<ConcatSpec>(m.all_inputs(), {.axis = m.options.integer(schema::Concatenation::axis)});
  m.out(clamped(m, joined, clamp));
}

inline void lower_pack(Call& m) {
  const int count = m.options.integer(schema::Pack::count), axis = m.options.integer(schema::Pack::axis);
  m.require(std::cmp_equal(count, m.op.inputs.size()), {"it has ", m.op.inputs.size(), " inputs; expected ", count});
  Values inputs = m.all_inputs();
  for (Value& input : inputs) input = m.with_axis(input, axis);
  m.out(m.last<ConcatSpec>(inputs, {.axis = axis}));
}

inline int piece_count(Call& m, unsigned id) {
  const int count = m.options.integer(id);
  m.require(std::cmp_equal(count, m.op.outputs.size()), {"it has ", m.op.outputs.size(), " outputs; expected ", count});
  return static_cast<int>(m.op.outputs.size());
}

inline void lower_split(Call& m) {
  const SplitOptions options{.axis = m.axis(0), .parts = piece_count(m, schema::Split::count)};
  m.out(m.add(Operation::of<SplitSpec>(options), {m.in(1)}));
}

inline void lower_split_v(Call& m) {
  const Value x = m.in(0);
  const std::size_t axis = axis_of(m, m.axis(2), x.rank());
  Integers sizes = m.integers(1, "sizes", to_size(piece_count(m, schema::SplitV::count)));
  if (const auto open = std::find(sizes.begin(), sizes.end(), -1); open != sizes.end())
    *open = static_cast<std::int64_t>(x.shape()[axis]) - std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1});
  SplitOptions options{.axis = static_cast<int>(axis)};
  for (const std::int64_t size : sizes) options.sizes.push_back(shape_of(m, {size})[0]);
  m.out(m.add(Operation::of<SplitSpec>(options), {x}));
}

inline void lower_unpack(Call& m) {
  const Value x = m.in(0);
  const std::size_t axis = axis_of(m, m.options.integer(schema::Unpack::axis), x.rank());
  const int count = piece_count(m, schema::Unpack::count);
  if (!m.require(x.shape()[axis] == to_size(count), {"it has ", count, " outputs for shape ", x.shape()})) return;
  Integers extents = integers_of(x.shape());
  extents.erase(extents.begin() + static_cast<std::ptrdiff_t>(axis));
  Values pieces = m.add(Operation::of<SplitSpec>({.axis = static_cast<int>(axis), .parts = count}), {x});
  for (Value& piece : pieces) piece = m.reshape(piece, extents);
  m.out(pieces);
}

inline void lower_slice(Call& m) {
  const Value x = m.in(0);
  const Integers origin = m.integers(1, "starts", x.rank());
  Integers extents = m.integers(2, "sizes", x.rank());
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (extents[axis] == -1) extents[axis] = static_cast<std::int64_t>(x.shape()[axis]) - origin[axis];
  }
  m.out(crop(m, x, origin, extents));
}

// The positions that a STRIDED_SLICE takes along each axis, and its shape once axes have been added and dropped.
struct SliceBox {
  Integers origin, extents, steps, result;

  void take(std::int64_t first, std::int64_t count, std::int64_t step = 1, bool kept = true) {
    origin.push_back(first);
    extents.push_back(count);
    steps.push_back(count > 1 ? step : 1);
    if (kept) result.push_back(count);
  }
};

inline SliceBox slice_box(Call& m, const Integers& whole) {
  using Fields = schema::StridedSlice;
  const Integers begin = m.integers(1, "starts");
  const Integers end = m.integers(2, "ends", begin.size()), strides = m.integers(3, "strides", begin.size());
  if (!m.require(begin.size() < 32, {"it has ", begin.size(), " starts"})) return {};
  const auto mask = [&](unsigned id) { return m.options.number<std::uint32_t>(id) & ((1U << begin.size()) - 1); };
  SliceBox box;
  const auto take_all_but = [&](std::size_t last) {
    while (box.origin.size() + last < whole.size()) box.take(0, whole[box.origin.size()]);
  };
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const auto is = [&](unsigned id) { return (mask(id) >> i & 1U) != 0; };
    if (is(Fields::ellipsis_mask)) {
      take_all_but(begin.size() - i - 1 - to_size(std::popcount(mask(Fields::new_axis_mask) >> (i + 1))));
    } else if (is(Fields::new_axis_mask)) {
      box.result.push_back(1);
    } else if (m.require(box.origin.size() < whole.size(), {"it slices more axes than its input has"})) {
      const std::int64_t extent = whole[box.origin.size()], step = strides[i];
      if (!m.require(step != 0, {"a stride is 0"})) return {};
      // With a negative step, the slice stops at -1 at the latest.
      const std::int64_t low = step > 0 ? 0 : -1, high = extent + low;
      const auto position = [&](std::int64_t at) { return std::clamp(at < 0 ? at + extent : at, low, high); };
      const std::int64_t first = is(Fields::begin_mask) ? (step > 0 ? low : high) : position(begin[i]);
      const std::int64_t last = is(Fields::end_mask)
                                    ? (step > 0 ? high : low)
                                    : position(m.options.flag(Fields::offset) ? first + end[i] : end[i]);
      const std::int64_t count = std::max<std::int64_t>((last - first + step + (step > 0 ? -1 : 1)) / step, 0);
      if (is(Fields::shrink_axis_mask)) box.take(first, 1, 1, false);
      else box.take(count == 0 ? 0 : first, count, step);
    }
  }
  take_all_but(0);
  return box;
}

inline void lower_strided_slice(Call& m) {
  const Value x = m.in(0);
  const SliceBox box = slice_box(m, integers_of(x.shape()));
  if (std::ranges::count(box.steps, 1) == std::ssize(box.steps))
    return m.out(m.reshape(crop(m, x, box.origin, box.extents), box.result));
  Integers stops;
  for (std::size_t axis = 0; axis < box.steps.size(); ++axis) {
    const std::int64_t extent = static_cast<std::int64_t>(x.shape()[axis]);
    const std::int64_t stop = box.origin[axis] + box.extents[axis] * box.steps[axis];
    stops.push_back(stop < 0 ? -extent - 1 : std::min(stop, extent));
  }
  constexpr std::int64_t least = std::numeric_limits<std::int32_t>::min();
  const SliceOptions options{list_of<Extents>(m, box.origin, 0), list_of<Extents>(m, stops, least),
                             list_of<Extents>(m, box.steps, least)};
  m.out(m.reshape(m.add<SliceSpec>({x}, options), box.result));
}

}  // namespace lanewise::detail::tflite
