// The builtins that have weights and a bias.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lanewise/io/tflite/call.hpp"
#include "lanewise/spec/conv2d.hpp"
#include "lanewise/spec/depthwise_conv2d.hpp"
#include "lanewise/spec/fully_connected.hpp"

namespace lanewise::detail::tflite {

// The real values of input k. Beside float data, 8-bit weights are signed, though old files type them as uint8.
inline Constant real_weights(Call& m, std::size_t k, const char* role) {
  Value reals = m.reals(k, role);
  if (reals.quantised() != nullptr && m.input(k).type == Type::uint8 && m.input(0).type == Type::float32) {
    QuantisedConstant weights = *reals.quantised();
    weights.stored = weights.stored.described_as(weights.stored.info().as<QASYMM8_SIGNED>());
    weights.zero_points = {0};
    reals = Value(std::move(weights));
  }
  return m.builder.constant_of(reals, role);
}

// Input 1, whose output channels are along `axis`. A float layer's are widened, whatever their type.
inline Constant layer_weights(Call& m, const Value& x, WeightOrder order, std::size_t axis) {
  if (x.info().is<F32>()) return real_weights(m, 1, "weights").as_weights(order);
  const Tensor& tensor = m.input(1);
  const Constant stored = m.stored(1, "weights");
  if (!m.supports(is_byte(tensor.type), {name_of(tensor.type), " weights for 8-bit data"})) return {};
  QuantisedConstant weights = with_scales(m, stored, tensor);
  const std::int64_t zero_point = weights.zero_points[0];
  m.supports(weights.scales.size() == 1 || weights.axis == axis, {"scales along an axis other than the output's"});
  m.supports(std::ranges::count(weights.zero_points, zero_point) == std::ssize(weights.zero_points),
             {"a zero point for each channel"});
  // Converters give a dead channel a scale of 0. At this one, no sum comes near a step of the output either.
  constexpr float negligible = 0x1p-80F;
  for (float& scale : weights.scales) scale = scale >= 0 ? std::max(scale, negligible) : scale;
  const Affine first{weights.scales[0], within_int32(zero_point)};
  if (weights.scales.size() == 1) weights.scales.clear();
  return stored.described_as(stored.info().with_params(first)).as_weights(order, std::move(weights.scales));
}

// Like LiteRT, it takes an integer bias to be at the input's scale times the weights', whatever scale it states.
inline Constant layer_bias(Call& m, const Value& x, std::size_t k) {
  if (!m.has(k)) return {};
  const bool integer = !x.info().is<F32>() && m.input(k).type == Type::int32;
  const Constant bias = integer ? m.stored(k, "a bias") : real_weights(m, k, "a bias");
  return m.ok() ? bias.described_as(bias.info().with_shape({bias.shape().elements()})) : Constant();
}

inline Padding padding_of(Call& m, unsigned id) {
  const int code = m.options.choice(id);
  m.supports(code < 2, {"padding number ", code});
  return code == 0 ? Padding::same() : Padding::valid();
}

template <class Fields>
Size2d stride_of(const Call& m) {
  return {m.options.integer(Fields::stride_h), m.options.integer(Fields::stride_w)};
}

// The options that both convolutions have.
template <class Options, class Fields>
Options window_options(Call& m) {
  return {.stride = stride_of<Fields>(m),
          .dilation = {m.options.integer(Fields::dilation_h, 1), m.options.integer(Fields::dilation_w, 1)},
          .padding = padding_of(m, Fields::padding),
          .clamp = fused_activation(m, Fields::activation)};
}

// The type that sums are to be kept in changes nothing, since they are exact.
inline void lower_conv(Call& m) {
  auto options = window_options<Conv2dOptions, schema::Conv>(m);
  const Value x = m.in(0);
  const Constant weights = layer_weights(m, x, WeightOrder::ohwi, 0);
  if (weights.shape()[3] != 0)
    options.groups = static_cast<int>(std::clamp<std::size_t>(x.shape()[3] / weights.shape()[3], 1, 1U << 30));
  m.out(m.last(Operation::of<Conv2dSpec>(options, {weights, layer_bias(m, x, 2)}), {x}));
}

// The depth multiplier comes from the weights, as in TFLite.
inline void lower_depthwise(Call& m) {
  const auto options = window_options<DepthwiseConv2dOptions, schema::Depthwise>(m);
  const Value x = m.in(0);
  const Constant weights = layer_weights(m, x, WeightOrder::ihwo, 3);
  m.out(m.last(Operation::of<DepthwiseConv2dSpec>(options, {weights, layer_bias(m, x, 2)}), {x}));
}

// Multiplies rows as long as the weights are deep.
inline void multiply_rows(Call& m, WeightOrder order, const Clamp& clamp, bool keep_axes) {
  const Value x = m.in(0);
  const std::size_t output_axis = order == WeightOrder::oi ? 0 : 1;
  const Constant weights = layer_weights(m, x, order, output_axis), bias = layer_bias(m, x, 2);
  if (!m.supports(weights.shape().rank() == 2, {"weights of rank ", weights.shape().rank()})) return;
  const Integers matrix = integers_of(weights.shape());
  const Value y = m.last(Operation::of<FullyConnectedSpec>({.clamp = clamp}, {weights, bias}),
                         {m.reshape(x, {-1, matrix[1 - output_axis]})});
  Integers extents = integers_of(x.shape());
  if (!extents.empty()) extents.back() = matrix[output_axis];
  m.out(keep_axes ? m.reshape(y, extents) : y);
}

// Whether to quantise a float input asymmetrically changes nothing, since the weights are widened instead.
inline void lower_fully_connected(Call& m) {
  using Fields = schema::FullyConnected;
  m.supports(m.options.choice(Fields::weights_format) == 0, {"shuffled weights"});
  multiply_rows(m, WeightOrder::oi, fused_activation(m, Fields::activation), m.options.flag(Fields::keep_num_dims));
}

inline void lower_batch_matmul(Call& m) {
  m.supports(!m.options.flag(schema::BatchMatMul::adj_x), {"adj_x"});
  multiply_rows(m, m.options.flag(schema::BatchMatMul::adj_y) ? WeightOrder::oi : WeightOrder::io, {}, true);
}

}  // namespace lanewise::detail::tflite
