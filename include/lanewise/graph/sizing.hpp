// Helpers for lowerings whose numbers may vary from run to run, because they follow from extents or from data.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "lanewise/graph/shaping.hpp"

namespace lanewise::detail {

// An extent of x, or 0 if it has no such axis, as after a problem.
inline Dim extent_of(const Value& x, std::size_t axis) { return axis < x.rank() ? x.dims()[axis] : Dim(); }
inline Dim size_of(const Value& x) { return x.dims().elements(); }

// A number that a lowering needs to know. If it varies, the model is refused. `role` names it in that message.
inline std::int64_t fixed_number(Builder& builder, const Dim& number, const char* role) {
  return builder.supports(number.is_fixed(), {role, " that varies"}) ? number.most() : 0;
}

// False only if the two are known to differ.
inline bool may_equal(const Dim& a, const Dim& b) { return is_equal(a, b) != 0; }

// False only if the shape is known not to broadcast to `target`.
inline bool may_broadcast_to(const Dims& shape, const Dims& target) {
  const auto fits = [](const Dim& own, const Dim& wanted) { return may_equal(own, 1) || may_equal(own, wanted); };
  return shape.rank() <= target.rank() && std::equal(shape.rbegin(), shape.rend(), target.rbegin(), fits);
}

// x with the extent that an operator needs on one axis, such as the channels of its weights. Each run checks that, and
// later nodes know it. If both extents are fixed, they are left for the operator to compare.
inline Value with_extent(Builder& builder, const Value& x, std::size_t axis, const Dim& extent) {
  Dims shape = x.dims();
  if (axis >= shape.rank() || (shape[axis].is_fixed() && extent.is_fixed())) return x;
  const Dim own = std::exchange(shape[axis], extent);
  builder.require(may_equal(own, extent),
                  {"axis ", axis, " has extent ", own.least(), " to ", own.most(), "; expected ", extent.most()});
  return reshape_dims(builder, x, shape);
}

// Whether a number depends on data in such a way that nothing bounds it yet.
inline bool is_unbounded(const Dim& number) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  return number.is_measured() && (number.most() > most || number.least() < -most);
}

// The elements of a tensor of I32 or I64, such as a reshape's extents. Those that depend on data are measured.
inline Dims whole_numbers(Builder& builder, const Value& value, const char* role) {
  if (value.is_constant()) return integers_of(builder, value, role);
  builder.require(!value.known() || value.info().kind() == DtypeKind::integer,
                  {role, " are ", value.info().dtype, "; expected I32 or I64"});
  return builder.numbers_of(value, role);
}

inline Dims bounded_extents(Builder& builder, Dims extents) {
  for (Dim& extent : extents) extent = builder.bounded_extent(extent);
  return extents;
}

// The extents for a reshape of `input`, of which those that depend on data may turn out to be -1. If `zero_copies`,
// they may also be 0, which stands for the input's extent. The input's size bounds them all.
inline Dims settled_extents(Builder& builder, const Dims& input, Dims extents, bool zero_copies) {
  if (std::ranges::none_of(extents, is_unbounded)) return extents;
  const Dim total = input.elements();
  Dim stated = 1, fixed = 1;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    Dim& extent = extents[axis];
    if (is_unbounded(extent) && zero_copies && axis < input.rank()) extent = selected(extent, extent, input[axis]);
    stated = stated * selected(is_equal(extent, -1), 1, extent);
    if (extent.is_fixed() && extent != -1) fixed = fixed * extent;
  }
  for (Dim& extent : extents) {
    if (!is_unbounded(extent) && extent != -1) continue;
    extent = selected(is_equal(extent, -1), floor_divided(total, stated), extent);
    extent = fixed.most() > 0 ? bounded(extent, {0, total.most() / fixed.most()}) : builder.bounded_extent(extent);
  }
  return extents;
}

// x[start:stop:step] along each axis, as in SliceOptions.
inline Value slice_of(Builder& builder, const Value& x, const Dims& start, const Dims& stop, const Dims& step) {
  Operation slice = Operation::of<SliceSpec>();
  for (auto [field, numbers] : {std::pair("start", start), std::pair("stop", stop), std::pair("step", step)}) {
    for (std::size_t axis = 0; axis < numbers.size(); ++axis) {
      const std::int64_t beyond = extent_of(x, axis).most() + 1;
      if (numbers[axis].is_fixed()) numbers[axis] = std::clamp(numbers[axis].most(), -beyond, beyond);
    }
    slice.set(field, numbers);
  }
  return builder.add(std::move(slice), {x})[0];
}

// x[start:stop] along one axis.
inline Value slice_of(Builder& builder, const Value& x, std::size_t axis, const Dim& start, const Dim& stop) {
  if (!builder.knows(x) || (start == 0 && stop == extent_of(x, axis))) return x;
  Dims starts(x.rank(), 0), stops = x.info().shape;
  starts[axis] = start;
  stops[axis] = stop;
  return slice_of(builder, x, starts, stops, Dims(x.rank(), 1));
}

inline Value broadcast_of(Builder& builder, const Value& x, const Dims& shape) {
  const Operation broadcast =
      with_option(builder, Operation::of<BroadcastSpec>(), "shape", bounded_extents(builder, shape));
  return always_broadcasts_to(shape, x.dims()) ? x : builder.add(broadcast, {x})[0];
}

inline Value tile_of(Builder& builder, const Value& x, const Dims& repeats) {
  return builder.add(with_option(builder, Operation::of<TileSpec>(), "repeats", bounded_extents(builder, repeats)),
                     {x})[0];
}

// `before` and `after` have an amount for each axis. A negative amount crops.
inline Value pad_of(Builder& builder, const Value& x, const Dims& before, const Dims& after, float value = 0,
                    PadMode mode = PadMode::constant) {
  if (before == after && before == Dims(x.rank(), 0)) return x;
  Operation pad = Operation::of<PadSpec>({.value = value, .mode = mode});
  const auto set = [&](const char* field, const char* crop_field, const Dims& amounts) {
    Dims added, cropped;
    for (const Dim& amount : amounts) {
      const Dim border = greater(amount, 0);
      const Bounds croppable{0, extent_of(x, added.size()).most()};
      cropped.push_back(is_unbounded(amount) ? bounded(greater(-amount, 0), croppable) : border - amount);
      added.push_back(builder.bounded_extent(border));
    }
    pad = with_option(builder, with_option(builder, pad, field, added), crop_field, cropped);
  };
  set("before", "crop_before", before);
  set("after", "crop_after", after);
  return builder.add(std::move(pad), {x})[0];
}

// The outputs are the values and their I32 indices.
inline Values top_k_of(Builder& builder, const Value& x, const Dim& k, TopKOptions options) {
  const Bounds possible{0, extent_of(x, resolve_axis(options.axis, x.rank())).most()};
  return builder.add(with_option(builder, Operation::of<TopKSpec>(options), "k", {bounded(k, possible)}), {x});
}

// start, start + step and so on, while they are short of `limit`. All three have one element, of the same dtype.
inline Value progression_of(Builder& builder, const Value& start, const Value& limit, const Value& step) {
  const auto read = [&](const Value& value, const char* role) {
    const Dims numbers = builder.numbers_of(value, role);
    return builder.require(numbers.size() == 1, {role, " has ", numbers.size(), " values; expected 1"}) ? numbers[0]
                                                                                                        : Dim();
  };
  const Dim delta = read(step, "a step"), first = read(start, "a start"), last = read(limit, "a limit");
  if (!builder.require(delta != 0, {"its step is 0"})) return {};
  // The count is ceil((limit - start) / step), which is -floor((start - limit) / step).
  Dim quotient = floor_divided(first - last, delta);
  if (start.info().kind() == DtypeKind::real) {
    const Dim distance = real_arithmetic(TermKind::real_add, first, negated_number(start.info(), last));
    quotient = rounded(TermKind::whole,
                       rounded(TermKind::real_floor, real_arithmetic(TermKind::real_divide, distance, delta)));
  }
  const Dim count = builder.bounded_extent(greater(-quotient, 0));
  return builder.add(with_option(builder, Operation::of<RangeSpec>(), "count", {count}), {start, step})[0];
}

// The first rows of x, as many as an operator has counted.
inline Value counted_rows(Builder& builder, const Value& x, const Value& count) {
  const Dims rows = builder.numbers_of(count, "a count", {0, extent_of(x, 0).most()});
  if (!builder.ok()) return {};

  return slice_of(builder, x, 0, 0, rows[0]);
}

// The coordinates of the true elements of a Bool tensor: I64 [count, rank].
inline Value non_zero_of(Builder& builder, const Value& mask) {
  const Values found = builder.add(Operation::of<NonZeroSpec>(), {mask});
  return counted_rows(builder, found[0], found.back());
}

}  // namespace lanewise::detail
