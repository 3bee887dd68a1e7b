// Reductions of integers, doubles and truth values. The greatest truth value is `any`, and the least is `all`.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/kernels/direct/functions.hpp"
#include "lanewise/kernels/elementwise/cast.hpp"
#include "lanewise/kernels/reduction/reduce_geometry.hpp"
#include "lanewise/spec/reduce.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// total + Term(x)
template <class Term>
struct PlusTerm {
  template <class V>
  LANEWISE_INLINE static V of(V total, V x) {
    return Plus::of(total, Term::of(x, x));
  }
};

// log(exp(a) + exp(b))
struct LogOfSum {
  static double of(double a, double b) {
    const double high = Greatest::of(a, b);
    return is_finite(high) ? high + std::log1p(std::exp(Least::of(a, b) - high)) : high;
  }
};

// `total` combined with every element of a row. Each lane starts from `identity`, and Join combines the lanes.
template <class Function, class Arch, class T, class Join = Function>
LANEWISE_NOINLINE T fold_elements(T total, T identity, const T* source, std::size_t length) {
  std::size_t i = 0;
  if constexpr (TakesVectors<Function, T, Arch>) {
    constexpr std::size_t width = xsimd::batch<T, Arch>::size;
    if (length >= 2 * width) {
      xsimd::batch<T, Arch> even(identity), odd(identity);
      for (; i + 2 * width <= length; i += 2 * width) {
        even = Function::of(even, load<Arch>(source + i));
        odd = Function::of(odd, load<Arch>(source + i + width));
      }
      T lanes[width];
      detail::store(lanes, Join::of(even, odd));
      for (const T lane : lanes) total = Join::of(total, lane);
    }
  }
  for (; i < length; ++i) total = Function::of(total, source[i]);
  return total;
}

template <class T, class Arch>
class DirectReducePlan {
  using Cursor = LoopNest<1>::Cursor;
  using Wide = std::int64_t;
  static constexpr std::size_t block = ReduceBatch::most_outputs;
  static constexpr bool boolean = std::same_as<T, Bool::Storage>;
  static constexpr bool whole = std::signed_integral<T>;

 public:
  DirectReducePlan(const Signature& tensors, const ReduceOptions& options)
      : outputs_(tensors.outputs[0].shape.elements()),
        empty_(tensors.inputs[0].shape.elements() == 0),
        kind_(options.kind) {
    Checker check(ReduceSpec::name);
    const Shape shape = tensors.inputs[0].shape;
    geometry_ = {shape, axis_bits(check, options.axes, shape)};
    if constexpr (Doubles<T>) {
      if (options.kind == ReduceKind::max) use<Greatest>(-unbounded_double);
      if (options.kind == ReduceKind::min) use<Least>(unbounded_double);
      if (options.kind == ReduceKind::mean) use<Plus>(0);
      if (options.kind == ReduceKind::l2) use<PlusTerm<Times>, Plus>(0);
      if (options.kind == ReduceKind::log_sum_exp) use<LogOfSum>(-unbounded_double);
    } else {
      if (options.kind == ReduceKind::max) use<Greatest>(std::numeric_limits<T>::min());
      if (options.kind == ReduceKind::min) use<Least>(boolean ? T{1} : std::numeric_limits<T>::max());
    }
    if constexpr (!boolean) {
      if (options.kind == ReduceKind::sum) use<Plus>(0);
      if (options.kind == ReduceKind::product) use<Times>(1);
      if (options.kind == ReduceKind::l1) use<PlusTerm<Magnitude>, Plus>(0);
      if (options.kind == ReduceKind::sum_of_squares) use<PlusTerm<Times>, Plus>(0);
    }
  }

  void run(const Buffers& buffers, const Context& context) const {
    T* const target = buffers.output<T>();
    if (empty_) return void(std::fill_n(target, outputs_, finished(identity_)));
    const auto reduce_batch = [&](const ReduceBatch& batch, float*) {
      const T* const source = buffers.input<T>();
      if (!geometry_.folds_rows)
        return reduce_columns(source + batch.start, target + batch.outputs.first, batch.outputs.size());
      for (std::size_t i = batch.outputs.first; i < batch.outputs.last; ++i)
        target[i] = reduce_rows(source + Cursor(geometry_.kept, i)[0]);
    };
    share_out(ReduceSpec::name, geometry_.work(), context, [&](std::size_t first, std::size_t last, std::byte*) {
      geometry_.for_each_batch({first, last}, ReduceBatch::most_outputs, reduce_batch);
    });
  }

 private:
  template <class Function, class Join = Function>
  void use(T identity) {
    identity_ = identity;
    fold_ = fold_elements<Function, Arch, T, Join>;
    combine_ = combine_pairs<Function, Arch, T>;
  }

  // Calls visit(row) for each row that has terms of the output whose first term is at `source`.
  template <class Visit>
  void for_each_row(const T* source, Visit visit) const {
    Cursor cursor(geometry_.folded);
    for (std::size_t left = geometry_.folded.iterations(); left > 0; --left, cursor.advance()) {
      for (std::size_t i = 0; i < geometry_.down.extent; ++i) visit(source + cursor[0] + i * geometry_.down.strides[0]);
    }
  }

  // Turns the fold of all of an output's terms into that output.
  T finished(T total) const {
    if constexpr (Doubles<T>) {
      if (kind_ == ReduceKind::mean) return total / static_cast<double>(empty_ ? 0 : geometry_.terms());
      if (kind_ == ReduceKind::l2) return std::sqrt(total);
    }
    return total;
  }

  T reduce_rows(const T* source) const {
    if constexpr (whole) {
      if (fold_ == nullptr) return mean_of_rows(source);
    }
    T total = identity_;
    for_each_row(source, [&](const T* row) { total = fold_(total, identity_, row, geometry_.row_length); });
    return finished(total);
  }

  void reduce_columns(const T* source, T* target, std::size_t columns) const {
    if constexpr (whole) {
      if (fold_ == nullptr) return mean_of_columns(source, target, columns);
    }
    std::fill_n(target, columns, identity_);
    for_each_row(source, [&](const T* row) { combine_({target}, {row}, target, columns); });
    for (std::size_t i = 0; Doubles<T> && i < columns; ++i) target[i] = finished(target[i]);
  }

  // A mean of integers adds its terms in 64 bits, a block at a time, and is rounded towards 0.
  static const Wide* widened(const T* source, [[maybe_unused]] std::size_t length, [[maybe_unused]] Wide* buffer) {
    if constexpr (std::same_as<T, Wide>) {
      return source;
    } else {
      cast_row<T, Wide, Arch>(source, buffer, length);
      return buffer;
    }
  }

  T mean(Wide sum) const { return static_cast<T>(sum / static_cast<Wide>(geometry_.terms())); }

  T mean_of_rows(const T* source) const {
    Wide sum = 0, buffer[block];
    for_each_row(source, [&](const T* row) {
      for (std::size_t start = 0; start < geometry_.row_length; start += block) {
        const std::size_t size = std::min(block, geometry_.row_length - start);
        sum = fold_elements<Plus, Arch, Wide>(sum, 0, widened(row + start, size, buffer), size);
      }
    });
    return mean(sum);
  }

  void mean_of_columns(const T* source, T* target, std::size_t columns) const {
    Wide sums[block], buffer[block];
    std::fill_n(sums, columns, 0);
    for_each_row(source, [&](const T* row) {
      combine_pairs<Plus, Arch, Wide>({sums}, {widened(row, columns, buffer)}, sums, columns);
    });
    for (std::size_t i = 0; i < columns; ++i) target[i] = mean(sums[i]);
  }

  ReduceGeometry geometry_;
  std::size_t outputs_;
  bool empty_;
  ReduceKind kind_;
  T identity_ = 0;
  T (*fold_)(T, T, const T*, std::size_t) = nullptr;  // Null for a mean of integers.
  PairKernel<T> combine_ = nullptr;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
