// Validation that the convolutions share.
#pragma once

#include <algorithm>

#include "lanewise/spec/layer.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise::detail {

struct ConvLayer {
  Filter filter;
  Window window;
  Shape output;
};

// Checks that `count`, the number of groups, divides the input and output channels, and that the filter has the input
// channels of one group.
inline bool check_groups(Checker& check, int count, std::size_t channels, const Filter& filter,
                         const WeightsView& weights) {
  if (!check.at_least("groups", count, 1)) return false;
  const std::size_t groups = to_size(count);
  check.that(channels % groups == 0 && filter.outputs.extent % groups == 0,
             {"groups is ", groups, "; expected a divisor of the ", channels, " input and ", filter.outputs.extent,
              " output channels"});
  return check.that(filter.inputs.extent == channels / groups,
                    {"weights of shape ", weights.shape, " in order ", name_of(weights.order), " have ",
                     filter.inputs.extent, " input channels; expected ", channels / groups});
}

// Checks that each output pixel can stand for `block` adjacent pixels of an original layer, whose stride is this
// layer's stride divided by `block`. See Conv2dOptions::block.
inline void check_block(Checker& check, Size2d block, const Window& window, std::size_t outputs, int groups) {
  if (!check || block == Size2d{}) return;
  check.that(groups == 1, {"groups is ", groups, "; expected 1 with a block"});
  const auto check_axis = [&](int pixels, const WindowAxis& axis) {
    if (!check.at_least("block", pixels, 1)) return;
    const std::size_t count = to_size(pixels);
    check.that(axis.stride % count == 0 && outputs % count == 0,
               {"block is ", pixels, "; expected a divisor of the stride and of the output channels"});
    check.that(count == 1 || (axis.dilation == 1 && axis.taps > axis.stride - axis.stride / count),
               {"block is ", pixels, "; expected a window with no dilation that has taps for each of its pixels"});
    outputs /= count;
  };
  check_axis(block.height, window.rows);
  check_axis(block.width, window.columns);
}

// Works out the window and the output shape of a convolution. The input's channels must already have been checked
// against the filter.
inline ConvLayer place_filter(Checker& check, const Shape& input, ImageAxes axes, const Filter& filter, Size2d stride,
                              Size2d dilation, const Padding& padding) {
  const ImageExtents image = image_extents(input, axes);
  const Window window =
      place_window(check, image, {filter.height.extent, filter.width.extent, stride, dilation, padding});
  check.addressable("padded input",
                    {window.rows.padded(), window.columns.padded(), std::max(image.channels, filter.outputs.extent)});
  return {filter, window, windowed_shape(input, axes, window, filter.outputs.extent)};
}

void window_fields(auto& options, auto visit) {
  visit("stride", options.stride);
  visit("dilation", options.dilation);
  visit("padding", options.padding);
}

}  // namespace lanewise::detail
