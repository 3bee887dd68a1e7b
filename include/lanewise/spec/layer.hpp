// What the specs of layers with weights and a bias share.
#pragma once

#include "lanewise/spec/filter.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise {

/// What a network's node takes for a layer such as Conv2d, DepthwiseConv2d or FullyConnected.
template <class Options>
struct LayerArguments {
  Weights weights{};
  Bias bias{};
  Options options{};
};

namespace detail {

// The options must have a `clamp`.
template <class LayerOptions>
struct LayerSpec {
  using Options = LayerOptions;
  using Arguments = LayerArguments<Options>;

  static void weights(auto& arguments, auto visit) {
    visit("weights", arguments.weights);
    visit("bias", arguments.bias);
  }

  static void check_values(Checker& check, const Signature& tensors, const Arguments& layer) {
    check_layer_data(check, types(tensors, layer), layer.weights, layer.bias);
  }

  static LayerTypes types(const Signature& tensors, const Arguments& layer) {
    return LayerTypes::of(tensors.inputs[0], tensors.outputs[0], layer.options.clamp);
  }

  // The last step of `infer`: adds the output, and checks that the weights and the bias suit the input and output.
  // `usual` describes the output, apart from the quantisation parameters that the caller must state.
  static void add_output(Checker& check, const Description& input, const Description& usual, const Filter& filter,
                         const Arguments& layer, OutputList& outputs) {
    check.that(input.is<F32>() || input.kind() == DtypeKind::affine,
               {"input is ", input.dtype, "; expected F32 or a quantised dtype"});
    const Description output = outputs.add(usual, OutputParams::stated);
    if (check)
      check_layer(check, LayerTypes::of(input, output, layer.options.clamp), filter, layer.weights, layer.bias);
  }
};

}  // namespace detail
}  // namespace lanewise
