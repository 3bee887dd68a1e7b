// Runs the depthwise kernels for any layout and depth multiplier, a band of rows at a time. Planar data is transposed,
// and with a multiplier of m each input channel is repeated m times, so the kernels see one input for each output.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <optional>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/convolution/depthwise_kernels.hpp"
#include "lanewise/kernels/matrix/finish.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class DepthwiseBands {
  using Rows = DepthwiseRows<Storage, Arch>;
  using Square = DepthwiseSquare<Storage, Arch>;

 public:
  struct Method {
    LayerTypes types;
    Filter filter;
    std::size_t group_outputs = 1;      // The output channels that are computed together.
    typename Square::Kernels square{};  // Null if the square kernel is not to be tried.
    typename Rows::Kernel sliding = nullptr;
    friend bool operator==(const Method&, const Method&) = default;
  };

  // The weights of one group of channels. They are packed in `square` if the square kernel is used, and otherwise in
  // `rows`. The other member is empty.
  struct PackedGroup {
    typename Square::Packed square;
    typename Rows::Packed rows;
  };

  static Method method(const ConvShape& shape, const LayerTypes& types, const Filter& filter,
                       const DepthwiseKernels<Storage, Arch>& available) {
    if (shape.outputs == 0) return {types, filter};
    const Layout layout = lay_out(shape);
    Method chosen{types, filter, layout.groups.chunk * (shape.outputs / shape.inputs)};
    if (!layout.patches && Square::repays(shape.window)) chosen.square = available.square;
    chosen.sliding = available.sliding(layout.window.columns);
    return chosen;
  }

  LANEWISE_COLD static Buffer<PackedGroup> pack(const Method& method, const WeightsView& weights,
                                                const WeightsView& bias, std::pmr::memory_resource* memory) {
    FilterReader reader(method.types, method.filter, weights, bias, memory);
    const Chunks channels{method.filter.outputs.extent, method.group_outputs};
    Buffer<PackedGroup> groups(channels.count(), memory);
    for (std::size_t g = 0; g < groups.size(); ++g) {
      auto& [square, rows] = groups[g];
      if (method.square.usual[0] != nullptr) square = {reader, channels[g], method.square, memory};
      if (!square) rows = {reader, channels[g], method.sliding, memory};
    }
    return groups;
  }

  LANEWISE_COLD DepthwiseBands(const ConvShape& shape, const Buffer<PackedGroup>& packed,
                               const DepthwiseKernels<Storage, Arch>& available, std::pmr::memory_resource* memory)
      : shape_(shape), available_(available), multiplier_(shape.inputs == 0 ? 1 : shape.outputs / shape.inputs) {
    if (shape.outputs == 0) return;
    const Layout layout = lay_out(shape);
    groups_ = layout.groups;
    bands_ = layout.bands;
    patches_ = layout.patches;
    kernels_ = Buffer<Kernel>(groups_.count(), memory);
    for (std::size_t g = 0; g < kernels_.size(); ++g) {
      auto& [square, rows] = kernels_[g];
      if (packed[g].square) square = {shape.window, packed[g].square};
      else rows = {layout.window, packed[g].rows};
      staged_at_ = std::max(staged_at_, square ? square.scratch_bytes() : rows.scratch_bytes());
    }
    // A small image has too few rows to share out evenly, so its channels are shared out instead.
    if (kernels_[0].square && in_place(shape) && !stages(shape) && bands_.length < 16 && shape.outputs >= 4 * slice) {
      slices_ = shape.outputs / slice;
      bands_.chunk = bands_.length;
    }

    const std::size_t outputs = groups_.chunk * multiplier_;
    const auto band_bytes = [&](std::size_t channels) {
      return round_up((layout.input_pixels * channels + overrun) * sizeof(Storage), cache_line);
    };
    repeated_at_ = staged_at_ + (patches_ || stages(shape) ? band_bytes(groups_.chunk) : 0);
    results_at_ = repeated_at_ + (multiplier_ > 1 ? band_bytes(outputs) : 0);
    const std::size_t results = bands_.chunk * layout.window.columns.output * outputs;
    work_ = {shape.images * (patches_ ? patches_->count() : groups_.count() * bands_.count() * slices_),
             saturating_product(results / slices_, shape.window.rows.taps * shape.window.columns.taps / 4 + 1),
             results_at_ + (patches_ || shape.planar_output ? results * sizeof(Storage) : 0)};
  }

  // An upper bound on the bytes that packing and the constructor allocate. Each channel takes a word for each
  // tap and eight more words, plus four more rows of the window if the square kernel suits it.
  static std::size_t bytes(const ConvShape& shape) {
    if (shape.outputs == 0) return 0;
    const std::size_t groups = lay_out(shape).groups.count(), taps = shape.window.rows.taps * shape.window.columns.taps;
    const std::size_t more = 8 + (Square::suits(shape.window) ? 4 * shape.window.columns.taps : 0);
    const std::size_t words = saturating_product(shape.outputs + (overrun + 1) * groups, taps + more);
    return std::min(saturating_product(words, sizeof(float)), max_elements) +
           groups * (sizeof(Kernel) + sizeof(PackedGroup) + cache_line);
  }

  // A unit is one band of one group or slice of channels, or one patch.
  const Work& work() const { return work_; }

  void run(const Storage* input, Storage* output, Interval units, std::byte* scratch, Finish finish = nullptr) const {
    if (patches_) return run_patches(input, output, units, scratch, finish);
    const WindowAxis &rows = shape_.window.rows, &columns = shape_.window.columns;
    const auto area = [&](std::size_t offset) { return reinterpret_cast<Storage*>(scratch + offset); };
    const Storage* const end = input + shape_.images * shape_.input_pixels() * shape_.inputs;
    const std::size_t bands = bands_.count();
    for (std::size_t unit = units.first / slices_; unit * slices_ < units.last; ++unit) {
      const std::size_t image = unit / bands / kernels_.size(), group = unit / bands % kernels_.size();
      const Kernel& kernel = kernels_[group];
      const std::size_t first = image * shape_.inputs + groups_[group].first, inputs = groups_[group].size(),
                        outputs = inputs * multiplier_;
      const Interval band = bands_[unit % bands],
                     ys = rows.inputs_among(band.first * rows.stride, rows.reach(band.size()));
      const std::size_t pixels = ys.size() * columns.input;
      if (unit * slices_ <= units.first || kernels_.size() > 1) kernel.prepare(scratch);
      // The last slice takes the channels that are left over.
      const Interval channels{saturating_sub(units.first, unit * slices_) * slice,
                              (unit + 1) * slices_ <= units.last ? outputs : units.last % slices_ * slice};

      const Storage* source =
          input + first * shape_.input_pixels() + ys.first * columns.input * (shape_.planar_input ? 1 : inputs);
      if (shape_.planar_input) {
        available_.transpose({}, source, area(staged_at_), {inputs, pixels, shape_.input_pixels(), inputs});
        source = area(staged_at_);
      } else if (repeated_at_ != staged_at_ && static_cast<std::size_t>(end - source) < pixels * inputs + overrun) {
        std::copy_n(source, pixels * inputs, area(staged_at_));
        source = area(staged_at_);
      }
      source = repeat(source, pixels * inputs, scratch);

      Storage* const target = output + first * multiplier_ * shape_.output_pixels() +
                              band.first * columns.output * (shape_.planar_output ? 1 : outputs);
      Storage* const results = shape_.planar_output ? area(results_at_) : target;
      for (std::size_t y = 0, count = 1; y < band.size(); y += count) {
        const std::size_t top = (band.first + y) * rows.stride - rows.before - ys.first;
        Storage* const row = results + y * columns.output * outputs;
        if (kernel.square) {
          count = std::min(most_sweep_rows, band.size() - y);
          kernel.square.run(source, ys.size(), top, count, channels, row, scratch);
        } else {
          kernel.rows.run(source, ys.size(), top, row, scratch);
        }
      }
      if (shape_.planar_output)
        available_.transpose({}, results, target,
                             {band.size() * columns.output, outputs, outputs, shape_.output_pixels()});
      if (finish) (*finish)(shape_.output_block(target, {0, band.size() * columns.output}, channels));
    }
  }

 private:
  static constexpr std::size_t overrun = Square::lanes, slice = 32;

  // The kernel for one group of channels. Only one of `square` and `rows` is in use, and the other is empty.
  struct Kernel {
    void prepare(std::byte* scratch) const { square ? square.prepare(scratch) : rows.prepare(scratch); }

    Square square;
    Rows rows;
  };

  struct Layout {
    Window window;  // The window as the kernel sees it: over the image, or over a staged patch.
    Chunks groups, bands;
    std::size_t input_pixels;  // The most input pixels that one unit reads.
    std::optional<Patches> patches;
  };

  // Whether any input may need staging. Planar input does. Also, the kernel may read past the last channel unless the
  // channels are a multiple of `overrun`, so a band at the very end of such a tensor is staged too.
  static bool stages(const ConvShape& shape) {
    return shape.planar_input || (shape.outputs == shape.inputs && shape.inputs % overrun != 0);
  }

  static bool in_place(const ConvShape& shape) {
    return !shape.planar_input && !shape.planar_output && shape.outputs == shape.inputs;
  }

  static Layout lay_out(const ConvShape& shape) {
    const WindowAxis &rows = shape.window.rows, &columns = shape.window.columns;
    // Planar channels are taken a few at a time, so that a band can be tall and still stay in cache.
    const bool planar = shape.planar_input && shape.planar_output;
    const std::size_t inputs =
        planar ? std::min<std::size_t>(shape.inputs, columns.input < 28 ? 64 : 32) : shape.inputs;
    const std::size_t pixel_bytes = inputs * (shape.outputs / shape.inputs) * sizeof(Storage);
    const std::size_t fitting = 98304 / saturating_product(columns.input, pixel_bytes) / rows.stride;
    const std::size_t tall = std::max(fitting / 2, divide_up(rows.span(), rows.stride)) * 2;
    const std::size_t height = std::min(in_place(shape) ? most_sweep_rows : tall, rows.output);
    const std::size_t pixels = std::min(rows.reach(height), rows.input) * columns.input;
    // The most pixels in any one scratch buffer. Even a layer that runs in place needs a row of zeros for its padding.
    const std::size_t held =
        std::max({in_place(shape) && !stages(shape) ? 0 : pixels, rows.reads_padding() ? columns.input : 0,
                  shape.planar_output ? height * columns.output : 0});
    if (!needs_patches(shape, saturating_product(held, pixel_bytes)))
      return {shape.window, {shape.inputs, inputs}, {rows.output, height}, pixels, {}};
    const Patches patches(shape.window, shape.outputs * sizeof(Storage));
    const Window& window = patches.window();
    return {window,
            {shape.inputs, shape.inputs},
            {rows.output, window.rows.output},
            window.rows.input * window.columns.input,
            patches};
  }

  // Repeats each element `multiplier_` times, by transposing that many copies of one row.
  // With a multiplier of 2, [a b c] becomes [a a b b c c].
  const Storage* repeat(const Storage* source, std::size_t elements, std::byte* scratch) const {
    if (multiplier_ == 1) return source;
    auto* const repeated = reinterpret_cast<Storage*>(scratch + repeated_at_);
    available_.transpose({}, source, repeated, {multiplier_, elements, 0, multiplier_});
    return repeated;
  }

  LANEWISE_NOINLINE void run_patches(const Storage* input, Storage* output, Interval units, std::byte* scratch,
                                     Finish finish) const {
    const WindowAxis &rows = patches_->window().rows, &columns = patches_->window().columns;
    const std::size_t outputs = shape_.outputs;
    auto* const staged = reinterpret_cast<Storage*>(scratch + staged_at_);
    auto* const results = reinterpret_cast<Storage*>(scratch + results_at_);
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t image = unit / patches_->count(), patch = unit % patches_->count();
      const Interval pixels = patches_->outputs(patch);
      available_.stage_patch({}, input + image * shape_.input_pixels() * shape_.inputs, staged, kernels_[0].rows.zero(),
                             *patches_, patch, shape_);
      const Storage* const source = repeat(staged, rows.input * columns.input * shape_.inputs, scratch);
      for (std::size_t y = 0; y * columns.output < pixels.size(); ++y)
        kernels_[0].rows.run(source, rows.input, y * rows.stride, results + y * columns.output * outputs, scratch);
      Storage* const target = output + image * shape_.output_pixels() * outputs;
      if (shape_.planar_output)
        available_.transpose({}, results, target + pixels.first,
                             {pixels.size(), outputs, outputs, shape_.output_pixels()});
      else std::copy_n(results, pixels.size() * outputs, target + pixels.first * outputs);
      if (finish) (*finish)(shape_.output_block(target, pixels, {0, outputs}));
    }
  }

  ConvShape shape_;
  DepthwiseKernels<Storage, Arch> available_{};
  std::size_t multiplier_ = 1, slices_ = 1;
  Chunks groups_, bands_;
  std::optional<Patches> patches_;
  Buffer<Kernel> kernels_;  // One for each group.
  // Byte offsets in scratch memory, which holds the kernel's own scratch, then the staged inputs with their channels
  // adjacent, then the repeated inputs, then the results.
  std::size_t staged_at_ = 0, repeated_at_ = 0, results_at_ = 0;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
