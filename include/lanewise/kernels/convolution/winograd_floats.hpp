// The arithmetic of Winograd's method for F32. Filters are transformed once, and the tiles that WinogradGuard finds
// unsafe are computed again by the direct method.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lanewise/kernels/convolution/winograd_guard.hpp"
#include "lanewise/kernels/convolution/winograd_side.hpp"
#include "lanewise/kernels/convolution/winograd_tiles.hpp"
#include "lanewise/kernels/convolution/winograd_transforms.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"
#include "lanewise/kernels/matrix/operands.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class A>
class FloatWinograd {
  static constexpr std::size_t width = lane_count<A>, line = cache_line / sizeof(float);

  template <std::size_t Side>
  using Tiles = WinogradTile<FloatTransforms<Side, A>, A>;

 public:
  using Arch = A;
  using Storage = float;
  using Input = float;
  using Sum = float;

  // A layer's filters, transformed for tiles of `side` by `side` outputs.
  struct Filters {
    // `direct` holds the filters as they are given.
    Filters(const PackedMatrix<float, Arch>& direct, std::size_t tile_side, PlanMemory memory)
        : side(tile_side),
          column_size(direct.column_size / 9),
          matrix_size(direct.group_columns * column_size + line),
          weights(
              Buffer<float>::for_overwrite(saturating_product((side + 2) * (side + 2), matrix_size), memory.weights)),
          sizes(direct.column(0), 9 * direct.group_columns, column_size / width, memory) {
      const auto transform = side == 2 ? transform_filters<2> : transform_filters<4>;
      for (std::size_t column = 0; column < direct.group_columns; ++column)
        transform(direct.column(column), column_size / width, &weights[column * column_size], matrix_size);
    }

    std::size_t side, column_size;
    // The number of floats in one position's weights. A spare cache line keeps different positions out of the same
    // cache sets while they are written.
    std::size_t matrix_size;
    Buffer<float> weights;  // For each position, columns in the order of a PackedMatrix.
    PixelSizes<Arch> sizes;
  };

  FloatWinograd(const ConvShape& shape, const PackedMatrix<float, Arch>& direct, const Filters& filters,
                PlanMemory memory)
      : tiled_(in_whole_tiles(shape, filters.side)),
        filters_(&filters),
        direct_(direct, {3 * shape.inputs, 3, tiled_.staged_width() * shape.inputs}, memory),
        windows_(shape.window.columns.output, memory),
        guard_(tiled_, filters.side, filters.sizes) {
    for (std::size_t x = 0; x < windows_.size(); ++x) windows_[x] = x * shape.inputs;
  }

  // An upper bound on the bytes that packing and the constructor allocate: the filters, both as given and
  // transformed, and the guard's gains.
  static std::size_t bytes(const ConvShape& shape, std::size_t side) {
    const std::size_t floats = round_up(shape.outputs, width) * ((side + 2) * (side + 2) + 9) + 10;
    return std::min(saturating_product(floats * sizeof(float), shape.inputs + 2), max_elements) +
           shape.window.columns.output * sizeof(std::size_t) + 4096;
  }

  std::size_t allocated() const { return table_bytes(windows_) + table_bytes(direct_.segments); }
  std::size_t scratch_bytes(std::size_t pixels) const { return guard_.scratch_size(pixels) * sizeof(std::int32_t); }

  std::size_t side() const { return filters_->side; }
  int shift() const { return 0; }
  float zero() const { return 0; }

  std::size_t wanted_tiles() const {
    const std::size_t fewest = (side() == 4 && width == line ? 6 : 4) * Native<Arch>::tile_rows;
    return is_light() ? 16 : std::max(std::min<std::size_t>(tiled_.outputs, 128) / side(), fewest);
  }

  std::size_t block() const {
    const std::size_t tile = Native<Arch>::tile_vectors * width;
    return std::min(is_light() ? tile : 2 * tile, 256 / side());
  }

  void transform_inputs(TileRun<float> from, TilePlanes<float> to) const {
    side() == 2 ? Tiles<2>::inputs(from, to) : Tiles<4>::inputs(from, to);
  }

  void multiply_positions(TilePlanes<float> tiles, std::span<const std::size_t> offsets, Interval channels,
                          TilePlanes<float> sums, std::byte* /*scratch*/) const {
    const Segment terms{0, tiled_.inputs};
    const Scaling none;
    const std::size_t column_size = filters_->column_size, matrix_size = filters_->matrix_size;
    const float* weights = filters_->weights.data() + channels.first / width * column_size;
    for (std::size_t position = 0; position < (side() + 2) * (side() + 2); ++position) {
      multiply(
          Panels<float, Arch>{weights + position * matrix_size, column_size, {&terms, 1}, no_bias<float>.data(), &none},
          InputRows<float>{tiles.first + position * tiles.plane, offsets.data(), offsets.size(), nullptr}, 0,
          round_up(channels.size(), width), {sums.first + position * sums.plane, sums.pitch});
    }
  }

  void transform_outputs(TilePlanes<float> from, TileRun<float> to, TileOutputs stored) const {
    side() == 2 ? outputs<2>(from, to, stored) : outputs<4>(from, to, stored);
  }

  // Computes the unsafe tiles again. Of the band's rows of outputs, the first `height` are in the image.
  void mend(const float* staged, float* target, Interval band, std::size_t height, Interval channels,
            std::byte* scratch) const {
    const std::size_t outputs = tiled_.outputs, breadth = windows_.size();
    const auto mend_tiles = [&](Interval rows, Interval columns) {
      const std::size_t count = std::min(columns.last, breadth) - columns.first;
      for (std::size_t y = rows.first; y < std::min(rows.last, height); ++y) {
        const float* const first = staged + (y * tiled_.staged_width() + columns.first) * tiled_.inputs;
        multiply(direct_, InputRows<float>{first, windows_.data(), count, nullptr}, channels.first / width,
                 channels.size(), {target + (y * breadth + columns.first) * outputs + channels.first, outputs});
      }
    };
    guard_.for_each_unsafe(staged, band, reinterpret_cast<std::int32_t*>(scratch), mend_tiles);
  }

 private:
  // `taps` holds `count` vectors for each of the nine taps. `target` receives `count` vectors for each position, and
  // positions are `plane` floats apart.
  template <std::size_t Side>
  LANEWISE_NOINLINE static void transform_filters(const float* taps, std::size_t count, float* target,
                                                  std::size_t plane) {
    using Transform = FloatTransforms<Side, Arch>;
    for (std::size_t i = 0; i < count; ++i) {
      const auto tap = [&](std::size_t number) { return load<Arch>(taps + (number * count + i) * width); };
      typename Transform::Line rows[3];
      for (std::size_t y = 0; y < 3; ++y) rows[y] = Transform::filter(tap(3 * y), tap(3 * y + 1), tap(3 * y + 2));
      for (std::size_t x = 0; x < Side + 2; ++x)
        Tiles<Side>::store_line(target + x * plane + i * width, (Side + 2) * plane,
                                Transform::filter(rows[0][x], rows[1][x], rows[2][x]));
    }
  }

  template <std::size_t Side>
  LANEWISE_NOINLINE void outputs(const TilePlanes<float> from, const TileRun<float> to,
                                 const TileOutputs stored) const {
    using F = Floats<Arch>;
    const F low(direct_.packed->scaling.clamp.min), high(direct_.packed->scaling.clamp.max);
    const float* const biases = direct_.packed->initial.data();
    Tiles<Side>::outputs(from, to, stored, [&](std::size_t channel, auto count) LANEWISE_INLINE_LAMBDA {
      return [&, count, bias = load<Arch>(biases + channel)](float* target, F sums)
                 LANEWISE_INLINE_LAMBDA { detail::store(target, clamp(sums + bias, low, high), count); };
    });
  }

  // Whether the layer has large tiles and few weights. Large tiles take much scratch memory, and such a layer runs just
  // as fast with smaller groups of tiles and blocks of channels, which take less.
  bool is_light() const { return side() == 4 && tiled_.inputs <= 32 && tiled_.outputs <= 32; }

  ConvShape tiled_;
  const Filters* filters_;
  SegmentedMatrix<float, Arch> direct_;  // The filters as they are given, with the biases and the clamp.
  Buffer<std::size_t> windows_;          // Where each window of a row starts, for the direct method.
  WinogradGuard<Arch> guard_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
