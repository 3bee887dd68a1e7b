// The options, checks and output shapes of depthwise convolution.
#pragma once

#include <cstddef>

#include "lanewise/spec/conv_layer.hpp"

namespace lanewise {

struct DepthwiseConv2dOptions {
  Size2d stride{};
  Size2d dilation{};
  Padding padding{};
  Clamp clamp{};
};

struct DepthwiseConv2dSpec : detail::LayerSpec<DepthwiseConv2dOptions> {
  static constexpr const char* name = "depthwise_conv2d";
  static constexpr Traits traits{.clamps = true, .axes = AxisRule::image};

  static detail::ConvLayer place(Checker& check, const Description& input, const Arguments& arguments) {
    const auto& [weights, bias, options] = arguments;
    constexpr std::size_t most_taps = 32767;
    check.image("input", input);
    const detail::Filter filter = detail::filter_of(check, weights, 4);
    if (!check) return {};
    const std::size_t channels = input.shape[input.axes().channels], outputs = filter.outputs.extent;
    check.that(filter.inputs.extent == 1,
               {"weights of shape ", weights.shape, " in order ", detail::name_of(weights.order), " have ",
                filter.inputs.extent, " input channels; expected 1"});
    check.that(channels == 0 ? outputs == 0 : outputs % channels == 0,
               {"weights have ", outputs, " output channels; expected a multiple of the input's ", channels});
    check.that(filter.depth() <= most_taps, {"window has ", filter.depth(), " taps; expected at most ", most_taps});
    return detail::place_filter(check, input.shape, input.axes(), filter, options.stride, options.dilation,
                                options.padding);
  }

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const detail::ConvLayer layer = place(check, inputs[0], arguments);
    add_output(check, inputs[0], inputs[0].with_shape(layer.output), layer.filter, arguments, outputs);
  }

  static void fields(auto& options, auto visit) {
    detail::window_fields(options, visit);
    visit("clamp", options.clamp);
  }
};

}  // namespace lanewise
