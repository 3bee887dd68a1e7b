// The options, checks and output shapes of the product of two tensors.
#pragma once

#include <cstddef>
#include <span>

#include "lanewise/core/clamp.hpp"
#include "lanewise/spec/broadcast.hpp"
#include "lanewise/spec/byte_products.hpp"
#include "lanewise/spec/transpose.hpp"

namespace lanewise {

/// `a_order` and `b_order` transpose the inputs before the product, and `output_order` transposes the result, all
/// without a copy. Axis i of the transposed tensor is axis order[i] of the original. An empty order leaves the axes as
/// they are.
struct MatMulOptions {
  bool transpose_a = false;  ///< Swap the last two axes, after applying the order. A vector stays as it is.
  bool transpose_b = false;
  float scale = 1;  ///< Multiplies the product.
  Axes a_order{};
  Axes b_order{};
  Axes output_order{};
  Clamp clamp{};
};

namespace detail {

// The strides of a batch of matrices, in elements. An axis that is broadcast has a stride of 0.
struct MatrixStrides {
  Strides batch;
  std::size_t row = 0, column = 0;
};

// For each index of `batch`, [rows, depth] times [depth, columns].
struct MatMulShape {
  Shape batch, output;
  std::size_t rows = 1, depth = 1, columns = 1;
  MatrixStrides a, b, y;
};

// The strides with which a tensor is read when it is broadcast to `rank` axes.
constexpr Strides broadcast_strides(const Shape& shape, const Strides& strides, std::size_t rank) {
  Strides result;
  for (std::size_t axis = shape.rank(); axis < rank; ++axis) result.push_back(0);
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) result.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  return result;
}

constexpr bool broadcasts_to(const Shape& shape, const Shape& target) {
  bool fits = shape.rank() <= target.rank();
  for (std::size_t axis = 0; fits && axis < shape.rank(); ++axis)
    fits = shape[axis] == 1 || shape[axis] == target[axis + target.rank() - shape.rank()];
  return fits;
}

constexpr Shape first_axes(const Shape& shape, std::size_t count) { return Shape(std::span(shape.data(), count)); }

// One side of a product. Its depth is the axis that is summed over, and its breadth is the other.
struct Factor {
  Shape batch;
  Strides batch_strides;
  std::size_t depth = 1, depth_stride = 0, breadth = 1, breadth_stride = 0;
};

inline Factor factor_of(Checker& check, const char* name, const Shape& stored, const Axes& order, bool depth_last) {
  check.that(stored.rank() >= 1, {name, " is a scalar; expected at least one axis"});
  if (!check_order(check, order, stored)) return {};
  const Shape shape = order.empty() ? stored : permuted(stored, order);
  const Strides strides = order.empty() ? dense_strides(stored) : permuted(dense_strides(stored), order);
  if (shape.rank() == 1) return {{}, {}, shape[0], 1};
  const std::size_t outer = shape.rank() - 2, depth = outer + depth_last, breadth = outer + !depth_last;
  return {first_axes(shape, outer), first_axes(strides, outer), shape[depth], strides[depth], shape[breadth],
          strides[breadth]};
}

inline MatMulShape place_matmul(Checker& check, const Shape& first, const Shape& second, const MatMulOptions& options) {
  const Factor a = factor_of(check, "a", first, options.a_order, !options.transpose_a);
  const Factor b = factor_of(check, "b", second, options.b_order, options.transpose_b);
  check.that(a.depth == b.depth, {"a of shape ", first, " has ", a.depth, " columns, and b of shape ", second, " has ",
                                  b.depth, " rows; expected as many"});
  const Shape batch = broadcast_shape(check, a.batch, b.batch);
  Shape product = batch;
  if (first.rank() > 1) product.push_back(a.breadth);
  if (second.rank() > 1) product.push_back(b.breadth);
  check.addressable("output", product);
  const Axes& order = options.output_order;
  if (!check_order(check, order, product)) return {};

  const Shape output = order.empty() ? product : permuted(product, order);
  const Strides stored = dense_strides(output);
  Strides strides = stored;
  for (std::size_t axis = 0; axis < order.size(); ++axis)
    strides[resolve_axis(order[axis], order.size())] = stored[axis];
  const std::size_t rank = batch.rank();
  return {batch,
          output,
          a.breadth,
          a.depth,
          b.breadth,
          {broadcast_strides(a.batch, a.batch_strides, rank), a.breadth_stride, a.depth_stride},
          {broadcast_strides(b.batch, b.batch_strides, rank), b.depth_stride, b.breadth_stride},
          {first_axes(strides, rank), first.rank() > 1 ? strides[rank] : 0,
           second.rank() > 1 ? strides[product.rank() - 1] : 1}};
}

}  // namespace detail

struct MatMulSpec {
  using Options = MatMulOptions;
  static constexpr const char* name = "matmul";
  static constexpr Traits traits{.inputs = {2}, .input_names = {"a", "b"}, .clamps = true};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description a = inputs[0];
    check.finite("scale", options.scale);
    detail::check_clamp(check, options.clamp);
    check.that(a.is<F32>() || a.kind() == DtypeKind::affine, {"a is ", a.dtype, "; expected F32 or a quantised dtype"});
    const detail::MatMulShape shape = detail::place_matmul(check, a.shape, inputs[1].shape, options);
    if (a.element_size == 1) detail::check_byte_depth(check, shape.depth);
    outputs.add(a.with_shape(shape.output).with_layout(Plain::name), OutputParams::stated);
  }

  // The extents and strides of the product, for tensors that `infer` has accepted.
  static detail::MatMulShape place(const Signature& tensors, const Options& options) {
    Checker check(name);
    return detail::place_matmul(check, tensors.inputs[0].shape, tensors.inputs[1].shape, options);
  }

  static void fields(auto& options, auto visit) {
    visit("transpose_a", options.transpose_a);
    visit("transpose_b", options.transpose_b);
    visit("scale", options.scale);
    visit("a_order", options.a_order);
    visit("b_order", options.b_order);
    visit("output_order", options.output_order);
    visit("clamp", options.clamp);
  }
};

}  // namespace lanewise
