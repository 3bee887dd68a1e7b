// The position of the greatest or least integer, double or truth value along one axis. NaN beats any number.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/kernels/direct/reduce.hpp"
#include "lanewise/kernels/reduction/arg_reduce.hpp"
#include "lanewise/simd/double_order.hpp"
#include "lanewise/spec/arg_reduce.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class T, class Arch>
class DirectArgReducePlan {
 public:
  DirectArgReducePlan(const Signature& tensors, const ArgReduceOptions& options)
      : axis_(split_at(tensors.inputs[0].shape, options.axis)),
        greatest_(options.kind == ArgReduceKind::max),
        last_(options.last) {}

  void run(const Buffers& buffers, const Context& context) const {
    const T* const source = buffers.input<T>();
    std::int32_t* const target = buffers.output<std::int32_t>();
    const auto find = [&](std::size_t from, std::size_t to, std::size_t columns) {
      if (axis_.inner == 1) target[to] = static_cast<std::int32_t>(find_in_row(source + from));
      else find_in_columns(source + from, target + to, columns);
    };
    share_out(ArgReduceSpec::name, arg_reduce_work(axis_), context,
              [&](std::size_t first, std::size_t last, std::byte*) { for_each_arg_unit(axis_, {first, last}, find); });
  }

 private:
  // Finds the extreme value, then the vector that contains that value, and then the lane.
  std::size_t find_in_row(const T* row) const {
    const std::size_t length = axis_.extent;
    const T best =
        (greatest_ ? fold_elements<Greatest, Arch, T> : fold_elements<Least, Arch, T>)(*row, *row, row, length);
    std::size_t passed = 0;
    const auto next = [&](std::size_t count) { return last_ ? length - passed - count : passed; };
    if constexpr (Doubles<T>) {
      if (is_nan(best)) {
        while (!is_nan(row[next(1)])) ++passed;
        return next(1);
      }
    }
    if constexpr (HasVectors<T, Arch>) {
      using Vector = xsimd::batch<T, Arch>;
      while (passed + Vector::size < length && xsimd::none(load<Arch>(row + next(Vector::size)) == Vector(best)))
        passed += Vector::size;
    }
    while (passed + 1 < length && row[next(1)] != best) ++passed;
    return next(1);
  }

  // To find the last of several equal extremes, the rows are visited backwards.
  void find_in_columns(const T* source, std::int32_t* target, std::size_t columns) const {
    const auto row_at = [&](std::size_t step) { return last_ ? axis_.extent - 1 - step : step; };
    for_each_vector<lane_count<Arch>>(columns, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      auto best = load_ordered<Arch>(source + row_at(0) * axis_.inner + i, count);
      Ints<Arch> winner(static_cast<std::int32_t>(row_at(0)));
      for (std::size_t step = 1; step < axis_.extent; ++step) {
        const auto values = load_ordered<Arch>(source + row_at(step) * axis_.inner + i, count);
        IntMask<Arch> wins = greatest_ ? best < values : values < best;
        if constexpr (Doubles<T>) wins = wins | (values.nan & ~best.nan);
        best = select(wins, values, best);
        winner = select(wins, Ints<Arch>(static_cast<std::int32_t>(row_at(step))), winner);
      }
      detail::store(target + i, winner, count);
    });
  }

  AxisSplit axis_;
  bool greatest_, last_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
