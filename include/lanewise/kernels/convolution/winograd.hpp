// F32 3x3 convolution at stride 1 by Winograd's method. F(2x2, 3x3) takes 16 products for 4 outputs rather than 36, and
// F(4x4, 3x3) takes 36 for 16. For each position in a transformed tile, one matrix product sums over the input
// channels. The tiles that WinogradGuard finds unsafe are then computed again by the direct method.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/convolution/convolution.hpp"
#include "lanewise/kernels/convolution/winograd_guard.hpp"
#include "lanewise/kernels/convolution/winograd_side.hpp"
#include "lanewise/kernels/convolution/winograd_transforms.hpp"
#include "lanewise/kernels/matrix/finish.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"
#include "lanewise/kernels/matrix/operands.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A layer's filters, transformed for tiles of `side` by `side` outputs.
template <class Arch>
struct WinogradFilters {
  static constexpr std::size_t width = lane_count<Arch>, line = cache_line / sizeof(float);

  // `direct` holds the filters as they are given.
  WinogradFilters(const PackedMatrix<float, Arch>& direct, std::size_t tile_side, PlanMemory memory)
      : side(tile_side),
        column_size(direct.column_size / 9),
        matrix_size(direct.group_columns * column_size + line),
        weights(Buffer<float>::for_overwrite(saturating_product(positions(), matrix_size), memory.weights)),
        weighting(direct.column(0), direct.group_columns, column_size / width, memory) {
    const auto transform = side == 2 ? WinogradTile<2, Arch>::filters : WinogradTile<4, Arch>::filters;
    for (std::size_t column = 0; column < direct.group_columns; ++column)
      transform(direct.column(column), column_size / width, &weights[column * column_size], matrix_size);
  }

  std::size_t positions() const { return (side + 2) * (side + 2); }

  std::size_t side, column_size;
  // The number of floats in one position's weights. A spare cache line keeps different positions out of the same cache
  // sets while they are written.
  std::size_t matrix_size;
  Buffer<float> weights;  // For each position, columns in the order of a PackedMatrix.
  typename WinogradGuard<Arch>::Weighting weighting;
};

template <class Arch>
class Winograd {
  using Small = WinogradTile<2, Arch>;
  using Large = WinogradTile<4, Arch>;
  static constexpr std::size_t width = lane_count<Arch>, line = cache_line / sizeof(float);

 public:
  Winograd(const ConvShape& shape, const PackedMatrix<float, Arch>& direct, const WinogradFilters<Arch>& filters,
           PlanMemory memory)
      : shape_(shape),
        tiled_(shape),
        side_(filters.side),
        block_(choose_block(shape, side_)),
        filters_(&filters),
        windows_(shape.window.columns.output, memory) {
    const std::size_t side = side_;
    for (WindowAxis* axis : {&tiled_.window.rows, &tiled_.window.columns}) axis->output = round_up(axis->output, side);
    direct_ = {direct, {3 * shape.inputs, 3, tiled_.staged_width() * shape.inputs}, memory};
    guard_ = {tiled_, side, filters.weighting};
    for (std::size_t x = 0; x < windows_.size(); ++x) windows_[x] = x * shape.inputs;

    const std::size_t down = tiled_.window.rows.output / side, wanted = wanted_tiles();
    bands_ = {down, divide_up(down, divide_up(down, divide_up(wanted, across())))};
    const std::size_t tiles = bands_.chunk * across();
    offsets_ = Buffer<std::size_t>(divide_up(tiles, std::max<std::size_t>(tiles / wanted, 1)), memory);
    for (std::size_t tile = 0; tile < offsets_.size(); ++tile) offsets_[tile] = tile * round_up(shape.inputs, width);
    layout_ = lay_out(tiles, offsets_.size(), (side * bands_.chunk + 2) * tiled_.staged_width());
    work_ = {shape.images * bands_.count() * blocks().count(), tiles * block_ * positions() * (8 + shape.inputs) / 32,
             layout_.floats * sizeof(float)};
  }

  // The room for this shape or any smaller one, whichever method it takes. A band is the fewest rows of tiles that make
  // up a group, so it has less than a row too many.
  LANEWISE_COLD Room room(std::size_t threads) const {
    const std::size_t wanted = wanted_tiles(), down = bands_.length;
    const std::size_t tiles = std::min(wanted + across() - 1, down * across()), group = std::min(tiles, 2 * wanted - 1);
    // A band of r by c tiles stages (side * r + 2) * (side * c + 2) pixels.
    const std::size_t edges = std::min(std::min(wanted, down) + across(), tiles + 1);
    const Layout most = lay_out(tiles, group, side_ * side_ * tiles + 2 * side_ * edges + 4);
    return either({table_bytes(windows_) + table_bytes(direct_.segments) + table_bytes<std::size_t>(group),
                   Work{work_.units, 1, most.floats * sizeof(float)}.workspace_size(threads)},
                  Convolution<float, Arch>::room(shape_, *direct_.packed, threads));
  }

  // An upper bound on the bytes that packing and the constructor allocate: the filters, both as given and
  // transformed, and the guard's gains.
  static std::size_t bytes(const ConvShape& shape, std::size_t side) {
    const std::size_t floats = round_up(shape.outputs, width) * ((side + 2) * (side + 2) + 9) + 10;
    return std::min(saturating_product(floats * sizeof(float), shape.inputs + 2), max_elements) +
           shape.window.columns.output * sizeof(std::size_t) + 4096;
  }

  // A unit is a block of output channels, over a band of rows of tiles.
  const Work& work() const { return work_; }

  template <bool Planar>
  void run(const float* input, float* output, Interval units, std::byte* memory, Finish finish = nullptr) const {
    auto* const scratch = reinterpret_cast<float*>(memory);
    const std::size_t count = blocks().count(), columns = shape_.window.columns.output, outputs = shape_.outputs;
    for (std::size_t unit = units.first; unit < units.last;) {
      const std::size_t image = unit / count / bands_.count(), first = unit % count,
                        last = std::min(count, first + units.last - unit);
      const Interval band = bands_[unit / count % bands_.count()], channels = blocks().elements(first, last);
      const std::size_t height = std::min(side_ * band.last, shape_.window.rows.output) - side_ * band.first,
                        pixel = side_ * band.first * columns;
      unit += last - first;
      stage_band<Planar>(Shift<float, float, Arch>{}, input + image * shape_.input_pixels() * shape_.inputs, scratch,
                         0.0F, {side_ * band.first, side_ * band.last}, tiled_);
      float* const target = output + image * shape_.output_pixels() * outputs;
      float* const results = shape_.planar_output ? scratch + layout_.results_at : target + pixel * outputs;
      run_band(scratch, results, height, channels);
      mend_band(scratch, results, {side_ * band.first, side_ * band.last}, height, channels);
      if constexpr (Planar) {
        if (shape_.planar_output) {
          transpose_rows(Shift<float, float, Arch>{}, scratch + layout_.results_at + channels.first,
                         target + channels.first * shape_.output_pixels() + pixel,
                         {height * columns, channels.size(), outputs, shape_.output_pixels()});
        }
      }
      if (finish) (*finish)(shape_.output_block(target, {pixel, pixel + height * columns}, channels));
    }
  }

 private:
  // Pitches and offsets in scratch memory, counted in floats. Scratch holds the staged band, the transformed tiles and
  // then their sums (both position by position), the guard's pixel sizes, and a band of results.
  struct Layout {
    std::size_t tiles_pitch = 0, sums_pitch = 0, tiles_at = 0, guard_at = 0, results_at = 0, floats = 0;
  };

  // For a band of `tiles` tiles and `pixels` staged pixels, whose tiles are transformed `group` at a time.
  Layout lay_out(std::size_t tiles, std::size_t group, std::size_t pixels) const {
    Layout layout;
    // Making each pitch an odd number of cache lines keeps different positions out of the same cache sets.
    layout.tiles_pitch = round_up(group * round_up(shape_.inputs, width), line) | line;
    layout.sums_pitch = round_up(group * block_, line) | line;
    layout.tiles_at = round_up(pixels * shape_.inputs + width, line);
    layout.guard_at = layout.tiles_at + positions() * (layout.tiles_pitch + layout.sums_pitch);
    layout.results_at = layout.guard_at + round_up(guard_.scratch_size(pixels), line);
    layout.floats = layout.results_at + (shape_.planar_output ? side_ * side_ * tiles * shape_.outputs : 0);
    return layout;
  }

  // Tiles are transformed in groups. A group should stay in cache, but have enough tiles to be worth the cost of
  // reading the weights.
  std::size_t wanted_tiles() const {
    const std::size_t fewest = (side_ == 4 && width == line ? 6 : 4) * Native<Arch>::tile_rows;
    return is_light(shape_, side_) ? 16 : std::max(std::min<std::size_t>(shape_.outputs, 128) / side_, fewest);
  }

  // Whether a layer has large tiles and few weights. Large tiles take much scratch memory, and such a layer runs just
  // as fast with smaller groups of tiles and blocks of channels, which take less.
  static bool is_light(const ConvShape& shape, std::size_t side) {
    return side == 4 && shape.inputs <= 32 && shape.outputs <= 32;
  }

  static std::size_t choose_block(const ConvShape& shape, std::size_t side) {
    const std::size_t tile = Native<Arch>::tile_vectors * width;
    return std::min({is_light(shape, side) ? tile : 2 * tile, 256 / side, round_up(shape.outputs, width)});
  }

  Chunks blocks() const { return {shape_.outputs, block_}; }
  std::size_t positions() const { return filters_->positions(); }
  std::size_t across() const { return tiled_.window.columns.output / side_; }

  void run_band(float* scratch, float* target, std::size_t height, Interval channels) const {
    float* const tiles = scratch + layout_.tiles_at;
    float* const sums = tiles + positions() * layout_.tiles_pitch;
    const std::size_t inputs = shape_.inputs, outputs = shape_.outputs, staged = tiled_.staged_width(),
                      breadth = shape_.window.columns.output;
    const Chunks groups{divide_up(height, side_) * across(), offsets_.size()};
    for (std::size_t g = 0; g < groups.count(); ++g) {
      for_each_run(groups[g], [&](Interval run, std::size_t top, std::size_t left) {
        (side_ == 2 ? Small::inputs : Large::inputs)(
            {scratch + (top * staged + left) * inputs, run.size(), staged * inputs, inputs},
            {tiles + offsets_[run.first], round_up(inputs, width), layout_.tiles_pitch});
      });
      for (std::size_t channel = channels.first; channel < channels.last; channel += block_) {
        const std::size_t count = std::min(block_, channels.last - channel);
        multiply_positions(tiles, groups[g].size(), channel, count, sums);
        for_each_run(groups[g], [&](Interval run, std::size_t top, std::size_t left) {
          (side_ == 2 ? Small::outputs : Large::outputs)(
              {sums + run.first * block_, block_, layout_.sums_pitch},
              {target + (top * breadth + left) * outputs + channel, run.size(), breadth * outputs, outputs},
              {height - top, breadth - left, count, &direct_.packed->initial[channel], direct_.packed->scaling.clamp});
        });
      }
    }
  }

  // Computes the unsafe tiles again. Of the band's rows of outputs, the first `height` are in the image.
  void mend_band(float* scratch, float* target, Interval band, std::size_t height, Interval channels) const {
    const std::size_t outputs = shape_.outputs, breadth = windows_.size();
    const auto mend = [&](Interval rows, Interval columns) {
      const std::size_t count = std::min(columns.last, breadth) - columns.first;
      for (std::size_t y = rows.first; y < std::min(rows.last, height); ++y) {
        const float* const first = scratch + (y * tiled_.staged_width() + columns.first) * shape_.inputs;
        multiply(direct_, InputRows<float>{first, windows_.data(), count, nullptr}, channels.first / width,
                 channels.size(), {target + (y * breadth + columns.first) * outputs + channels.first, outputs});
      }
    };
    guard_.for_each_unsafe(scratch, band, reinterpret_cast<std::int32_t*>(scratch + layout_.guard_at), mend);
  }

  // Cuts a group of tiles into runs that each lie in one row of tiles, and calls visit(run, top, left). `run` numbers
  // the tiles from the start of the group, and (top, left) is the run's first pixel in the band.
  template <class Visit>
  void for_each_run(Interval group, Visit visit) const {
    for (std::size_t first = group.first, last = 0; first < group.last; first = last) {
      last = std::min(round_up(first + 1, across()), group.last);
      visit(Interval{first - group.first, last - group.first}, first / across() * side_, first % across() * side_);
    }
  }

  void multiply_positions(const float* tiles, std::size_t rows, std::size_t channel, std::size_t count,
                          float* sums) const {
    const Segment terms{0, shape_.inputs};
    const Scaling none;
    const std::size_t column_size = filters_->column_size, matrix_size = filters_->matrix_size;
    const float* weights = filters_->weights.data() + channel / width * column_size;
    for (std::size_t position = 0; position < positions(); ++position) {
      multiply(
          Panels<float, Arch>{weights + position * matrix_size, column_size, {&terms, 1}, no_bias<float>.data(), &none},
          InputRows<float>{tiles + position * layout_.tiles_pitch, offsets_.data(), rows, nullptr}, 0,
          round_up(count, width), {sums + position * layout_.sums_pitch, block_});
    }
  }

  ConvShape shape_, tiled_;   // `tiled_` is `shape_` with its output rounded up to whole tiles.
  std::size_t side_, block_;  // The side of a tile of outputs, and how many output channels are summed together.
  const WinogradFilters<Arch>* filters_;
  SegmentedMatrix<float, Arch> direct_;  // The filters as they are given, with the biases and the clamp.
  Buffer<std::size_t> windows_;          // Where each window of a row starts, for the direct method.
  WinogradGuard<Arch> guard_;

  Chunks bands_;
  Buffer<std::size_t> offsets_;  // Where each tile of a group starts, within one position's transformed inputs.
  Layout layout_;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
