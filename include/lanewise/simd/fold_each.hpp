// Folds (such as a sum or a maximum) across the lanes of one vector, or of many vectors at once. A Pair of vectors can
// be folded too, for folds that carry two numbers in each lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Two vectors that act as one: lane i of `first` and lane i of `second` are the two parts of one value.
template <class Vector>
struct Pair {
  using arch_type = typename Vector::arch_type;
  Vector first, second;
};

// Calls function(values, others...) once for plain vectors. For Pairs, calls it on the `first` members and then on the
// `second` members, and returns a Pair of the results.
template <class Function, class T, class Arch, class... Others>
LANEWISE_INLINE auto for_halves(Function function, xsimd::batch<T, Arch> values, Others... others) {
  return function(values, others...);
}

template <class Function, class Vector, class... Others>
LANEWISE_INLINE Pair<Vector> for_halves(Function function, Pair<Vector> values, Others... others) {
  return {function(values.first, others.first...), function(values.second, others.second...)};
}

template <class Vector, class Count>
LANEWISE_INLINE Pair<Vector> fill_unused(Pair<Vector> values, Count count, Pair<Vector> filler) {
  return {fill_unused(values.first, count, filler.first), fill_unused(values.second, count, filler.second)};
}

template <std::size_t Distance>
struct Partner {
  static constexpr std::uint32_t get(std::size_t lane, std::size_t /*lanes*/) {
    return static_cast<std::uint32_t>(lane ^ Distance);
  }
};

// Swaps lane i with lane i ^ Distance. For Distance 2, [a, b, c, d] becomes [c, d, a, b].
template <std::size_t Distance, class Value>
LANEWISE_INLINE Value swap_partners(Value values) {
  return for_halves(
      []<class T, class Arch>(xsimd::batch<T, Arch> half) LANEWISE_INLINE_LAMBDA {
        return xsimd::bitwise_cast<T>(xsimd::swizzle(
            xsimd::bitwise_cast<float>(half), xsimd::make_batch_constant<std::uint32_t, Partner<Distance>, Arch>()));
      },
      values);
}

// Lane i comes from `set` if i & Distance is non-zero, and otherwise from `clear`. For Distance 2 and four lanes, the
// result is [clear[0], clear[1], set[2], set[3]].
template <std::size_t Distance, class Value>
LANEWISE_INLINE Value select_by_bit(Value set, Value clear) {
  return for_halves(
      []<class T, class Arch>(xsimd::batch<T, Arch> a, xsimd::batch<T, Arch> b) LANEWISE_INLINE_LAMBDA {
        const Ints<Arch> bit(static_cast<std::int32_t>(Distance));
        return xsimd::select(xsimd::batch_bool_cast<T>((lane_numbers<std::int32_t, Arch>() & bit) == bit), a, b);
      },
      set, clear);
}

// In each group of Span lanes, keeps the first `count` lanes of `values` and takes the rest from `filler`. For Span 4
// and count 3, lanes 3, 7, 11, ... come from `filler`.
template <std::size_t Span, class Value>
LANEWISE_INLINE Value keep_first_of_each(std::size_t count, Value values, Value filler) {
  return for_halves(
      [count]<class T, class Arch>(xsimd::batch<T, Arch> a, xsimd::batch<T, Arch> b) LANEWISE_INLINE_LAMBDA {
        const Ints<Arch> place = lane_numbers<std::int32_t, Arch>() & Ints<Arch>(static_cast<std::int32_t>(Span - 1));
        return xsimd::select(xsimd::batch_bool_cast<T>(place < Ints<Arch>(static_cast<std::int32_t>(count))), a, b);
      },
      values, filler);
}

// Reduces all the lanes to one value with combine(a, b), and returns that value in every lane.
template <std::size_t Distance = 1, class Value, class Combine>
LANEWISE_INLINE Value fold_lanes(Value values, Combine combine) {
  if constexpr (Distance == lane_count<typename Value::arch_type>) return values;
  else return fold_lanes<2 * Distance>(combine(values, swap_partners<Distance>(values)), combine);
}

template <class Fold, class Value>
LANEWISE_INLINE Value fold_all(Value values) {
  return fold_lanes(values, [](Value a, Value b) LANEWISE_INLINE_LAMBDA { return Fold::combine(a, b); });
}

// Lane i of the result is Fold::combine over all the lanes of values[i]. Each round merges two vectors into one with a
// single shuffle, so the cost is about one shuffle per input vector, against log2(lanes) if each were folded alone.
template <class Fold, class Value, std::size_t Count = lane_count<typename Value::arch_type>>
LANEWISE_INLINE Value fold_each(const Value* values) {
  if constexpr (Count == 1) {
    return values[0];
  } else {
    constexpr std::size_t half = Count / 2;
    const Value a = fold_each<Fold, Value, half>(values), b = fold_each<Fold, Value, half>(values + half);
    return Fold::combine(select_by_bit<half>(b, a), swap_partners<half>(select_by_bit<half>(a, b)));
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
