// The shape of a convolution, apart from its dtype.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/spec/filter.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise::detail {

struct ConvShape {
  std::size_t images = 1, inputs = 1, outputs = 1, groups = 1;
  Window window{};
  bool planar_input = false, planar_output = false;  // Whether the channels of a pixel are apart in memory.

  // A matrix product: every row is a pixel, with a window of its own.
  static constexpr ConvShape of_rows(std::size_t rows, std::size_t inputs, std::size_t outputs) {
    return {.inputs = inputs, .outputs = outputs, .window = {.rows = {rows, rows}, .columns = {}}};
  }

  static constexpr ConvShape of_images(const Shape& input, ImageAxes axes, const Window& window, std::size_t outputs,
                                       std::size_t groups) {
    const bool planar = axes == NCHW::axes;
    ConvShape shape{input[axes.batch], input[axes.channels], outputs, groups, window};
    shape.planar_input = planar && shape.inputs > 1 && shape.input_pixels() > 1;
    shape.planar_output = planar && outputs > 1 && shape.output_pixels() > 1;
    return shape;
  }

  // The same layer with fewer loops. A pointwise one is a single column of pixels, across all images unless planar.
  constexpr ConvShape flattened() const {
    ConvShape shape = *this;
    // With no weights, the window cannot matter, however large it is.
    if (inputs == 0 || outputs == 0) {
      shape.window = of_rows(output_pixels(), 0, 0).window;
      return shape;
    }
    const auto pointwise = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && !axis.reads_padding();
    };
    if (!pointwise(window.rows) || !pointwise(window.columns)) return *this;
    const std::size_t merged = planar_input || planar_output ? 1 : std::max<std::size_t>(images, 1);
    shape.window = of_rows(merged * input_pixels(), 0, 0).window;
    shape.images /= merged;
    return shape;
  }

  constexpr std::size_t input_pixels() const { return window.rows.input * window.columns.input; }
  constexpr std::size_t output_pixels() const { return window.rows.output * window.columns.output; }
  constexpr bool reads_padding() const { return window.rows.reads_padding() || window.columns.reads_padding(); }

  // The pixels of an input row, with the padding that is read.
  constexpr std::size_t staged_width() const {
    return std::max(window.columns.reach(window.columns.output), window.columns.before + window.columns.input);
  }
};

// At most what planning a layer allocates. Packing pads each group of outputs to a whole vector of 32-bit words, and
// Winograd's filters are made and then packed. A band has a table with an offset for each of its windows.
constexpr std::size_t layer_bytes(const Filter& filter, const ConvShape& shape) {
  const std::size_t taps = filter.height.extent * filter.width.extent, windows = shape.window.columns.output;
  const std::size_t weights =
      saturating_product(filter.outputs.extent + 16 * shape.groups + 16, 16 * (filter.depth() + taps + 8));
  return std::min(weights, max_elements) +
         std::min(saturating_product(8 * windows, shape.window.rows.span() + 1), max_elements) + 16384;
}

}  // namespace lanewise::detail
