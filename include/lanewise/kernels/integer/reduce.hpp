// Reductions of integers and truth values. The greatest truth value is `any`, and the least is `all`.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "lanewise/kernels/elementwise/pairs.hpp"
#include "lanewise/kernels/reduction/reduce_geometry.hpp"
#include "lanewise/spec/arg_reduce.hpp"
#include "lanewise/spec/reduce.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// `total` combined with every element of a row. Integers give the same in any order.
template <class Function, class Arch, class T>
LANEWISE_NOINLINE T fold_integers(T total, const T* source, std::size_t length) {
  std::size_t i = 0;
  if constexpr (HasLanes<T>) {
    constexpr std::size_t width = xsimd::batch<T, Arch>::size;
    if (length >= 2 * width) {
      auto totals = load<Arch>(source);
      for (i = width; i + width <= length; i += width) totals = Function::of(totals, load<Arch>(source + i));
      T lanes[width];
      detail::store(lanes, totals);
      for (const T lane : lanes) total = Function::of(total, lane);
    }
  }
  for (; i < length; ++i) total = Function::of(total, source[i]);
  return total;
}

template <class T, class Arch>
class IntegerReducePlan {
  using Cursor = LoopNest<1>::Cursor;
  static constexpr bool boolean = std::same_as<T, Bool::Storage>;

 public:
  IntegerReducePlan(const Signature& tensors, const ReduceOptions& options)
      : outputs_(tensors.outputs[0].shape.elements()),
        empty_(tensors.inputs[0].shape.elements() == 0),
        kind_(options.kind) {
    Checker check(ReduceSpec::name);
    const Shape shape = tensors.inputs[0].shape;
    geometry_ = {shape, axis_bits(check, options.axes, shape)};
    if (options.kind == ReduceKind::max) use<Greatest>(std::numeric_limits<T>::min());
    if (options.kind == ReduceKind::min) use<Least>(boolean ? T{1} : std::numeric_limits<T>::max());
    if constexpr (!boolean) {
      if (options.kind == ReduceKind::sum) use<Plus>(0);
      if (options.kind == ReduceKind::product) use<Times>(1);
    }
  }

  void run(const Buffers& buffers, const Context& context) const {
    T* const target = buffers.output<T>();
    if (empty_) return void(std::fill_n(target, outputs_, identity_));
    const auto reduce_batch = [&](const ReduceBatch& batch, float*) {
      const T* const source = buffers.input<T>() + (geometry_.folds_rows ? 0 : batch.start);
      if (!geometry_.folds_rows && fold_ != nullptr)
        return fold_columns(source, target + batch.outputs.first, batch.outputs.size());
      for (std::size_t i = batch.outputs.first; i < batch.outputs.last; ++i) {
        const T* const terms = source + (geometry_.folds_rows ? Cursor(geometry_.kept, i)[0] : i - batch.outputs.first);
        target[i] = fold_ != nullptr ? fold_rows(terms) : wide_total(terms);
      }
    };
    share_out(ReduceSpec::name, geometry_.work(), context, [&](std::size_t first, std::size_t last, std::byte*) {
      geometry_.for_each_batch({first, last}, ReduceBatch::most_outputs, reduce_batch);
    });
  }

 private:
  template <class Function>
  void use(T identity) {
    identity_ = identity;
    fold_ = fold_integers<Function, Arch, T>;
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

  T fold_rows(const T* source) const {
    T total = identity_;
    for_each_row(source, [&](const T* row) { total = fold_(total, row, geometry_.row_length); });
    return total;
  }

  void fold_columns(const T* source, T* target, std::size_t columns) const {
    std::fill_n(target, columns, identity_);
    for_each_row(source, [&](const T* row) { combine_({target}, {row}, target, columns); });
  }

  // The rarer kinds, as a sum of 64 bits. A mean is rounded towards 0.
  T wide_total(const T* source) const {
    const std::size_t length = geometry_.folds_rows ? geometry_.row_length : 1;
    std::int64_t sum = 0;
    for_each_row(source, [&](const T* row) {
      for (const std::int64_t x : std::span(row, length)) {
        const std::int64_t factor = kind_ == ReduceKind::sum_of_squares ? x : kind_ == ReduceKind::l1 && x < 0 ? -1 : 1;
        sum = Plus::of(sum, Times::of(x, factor));
      }
    });
    return static_cast<T>(kind_ == ReduceKind::mean ? sum / static_cast<std::int64_t>(geometry_.terms()) : sum);
  }

  ReduceGeometry geometry_;
  std::size_t outputs_;
  bool empty_;
  ReduceKind kind_;
  T identity_ = 0;
  T (*fold_)(T, const T*, std::size_t) = nullptr;
  PairKernel<T> combine_ = nullptr;
};

template <class T, class Arch>
class IntegerArgReducePlan {
 public:
  IntegerArgReducePlan(const Signature& tensors, const ArgReduceOptions& options)
      : axis_(split_at(tensors.inputs[0].shape, options.axis)), options_(options) {}

  void run(const Buffers& buffers, const Context& context) const {
    const Work work{axis_.outer * axis_.inner, axis_.extent};
    share_out(ArgReduceSpec::name, work, context, [&](std::size_t first, std::size_t last, std::byte*) {
      for (std::size_t line = first; line < last; ++line) {
        const T* const source =
            buffers.input<T>() + line / axis_.inner * axis_.extent * axis_.inner + line % axis_.inner;
        const std::size_t index = options_.kind == ArgReduceKind::max ? find<Greatest>(source) : find<Least>(source);
        buffers.output<std::int32_t>()[line] = static_cast<std::int32_t>(index);
      }
    });
  }

 private:
  template <class Function>
  std::size_t find(const T* source) const {
    T best = source[0];
    if (axis_.inner == 1) {
      best = fold_integers<Function, Arch>(best, source, axis_.extent);
    } else {
      for (std::size_t i = 1; i < axis_.extent; ++i) best = Function::of(best, source[i * axis_.inner]);
    }
    std::size_t index = options_.last ? axis_.extent - 1 : 0;
    while (source[index * axis_.inner] != best) index = options_.last ? index - 1 : index + 1;
    return index;
  }

  AxisSplit axis_;
  ArgReduceOptions options_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
