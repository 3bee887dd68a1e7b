// The parts of a spec that are shared by the norms that compute their statistics from the input.
#pragma once

#include "lanewise/core/weights_view.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise {

/// What a network's node takes for LayerNorm, RmsNorm, GroupNorm or InstanceNorm.
template <class Options>
struct NormArguments {
  ChannelValues scale{};  ///< 1 if absent.
  ChannelValues bias{};   ///< 0 if absent.
  Options options{};
};

namespace detail {

// Checks an optional scale or bias, which has one value for each element of `shape`. The values may have that shape, or
// be a flat vector.
inline void check_norm_values(Checker& check, const char* name, const ChannelValues& values, const Shape& shape) {
  if (!values.present()) return;
  if (values.stored.shape != Shape{shape.elements()}) check.shape(name, values.stored.shape, shape);
  check.that(values.stored.channel_scales.empty(), {name, " has channel scales; expected none"});
  check_weights(check, name, values.stored, shape.elements());
}

// The options must have an `epsilon`.
template <class NormOptions>
struct NormSpec {
  using Options = NormOptions;
  using Arguments = NormArguments<Options>;

  static void weights(auto& arguments, auto visit) {
    visit("scale", arguments.scale);
    visit("bias", arguments.bias);
  }

  static void check_values(Checker& check, const Signature& /*tensors*/, const Arguments& arguments) {
    check_data(check, "scale", arguments.scale.stored);
    check_data(check, "bias", arguments.bias.stored);
  }

  // The last step of `infer`: checks the arguments and adds the output. The scale and the bias have one value for each
  // element of the shape `values`.
  static void add_output(Checker& check, const Description& input, const Shape& values, const Arguments& arguments,
                         OutputList& outputs) {
    check.real("input", input);
    check.not_negative("epsilon", arguments.options.epsilon);
    check_norm_values(check, "scale", arguments.scale, values);
    check_norm_values(check, "bias", arguments.bias, values);
    outputs.add(input, OutputParams::stated);
  }
};

}  // namespace detail
}  // namespace lanewise
