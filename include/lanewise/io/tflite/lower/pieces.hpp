// The builtins that join tensors or take parts of one.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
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

// Pieces along one axis, whose sizes must add up to its extent. Where anything varies, the reshape checks that in each
// run.
inline Values split(Call& m, Value x, std::size_t axis, Dims sizes) {
  if (!m.ok()) return {};
  for (Dim& size : sizes) size = within_extent(size, x, axis);
  Dims extents = x.dims(), origin(x.rank(), 0);
  if (!sizes.is_fixed() || !extents[axis].is_fixed()) {
    extents[axis] = std::accumulate(sizes.begin(), sizes.end(), Dim());
    x = m.reshape(x, extents);
  }
  if (sizes.is_fixed()) {
    SplitOptions options{.axis = static_cast<int>(axis)};
    for (const Dim& size : sizes) options.sizes.push_back(fixed_shape(m, {size})[0]);
    return m.add(Operation::of<SplitSpec>(options), {x});
  }
  Values pieces;
  for (const Dim& size : sizes) {
    extents[axis] = size;
    pieces.push_back(crop(m, x, origin, extents));
    origin[axis] = origin[axis] + size;
  }
  return pieces;
}

inline void lower_split(Call& m) {
  const Value x = m.in(1);
  const std::size_t axis = axis_of(m, m.axis(0), x.rank()), count = to_size(piece_count(m, schema::Split::count));
  m.out(split(m, x, axis, Dims(count, floor_divided(extent_of(x, axis), count))));
}

// A size of -1 stands for what the others leave.
inline void lower_split_v(Call& m) {
  const Value x = m.in(0);
  const std::size_t axis = axis_of(m, m.axis(2), x.rank());
  Dims sizes = m.dims(1, "sizes", to_size(piece_count(m, schema::SplitV::count)));
  const Dim rest = extent_of(x, axis) - std::accumulate(sizes.begin(), sizes.end(), Dim(1));
  for (Dim& size : sizes) size = selected(is_equal(size, -1), rest, size);
  m.out(split(m, x, axis, sizes));
}

inline void lower_unpack(Call& m) {
  const Value x = m.in(0);
  const std::size_t axis = axis_of(m, m.options.integer(schema::Unpack::axis), x.rank());
  const int count = piece_count(m, schema::Unpack::count);
  m.require(may_equal(extent_of(x, axis), count), {"it has ", count, " outputs for shape ", x.info().shape});
  Values pieces = split(m, x, axis, Dims(to_size(count), 1));
  for (Value& piece : pieces) piece = m.reshape(piece, reduced_dims(x.dims(), 1U << axis, false));
  m.out(pieces);
}

inline void lower_slice(Call& m) {
  const Value x = m.in(0);
  const Dims origin = m.dims(1, "starts", x.rank());
  Dims extents = m.dims(2, "sizes", x.rank());
  for (std::size_t axis = 0; axis < x.rank(); ++axis)
    extents[axis] = selected(is_equal(extents[axis], -1), extent_of(x, axis) - origin[axis], extents[axis]);
  m.out(crop(m, x, origin, extents));
}

// The positions that a STRIDED_SLICE takes along each axis, and its shape once axes have been added and dropped.
struct SliceBox {
  Dims origin, extents, steps, result;

  void take(const Dim& first, const Dim& count, std::int64_t step = 1, bool kept = true) {
    origin.push_back(first);
    extents.push_back(count);
    steps.push_back(count.most() > 1 ? step : 1);
    if (kept) result.push_back(count);
  }
};

inline SliceBox slice_box(Call& m, const Dims& whole) {
  using Fields = schema::StridedSlice;
  const Dims begin = m.dims(1, "starts"), end = m.dims(2, "ends", begin.size());
  const Integers strides = m.integers(3, "strides", begin.size());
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
      const Dim& extent = whole[box.origin.size()];
      const std::int64_t step = strides[i];
      if (!m.require(step != 0, {"a stride is 0"})) return {};
      // With a negative step, the slice stops at -1 at the latest.
      const Dim low = step > 0 ? 0 : -1, high = extent + low;
      const auto position = [&](const Dim& at) {
        return lesser(greater(selected(is_less(at, 0), at + extent, at), low), high);
      };
      const Dim first = is(Fields::begin_mask) ? (step > 0 ? low : high) : position(begin[i]);
      const Dim last = is(Fields::end_mask) ? (step > 0 ? high : low)
                                            : position(m.options.flag(Fields::offset) ? first + end[i] : end[i]);
      const Dim count = ceil_divided(greater(step > 0 ? last - first : first - last, 0), std::abs(step));
      if (is(Fields::shrink_axis_mask)) box.take(first, 1, 1, false);
      else box.take(count == 0 ? 0 : greater(first, 0), count, step);
    }
  }
  take_all_but(0);
  return box;
}

inline void lower_strided_slice(Call& m) {
  const Value x = m.in(0);
  const SliceBox box = slice_box(m, x.dims());
  if (box.steps == Dims(box.steps.size(), 1)) return m.out(m.reshape(crop(m, x, box.origin, box.extents), box.result));
  Dims stops;
  for (std::size_t axis = 0; axis < box.steps.size(); ++axis) {
    // A negative stop would count from the end, unless it is so far back as to come before the start.
    const Dim stop = box.origin[axis] + box.extents[axis] * box.steps[axis];
    stops.push_back(selected(is_less(stop, 0), -extent_of(x, axis).most() - 1, stop));
  }
  m.out(m.reshape(slice_of(m, x, box.origin, stops, box.steps), box.result));
}

}  // namespace lanewise::detail::tflite
