// 3x3 convolution at stride 1 by Winograd's method. F(2x2, 3x3) takes 16 products for 4 outputs rather than 36, and
// F(4x4, 3x3) takes 36 for 16. For each position in a transformed tile, one matrix product sums over the input
// channels. This file cuts the image into bands and groups of tiles, and lays out their memory.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/convolution/winograd_side.hpp"
#include "lanewise/kernels/convolution/winograd_tiles.hpp"
#include "lanewise/kernels/matrix/finish.hpp"
#include "lanewise/kernels/matrix/grid.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Arithmetic is FloatWinograd or IntegerWinograd. Besides the transforms and the products, it gives:
//
//   side()            the side of a tile of outputs
//   shift(), zero()   what staging adds to a stored value, and what it pads with
//   wanted_tiles()    the tiles in a group, which should stay in cache but be worth the cost of getting the weights
//   block()           how many output channels are summed together
//   allocated()       the bytes of its tables
//   scratch_bytes(n)  its own scratch memory, for a band of n staged pixels
template <class Arithmetic>
class Winograd {
  using Arch = typename Arithmetic::Arch;
  using Storage = typename Arithmetic::Storage;
  using Input = typename Arithmetic::Input;
  using Sum = typename Arithmetic::Sum;
  static constexpr std::size_t input_lanes = xsimd::batch<Input, Arch>::size;

 public:
  Winograd(const ConvShape& shape, Arithmetic arithmetic, PlanMemory memory)
      : arithmetic_(std::move(arithmetic)),
        side_(arithmetic_.side()),
        block_(std::min(arithmetic_.block(), round_up(shape.outputs, lane_count<Arch>))),
        shape_(shape),
        tiled_(in_whole_tiles(shape, side_)) {
    if (shape.output_pixels() == 0) return;
    const std::size_t down = tiled_.window.rows.output / side_, wanted = arithmetic_.wanted_tiles();
    bands_ = {down, divide_up(down, divide_up(down, divide_up(wanted, across())))};
    const std::size_t tiles = bands_.chunk * across();
    offsets_ = Buffer<std::size_t>(divide_up(tiles, std::max<std::size_t>(tiles / wanted, 1)), memory);
    for (std::size_t tile = 0; tile < offsets_.size(); ++tile) offsets_[tile] = tile * tile_pitch();
    layout_ = lay_out(tiles, offsets_.size(), (side_ * bands_.chunk + 2) * tiled_.staged_width());
    work_ = {shape.images * bands_.count() * blocks().count(), tiles * block_ * positions() * (8 + shape.inputs) / 32,
             layout_.bytes};
  }

  // The room for this shape or any smaller one. A band is the fewest rows of tiles that make up a group, so it has less
  // than a row too many.
  LANEWISE_COLD Room room(std::size_t threads) const {
    const std::size_t wanted = arithmetic_.wanted_tiles(), down = bands_.length;
    const std::size_t tiles = std::min(wanted + across() - 1, down * across()), group = std::min(tiles, 2 * wanted - 1);
    // A band of r by c tiles stages (side * r + 2) * (side * c + 2) pixels.
    const std::size_t edges = std::min(std::min(wanted, down) + across(), tiles + 1);
    const Layout most = lay_out(tiles, group, side_ * side_ * tiles + 2 * side_ * edges + 4);
    return {arithmetic_.allocated() + table_bytes<std::size_t>(group),
            Work{work_.units, 1, most.bytes}.workspace_size(threads)};
  }

  const ConvShape& shape() const { return shape_; }

  // A unit is a block of output channels, over a band of rows of tiles.
  const Work& work() const { return work_; }

  template <bool Planar>
  void run(const Storage* input, Storage* output, Interval units, std::byte* scratch, Finish finish = nullptr) const {
    const std::size_t count = blocks().count(), columns = shape_.window.columns.output, outputs = shape_.outputs;
    Input* const staged = layout_.staged.in(scratch);
    for (std::size_t unit = units.first; unit < units.last;) {
      const std::size_t image = unit / count / bands_.count(), first = unit % count,
                        last = std::min(count, first + units.last - unit);
      const Interval band = bands_[unit / count % bands_.count()], channels = blocks().elements(first, last);
      const Interval rows{side_ * band.first, side_ * band.last};
      const std::size_t height = std::min(rows.last, shape_.window.rows.output) - rows.first,
                        pixel = rows.first * columns;
      unit += last - first;
      stage_band<Planar>(Shift<Storage, Input, Arch>{arithmetic_.shift()},
                         input + image * shape_.input_pixels() * shape_.inputs, staged, arithmetic_.zero(), rows,
                         tiled_);
      Storage* const target = output + image * shape_.output_pixels() * outputs;
      Storage* const results = shape_.planar_output ? layout_.results.in(scratch) : target + pixel * outputs;
      run_band(scratch, results, height, channels);
      if constexpr (std::floating_point<Storage>)
        arithmetic_.mend(staged, results, rows, height, channels, layout_.own.in(scratch));
      if constexpr (Planar) {
        if (shape_.planar_output) {
          transpose_rows(Shift<Storage, Storage, Arch>{}, results + channels.first,
                         target + channels.first * shape_.output_pixels() + pixel,
                         {height * columns, channels.size(), outputs, shape_.output_pixels()});
        }
      }
      if (finish) (*finish)(shape_.output_block(target, {pixel, pixel + height * columns}, channels));
    }
  }

 private:
  // The transformed tiles and their sums are both held position by position, with a plane for each position.
  struct Layout {
    std::size_t tiles_plane = 0, sums_plane = 0;
    ScratchLayout::Array<Input> staged, tiles;
    ScratchLayout::Array<Sum> sums;
    ScratchLayout::Array<std::byte> own;
    ScratchLayout::Array<Storage> results;  // A band of outputs that are to be transposed.
    std::size_t bytes = 0;
  };

  // For a band of `tiles` tiles and `pixels` staged pixels, whose tiles are transformed `group` at a time.
  Layout lay_out(std::size_t tiles, std::size_t group, std::size_t pixels) const {
    const std::size_t tiles_plane = odd_lines<Input>(group * tile_pitch()), sums_plane = odd_lines<Sum>(group * block_);
    ScratchLayout scratch;
    return {tiles_plane,
            sums_plane,
            scratch.add<Input>(pixels * shape_.inputs + input_lanes),
            scratch.add<Input>(positions(), tiles_plane),
            scratch.add<Sum>(positions(), sums_plane),
            scratch.add<std::byte>(arithmetic_.scratch_bytes(pixels)),
            scratch.add<Storage>(shape_.planar_output ? side_ * side_ * tiles : 0, shape_.outputs),
            scratch.bytes()};
  }

  Chunks blocks() const { return {shape_.outputs, block_}; }
  std::size_t positions() const { return (side_ + 2) * (side_ + 2); }
  std::size_t across() const { return tiled_.window.columns.output / side_; }
  std::size_t tile_pitch() const { return round_up(shape_.inputs, input_lanes); }

  void run_band(std::byte* scratch, Storage* target, std::size_t height, Interval channels) const {
    Input *const staged = layout_.staged.in(scratch), *const tiles = layout_.tiles.in(scratch);
    Sum* const sums = layout_.sums.in(scratch);
    const std::size_t inputs = shape_.inputs, outputs = shape_.outputs, pitch = tiled_.staged_width(),
                      breadth = shape_.window.columns.output;
    const Chunks groups{divide_up(height, side_) * across(), offsets_.size()};
    for (std::size_t g = 0; g < groups.count(); ++g) {
      for_each_run(groups[g], [&](Interval run, std::size_t top, std::size_t left) {
        arithmetic_.transform_inputs({staged + (top * pitch + left) * inputs, run.size(), pitch * inputs, inputs},
                                     {tiles + offsets_[run.first], tile_pitch(), layout_.tiles_plane});
      });
      for (std::size_t channel = channels.first; channel < channels.last; channel += block_) {
        const Interval block{channel, std::min(channel + block_, channels.last)};
        arithmetic_.multiply_positions({tiles, tile_pitch(), layout_.tiles_plane}, {offsets_.data(), groups[g].size()},
                                       block, {sums, block_, layout_.sums_plane}, layout_.own.in(scratch));
        for_each_run(groups[g], [&](Interval run, std::size_t top, std::size_t left) {
          arithmetic_.transform_outputs(
              {sums + run.first * block_, block_, layout_.sums_plane},
              {target + (top * breadth + left) * outputs + channel, run.size(), breadth * outputs, outputs},
              {height - top, breadth - left, block});
        });
      }
    }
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

  Arithmetic arithmetic_;
  std::size_t side_, block_;
  ConvShape shape_, tiled_;  // `tiled_` is `shape_` with its output rounded up to whole tiles.
  Chunks bands_;
  Buffer<std::size_t> offsets_;  // Where each tile of a group starts, within one position's transformed inputs.
  Layout layout_;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
