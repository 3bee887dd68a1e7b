// The builtins that compute from their inputs alone.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/io/tflite/lower/convolutions.hpp"
#include "lanewise/spec/arg_reduce.hpp"
#include "lanewise/spec/logic.hpp"
#include "lanewise/spec/lp_norm.hpp"
#include "lanewise/spec/lrn.hpp"
#include "lanewise/spec/pool2d.hpp"
#include "lanewise/spec/reduce.hpp"
#include "lanewise/spec/resize.hpp"
#include "lanewise/spec/softmax.hpp"
#include "lanewise/spec/unary.hpp"

namespace lanewise::detail::tflite {

inline void activate(Call& m, const ActivationOptions& options) { m.out(m.last<ActivationSpec>({m.in(0)}, options)); }

template <ActivationKind Kind>
void lower_activation(Call& m) {
  activate(m, {Kind});
}

template <int Min, int Max>
void lower_clamp(Call& m) {
  activate(m, {ActivationKind::clamp, {Min, Max}});
}

inline void lower_leaky_relu(Call& m) {
  activate(m, {ActivationKind::leaky_relu, {}, m.options.real(schema::LeakyRelu::alpha)});
}

inline void lower_gelu(Call& m) {
  activate(m, {m.options.flag(schema::Gelu::approximate) ? ActivationKind::gelu_tanh : ActivationKind::gelu});
}

// Computes square, sign, neg or abs of I32 or I64 values from element-wise arithmetic.
inline Value integer_function(Call& m, UnaryKind kind, const Value& x) {
  using enum ElementwiseKind;
  const auto number = [&](float value) { return m.cast(scalar(m, value), x.info()); };
  if (kind == UnaryKind::square) return m.combine(multiply, x, x);
  if (kind == UnaryKind::sign) return m.combine(minimum, m.combine(maximum, x, number(-1)), number(1));
  m.supports(kind == UnaryKind::neg || kind == UnaryKind::abs, {x.info().dtype, " tensors"});
  const Value negated = m.combine(subtract, number(0), x);
  return kind == UnaryKind::neg ? negated : m.combine(maximum, x, negated);
}

inline void apply_function(Call& m, UnaryKind kind) {
  const Value x = m.in(0);
  m.out(x.info().kind() == DtypeKind::integer ? integer_function(m, kind, x) : m.last<UnarySpec>({x}, {kind}));
}

template <UnaryKind Kind>
void lower_unary(Call& m) {
  apply_function(m, Kind);
}

inline void lower_l2_normalization(Call& m) {
  m.supports(m.options.choice(schema::L2Norm::activation) == 0, {"a fused activation"});
  m.out(m.last<LpNormSpec>({m.in(0)}, {.epsilon = 1e-6F}));
}

template <bool Log>
void lower_softmax(Call& m) {
  m.out(m.last<SoftmaxSpec>({m.in(0)}, {.beta = Log ? 1 : m.options.real(schema::Softmax::beta), .log = Log}));
}

inline void pool(Call& m, PoolKind kind) {
  using Fields = schema::Pool;
  const Pool2dOptions options{.kind = kind,
                              .window = {m.options.integer(Fields::filter_h), m.options.integer(Fields::filter_w)},
                              .stride = stride_of<Fields>(m),
                              .padding = padding_of(m, Fields::padding)};
  const Clamp clamp = fused_activation(m, Fields::activation);
  m.out(clamped(m, m.last<Pool2dSpec>({m.in(0)}, options), clamp));
}

template <PoolKind Kind>
void lower_pool(Call& m) {
  pool(m, Kind);
}

inline void lower_lrn(Call& m) {
  using Fields = schema::Lrn;
  const LrnOptions options{.size = 2 * std::clamp(m.options.integer(Fields::radius), -1, (1 << 30) - 1) + 1,
                           .alpha = m.options.real(Fields::alpha),
                           .beta = m.options.real(Fields::beta),
                           .k = m.options.real(Fields::bias)};
  m.out(m.last<LrnSpec>({m.in(0)}, options));
}

template <ResizeKind Kind, class Fields>
void lower_resize(Call& m) {
  const Dims size = bounded_extents(m, m.dims(1, "sizes", 2));
  const ResizeOptions options{.kind = Kind,
                              .align_corners = m.options.flag(Fields::align_corners),
                              .half_pixel_centers = m.options.flag(Fields::half_pixel_centers)};
  m.supports(Kind == ResizeKind::bilinear || !options.align_corners || !options.half_pixel_centers,
             {"both align_corners and half_pixel_centers"});
  m.out(m.last(with_option(m, Operation::of<ResizeSpec>(options), "size", size), {m.in(0)}));
}

// ADD, SUB, MUL and DIV have their fused activation in the same field. The other element-wise operators have no
// options, so their activation reads as NONE.
inline void combine_inputs(Call& m, ElementwiseKind kind) {
  const Clamp clamp = fused_activation(m, schema::Add::activation);
  m.out(m.last<ElementwiseSpec>({m.in(0), m.in(1)}, {kind, clamp}));
}

template <ElementwiseKind Kind>
void lower_elementwise(Call& m) {
  combine_inputs(m, Kind);
}

inline void lower_squared_difference(Call& m) {
  const Value x = m.real_in(0), difference = m.combine(ElementwiseKind::subtract, x, m.real_in(1));
  m.convert_out(m.combine(ElementwiseKind::multiply, difference, difference));
}

inline void lower_add_n(Call& m) {
  Value sum = m.real_in(0);
  for (std::size_t k = 1; k < m.op.inputs.size(); ++k) sum = m.combine(ElementwiseKind::add, sum, m.real_in(k));
  m.convert_out(sum);
}

// With no axes, TFLite reduces none.
inline ReduceOptions reduce_options(Call& m, ReduceKind kind, const Value& x) {
  Axes axes;
  for (const std::int64_t number : m.integers(1, "axes")) {
    const auto axis = static_cast<int>(axis_of(m, number, x.rank()));
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) axes.push_back(axis);
  }
  return {kind, axes, m.options.flag(schema::Reducer::keep_dims)};
}

inline void reduce_input(Call& m, ReduceKind kind) {
  const Value x = m.in(0);
  const ReduceOptions options = reduce_options(m, kind, x);
  m.out(options.axes.empty() ? x : m.last<ReduceSpec>({x}, options));
}

// REDUCE_ANY is true where the sum of the truth values is not 0. REDUCE_ALL is computed as not any(not x).
template <bool All>
void lower_reduce_truths(Call& m) {
  const auto negated = [&](const Value& truths) { return All ? m.add<LogicalNotSpec>({truths}) : truths; };
  const Value x = m.in(0);
  const ReduceOptions options = reduce_options(m, ReduceKind::sum, x);
  if (options.axes.empty()) return m.out(x);
  m.out(negated(m.cast(m.add<ReduceSpec>({m.cast(negated(x), TensorInfo<F32>())}, options), TensorInfo<Bool>())));
}

template <ReduceKind Kind>
void lower_reduce(Call& m) {
  reduce_input(m, Kind);
}

// The index type in the options is the same as the output tensor's type, so only the tensor's is read.
template <ArgReduceKind Kind>
void lower_arg_reduce(Call& m) {
  m.index_out(m.add<ArgReduceSpec>({m.built_in(m.in(0))}, {Kind, m.axis(1)}));
}

inline void lower_quantize(Call& m) { m.convert_out(m.in(0)); }

inline void lower_dequantize(Call& m) { m.convert_out(m.is_constant(0) ? m.reals(0, "weights") : m.in(0)); }

// Sparse tensors are expanded when they are read.
inline void lower_densify(Call& m) {
  const Constant dense = m.stored(0, "weights");
  if (m.require(m.output().type == m.input(0).type, {"its output is ", name_of(m.output().type)}))
    m.frame.set(to_size(m.op.outputs[0]),
                m.builder.constant(dense.described_as(m.output().info().with_shape(dense.shape()))));
}

}  // namespace lanewise::detail::tflite
