// Which layers suit Winograd's method, and with what tiles. The choice is the same on every instruction set.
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

// The time for each pair of an input and an output channel, in products. Fetching a weight from memory takes as long as
// using it for ten tiles. The direct method is the case of a side of 1.
inline std::size_t winograd_cost(const ConvShape& shape, std::size_t side) {
  const std::size_t tiles = divide_up(shape.window.rows.output, side) * divide_up(shape.window.columns.output, side);
  return saturating_product((side + 2) * (side + 2), tiles + 10);
}

// The side of a tile of outputs, 2 or 4, or else 0 if the direct method suits the layer better.
inline std::size_t winograd_side(const ConvShape& shape, bool large_tiles) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 4;
  };
  // With few channels or few tiles, the transforms and the larger weights cost more than they save.
  if (!winograd_band_fits(shape, 2) || !fits(shape.window.rows) || !fits(shape.window.columns) || shape.groups != 1 ||
      shape.inputs < 16 || shape.outputs < 16 ||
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

}  // namespace lanewise::detail
