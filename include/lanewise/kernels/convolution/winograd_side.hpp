// Which layers suit Winograd's method, and with what tiles.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/kernels/convolution/patches.hpp"

namespace lanewise::detail {

// A band is made of whole rows, so Winograd's method does not suit very wide layers.
inline bool winograd_band_fits(const ConvShape& shape, std::size_t side) {
  const std::size_t row_bytes = saturating_product(shape.staged_width(), shape.inputs * sizeof(float));
  return !needs_patches(shape, saturating_product(row_bytes, side + 2));
}

inline bool has_winograd_window(const ConvShape& shape) {
  const auto fits = [](const WindowAxis& axis) { return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1; };
  return fits(shape.window.rows) && fits(shape.window.columns) && shape.groups == 1;
}

// The shape with its output rounded up to whole tiles.
inline ConvShape in_whole_tiles(ConvShape shape, std::size_t side) {
  for (WindowAxis* axis : {&shape.window.rows, &shape.window.columns}) axis->output = round_up(axis->output, side);
  return shape;
}

inline std::size_t winograd_tiles(const ConvShape& shape, std::size_t side) {
  return divide_up(shape.window.rows.output, side) * divide_up(shape.window.columns.output, side);
}

// For F32, the time for each pair of an input and an output channel, in products. Fetching a weight from memory takes
// as long as using it for ten tiles. The direct method is the case of a side of 1.
inline std::size_t winograd_cost(const ConvShape& shape, std::size_t side) {
  return saturating_product((side + 2) * (side + 2), winograd_tiles(shape, side) + 10);
}

// For F32, the side of a tile of outputs, 2 or 4, or else 0 if the direct method suits the layer better. It affects
// rounding, so it is the same on every instruction set.
inline std::size_t winograd_side(const ConvShape& shape, bool large_tiles) {
  // With few channels or few tiles, the transforms and the larger weights cost more than they save.
  if (!winograd_band_fits(shape, 2) || !has_winograd_window(shape) || shape.window.rows.output < 4 ||
      shape.window.columns.output < 4 || shape.inputs < 16 || shape.outputs < 16 ||
      shape.output_pixels() < (shape.inputs * shape.outputs > 16384 ? 100 : 36)) {
    return 0;
  }
  // The guard does not look at padding, so each window of a large tile must contain a pixel of the image.
  const auto& [rows, columns] = shape.window;
  const bool thin_padding = std::max({rows.before, rows.after, columns.before, columns.after}) < 3;
  // Large tiles take more memory, so they are chosen only if they cost less than 5/6 as much as small tiles.
  const bool large = large_tiles && thin_padding && winograd_band_fits(shape, 4) &&
                     winograd_cost(shape, 4) / 5 < winograd_cost(shape, 2) / 6;
  return large ? 4 : 2;
}

// Whether tiles of `side`, which were chosen for this shape or a larger one, suit it better than the direct method.
inline bool suits_winograd(const ConvShape& shape, std::size_t side) {
  const std::size_t best = winograd_side(shape, side == 4);
  return best == side ||
         (best != 0 && winograd_band_fits(shape, side) && winograd_cost(shape, side) / 5 < winograd_cost(shape, 1) / 6);
}

// The longest window, and the fewest outputs in a band, for Winograd's method along one axis.
inline constexpr std::size_t most_line_taps = 15, fewest_line_outputs = 32;

// Whether an F32 layer suits that method. Its window must lie along a row or a column. With 32 channels, the transforms
// cost more than they save.
inline bool suits_line_winograd(const ConvShape& shape) {
  const auto& [rows, columns] = shape.window;
  const std::size_t taps = rows.taps * columns.taps;
  return std::min(rows.taps, columns.taps) == 1 && taps >= 3 && taps <= most_line_taps && rows.stride == 1 &&
         columns.stride == 1 && shape.groups == 1 && shape.inputs >= 64 && shape.outputs >= 64 &&
         !shape.planar_output && shape.output_pixels() >= fewest_line_outputs;
}

// How many tiles an 8-bit layer wants in a group, for which it transforms its filters once.
inline constexpr std::size_t integer_winograd_group = 36;

// What an instruction set takes to add one term to a vector of sums, counted in simple vector instructions.
struct ProductCosts {
  double bytes, shorts;
  std::size_t lanes;
};

// For 8-bit data, the time of a vector of output channels by tiles of `side`, in the same unit.
inline double integer_winograd_cost(const ConvShape& shape, std::size_t side, const ProductCosts& costs) {
  const auto real = [](std::size_t count) { return static_cast<double>(count); };
  // The matrix kernel takes as long for one row as for four.
  const double tiles = real(winograd_tiles(shape, side)), rows = std::max(tiles, 4.0), inputs = real(shape.inputs);
  const double positions = real((side + 2) * (side + 2)), groups = std::max(tiles / integer_winograd_group, 1.0);
  const double products = positions * rows * (inputs * costs.shorts + 4), filters = positions * groups * inputs * 2;
  // Every vector of output channels shares the transform of the inputs.
  const double vectors = real(divide_up(shape.inputs, 2 * costs.lanes)) / real(divide_up(shape.outputs, costs.lanes));
  return products + filters + tiles * (side == 2 ? 80 * vectors + 70 : 300 * vectors + 280);
}

// As winograd_side, for 8-bit data. The results are the same either way, so this may depend on the instruction set.
inline std::size_t integer_winograd_side(const ConvShape& shape, const ProductCosts& costs) {
  if (!has_winograd_window(shape) || shape.outputs == 0) return 0;
  // The direct method is kept unless the estimates differ by a tenth.
  double least = 0.9 * 9 * static_cast<double>(shape.output_pixels()) * static_cast<double>(shape.inputs) * costs.bytes;
  std::size_t best = 0;
  for (const std::size_t side : {2U, 4U}) {
    const double cost = integer_winograd_cost(shape, side, costs);
    if (cost >= least || !winograd_band_fits(shape, side)) continue;
    least = cost;
    best = side;
  }
  return best;
}

}  // namespace lanewise::detail
