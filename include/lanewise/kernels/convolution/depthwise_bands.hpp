// Brings any layout and depth multiplier to the depthwise kernel, a band of rows at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/convolution/depthwise.hpp"
#include "lanewise/kernels/convolution/shape.hpp"
#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/kernels/copy/transpose.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class DepthwiseBands {
 public:
  DepthwiseBands() = default;

  DepthwiseBands(const ConvShape& shape, FilterReader reader, std::pmr::memory_resource* memory)
      : shape_(shape), multiplier_(shape.inputs == 0 ? 1 : shape.outputs / shape.inputs) {
    if (shape.outputs == 0) return;
    const WindowAxis &rows = shape.window.rows, &columns = shape.window.columns;
    // Planes go a few at a time, so that a band can be tall and still stay in cache.
    const bool planar = shape.planar_input && shape.planar_output;
    groups_ = {shape.inputs, planar ? std::min<std::size_t>(shape.inputs, columns.input < 28 ? 64 : 32) : shape.inputs};
    rows_ = Buffer<Rows>(groups_.count(), memory);
    for (std::size_t g = 0; g < rows_.size(); ++g)
      rows_[g] = Rows(shape.window, {groups_[g].first * multiplier_, groups_[g].last * multiplier_}, reader, memory);

    const std::size_t outputs = groups_.chunk * multiplier_;
    const std::size_t fitting = 98304 / (columns.input * outputs * sizeof(Storage)) / rows.stride;
    const bool in_place = !shape.planar_input && !shape.planar_output && multiplier_ == 1;
    bands_ = {rows.output,
              in_place ? 1 : std::min(std::max(fitting, 2 * divide_up(rows.span(), rows.stride)), rows.output)};
    const std::size_t pixels = std::min(rows.reach(bands_.chunk), rows.input) * columns.input;

    // The kernel reads on past the last channel, so the end of a tensor whose channels are ragged is staged too.
    const bool stages = shape.planar_input || (multiplier_ == 1 && shape.inputs % width != 0);
    const auto bytes = [&](std::size_t channels) {
      return round_up((pixels * channels + width) * sizeof(Storage), cache_line);
    };
    for (const Rows& group : rows_) staged_at_ = std::max(staged_at_, group.scratch_bytes());
    repeated_at_ = staged_at_ + (stages ? bytes(groups_.chunk) : 0);
    results_at_ = repeated_at_ + (multiplier_ > 1 ? bytes(outputs) : 0);
    const std::size_t results = bands_.chunk * columns.output * outputs;
    work_ = {shape.images * groups_.count() * bands_.count(),
             saturating_product(results, rows.taps * columns.taps / 4 + 1),
             results_at_ + (shape.planar_output ? results * sizeof(Storage) : 0)};
  }

  // A unit is one band of one group of channels.
  const Work& work() const { return work_; }

  void run(const Storage* input, Storage* output, Interval units, std::byte* scratch) const {
    const WindowAxis &rows = shape_.window.rows, &columns = shape_.window.columns;
    const Shift<Storage, Storage, Arch> keep;
    const auto area = [&](std::size_t offset) { return reinterpret_cast<Storage*>(scratch + offset); };
    const Storage* const end = input + shape_.images * shape_.input_pixels() * shape_.inputs;
    const std::size_t bands = bands_.count();
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t image = unit / bands / rows_.size(), group = unit / bands % rows_.size();
      const std::size_t first = image * shape_.inputs + groups_[group].first, inputs = groups_[group].size(),
                        outputs = inputs * multiplier_;
      const Interval band = bands_[unit % bands],
                     ys = rows.inputs_among(band.first * rows.stride, rows.reach(band.size()));
      const std::size_t pixels = ys.size() * columns.input;
      if (unit == units.first || rows_.size() > 1) rows_[group].prepare(scratch);

      const Storage* source =
          input + first * shape_.input_pixels() + ys.first * columns.input * (shape_.planar_input ? 1 : inputs);
      if (shape_.planar_input) {
        transpose_rows(keep, source, area(staged_at_), {inputs, pixels, shape_.input_pixels(), inputs});
        source = area(staged_at_);
      } else if (repeated_at_ != staged_at_ && static_cast<std::size_t>(end - source) < pixels * inputs + width) {
        std::copy_n(source, pixels * inputs, area(staged_at_));
        source = area(staged_at_);
      }
      if (multiplier_ > 1) {
        // Transposing several copies of one row repeats each of its elements.
        transpose_rows(keep, source, area(repeated_at_), {multiplier_, pixels * inputs, 0, multiplier_});
        source = area(repeated_at_);
      }

      Storage* const target = output + first * multiplier_ * shape_.output_pixels() +
                              band.first * columns.output * (shape_.planar_output ? 1 : outputs);
      Storage* const results = shape_.planar_output ? area(results_at_) : target;
      for (std::size_t y = 0; y < band.size(); ++y) {
        rows_[group].run(source, ys.size(), (band.first + y) * rows.stride - rows.before - ys.first,
                         results + y * columns.output * outputs, scratch);
      }
      if (shape_.planar_output)
        transpose_rows(keep, results, target, {band.size() * columns.output, outputs, outputs, shape_.output_pixels()});
    }
  }

 private:
  using Rows = DepthwiseRows<Storage, Arch>;
  static constexpr std::size_t width = lane_count<Arch>;

  ConvShape shape_;
  std::size_t multiplier_ = 1;
  Chunks groups_, bands_;
  Buffer<Rows> rows_;  // One for each group.
  // Scratch holds what the rows need, then interleaved inputs, repeated inputs and results.
  std::size_t staged_at_ = 0, repeated_at_ = 0, results_at_ = 0;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
