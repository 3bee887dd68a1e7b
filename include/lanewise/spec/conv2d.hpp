// The options, checks and output shapes of two-dimensional convolution.
#pragma once

#include <cstddef>

#include "lanewise/spec/conv_layer.hpp"

namespace lanewise {

struct Conv2dOptions {
  Size2d stride{};
  Size2d dilation{};
  Padding padding{};
  int groups = 1;
  Clamp clamp{};
  /// Lets 3x3 layers use Winograd's method, which takes about half the time. F32 uses it wherever neighbouring pixels
  /// have similar magnitudes. With 8-bit data it changes no result.
  bool winograd = true;
  /// Lets Winograd's method take a third less time on large F32 images, with more memory and a wider error bound. It
  /// also lets windows of one row or one column, such as 1x7, use the method.
  bool large_tiles = false;
  /// Declares that each output pixel packs the channels of a block of adjacent output pixels of an original layer with
  /// a smaller stride. For example, with a block of 1 by 2, 16 output channels are 2 original pixels of 8 channels
  /// each. Each original pixel's weights must be 0 outside that pixel's own window, and a NaN or an infinity in the
  /// input under those zeros then has no effect.
  Size2d block{};
};

struct Conv2dSpec : detail::LayerSpec<Conv2dOptions> {
  static constexpr const char* name = "conv2d";
  static constexpr Traits traits{.clamps = true, .axes = AxisRule::image};

  LANEWISE_COLD static detail::ConvLayer place(Checker& check, const Description& input, const Arguments& arguments) {
    const auto& [weights, bias, options] = arguments;
    check.image("input", input);
    const detail::Filter filter = detail::filter_of(check, weights, 4);
    if (!check) return {};
    detail::check_groups(check, options.groups, input.shape[input.axes().channels], filter, weights);
    const detail::ConvLayer layer = detail::place_filter(check, input.shape, input.axes(), filter, options.stride,
                                                         options.dilation, options.padding);
    detail::check_block(check, options.block, layer.window, filter.outputs.extent, options.groups);
    return layer;
  }

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const detail::ConvLayer layer = place(check, inputs[0], arguments);
    add_output(check, inputs[0], inputs[0].with_shape(layer.output), layer.filter, arguments, outputs);
  }

  // Whether the window and the options allow some form of Winograd's method, whatever the size of the image.
  static bool allows_winograd(const detail::Filter& filter, const Conv2dOptions& options) {
    const std::size_t height = filter.height.extent, width = filter.width.extent;
    const bool along_axis = options.large_tiles && (height == 1) != (width == 1);
    return options.winograd && options.groups == 1 && options.stride.height == 1 && options.stride.width == 1 &&
           ((height == 3 && width == 3) || along_axis);
  }

  static void narrow(const Description& input, const Arguments& arguments, auto& form) {
    Checker check(name);
    if (!allows_winograd(place(check, input, arguments).filter, arguments.options)) form.named("OnlyDirect");
  }

  static void fields(auto& options, auto visit) {
    detail::window_fields(options, visit);
    visit("groups", options.groups);
    visit("clamp", options.clamp);
    visit("winograd", options.winograd);
    visit("large_tiles", options.large_tiles);
    visit("block", options.block);
  }
};

}  // namespace lanewise
