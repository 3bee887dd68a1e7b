// The shape of a convolution, apart from its dtype.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/kernels/matrix/finish.hpp"
#include "lanewise/spec/filter.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise::detail {

struct ConvShape {
  std::size_t images = 1, inputs = 1, outputs = 1, groups = 1;
  Window window{};
  bool planar_input = false, planar_output = false;  // Whether the channels of a pixel are apart in memory.

  // A matrix product as a convolution: each row of the matrix is one pixel, with a 1x1 window.
  static constexpr ConvShape of_rows(std::size_t rows, std::size_t inputs, std::size_t outputs) {
    return {.inputs = inputs, .outputs = outputs, .window = {.rows = {rows, rows}, .columns = {}}};
  }

  // A convolution along one axis, as that of an image with one row.
  static constexpr ConvShape of_steps(const WindowAxis& steps, const Filter& filter, std::size_t groups) {
    return {1, filter.inputs.extent * groups, filter.outputs.extent, groups, {{}, steps}};
  }

  static constexpr ConvShape of_images(const Shape& input, ImageAxes axes, const Window& window, std::size_t outputs,
                                       std::size_t groups) {
    const bool planar = axes == NCHW::axes;
    ConvShape shape{input[axes.batch], input[axes.channels], outputs, groups, window};
    shape.planar_input = planar && shape.inputs > 1 && shape.input_pixels() > 1;
    shape.planar_output = planar && outputs > 1 && shape.output_pixels() > 1;
    return shape;
  }

  // The same layer with fewer loops. A pointwise layer becomes a single column of pixels, and unless it is planar, all
  // its images are joined into that column.
  constexpr ConvShape flattened() const {
    ConvShape shape = *this;
    // With no weights, the window cannot matter, however large it is.
    if (inputs == 0 || outputs == 0) {
      shape.window = of_rows(output_pixels(), 0, 0).window;
      return shape;
    }
    if (!is_pointwise()) return *this;
    const std::size_t merged = planar_input || planar_output ? 1 : std::max<std::size_t>(images, 1);
    shape.window = of_rows(merged * input_pixels(), 0, 0).window;
    shape.images /= merged;
    return shape;
  }

  constexpr bool is_pointwise() const {
    const auto plain = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && !axis.reads_padding();
    };
    return plain(window.rows) && plain(window.columns);
  }

  constexpr std::size_t input_pixels() const { return window.rows.input * window.columns.input; }
  constexpr std::size_t output_pixels() const { return window.rows.output * window.columns.output; }
  constexpr bool reads_padding() const { return window.rows.reads_padding() || window.columns.reads_padding(); }
  constexpr bool may_read_padding() const {
    return window.rows.may_read_padding() || window.columns.may_read_padding();
  }

  // The block of an output image that holds channels `channels` of pixels `pixels`.
  template <class Storage>
  OutputBlock output_block(Storage* image, Interval pixels, Interval channels) const {
    const std::size_t plane = output_pixels();
    if (planar_output) return {image + channels.first * plane + pixels.first, channels.size(), pixels.size(), plane};
    return {image + pixels.first * outputs + channels.first, pixels.size(), channels.size(), outputs};
  }

  // The number of pixels in a staged input row, including the padding that windows read.
  constexpr std::size_t staged_width() const {
    return std::max(window.columns.reach(window.columns.output), window.columns.before + window.columns.input);
  }
};

// An upper bound on the bytes allocated to read and pack a layer's weights, if a packed weight has `weight_size` bytes.
// Each group's outputs are padded to whole vectors, and each tap of the window to a whole step of the kernel.
inline std::size_t layer_bytes(const Filter& filter, const ConvShape& shape, std::size_t weight_size = sizeof(float)) {
  constexpr std::size_t most_lanes = 16, channel_constants = 24, most_padding = 8;
  const std::size_t depth = filter.outputs.extent == 0 ? 0 : filter.depth();
  const std::size_t taps = std::min(filter.height.extent * filter.width.extent, depth);
  const std::size_t channels =
      saturating_product(round_up(filter.outputs.extent / shape.groups, most_lanes), shape.groups);
  const std::size_t channel = depth * weight_size + taps * most_padding + channel_constants;
  // The reader holds one channel as floats, and clipping holds one column as 16-bit weights. Segments are listed twice,
  // and long ones are cut up.
  const std::size_t column = weight_size == 2 ? saturating_product(most_lanes, channel) : 0;
  const std::size_t tables = saturating_product(2 * (taps + 1) + depth / 2, sizeof(Interval));
  return std::min(saturating_product(channels, channel), max_elements) + std::min(column, max_elements) +
         std::min(tables, max_elements);
}

}  // namespace lanewise::detail
