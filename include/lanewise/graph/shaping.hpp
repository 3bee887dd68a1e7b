// Helpers that lowerings often need with a Builder: reading lists of integers, and rearranging tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanewise/graph/builder.hpp"
#include "lanewise/spec/reshape.hpp"
#include "lanewise/spec/transpose.hpp"

namespace lanewise {

/// Extents, axes and sizes, as files have them.
using Integers = std::vector<std::int64_t>;

inline Integers integers_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// The elements of a constant of I32 or I64. `role` names them in error messages, such as "axes".
inline Integers integers_of(Builder& builder, const Value& value, const char* role) {
  const Constant& constant = builder.constant_of(value, role);
  if (!builder.require(constant.info().kind() == DtypeKind::integer,
                       {role, " are ", constant.info().dtype, "; expected I32 or I64"}))
    return {};
  if (!builder.affords(detail::saturating_product(constant.shape().elements(), sizeof(std::int64_t)))) return {};
  const auto copy = [](auto values) { return Integers(values.begin(), values.end()); };
  return constant.info().is<I32>() ? copy(constant.values<std::int32_t>()) : copy(constant.values<std::int64_t>());
}

/// A constant that copies stored values.
template <DataType D>
Value constant_from(Builder& builder, const Shape& shape, std::span<const typename D::Storage> values) {
  return builder.spend(values.size_bytes()) ? builder.constant({TensorInfo<D>(shape), std::as_bytes(values)}) : Value();
}

/// Whether there is room for a table of `count` values of T, and for the constant that copies it. Ask before filling
/// one.
template <class T>
  requires std::is_arithmetic_v<T>
bool affords_table(Builder& builder, std::size_t count) {
  return builder.affords(detail::saturating_product(count, 2 * sizeof(T)));
}

inline Value scalar(Builder& builder, float value) { return constant_from<F32>(builder, {}, {&value, 1}); }

/// A Shape, Axes or Extents from integers that are at least `least`. It is empty after a problem.
template <class List>
List list_of(Builder& builder, const Integers& values, std::int64_t least) {
  builder.supports(values.size() <= max_rank, {"a tensor of rank above ", max_rank});
  List list;
  for (const std::int64_t value : values) {
    if (!builder.require(value >= least && std::in_range<std::int32_t>(value),
                         {"an extent, offset or axis is ", value}))
      return {};
    list.push_back(value);
  }
  return list;
}

inline Shape shape_of(Builder& builder, const Integers& extents) { return list_of<Shape>(builder, extents, 0); }
inline Axes axes_of(Builder& builder, const Integers& axes) {
  return list_of<Axes>(builder, axes, -std::int64_t{max_rank});
}

/// An axis counted from the start, or 0 after a problem.
inline std::size_t axis_of(Builder& builder, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (!builder.require(axis >= -count && axis < count, {"axis is ", axis, " for a tensor of rank ", rank})) return 0;
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

namespace detail {

// The operation with an option set to numbers that may vary. Those that are fixed must be at least `least`.
inline Operation with_option(Builder& builder, Operation operation, const char* field, const Dims& numbers,
                             std::int64_t least = 0) {
  Integers fixed;
  for (const Dim& number : numbers) fixed.push_back(number.is_fixed() ? number.most() : 0);
  list_of<Extents>(builder, fixed, least);
  if (builder.ok()) builder.require(operation.set(field, numbers), {"its ", field, " is too large"});
  return operation;
}

// As `reshape`, for extents that may vary.
inline Value reshape_dims(Builder& builder, const Value& x, const Dims& extents, std::string_view layout = {}) {
  if (extents == x.dims()) return x;
  return builder.add(with_option(builder, Operation::of<ReshapeSpec>(), "shape", extents, -1), {x},
                     {.to_layout = layout})[0];
}

}  // namespace detail

/// One extent may be -1. A result of rank 4 is marked as having `layout`, or by default the input's layout.
inline Value reshape(Builder& builder, const Value& x, const Integers& extents, std::string_view layout = {}) {
  return detail::reshape_dims(builder, x, extents, layout);
}

/// Inserts an axis of extent 1, which is axis `axis` of the result.
inline Value with_axis(Builder& builder, const Value& x, std::int64_t axis, std::string_view layout = {}) {
  const detail::Dims extents = x.dims();
  const std::size_t at = axis_of(builder, axis, x.rank() + 1);
  return detail::reshape_dims(builder, x, extents.part(0, at).then({1}).then(extents.part(at)), layout);
}

inline Value transpose(Builder& builder, const Value& x, const Axes& order, std::string_view layout = {}) {
  return builder.add<TransposeSpec>({x}, {order}, {.to_layout = layout});
}

/// An image operator on data that the file has as NCHW. It runs in NHWC, between transposes that the layout pass
/// cancels. Only the first input and the first output are transposed.
inline Value add_planar(Builder& builder, Operation operation, Values inputs, NodeTypes types = {}) {
  if (!builder.knows(inputs[0]) ||
      !builder.require(inputs[0].rank() == 4, {"its input has shape ", inputs[0].info().shape, "; expected rank 4"}))
    return {};
  inputs[0] = builder.add<TransposeSpec>({inputs[0]}, {{0, 2, 3, 1}}, {.to_layout = NHWC::name, .suffix = "/nhwc"});
  types.layout = NHWC::name;
  return transpose(builder, builder.add(std::move(operation), inputs, types)[0], {0, 3, 1, 2}, Plain::name);
}

}  // namespace lanewise
