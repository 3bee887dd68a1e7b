// The position of the greatest or least element along one axis. Elements are compared as integers.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/core/executor.hpp"
#include "lanewise/simd/fold_each.hpp"
#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A pair of the greatest key so far in each lane, and the position at which that key was first seen. To find the last
// of several equal keys, callers visit the elements backwards.
struct BestFold {
  template <class I>
  LANEWISE_INLINE static Pair<I> start() {
    return {I(std::numeric_limits<std::int32_t>::min()), I(0)};
  }
  // `next` must have been visited after `best`, which wins a tie.
  template <class I>
  LANEWISE_INLINE static Pair<I> extend(Pair<I> best, Pair<I> next) {
    return {xsimd::max(best.first, next.first), xsimd::select(next.first > best.first, next.second, best.second)};
  }
  template <class I>
  LANEWISE_INLINE static Pair<I> combine(Pair<I> a, Pair<I> b) {
    a.second = xsimd::select(a.first == b.first, xsimd::min(a.second, b.second), a.second);
    return extend(a, b);
  }
};

// Masks that are XORed with keys and with positions: 0 keeps the order, and -1 reverses it. Reversed keys find the
// least element, and reversed positions find the last of several equal elements.
struct ArgOrder {
  std::int32_t keys, positions;
};

// Loads integer keys that sort as the elements do, or in reverse if `flip` is -1. -0 and +0 both have the key 0, and
// NaN has the highest key in either order.
template <class Lanes, class Count>
LANEWISE_INLINE auto load_keys(Source<Lanes> source, std::size_t i, Count count, Ints<typename Lanes::Arch> flip) {
  using I = Ints<typename Lanes::Arch>;
  if constexpr (std::same_as<typename Lanes::Exact, I>) {
    return load_ints<typename Lanes::Arch>(source.data + i, count) ^ flip;
  } else {
    const I bits = xsimd::bitwise_cast<std::int32_t>(source.load(i, count));
    const I most(std::numeric_limits<std::int32_t>::max()), magnitude = bits & most;
    return xsimd::select(magnitude > I(0x7f800000), most, xsimd::select((bits ^ flip) < I(0), -magnitude, magnitude));
  }
}

// Reduces `count` rows along the last axis. The lanes of several rows are folded together, to share the shuffles.
template <class Lanes>
LANEWISE_NOINLINE void arg_reduce_rows(Source<Lanes> source, std::int32_t* target, std::size_t count,
                                       std::size_t length, ArgOrder order) {
  using Arch = typename Lanes::Arch;
  using I = Ints<Arch>;
  constexpr std::size_t width = Lanes::width;
  const Pair<I> start = BestFold::start<I>();
  for (std::size_t first = 0; first < count; first += width) {
    const std::size_t rows = std::min(width, count - first);
    Pair<I> winners[width];
    for (std::size_t row = 0; row < rows; ++row) {
      Pair<I> best = start;
      for_each_vector<width>(length, [&](std::size_t i, auto used) LANEWISE_INLINE_LAMBDA {
        const std::size_t at = order.positions == 0 ? i : saturating_sub(length - i, width);
        const I keys = load_keys(source, (first + row) * length + at, used, I(order.keys));
        best = BestFold::extend(best, {fill_unused(keys, used, start.first), I(static_cast<std::int32_t>(at))});
      });
      winners[row] = {best.first, (best.second + lane_numbers<std::int32_t, Arch>()) ^ I(order.positions)};
    }
    std::fill(winners + rows, winners + width, start);
    detail::store(target + first, fold_each<BestFold>(winners).second ^ I(order.positions), rows);
  }
}

// Reduces `length` adjacent columns along an axis that is not the last.
template <class Lanes>
LANEWISE_NOINLINE void arg_reduce_columns(Source<Lanes> source, std::int32_t* target, std::size_t length,
                                          AxisSplit axis, ArgOrder order) {
  using I = Ints<typename Lanes::Arch>;
  constexpr std::size_t width = Lanes::width;
  for_each_group<width, 4>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
    Pair<I> best[vectors];
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < vectors.value; ++v) best[v] = BestFold::start<I>();
    for (std::size_t k = 0; k < axis.extent; ++k) {
      const std::size_t row = order.positions == 0 ? k : axis.extent - 1 - k;
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v) {
        const I keys = load_keys(source, row * axis.inner + i + v * width, count, I(order.keys));
        best[v] = BestFold::extend(best[v], {keys, I(static_cast<std::int32_t>(row))});
      }
    }
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < vectors.value; ++v) detail::store(target + i + v * width, best[v].second, count);
  });
}

// A unit is a row along the last axis, or a strip of columns along another.
constexpr Work arg_reduce_work(AxisSplit axis) {
  const Chunks strips{axis.inner};
  return {axis.outer * strips.count(), 2 * axis.extent * std::min(axis.inner, strips.chunk)};
}

// Calls visit(offset in the input, offset in the output, columns) for each of `units`, as arg_reduce_work defines them.
template <class Visit>
LANEWISE_INLINE void for_each_arg_unit(AxisSplit axis, Interval units, Visit visit) {
  const Chunks strips{axis.inner};
  for (std::size_t unit = units.first; unit < units.last; ++unit) {
    const std::size_t outer = unit / strips.count();
    const Interval columns = strips[unit % strips.count()];
    visit(outer * axis.extent * axis.inner + columns.first, outer * axis.inner + columns.first, columns.size());
  }
}

template <class Lanes>
void arg_reduce_units(Source<Lanes> source, std::int32_t* target, Interval units, AxisSplit axis, ArgOrder order) {
  if (axis.inner == 1)
    return arg_reduce_rows(source + units.first * axis.extent, target + units.first, units.size(), axis.extent, order);
  for_each_arg_unit(axis, units, [&](std::size_t from, std::size_t to, std::size_t columns) {
    arg_reduce_columns(source + from, target + to, columns, axis, order);
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
