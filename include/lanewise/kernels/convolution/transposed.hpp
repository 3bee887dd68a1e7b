// Transposed convolution. A band of input rows is staged once, and each phase of the output is then computed from it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/convolution/depthwise.hpp"
#include "lanewise/kernels/convolution/groups.hpp"
#include "lanewise/kernels/convolution/phases.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class TransposedConvolution {
  using Matrix = PackedMatrix<Storage, Arch>;
  using Input = typename Matrix::Input;
  using Depthwise = DepthwiseRows<Storage, Arch>;
  using Keep = Shift<Storage, Storage, Arch>;
  static constexpr std::size_t width = lane_count<Arch>;

 public:
  LANEWISE_COLD TransposedConvolution(const TransposedLayer& layer, bool planar, FilterReader reader, PlanMemory memory)
      : rows_(layer.rows, memory),
        columns_(layer.columns, memory),
        shape_{layer.images, layer.inputs, layer.filter.outputs.extent, layer.groups, {rows_.window, columns_.window}},
        zero_point_(reader.types().input.zero_point) {
    const Filter& filter = layer.filter;
    const std::size_t outputs = shape_.outputs, phases = rows_.size() * columns_.size();
    if (outputs == 0) return;
    shape_.planar_input = planar && shape_.inputs > 1 && shape_.input_pixels() > 1;
    shape_.planar_output = planar && outputs > 1;
    const bool depthwise = suits_depthwise(filter, layer.groups) && outputs == layer.inputs;
    if (depthwise) depthwise_ = Buffer<Depthwise>(phases, memory);
    else matrices_ = Buffer<Matrix>(phases, memory);
    pack(filter, reader, memory);
    slices_ = depthwise ? Chunks{outputs, outputs} : channel_slices(outputs, layer.groups, 64);

    // A band's inputs and outputs should stay in cache, but a band should have enough pixels to be worth the cost of
    // reading the weights.
    const std::size_t breadth = columns_.window.output, pitch = shape_.staged_width() * shape_.inputs;
    const std::size_t row_results =
        saturating_product(std::min(rows_.stride, rows_.output), columns_.output * slices_.chunk);
    const std::size_t budget = std::clamp<std::size_t>(filter.depth() * outputs, 8192, 65536);
    const std::size_t fitting = std::min(budget / std::max<std::size_t>(pitch, 1), 65536 / row_results);
    const std::size_t height =
        std::max({std::min(fitting, most_windows / breadth), divide_up(24, breadth), rows_.window.taps / 2});
    bands_ = {rows_.window.output, divide_up(rows_.window.output, divide_up(rows_.window.output, height))};
    offsets_ = Buffer<std::size_t>(by_rows() ? breadth : bands_.chunk * breadth, memory);
    for (std::size_t i = 0; i < offsets_.size(); ++i) offsets_[i] = i / breadth * pitch + i % breadth * shape_.inputs;

    const auto bytes = [](std::size_t count, std::size_t size) { return round_up((count + width) * size, cache_line); };
    staged_at_ = bytes(offsets_.size(), sizeof(std::int32_t));
    for (const Depthwise& phase : depthwise_) staged_at_ = std::max(staged_at_, phase.scratch_bytes());
    // The depthwise kernel may read on into one more row.
    block_at_ = staged_at_ + bytes((rows_.window.reach(bands_.chunk) + (depthwise ? 1 : 0)) * pitch, sizeof(Input));
    results_at_ = block_at_ + bytes(offsets_.size() * slices_.chunk, sizeof(Storage));
    const std::size_t results = bands_.chunk * row_results;
    work_ = {shape_.images * bands_.count() * slices_.count(),
             saturating_product(results, 1 + filter.depth() / std::max<std::size_t>(phases, 1) / 8),
             results_at_ + (shape_.planar_output ? results * sizeof(Storage) : 0)};
  }

  static std::size_t bytes(const TransposedLayer& layer) {
    const TransposedAxis &rows = layer.rows, &columns = layer.columns;
    const std::size_t phases = std::min(rows.taps, rows.stride) * std::min(columns.taps, columns.stride);
    const std::size_t windows =
        most_windows + columns.output + 16 * std::min(rows.output, rows.taps * rows.dilation + rows.input);
    return packed_bytes(layer.filter, layer.groups, phases + 2) +
           std::min(saturating_product(phases + 1, sizeof(Matrix) + sizeof(Depthwise) + 2 * sizeof(Phase)),
                    max_elements) +
           std::min(saturating_product(windows, sizeof(std::size_t)), max_elements);
  }

  // A unit is a slice of the output channels, over one band.
  const Work& work() const { return work_; }

  // Without `Planar`, the transposing kernels are not compiled.
  template <bool Planar>
  void run(const Storage* input, Storage* output, Interval units, std::byte* scratch) const {
    const std::size_t slices = slices_.count(), bands = bands_.count(), plane = rows_.output * columns_.output;
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t image = unit / slices / bands;
      const Interval band = bands_[unit / slices % bands], slice = slices_[unit % slices];
      const auto stage = [&]<class To>(Shift<Storage, To, Arch> recoder) {
        stage_band<Planar>(recoder, input + image * shape_.input_pixels() * shape_.inputs,
                           reinterpret_cast<To*>(scratch + staged_at_), static_cast<To>(zero_point_ + recoder.shift),
                           band, shape_);
      };
      if (depthwise_.size() > 0) stage(Keep{});
      else if (unit == units.first || slice.first == 0)
        stage(Shift<Storage, Input, Arch>{Matrix::input_shift(zero_point_)});

      const std::size_t first = band.first * rows_.stride * columns_.output;
      const std::size_t pixels = std::min(band.last * rows_.stride, rows_.output) * columns_.output - first;
      Storage* const target = output + image * plane * shape_.outputs;
      if constexpr (Planar) {
        if (shape_.planar_output) {
          auto* const results = reinterpret_cast<Storage*>(scratch + results_at_);
          run_band(band, pixels, slice, {results, slice.size()}, scratch);
          transpose_rows(Keep{}, results, target + slice.first * plane + first,
                         {pixels, slice.size(), slice.size(), plane});
          continue;
        }
      }
      run_band(band, pixels, slice, {target + first * shape_.outputs + slice.first, shape_.outputs}, scratch);
    }
  }

 private:
  static constexpr std::size_t most_windows = 512;

  // Whether a phase's rows are long enough to fill the matrix kernel's tiles. Such rows are multiplied one at a time,
  // straight into the output.
  bool by_rows() const { return columns_.window.output >= 14; }

  void pack(const Filter& filter, FilterReader& reader, PlanMemory memory) {
    const std::size_t breadth = shape_.staged_width();
    Filter part = filter;
    std::size_t index = 0;
    for (const Phase& y : rows_) {
      for (const Phase& x : columns_) {
        part.height = rows_.part(y, filter.height);
        part.width = columns_.part(x, filter.width);
        reader.select(part, y.last_tap * filter.height.stride + x.last_tap * filter.width.stride, memory);
        if (depthwise_.size() > 0) {
          const WindowAxis down{.input = rows_.window.taps, .taps = y.taps, .dilation = rows_.spacing};
          const WindowAxis across{.input = breadth, .output = x.outputs, .taps = x.taps, .dilation = columns_.spacing};
          depthwise_[index++] = Depthwise({down, across}, {0, shape_.outputs}, reader, memory);
          continue;
        }
        const std::size_t pixels = shape_.groups == 1 && columns_.spacing == 1 ? x.taps : 1, in_row = x.taps / pixels;
        Buffer<Segment> segments(y.taps * in_row, memory);
        for (std::size_t i = 0; i < segments.size(); ++i) {
          const std::size_t first =
              (i / in_row * rows_.spacing * breadth + i % in_row * columns_.spacing) * shape_.inputs;
          segments[i] = {first, first + pixels * filter.inputs.extent};
        }
        matrices_[index++] = Matrix(reader, {segments.data(), segments.size()}, shape_.groups, shape_.outputs, memory);
      }
    }
    if (!rows_.has_gaps() && !columns_.has_gaps()) return;
    part.height.extent = 0;
    reader.select(part, 0, memory);
    bias_ = Matrix(reader, {}, 1, shape_.outputs, memory);
  }

  // Computes every phase of a band, which has `pixels` output pixels. `target` points at the first of them.
  void run_band(Interval band, std::size_t pixels, Interval slice, OutputRows<Storage> target,
                std::byte* scratch) const {
    if (rows_.has_gaps() || columns_.has_gaps()) fill_with_bias(pixels, slice, target, scratch);
    std::size_t index = 0;
    for (const Phase& y : rows_) {
      const std::size_t height = saturating_sub(std::min(band.last, y.outputs), band.first);
      for (const Phase& x : columns_) {
        if (height > 0) {
          run_phase(index, (y.origin * shape_.staged_width() + x.origin) * shape_.inputs, height, x.outputs, slice,
                    {target.output + (y.first * columns_.output + x.first) * target.stride, target.stride}, scratch);
        }
        ++index;
      }
    }
  }

  // Pixels that no tap reaches hold the bias alone.
  void fill_with_bias(std::size_t pixels, Interval slice, OutputRows<Storage> target, std::byte* scratch) const {
    auto* const bias = reinterpret_cast<Storage*>(scratch + block_at_);
    const InputRows<Input> none{reinterpret_cast<const Input*>(scratch), offsets_.data(), 1, nullptr};
    const std::size_t skipped = slice.first % width;
    multiply(bias_, none, slice.first / width, skipped + slice.size(), {bias, 0});
    copy_rows(Keep{}, bias + skipped, target.output, {pixels, slice.size(), 0, target.stride});
  }

  // Computes `height` rows of `count` outputs of phase `index`. The first window starts `origin` elements into the
  // staged band.
  void run_phase(std::size_t index, std::size_t origin, std::size_t height, std::size_t count, Interval slice,
                 OutputRows<Storage> target, std::byte* scratch) const {
    const std::size_t breadth = columns_.window.output, pitch = shape_.staged_width() * shape_.inputs;
    const std::size_t down = rows_.stride * columns_.output * target.stride, across = columns_.stride * target.stride;
    auto* const block = reinterpret_cast<Storage*>(scratch + block_at_);
    const auto scatter = [&](const Storage* row, std::size_t y) {
      copy_rows(Keep{}, row, target.output + y * down, {count, slice.size(), slice.size(), across});
    };
    const auto product = [&](std::size_t y, std::size_t windows, OutputRows<Storage> to) {
      const auto* const staged = reinterpret_cast<const Input*>(scratch + staged_at_) + origin + y * pitch;
      multiply_slice(matrices_[index], InputRows<Input>{staged, offsets_.data(), windows, nullptr},
                     shape_.inputs / shape_.groups, slice, to, reinterpret_cast<std::int32_t*>(scratch));
    };
    if (depthwise_.size() > 0) {
      const auto* const staged = reinterpret_cast<const Storage*>(scratch + staged_at_) + origin;
      for (std::size_t y = 0; y < height; ++y) {
        depthwise_[index].run(staged + y * pitch, rows_.window.taps, 0, block, scratch);
        scatter(block, y);
      }
    } else if (by_rows()) {
      for (std::size_t y = 0; y < height; ++y) product(y, count, {target.output + y * down, across});
    } else if (breadth == 1) {
      product(0, height, {target.output, down});
    } else {
      product(0, height * breadth, {block, slice.size()});
      for (std::size_t y = 0; y < height; ++y) scatter(block + y * breadth * slice.size(), y);
    }
  }

  AxisPhases rows_, columns_;
  ConvShape shape_;  // The shape of an ordinary convolution that reads the inputs of all the phases.
  int zero_point_;
  Buffer<Matrix> matrices_;      // The weights of each phase, unless the layer is depthwise.
  Buffer<Depthwise> depthwise_;  // The kernel of each phase, if the layer is depthwise.
  Matrix bias_;                  // A matrix with biases and no weights, for the pixels that no tap reaches.
  Chunks bands_, slices_;
  Buffer<std::size_t> offsets_;  // Where each window starts: for one row if by_rows(), and otherwise for a whole band.
  // Byte offsets in scratch memory, which holds the kernel's own scratch, then the staged band, a block of one phase's
  // outputs, and the results that are to be transposed.
  std::size_t staged_at_ = 0, block_at_ = 0, results_at_ = 0;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
