// How a convolution's image is cut up and staged, apart from its dtype.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <optional>

#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/kernels/convolution/patches.hpp"

namespace lanewise::detail {

// The number of output rows in a band. A band should be small enough to stay in cache while it is multiplied by every
// column of weights, and large enough to be worth the cost of reading all those weights.
inline std::size_t choose_band_height(const ConvShape& shape, std::size_t input_size, std::size_t weight_bytes,
                                      std::size_t tile_rows) {
  const WindowAxis& rows = shape.window.rows;
  const std::size_t budget = std::clamp<std::size_t>(saturating_product(2, weight_bytes), 16384, 262144);
  const std::size_t row_size =
      saturating_product(std::min(rows.stride, rows.input), saturating_product(shape.staged_width(), shape.inputs));
  const std::size_t row_pixels = shape.window.columns.output;
  const std::size_t fewest = std::max(divide_up(4 * tile_rows, row_pixels), rows.span() / rows.stride);
  const std::size_t height =
      std::max(std::min(budget / input_size / std::max<std::size_t>(row_size, 1), 1024 / row_pixels), fewest);
  const std::size_t even = divide_up(rows.output, std::max<std::size_t>(divide_up(rows.output, height), 1));
  return std::clamp<std::size_t>(row_pixels == 1 ? round_up(even, tile_rows) : even, 1,
                                 std::max<std::size_t>(rows.output, 1));
}

// The parts of an image are bands of whole rows or, where those would be too large, patches.
struct ConvParts {
  ConvShape shape;
  Window window;  // The window over one part as the kernel reads it, with any padding counted as input.
  std::optional<Patches> patches;

  ConvParts() = default;

  // `input_size` is the size in bytes of a staged element. If `staged` is false, bands are read straight from the
  // input.
  ConvParts(const ConvShape& layer, bool staged, std::size_t input_size, std::size_t weight_bytes,
            std::size_t tile_rows)
      : shape(layer), window(layer.window) {
    window.rows.output = choose_band_height(shape, input_size, weight_bytes, tile_rows);
    window.rows.input = window.rows.reach(window.rows.output);
    window.columns.input = shape.staged_width();
    // Each output pixel needs an entry in the table of offsets and, if the output is planar, room for a block of
    // results.
    const std::size_t tables = saturating_product(pixels(), shape.planar_output ? 256 : 2 * sizeof(std::size_t));
    if (!needs_patches(shape, std::max(staged ? saturating_product(elements(), input_size) : 0, tables))) return;
    window = patches.emplace(shape.window, shape.inputs * input_size).window();
  }

  std::size_t count() const { return patches ? patches->count() : rows().count(); }
  Chunks rows() const { return {shape.window.rows.output, window.rows.output}; }

  // The number of output pixels in a full-sized part, and the number of input elements that the part reads.
  std::size_t pixels() const { return saturating_product(window.rows.output, window.columns.output); }
  std::size_t elements() const {
    return saturating_product(saturating_product(window.rows.input, window.columns.input), shape.inputs);
  }

  // A part's outputs, as pixel numbers in the image.
  Interval outputs(std::size_t part) const {
    return patches ? patches->outputs(part) : Chunks{shape.output_pixels(), pixels()}[part];
  }

  // The number of pixels in a segment. A segment is a whole row of the window if that row's terms are adjacent in
  // memory, which needs one group and no dilation along the row. Otherwise a segment is one pixel.
  static std::size_t segment_pixels(const Window& window, std::size_t groups) {
    return groups == 1 && window.columns.dilation == 1 ? window.columns.taps : 1;
  }
  std::size_t segment_pixels() const { return segment_pixels(window, shape.groups); }
  std::size_t segment_size() const { return segment_pixels() * (shape.inputs / shape.groups); }
  std::size_t segment_count() const { return window.rows.taps * window.columns.taps / segment_pixels(); }

  // Where each segment lies, in input elements from the start of its window.
  Buffer<Interval> segments(std::pmr::memory_resource* memory) const {
    Buffer<Interval> table(segment_count(), memory);
    for (std::size_t i = 0; i < table.size(); ++i) {
      const std::size_t y = i * segment_pixels() / window.columns.taps, x = i * segment_pixels() % window.columns.taps;
      const std::size_t first = element(y * window.rows.dilation, x * window.columns.dilation);
      table[i] = {first, first + segment_size()};
    }
    return table;
  }

  // Where each output pixel's window starts, in elements from the start of a part's inputs.
  Buffer<std::size_t> offsets(std::pmr::memory_resource* memory) const {
    Buffer<std::size_t> table(pixels(), memory);
    const std::size_t width = window.columns.output;
    for (std::size_t i = 0; i < table.size(); ++i)
      table[i] = element(i / width * window.rows.stride, i % width * window.columns.stride);
    return table;
  }

 private:
  std::size_t element(std::size_t y, std::size_t x) const { return (y * window.columns.input + x) * shape.inputs; }
};

}  // namespace lanewise::detail
