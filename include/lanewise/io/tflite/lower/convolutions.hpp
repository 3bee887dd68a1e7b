// The convolutions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lanewise/io/tflite/lower/shapes.hpp"
#include "lanewise/io/tflite/lower/weights.hpp"
#include "lanewise/spec/conv2d.hpp"
#include "lanewise/spec/conv_transpose2d.hpp"
#include "lanewise/spec/depthwise_conv2d.hpp"

namespace lanewise::detail::tflite {

inline Padding padding_of(Call& m, unsigned id) {
  const int code = m.options.choice(id);
  m.supports(code < 2, {"padding number ", code});
  return code == 0 ? Padding::same() : Padding::valid();
}

template <class Fields>
Size2d stride_of(const Call& m) {
  return {m.options.integer(Fields::stride_h), m.options.integer(Fields::stride_w)};
}

template <class Fields>
DepthwiseConv2dOptions window_options(Call& m) {
  return {.stride = stride_of<Fields>(m),
          .dilation = {m.options.integer(Fields::dilation_h, 1), m.options.integer(Fields::dilation_w, 1)},
          .padding = padding_of(m, Fields::padding),
          .clamp = fused_activation(m, Fields::activation)};
}

inline bool is_depthwise(const Call& m) { return m.op.name == "DEPTHWISE_CONV_2D"; }

// The options that CONV_2D and DEPTHWISE_CONV_2D share. The option that chooses the type of the sums is ignored, since
// the sums are exact.
inline DepthwiseConv2dOptions convolution_options(Call& m) {
  return is_depthwise(m) ? window_options<schema::Depthwise>(m) : window_options<schema::Conv>(m);
}

// The groups and the depth multiplier come from the weights, as in TFLite.
inline Value convolve(Call& m, const Value& input, const DepthwiseConv2dOptions& window) {
  const Value x = m.built_in(input);
  const bool depthwise = is_depthwise(m);
  const Constant weights = layer_weights(m, x, depthwise ? WeightOrder::ihwo : WeightOrder::ohwi, depthwise ? 3 : 0);
  const Constant bias = layer_bias(m, 2, 0);
  if (depthwise) return m.layer(Operation::of<DepthwiseConv2dSpec>(window, {weights, bias}), x);
  const auto channels = static_cast<std::size_t>(fixed_number(m, extent_of(x, 3), "a number of channels"));
  const std::size_t groups = channels / std::max<std::size_t>(weights.shape()[3], 1);
  const Conv2dOptions options{.stride = window.stride,
                              .dilation = window.dilation,
                              .padding = window.padding,
                              .groups = static_cast<int>(std::clamp<std::size_t>(groups, 1, 1U << 30)),
                              .clamp = window.clamp};
  return m.layer(Operation::of<Conv2dSpec>(options, {weights, bias}), x);
}

inline void lower_convolution(Call& m) {
  const DepthwiseConv2dOptions options = convolution_options(m);
  m.convert_out(convolve(m, m.in(0), options));
}

// What a transposed convolution cuts off the ends of one axis.
struct Cut {
  Dim before, after;
};

// `data` and `bias` are input numbers. `cut_of(axis, input, taps, stride)` returns the Cut of axis 1 (height) or axis 2
// (width). A layer's padding is fixed, so it cuts the least that any run does, and a crop takes off the rest.
template <class CutOf>
void convolve_transposed(Call& m, std::size_t data, std::size_t bias, ConvTranspose2dOptions options, CutOf cut_of) {
  const Value x = m.built_in(m.in(data));
  const Constant weights = layer_weights(m, x, WeightOrder::ohwi, 0);
  const Size2d stride = options.stride;
  if (!m.require(stride.height > 0 && stride.width > 0, {"its stride is ", stride.height, " by ", stride.width}))
    return;
  const auto cut = [&](std::size_t axis, std::int64_t step) {
    return cut_of(axis, extent_of(x, axis), Dim(weights.shape()[axis]), step);
  };
  const Cut rows = cut(1, stride.height), columns = cut(2, stride.width);
  const auto least = [](const Dim& amount) { return within_int32(amount.least()); };
  options.padding = {least(rows.before), least(rows.after), least(columns.before), least(columns.after)};
  const Value y = m.layer(Operation::of<ConvTranspose2dSpec>(options, {weights, layer_bias(m, bias, data)}), x);
  const auto rest = [](const Dim& amount) { return amount - amount.least(); };
  const Dims origin{0, rest(rows.before), rest(columns.before), 0}, ends{0, rest(rows.after), rest(columns.after), 0};
  if (origin.is_fixed() && ends.is_fixed()) return m.convert_out(y);
  Dims extents;
  for (std::size_t axis = 0; axis < 4; ++axis) extents.push_back(extent_of(y, axis) - origin[axis] - ends[axis]);
  m.convert_out(crop(m, y, origin, extents));
}

// Input 0 gives the output's shape. The cut at the start of an axis is the padding that an ordinary convolution over
// that shape would have there, and the cut at the end is whatever leaves the given extent.
inline void lower_transpose_conv(Call& m) {
  using Fields = schema::TransposeConv;
  const bool same = padding_of(m, Fields::padding).automatic;
  const ConvTranspose2dOptions options{.stride = stride_of<Fields>(m),
                                       .clamp = fused_activation(m, Fields::activation)};
  const Dims output = m.dims(0, "extents", 4);
  convolve_transposed(m, 2, 3, options, [&](std::size_t axis, const Dim& input, const Dim& taps, std::int64_t stride) {
    const Dim extent = m.builder.bounded_extent(output[axis]);
    const Dim windows = truncated_quotient(extent + stride - (same ? 1 : taps), stride);
    const Dim before = floor_divided(greater((windows - 1) * stride + taps - extent, 0), 2);
    return Cut{before, (input - 1) * stride + taps - before - extent};
  });
}

// MediaPipe's custom operator. Its options are the start of TFLite's C struct: three int32 values, which are the
// padding (1 is SAME and 2 is VALID) and the strides along the width and the height.
inline void lower_transpose_conv_bias(Call& m) {
  enum : std::uint8_t { padding, stride_w, stride_h, count };
  const Numbers<std::int32_t> fields{m.op.custom_options};
  if (!m.require(fields.size() >= count && (fields[padding] == 1 || fields[padding] == 2),
                 {"its options are not a padding and two strides"}))
    return;
  const ConvTranspose2dOptions options{.stride = {fields[stride_h], fields[stride_w]}};
  convolve_transposed(m, 0, 2, options, [&](std::size_t, const Dim& input, const Dim& taps, std::int64_t stride) {
    const Dim remainder = input - 1 - floor_divided(input - 1, stride) * stride;
    const Dim total = fields[padding] == 1 ? greater(taps - remainder - 1, 0) : 0;
    return Cut{floor_divided(total, 2), total - floor_divided(total, 2)};
  });
}

}  // namespace lanewise::detail::tflite
