// Validation that convolution and depthwise convolution share.
#pragma once

#include <algorithm>

#include "lanewise/spec/filter.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise::detail {

struct ConvLayer {
  Filter filter;
  Window window;
  Shape output;
};

// Slides a filter over an input whose channels have been checked against it.
inline ConvLayer place_filter(Checker& check, const Shape& input, ImageAxes axes, const Filter& filter, Size2d stride,
                              Size2d dilation, const Padding& padding) {
  const ImageExtents image = image_extents(input, axes);
  const Window window =
      place_window(check, image, {filter.height.extent, filter.width.extent, stride, dilation, padding});
  check.addressable("padded input",
                    {window.rows.padded(), window.columns.padded(), std::max(image.channels, filter.outputs.extent)});
  return {filter, window, windowed_shape(input, axes, window, filter.outputs.extent)};
}

template <class Info>
Status check_conv(Checker& check, const Info& input, const Info& output, const ConvLayer& layer,
                  const WeightsInfo& weights, const BiasInfo& bias, const Clamp& clamp) {
  if (check.tensor("input", input) && check.tensor("output", output, layer.output)) {
    check_layer(check, LayerTypes::of<typename Info::Dtype>(input.params, output.params, clamp), layer.filter, weights,
                bias);
  }
  return check.status();
}

}  // namespace lanewise::detail
