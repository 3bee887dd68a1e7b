// Convolution along one axis, whose length may differ from run to run, and whose padding may be a stream's history.
//
// The kernel works on a band of output steps at a time. The inputs that a band reads are staged with each step's
// channels adjacent, and tap k's inputs start k * pitch steps in. The pitch is the dilation, or less if the dilation
// would leave unread steps between taps. For example, 50 outputs at stride 1 and dilation 200 read steps 0 to 49, 200
// to 249 and so on, which are staged with a pitch of 50.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "lanewise/kernels/convolution/block_guard.hpp"
#include "lanewise/kernels/convolution/depthwise.hpp"
#include "lanewise/kernels/convolution/groups.hpp"
#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/spec/conv1d.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class SequenceConvolution {
  using Matrix = PackedMatrix<Storage, Arch>;
  using Input = typename Matrix::Input;
  using Depthwise = DepthwiseRows<Storage, Arch>;
  using Keep = Shift<Storage, Storage, Arch>;
  static constexpr std::size_t width = lane_count<Arch>;

 public:
  // The tensors of one run. Without a history, the padding is the stored value that stands for 0.0.
  struct Block {
    const Storage* input;
    Storage *history, *output;
    std::size_t steps, output_steps;
  };

  struct Method {
    MatrixMethod matrix;
    typename Depthwise::Kernel sliding;
    friend bool operator==(const Method&, const Method&) = default;
  };

  struct Packed {
    std::optional<typename Depthwise::Packed> depthwise{};
    Matrix matrix{};  // Empty if the layer is depthwise.
  };

  static Method method(const Conv1dLayer& layer, const LayerTypes& types, std::size_t groups) {
    const WindowAxis staged = staged_axis(layer);
    return {Matrix::method(types, layer.filter, groups, segment_taps(staged, groups) * layer.filter.inputs.extent),
            suits_depthwise(layer.filter, groups) ? Depthwise::sliding_kernel(staged) : nullptr};
  }

  static Packed pack(const Method& method, const WeightsView& weights, const WeightsView& bias, PlanMemory memory) {
    const auto& [types, filter, groups, segment] = method.matrix;
    if (!suits_depthwise(filter, groups)) return {.matrix = {method.matrix, weights, bias, memory}};
    FilterReader reader(types, filter, weights, bias, memory);
    return {typename Depthwise::Packed(reader, {0, filter.outputs.extent}, method.sliding, memory)};
  }

  SequenceConvolution(const Conv1dLayer& layer, const Conv1dOptions& options, int zero_point, const Packed& packed,
                      PlanMemory memory)
      : axis_(layer.steps),
        staged_(staged_axis(layer)),
        batch_(layer.batch),
        inputs_(layer.channels),
        group_inputs_(layer.filter.inputs.extent),
        channels_first_(options.channels_first),
        zero_point_(zero_point),
        band_(staged_.output),
        pitch_(staged_.dilation),
        guard_({{}, axis_}, {1, options.block}, inputs_, layer.filter.outputs.extent) {
    const std::size_t outputs = layer.filter.outputs.extent, groups = to_size(options.groups);
    if (packed.depthwise) {
      depthwise_.emplace(Window{{}, staged_}, *packed.depthwise);
      slices_ = {outputs, outputs};
    } else {
      const std::size_t taps = segment_taps(staged_, groups);
      Buffer<Segment> segments(inputs_ == 0 ? 0 : axis_.taps / taps, memory);
      for (std::size_t k = 0; k < segments.size(); ++k)
        segments[k] = {k * pitch_ * inputs_, k * pitch_ * inputs_ + group_inputs_ * taps};
      matrix_ = {packed.matrix, segments, memory};
      offsets_ = Buffer<std::size_t>(band_, memory);
      for (std::size_t i = 0; i < band_; ++i) offsets_[i] = i * axis_.stride * inputs_;
      slices_ = channel_slices(outputs, groups, 128);
    }
    const auto bytes = [](std::size_t count, std::size_t size) { return round_up((count + width) * size, cache_line); };
    staged_at_ = depthwise_ ? depthwise_->scratch_bytes() : bytes(band_, sizeof(std::int32_t));
    repeated_at_ = staged_at_ + bytes(staged_.input * inputs_, sizeof(Input));
    results_at_ = repeated_at_ + (repeats() ? bytes(staged_.input * outputs, sizeof(Storage)) : 0);
    scratch_bytes_ = results_at_ + (channels_first_ ? band_ * slices_.chunk * sizeof(Storage) : 0);
    step_cost_ = saturating_product(slices_.chunk, 1 + layer.filter.depth() / (depthwise_ ? 4 : 8));
  }

  static std::size_t bytes(const Conv1dLayer& layer, std::size_t groups) {
    return packed_bytes(layer.filter, groups, 1) + 2 * longest_band * sizeof(std::size_t);
  }

  // A unit is a slice of the output channels, over one band of one sequence.
  Work work(std::size_t output_steps) const {
    return {batch_ * divide_up(output_steps, band_) * slices_.count(),
            saturating_product(std::min(band_, output_steps), step_cost_), scratch_bytes_};
  }

  void run(const Block& block, Interval units, std::byte* scratch) const {
    const Chunks bands{block.output_steps, band_};
    const std::size_t slices = slices_.count(), outputs = slices_.length;
    const void* source = nullptr;
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t sequence = unit / slices / bands.count();
      const Interval band = bands[unit / slices % bands.count()], slice = slices_[unit % slices];
      Storage* const output = block.output + sequence * block.output_steps * outputs;
      const bool planar = channels_first_ && block.output_steps > 1 && outputs > 1;
      const OutputRows<Storage> target =
          planar ? OutputRows<Storage>{reinterpret_cast<Storage*>(scratch + results_at_), slice.size()}
                 : OutputRows<Storage>{output + band.first * outputs + slice.first, outputs};
      if (depthwise_) {
        depthwise_->run(depthwise_input(block, sequence, band, scratch), 1, 0, target.output, scratch, band.size());
      } else {
        if (unit == units.first || slice.first == 0) {
          source =
              prepare(Shift<Storage, Input, Arch>{Matrix::input_shift(zero_point_)}, block, sequence, band, scratch);
        }
        const InputRows<Input> rows{static_cast<const Input*>(source), offsets_.data(), band.size(), nullptr};
        multiply_slice(matrix_, rows, group_inputs_, slice, target, reinterpret_cast<std::int32_t*>(scratch));
        guard_.mend(matrix_, rows, slice, target);
      }
      if (planar) {
        transpose_rows(Keep{}, target.output, output + slice.first * block.output_steps + band.first,
                       {band.size(), slice.size(), slice.size(), block.output_steps});
      }
    }
  }

  // Updates the history to hold the latest input steps, up to the end of the block. Call this after every unit has run.
  void remember(const Block& block) const {
    const std::size_t fresh = std::min(block.steps, axis_.before), kept = axis_.before - fresh;
    for (std::size_t sequence = 0; fresh * inputs_ > 0 && sequence < batch_; ++sequence) {
      Storage* const history = block.history + sequence * axis_.before * inputs_;
      if (kept > 0) std::memmove(history, history + fresh * inputs_, kept * inputs_ * sizeof(Storage));
      copy_steps(Keep{}, block, sequence, {block.steps - fresh, block.steps}, history + kept * inputs_);
    }
  }

 private:
  static constexpr std::size_t longest_band = 512;

  // The number of output steps in a band. A band should be short enough to stay in cache while it is multiplied by
  // every column of weights, and long enough to be worth the cost of reading all those weights.
  static std::size_t choose_band(const Conv1dLayer& layer) {
    const std::size_t elements =
        std::clamp<std::size_t>(layer.filter.depth() * layer.filter.outputs.extent, 4096, 65536);
    const std::size_t fitting = elements / std::max<std::size_t>(layer.channels, 1) / layer.steps.stride;
    const std::size_t steps = layer.steps.output;
    return divide_up(steps, divide_up(steps, std::clamp<std::size_t>(fitting, 42, longest_band)));
  }

  // The window as it slides over the staged inputs of one band. Its dilation is the pitch.
  static WindowAxis staged_axis(const Conv1dLayer& layer) {
    const WindowAxis& axis = layer.steps;
    const std::size_t band = choose_band(layer), starts = (band - 1) * axis.stride + 1;
    const std::size_t pitch = std::min(axis.dilation, starts);
    return {(axis.taps - 1) * pitch + starts, band, axis.taps, axis.stride, pitch};
  }

  // The taps in one segment: all of them if their inputs are adjacent, and otherwise one.
  static std::size_t segment_taps(const WindowAxis& staged, std::size_t groups) {
    return groups == 1 && staged.dilation == 1 ? staged.taps : 1;
  }

  // The number of input steps from the start of the first of `outputs` windows to the start of the last, inclusive.
  std::size_t starts(std::size_t outputs) const { return (outputs - 1) * axis_.stride + 1; }

  // Whether each channel of a depthwise layer has several outputs.
  bool repeats() const { return depthwise_ && slices_.length != inputs_; }

  template <class Recoder>
  void copy_steps(Recoder recoder, const Block& block, std::size_t sequence, Interval steps,
                  typename Recoder::To* target) const {
    const Storage* const input = block.input + sequence * block.steps * inputs_;
    if (channels_first_ && block.steps > 1 && inputs_ > 1)
      transpose_rows(recoder, input + steps.first, target, {inputs_, steps.size(), block.steps, inputs_});
    else copy_each_row(recoder, input + steps.first * inputs_, target, {1, steps.size() * inputs_, 0, 0});
  }

  // Stages `count` steps of the padded sequence, from `start` on.
  template <class Recoder>
  void stage(Recoder recoder, const Block& block, std::size_t sequence, std::size_t start, std::size_t count,
             typename Recoder::To* target) const {
    const auto zero = static_cast<typename Recoder::To>(zero_point_ + recoder.shift);
    const std::size_t early = std::min(saturating_sub(axis_.before, start), count);
    const Interval steps = WindowAxis{.input = block.steps, .before = axis_.before}.inputs_among(start, count);
    if (early > 0 && block.history != nullptr)
      copy_each_row(recoder, block.history + (sequence * axis_.before + start) * inputs_, target,
                    {1, early * inputs_, 0, 0});
    else std::fill_n(target, early * inputs_, zero);
    if (steps.size() > 0) copy_steps(recoder, block, sequence, steps, target + early * inputs_);
    std::fill(target + (early + steps.size()) * inputs_, target + count * inputs_, zero);
  }

  // Returns the input steps that a band reads. They are read in place if they already have the type and order that the
  // kernels need, include no padding, and are followed by at least a vector of the tensor. Otherwise they are staged.
  template <class Recoder, class To = typename Recoder::To>
  const To* prepare(Recoder recoder, const Block& block, std::size_t sequence, Interval band,
                    std::byte* scratch) const {
    const std::size_t start = band.first * axis_.stride, length = starts(band.size());
    if constexpr (std::same_as<To, Storage>) {
      if (!channels_first_ && pitch_ == axis_.dilation && start >= axis_.before) {
        const std::size_t at = start - axis_.before, first = (sequence * block.steps + at) * inputs_;
        if (at + staged_.input <= block.steps &&
            first + staged_.input * inputs_ + width <= batch_ * block.steps * inputs_)
          return block.input + first;
      }
    }
    To* const staged = reinterpret_cast<To*>(scratch + staged_at_);
    if (length >= axis_.dilation) {
      stage(recoder, block, sequence, start, axis_.reach(band.size()), staged);
    } else {
      for (std::size_t k = 0; inputs_ > 0 && k < axis_.taps; ++k)
        stage(recoder, block, sequence, start + k * axis_.dilation, length, staged + k * pitch_ * inputs_);
    }
    return staged;
  }

  const Storage* depthwise_input(const Block& block, std::size_t sequence, Interval band, std::byte* scratch) const {
    const Storage* const source = prepare(Keep{}, block, sequence, band, scratch);
    if (!repeats()) return source;
    // Transposing several copies of one row repeats each of its elements.
    auto* const repeated = reinterpret_cast<Storage*>(scratch + repeated_at_);
    const std::size_t copies = slices_.length / inputs_, steps = (axis_.taps - 1) * pitch_ + starts(band.size());
    transpose_rows(Keep{}, source, repeated, {copies, steps * inputs_, 0, copies});
    return repeated;
  }

  WindowAxis axis_, staged_;
  std::size_t batch_, inputs_, group_inputs_;
  bool channels_first_;
  int zero_point_;
  std::size_t band_, pitch_;
  BlockGuard<Arch> guard_;
  Chunks slices_;
  std::optional<Depthwise> depthwise_;
  SegmentedMatrix<Storage, Arch> matrix_;
  Buffer<std::size_t> offsets_;  // Where each output step's window starts in a band's inputs.
  // Byte offsets in scratch memory, which holds the kernel's own scratch, then the staged inputs, the repeated inputs
  // and the results.
  std::size_t staged_at_ = 0, repeated_at_ = 0, results_at_ = 0, scratch_bytes_ = 0;
  std::size_t step_cost_ = 0;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
