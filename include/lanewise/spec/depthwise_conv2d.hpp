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

namespace detail {

// The windows for which depthwise layers have kernels of their own.
constexpr bool has_square_kernel(std::size_t taps, std::size_t stride) {
  return (taps == 3 || taps == 5 || taps == 7) && (stride == 1 || stride == 2);
}

constexpr bool has_square_kernel(const Window& window) {
  const auto& [rows, columns] = window;
  return has_square_kernel(rows.taps, rows.stride) && columns.taps == rows.taps && columns.stride == rows.stride &&
         rows.dilation == 1 && columns.dilation == 1;
}

}  // namespace detail

struct DepthwiseConv2dSpec : detail::LayerSpec<DepthwiseConv2dOptions> {
  static constexpr const char* name = "depthwise_conv2d";
  static constexpr Traits traits{.clamps = true, .axes = AxisRule::image};

  LANEWISE_COLD static detail::ConvLayer place(Checker& check, const Description& input, const Arguments& arguments) {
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

  // The kernels for one square window need an NHWC input, and one output channel for each input channel.
  static void narrow(const Description& input, const Arguments& arguments, auto& form) {
    Checker check(name);
    const auto [filter, window, output] = place(check, input, arguments);
    if (detail::has_square_kernel(window) && input.layout == NHWC::name && filter.outputs.extent == input.shape[3])
      form.only(window.rows.taps, window.rows.stride);
  }

  static void fields(auto& options, auto visit) {
    detail::window_fields(options, visit);
    visit("clamp", options.clamp);
  }
};

}  // namespace lanewise
