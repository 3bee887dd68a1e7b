// The QLinear operators that ONNX Runtime's quantiser writes beside the standard ones. Each is a standard operator
// between conversions, which a pass merges into its 8-bit form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "lanewise/io/onnx/lower/arithmetic.hpp"
#include "lanewise/io/onnx/lower/pooling.hpp"
#include "lanewise/io/onnx/lower/quantised.hpp"
#include "lanewise/io/onnx/lower/reductions.hpp"

namespace lanewise::detail::onnx {

// Dequantises input k, with the scale in input k + 1 and the zero point in input k + 2.
inline Item dequantised_at(Context& c, std::size_t k, std::int64_t axis = 1) {
  const Value x = c.stored(k);
  return {dequantise(c, x, linear_at(c, k + 1, *x.info().type, axis))};
}

// Replaces the node's inputs by `inputs`, and runs the lowering of a standard operator on them.
inline Value lower_on(Context& c, Items inputs, Values (*lower)(Context&)) {
  c.refuse_unread_inputs();
  c.inputs = std::move(inputs);
  const Values results = lower(c);
  return c.ok() ? results[0] : Value();
}

// Dequantises the operands, lowers a standard operator, and quantises the result. The node's inputs are a tensor, a
// scale and a zero point for each operand, and then the scale and zero point of the result.
inline Values between_conversions(Context& c, std::size_t operands, Values (*lower)(Context&)) {
  Items reals;
  for (std::size_t k = 0; k < operands; ++k) reals.push_back(dequantised_at(c, 3 * k));
  const Linear result = linear_at(c, 3 * operands, *c.stored(0).info().type);
  c.supports_stated(c.integer("channels_last", 0) == 0, {"channels_last"});
  return {quantise(c, lower_on(c, std::move(reals), lower), result)};
}

inline Values lower_qlinear_arithmetic(Context& c) { return between_conversions(c, 2, lower_arithmetic); }
inline Values lower_qlinear_activation(Context& c) { return between_conversions(c, 1, lower_activation); }
inline Values lower_qlinear_pool(Context& c) { return between_conversions(c, 1, lower_pool); }
inline Values lower_qlinear_global_pool(Context& c) { return between_conversions(c, 1, lower_global_pool); }

inline Values lower_qlinear_softmax(Context& c) {
  c.opset = c.integer("opset");
  c.supports(c.opset >= 13 || c.attribute("axis") != nullptr, {"no axis"});
  return between_conversions(c, 1, lower_softmax);
}

// The result's scale and zero point are inputs 0 and 1, ahead of the operands.
inline Values lower_qlinear_concat(Context& c) {
  const Linear result = linear_at(c, 0, *c.stored(2).info().type);
  Items reals;
  for (std::size_t k = 2; k < c.inputs.size(); k += 3) reals.push_back(dequantised_at(c, k));
  return c.ok() ? Values{quantise(c, lower_on(c, std::move(reals), lower_concat), result)} : Values();
}

// The bias holds integers whose scale is alpha * A's scale * B's scale. The result is quantised only if the node gives
// a scale for it.
inline Values lower_qgemm(Context& c) {
  Items reals{dequantised_at(c, 0), dequantised_at(c, 3, c.flag("transB") ? 0 : 1)};
  if (c.has(6)) {
    const Value step = c.scaled(c.multiply(c.floats(1), c.floats(4)), c.real("alpha", 1));
    reals.push_back({c.multiply(c.cast(c.input(6), dtype_info<F32>), step)});
  }
  if (!c.has(7)) return {lower_on(c, std::move(reals), lower_gemm)};
  const Linear result = linear_at(c, 7, *c.stored(0).info().type);
  return {quantise(c, lower_on(c, std::move(reals), lower_gemm), result)};
}

inline constexpr Rule microsoft_rules[] = {
    {"com.microsoft.DequantizeLinear", lower_dequantize_linear},
    {"com.microsoft.QGemm", lower_qgemm},
    {"com.microsoft.QLinearAdd", lower_qlinear_arithmetic, ElementwiseKind::add},
    {"com.microsoft.QLinearAveragePool", lower_qlinear_pool, PoolKind::average},
    {"com.microsoft.QLinearConcat", lower_qlinear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", lower_qlinear_global_pool, PoolKind::average},
    {"com.microsoft.QLinearLeakyRelu", lower_qlinear_activation, ActivationKind::leaky_relu},
    {"com.microsoft.QLinearMul", lower_qlinear_arithmetic, ElementwiseKind::multiply},
    {"com.microsoft.QLinearSigmoid", lower_qlinear_activation, ActivationKind::sigmoid},
    {"com.microsoft.QLinearSoftmax", lower_qlinear_softmax, false},
    {"com.microsoft.QuantizeLinear", lower_quantize_linear},
};

}  // namespace lanewise::detail::onnx
