// What a dynamically quantised ONNX model does in place of a fully connected layer.
#pragma once

#include <cstddef>

#include "lanewise/spec/fused_layers.hpp"
#include "lanewise/spec/integer_products.hpp"

namespace lanewise {

void fields_of(const IntegerMatMulOptions& options, auto visit) { IntegerMatMulSpec::fields(options, visit); }

namespace detail {

struct ScaledProductSpec {
  using Options = IntegerMatMulOptions;
  using Arguments = LayerArguments<Options>;
  static constexpr Traits traits{
      .inputs = {4}, .input_names = {"input", "input_zero_point", "weight_zero_point", "scale"}, .data = 1};

  static void infer(Checker& check, Descriptions inputs, const Arguments& layer, OutputList& outputs) {
    if (!check.that(inputs.size() >= 4, {"there are ", inputs.size(), " inputs; expected at least 4"})) return;
    const MatMulShape product = IntegerFullyConnectedSpec::place(check, inputs[0], layer.weights);
    IntegerFullyConnectedSpec::check_operands(check, traits, inputs, layer.weights, product);
    const Description scale = inputs[3];
    check.that(scale.is<F32>(), {"scale is ", scale.dtype, "; expected F32"});
    check.that(scale.shape.elements() == 1 || scale.shape == Shape{product.columns},
               {"scale shape is ", scale.shape, "; expected one value or ", Shape{product.columns}});
    if (const WeightsView bias = layer.bias; bias.present()) {
      check.that(bias.is_real(), {"bias is not float32; expected that or none"});
      check.shape("bias", layer.bias.shape, {product.columns});
    }
    outputs.add(TensorInfo<F32>(product.output));
  }

  static void weights(auto& arguments, auto visit) { FullyConnectedSpec::weights(arguments, visit); }

  static void check_values(Checker& check, const Signature& /*tensors*/, const Arguments& layer) {
    check_data(check, "weights", layer.weights);
    check_data(check, "bias", layer.bias);
  }
};

}  // namespace detail

/// The sums of IntegerFullyConnectedSpec, times a scale, plus a bias, and then any steps, in F32. Inputs: the data, its
/// zero points, the weights' zero points, one scale or one for each output, and the operands of the steps.
struct ScaledFullyConnectedSpec : detail::FusedSpec<detail::ScaledProductSpec> {
  static constexpr const char* name = "scaled_fully_connected";
};

}  // namespace lanewise
