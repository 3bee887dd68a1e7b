// Convolution as a matrix product whose rows are windows into a band of the input, so nothing is copied once per tap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Where a window's taps lie in a band: one run for each row of the window if its pixels are adjacent, else for each
// pixel.
inline Buffer<Segment> window_runs(const ConvShape& shape, std::pmr::memory_resource* memory) {
  const WindowAxis &rows = shape.window.rows, &columns = shape.window.columns;
  const std::size_t pixels = shape.groups == 1 && columns.dilation == 1 ? columns.taps : 1;
  Buffer<Segment> runs(rows.taps * columns.taps / pixels, memory);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::size_t y = i * pixels / columns.taps, x = i * pixels % columns.taps;
    const std::size_t first = (y * rows.dilation * shape.staged_width() + x * columns.dilation) * shape.inputs;
    runs[i] = {first, first + pixels * shape.inputs / shape.groups};
  }
  return runs;
}

// A band should stay in cache while every column of weights passes over it, and be large enough to repay that pass.
inline std::size_t choose_band_height(const ConvShape& shape, std::size_t input_size, std::size_t weight_bytes,
                                      std::size_t tile_rows) {
  const WindowAxis& rows = shape.window.rows;
  const std::size_t budget = std::clamp<std::size_t>(2 * weight_bytes, 16384, 262144);
  const std::size_t row_size =
      saturating_product(std::min(rows.stride, rows.input), shape.staged_width() * shape.inputs);
  const std::size_t row_pixels = shape.window.columns.output;
  const std::size_t fewest = std::max(divide_up(4 * tile_rows, row_pixels), rows.span() / rows.stride);
  const std::size_t height =
      std::max(std::min(budget / input_size / std::max<std::size_t>(row_size, 1), 1024 / row_pixels), fewest);
  const std::size_t even = divide_up(rows.output, std::max<std::size_t>(divide_up(rows.output, height), 1));
  return std::clamp<std::size_t>(row_pixels == 1 ? round_up(even, tile_rows) : even, 1,
                                 std::max<std::size_t>(rows.output, 1));
}

template <class Storage, class Arch>
class Convolution {
  using Matrix = PackedMatrix<Storage, Arch>;
  using Input = typename Matrix::Input;

 public:
  Convolution() = default;

  Convolution(const ConvShape& shape, FilterReader reader, std::pmr::memory_resource* memory)
      : shape_(shape), input_shift_(Matrix::input_shift(reader.types().input.zero_point)) {
    const Buffer<Segment> runs = window_runs(shape, memory);
    matrix_ = Matrix(reader, {runs.data(), runs.size()}, shape.groups, shape.outputs, memory);
    // In place, a word that runs past its segment could run past the input too.
    staged_ = !std::same_as<Input, Storage> || shape.planar_input || shape.reads_padding() ||
              runs[0].size() % Matrix::step != 0;

    const WindowAxis &rows = shape.window.rows, &columns = shape.window.columns;
    const std::size_t weight_bytes = matrix_.weights.size() * sizeof(typename Matrix::Weight);
    bands_ = {rows.output, choose_band_height(shape, sizeof(Input), weight_bytes, Native<Arch>::tile_rows)};
    offsets_ = Buffer<std::size_t>(bands_.chunk * columns.output, memory);
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      offsets_[i] = (i / columns.output * rows.stride * shape.staged_width() + i % columns.output * columns.stride) *
                    shape.inputs;
    }
    blocks_ = {matrix_.group_outputs,
               std::max<std::size_t>(tile_columns<Storage, Arch>(offsets_.size()), 2) * Matrix::width};

    const std::size_t staged_size = rows.reach(bands_.chunk) * shape.staged_width() * shape.inputs + Matrix::step;
    terms_at_ = staged_ ? round_up(staged_size * sizeof(Input), cache_line) : 0;
    block_at_ =
        terms_at_ + (matrix_.weight_zero != 0 ? round_up(offsets_.size() * sizeof(std::int32_t), cache_line) : 0);
    work_ = {shape.images * bands_.count() * shape.groups * blocks_.count(),
             offsets_.size() * blocks_.chunk * (1 + matrix_.column_size / (Matrix::width * Matrix::step) / 8),
             block_at_ + (shape.planar_output ? offsets_.size() * blocks_.chunk * sizeof(Storage) : 0)};
  }

  // A unit is a block of one group's output channels, over one band.
  const Work& work() const { return work_; }

  // Without `Planar`, the transposing kernels are not compiled.
  template <bool Planar>
  void run(const Storage* input, Storage* output, Interval units, std::byte* scratch) const {
    const std::size_t group_blocks = blocks_.count(), band_units = shape_.groups * group_blocks, bands = bands_.count();
    for (std::size_t unit = units.first; unit < units.last;) {
      const std::size_t image = unit / band_units / bands;
      const Interval band = bands_[unit / band_units % bands];
      const Input* const pixels = prepare<Planar>(input + image * shape_.input_pixels() * shape_.inputs, band, scratch);
      do {
        const std::size_t block = unit % group_blocks, count = std::min(group_blocks - block, units.last - unit);
        run_group<Planar>(pixels, output + image * shape_.output_pixels() * shape_.outputs, band,
                          unit % band_units / group_blocks, blocks_.elements(block, block + count), scratch);
        unit += count;
      } while (unit < units.last && unit % band_units != 0);
    }
  }

 private:
  template <bool Planar>
  const Input* prepare(const Storage* image, Interval band, std::byte* scratch) const {
    if constexpr (std::same_as<Input, Storage>) {
      if (!staged_) return image + band.first * shape_.window.rows.stride * shape_.window.columns.input * shape_.inputs;
    }
    auto* const staged = reinterpret_cast<Input*>(scratch);
    stage_band<Planar>(Shift<Storage, Input, Arch>{input_shift_}, image, staged, static_cast<Input>(matrix_.input_zero),
                       band, shape_);
    return staged;
  }

  template <bool Planar>
  void run_group(const Input* pixels, Storage* image, Interval band, std::size_t group, Interval channels,
                 [[maybe_unused]] std::byte* scratch) const {
    const std::size_t row_pixels = shape_.window.columns.output, first_pixel = band.first * row_pixels;
    const std::size_t first_output = group * matrix_.group_outputs;
    InputRows<Input> rows{pixels + group * (shape_.inputs / shape_.groups), offsets_.data(), band.size() * row_pixels,
                          nullptr};
    if constexpr (Matrix::step == 4) {
      if (matrix_.weight_zero != 0) {
        auto* const terms = reinterpret_cast<std::int32_t*>(scratch + terms_at_);
        sum_zero_point_terms(matrix_, rows, terms);
        rows.zero_point_terms = terms;
      }
    }
    const auto column = [&](std::size_t channel) { return group * matrix_.group_columns + channel / Matrix::width; };
    if constexpr (Planar) {
      if (shape_.planar_output) {
        auto* const block = reinterpret_cast<Storage*>(scratch + block_at_);
        for (std::size_t channel = channels.first; channel < channels.last; channel += blocks_.chunk) {
          const std::size_t count = std::min(blocks_.chunk, channels.last - channel);
          multiply(matrix_, rows, column(channel), count, {block, blocks_.chunk});
          transpose_rows(Shift<Storage, Storage, Arch>{}, block,
                         image + (first_output + channel) * shape_.output_pixels() + first_pixel,
                         {rows.count, count, blocks_.chunk, shape_.output_pixels()});
        }
        return;
      }
    }
    multiply(matrix_, rows, column(channels.first), channels.size(),
             {image + first_pixel * shape_.outputs + first_output + channels.first, shape_.outputs});
  }

  ConvShape shape_;
  int input_shift_ = 0;
  Matrix matrix_;
  bool staged_ = false;
  Chunks bands_, blocks_;
  Buffer<std::size_t> offsets_;              // Of each window in a band.
  std::size_t terms_at_ = 0, block_at_ = 0;  // Scratch holds the staged band, zero-point terms and a block of outputs.
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
