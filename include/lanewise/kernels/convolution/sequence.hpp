// Convolution along one axis, whose padding may be a stream's history.
//
// The kernel works on a band of output steps at a time. The inputs that a band reads are staged with each step's
// channels adjacent, and tap k's inputs start k * pitch steps in. The pitch is the dilation, or less if the dilation
// would leave unread steps between taps. For example, 50 outputs at stride 1 and dilation 200 read steps 0 to 49, 200
// to 249 and so on, which are staged with a pitch of 50.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "lanewise/kernels/convolution/block_guard.hpp"
#include "lanewise/kernels/convolution/depthwise.hpp"
#include "lanewise/kernels/convolution/groups.hpp"
#include "lanewise/kernels/convolution/winograd_lines.hpp"
#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/spec/conv1d.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class SequenceConvolution {
  using Matrix = PackedMatrix<Storage, Arch>;
  using Input = typename Matrix::Input;
  using Depthwise = DepthwiseRows<Storage, Arch>;
  using Keep = Shift<Storage, Storage, Arch>;
  static constexpr bool floats = std::same_as<Storage, float>;
  static constexpr std::size_t slack = Matrix::slack;

 public:
  // The tensors of one run. Without a history, the padding is the stored value that stands for 0.0.
  struct Block {
    const Storage* input;
    Storage *history, *output;
    // If the history is a ring, where its oldest step is kept between runs, and that step's place in it.
    std::int64_t* position = nullptr;
    std::size_t oldest = 0;
  };

  struct Method {
    MatrixMethod matrix;
    typename Depthwise::Kernel sliding;
    bool winograd;
    friend bool operator==(const Method&, const Method&) = default;
  };

  struct Packed {
    std::optional<typename Depthwise::Packed> depthwise{};
    Matrix matrix{};                 // Empty if the layer is depthwise.
    std::size_t padded_segment = 0;  // That of the matrix's method.
    std::optional<LineWinograd<Arch>> winograd{};
  };

  static Method method(const Conv1dLayer& layer, const LayerTypes& types, const Conv1dOptions& options) {
    const std::size_t groups = to_size(options.groups);
    const WindowAxis staged = staged_axis(layer.steps, choose_band(layer));
    return {
        Matrix::method(types, layer.filter, groups, segment_taps(layer, staged, groups) * layer.filter.inputs.extent),
        suits_depthwise(layer.filter, groups) ? Depthwise::sliding_kernel(staged) : nullptr,
        floats && options.winograd && !options.streaming &&
            suits_line_winograd(ConvShape::of_steps(layer.steps, layer.filter, groups))};
  }

  static Packed pack(const Method& method, const WeightsView& weights, const WeightsView& bias, PlanMemory memory) {
    const auto& [types, filter, groups, segment, clipping] = method.matrix;
    if (!suits_depthwise(filter, groups)) {
      Packed packed{{}, {method.matrix, weights, bias, memory}, segment};
      if constexpr (floats) {
        if (method.winograd) packed.winograd = LineWinograd<Arch>::of(packed.matrix, weights, filter, memory);
      }
      return packed;
    }
    FilterReader reader(types, filter, weights, bias, memory);
    return {typename Depthwise::Packed(reader, {0, filter.outputs.extent}, method.sliding, memory)};
  }

  SequenceConvolution(const Conv1dLayer& layer, const Conv1dOptions& options, int zero_point, const Packed& packed,
                      PlanMemory memory)
      : axis_(layer.steps),
        staged_(staged_axis(axis_, choose_band(layer))),
        batch_(layer.batch),
        inputs_(layer.channels),
        group_inputs_(layer.filter.inputs.extent),
        channels_first_(options.channels_first),
        zero_point_(zero_point),
        band_(staged_.output),
        pitch_(staged_.dilation),
        longest_band_(longest_band(layer)),
        guard_({{}, axis_}, {1, options.block}, inputs_, layer.filter.outputs.extent),
        winograd_(packed.winograd ? &*packed.winograd : nullptr) {
    const std::size_t outputs = layer.filter.outputs.extent, groups = to_size(options.groups);
    if (packed.depthwise) {
      depthwise_.emplace(Window{{}, staged_}, *packed.depthwise);
      slices_ = {outputs, outputs};
    } else {
      // The taps of a band of one step are adjacent, but weights that were packed for longer bands may be padded by
      // tap.
      std::size_t taps = segment_taps(layer, staged_, groups);
      if (Matrix::padded(taps * group_inputs_) != packed.padded_segment) taps = 1;
      matrix_ = {packed.matrix, {taps * group_inputs_, axis_.taps / taps, pitch_ * inputs_}, memory};
      offsets_ = Buffer<std::size_t>::for_overwrite(band_, memory);
      const std::size_t spacing = axis_.stride * inputs_;
      for (std::size_t i = 0, count = band_; i < count; ++i) offsets_[i] = i * spacing;
      slices_ = channel_slices(outputs, groups, 128);
    }
    scratch_ = place(band_);
    work_ = {batch_ * divide_up(axis_.output, band_) * slices_.count(),
             capped_product({band_, slices_.chunk, 1 + layer.filter.depth() / (depthwise_ ? 4 : 8)}), scratch_.bytes};
  }

  // Bands are of equal lengths, so a shorter sequence can have longer ones. It never has more.
  Room room(std::size_t threads) const {
    const std::size_t band = std::clamp<std::size_t>(axis_.output, 1, longest_band_);
    return {depthwise_ ? 0 : table_bytes(matrix_.segments) + table_bytes<std::size_t>(band),
            Work{work_.units, 1, place(band).bytes}.workspace_size(threads)};
  }

  static std::size_t bytes(const Conv1dLayer& layer, std::size_t groups) {
    return packed_bytes(layer.filter, groups, 1) + (floats ? LineWinograd<Arch>::bytes(layer.filter) : 0) +
           2 * most_band_steps * sizeof(std::size_t);
  }

  // A unit is a slice of the output channels, over one band of one sequence.
  const Work& work() const { return work_; }

  void run(const Block& block, Interval units, std::byte* scratch) const {
    const std::size_t outputs = slices_.length;
    // A block of one step takes little longer than a few divisions, so the loop only counts.
    std::size_t sequence = 0, step = 0, channel = 0;
    if (units.first != 0) {
      const std::size_t slices = slices_.count(), bands = divide_up(axis_.output, band_);
      sequence = units.first / slices / bands;
      step = units.first / slices % bands * band_;
      channel = units.first % slices * slices_.chunk;
    }
    const void* source = nullptr;
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const Interval band{step, std::min(step + band_, axis_.output)};
      const Interval slice{channel, std::min(channel + slices_.chunk, outputs)};
      Storage* const output = block.output + sequence * axis_.output * outputs;
      const bool planar = channels_first_ && axis_.output > 1 && outputs > 1;
      const OutputRows<Storage> target =
          planar ? OutputRows<Storage>{reinterpret_cast<Storage*>(scratch + scratch_.results_at), slice.size()}
                 : OutputRows<Storage>{output + band.first * outputs + slice.first, outputs};
      if (depthwise_) {
        depthwise_->run(depthwise_input(block, sequence, band, scratch), 1, 0, target.output, scratch, band.size());
      } else {
        matrix_.packed->with_recoder([&]<class To>(Shift<Storage, To, Arch> recoder) LANEWISE_INLINE_LAMBDA {
          if (unit == units.first || slice.first == 0) source = prepare(recoder, block, sequence, band, scratch);
          const InputRows<To> rows{static_cast<const To*>(source), offsets_.data(), band.size(), nullptr};
          if constexpr (floats) {
            if (winograd_ != nullptr && pitch_ == axis_.dilation &&
                winograd_->run(*matrix_.packed, rows, {band.size(), pitch_, pitch_ * inputs_}, slice, target, scratch))
              return;
          }
          multiply_slice(matrix_, rows, group_inputs_, slice, target, reinterpret_cast<std::int32_t*>(scratch));
          guard_.mend(matrix_, rows, slice, target);
        });
      }
      if (planar) {
        transpose_rows(Keep{}, target.output, output + slice.first * axis_.output + band.first,
                       {band.size(), slice.size(), slice.size(), axis_.output});
      }
      channel = slice.last == outputs ? 0 : slice.last;
      if (channel == 0) step = band.last == axis_.output ? 0 : band.last;
      if (channel == 0 && step == 0) ++sequence;
    }
  }

  // The place in the history that a stored position stands for. Only the caller can have stored one that is outside it.
  std::size_t place_of(std::int64_t position) const {
    const auto length = static_cast<std::int64_t>(std::max<std::size_t>(axis_.before, 1));
    if (position < 0 || position >= length) [[unlikely]]
      position = (position % length + length) % length;
    return static_cast<std::size_t>(position);
  }

  // Updates the history to hold the latest input steps, up to the end of the block. Call this after every unit has run.
  void remember(const Block& block) const {
    const std::size_t length = axis_.before, fresh = std::min(axis_.input, length), first = axis_.input - fresh;
    // In a ring the new steps replace the oldest, and may wrap round after the first `head` of them.
    const bool ring = block.position != nullptr;
    const std::size_t at = ring ? block.oldest : length - fresh, head = std::min(fresh, length - at);
    for (std::size_t sequence = 0; fresh * inputs_ > 0 && sequence < batch_; ++sequence) {
      Storage* const history = block.history + sequence * length * inputs_;
      if (!ring && at > 0) std::memmove(history, history + fresh * inputs_, at * inputs_ * sizeof(Storage));
      copy_steps(Keep{}, block, sequence, {first, first + head}, history + at * inputs_);
      if (head < fresh) copy_steps(Keep{}, block, sequence, {first + head, axis_.input}, history);
    }
    if (ring) *block.position = static_cast<std::int64_t>(wrapped(at + fresh));
  }

 private:
  static constexpr std::size_t most_band_steps = 512;

  // Byte offsets in scratch memory, which holds the kernel's own scratch, then the staged inputs, the repeated inputs
  // and the results.
  struct Scratch {
    std::size_t staged_at = 0, repeated_at = 0, results_at = 0, bytes = 0;
  };

  // The most output steps in a band. A band should be short enough to stay in cache while it is multiplied by every
  // column of weights, and long enough to be worth the cost of reading all those weights.
  static std::size_t longest_band(const Conv1dLayer& layer) {
    const std::size_t elements =
        std::clamp<std::size_t>(layer.filter.depth() * layer.filter.outputs.extent, 4096, 65536);
    const std::size_t fitting = elements / std::max<std::size_t>(layer.channels, 1) / layer.steps.stride;
    return std::clamp<std::size_t>(fitting, 42, most_band_steps);
  }

  static std::size_t choose_band(const Conv1dLayer& layer) {
    return even_chunks(layer.steps.output, longest_band(layer), 1).chunk;
  }

  // The window as it slides over the staged inputs of one band. Its dilation is the pitch.
  static WindowAxis staged_axis(const WindowAxis& axis, std::size_t band) {
    const std::size_t starts = (band - 1) * axis.stride + 1, pitch = std::min(axis.dilation, starts);
    return {(axis.taps - 1) * pitch + starts, band, axis.taps, axis.stride, pitch};
  }

  // The taps in one segment: all of them if their inputs are adjacent, and otherwise one. The segments of a long sum
  // decide how it rounds, so those must be the same for a band of any length.
  static std::size_t segment_taps(const Conv1dLayer& layer, const WindowAxis& staged, std::size_t groups) {
    const WindowAxis& axis = layer.filter.depth() > most_terms_in_whole_sum ? layer.steps : staged;
    return groups == 1 && axis.dilation == 1 ? axis.taps : 1;
  }

  Scratch place(std::size_t band) const {
    const auto bytes = [](std::size_t count, std::size_t size) { return round_up((count + slack) * size, cache_line); };
    const std::size_t steps = staged_axis(axis_, band).input;
    std::size_t staged_at = depthwise_ ? depthwise_->scratch_bytes() : bytes(band, sizeof(std::int32_t));
    if (floats && winograd_ != nullptr) staged_at = std::max(staged_at, winograd_->scratch_bytes(steps * inputs_));
    const std::size_t repeated_at = staged_at + bytes(steps * inputs_, sizeof(Input));
    const std::size_t results_at = repeated_at + (repeats() ? bytes(steps * slices_.length, sizeof(Storage)) : 0);
    return {staged_at, repeated_at, results_at,
            results_at + (channels_first_ ? band * slices_.chunk * sizeof(Storage) : 0)};
  }

  // A place in the history, for one that is less than its length beyond the end.
  std::size_t wrapped(std::size_t step) const { return step >= axis_.before ? step - axis_.before : step; }

  // The number of input steps from the start of the first of `outputs` windows to the start of the last, inclusive.
  std::size_t starts(std::size_t outputs) const { return (outputs - 1) * axis_.stride + 1; }

  // Whether each channel of a depthwise layer has several outputs.
  bool repeats() const { return depthwise_ && slices_.length != inputs_; }

  template <class Recoder>
  void copy_steps(Recoder recoder, const Block& block, std::size_t sequence, Interval steps,
                  typename Recoder::To* target) const {
    const Storage* const input = block.input + sequence * axis_.input * inputs_;
    if (channels_first_ && axis_.input > 1 && inputs_ > 1)
      transpose_rows(recoder, input + steps.first, target, {inputs_, steps.size(), axis_.input, inputs_});
    else copy_each_row(recoder, input + steps.first * inputs_, target, {1, steps.size() * inputs_, 0, 0});
  }

  // Stages `count` steps of the padded sequence, from `start` on.
  template <class Recoder>
  void stage(Recoder recoder, const Block& block, std::size_t sequence, std::size_t start, std::size_t count,
             typename Recoder::To* target) const {
    const auto zero = static_cast<typename Recoder::To>(zero_point_ + recoder.shift);
    const std::size_t early = std::min(saturating_sub(axis_.before, start), count);
    const Interval steps = axis_.inputs_among(start, count);
    if (early > 0 && block.history != nullptr) {
      const Storage* const history = block.history + sequence * axis_.before * inputs_;
      const std::size_t at = wrapped(block.oldest + start), head = std::min(early, axis_.before - at);
      copy_each_row(recoder, history + at * inputs_, target, {1, head * inputs_, 0, 0});
      if (head < early) copy_each_row(recoder, history, target + head * inputs_, {1, (early - head) * inputs_, 0, 0});
    } else {
      std::fill_n(target, early * inputs_, zero);
    }
    if (steps.size() > 0) copy_steps(recoder, block, sequence, steps, target + early * inputs_);
    std::fill(target + (early + steps.size()) * inputs_, target + count * inputs_, zero);
  }

  // Stages the window of a stream's block of one step. Its last tap is that step, and the others are in the history.
  template <class Recoder>
  void stage_window(Recoder recoder, const Block& block, std::size_t sequence, typename Recoder::To* target) const {
    const std::size_t depth = inputs_, taps = axis_.taps;
    for (std::size_t k = 0, at = block.oldest; k < taps; ++k, at = wrapped(at + axis_.dilation)) {
      const Storage* const step =
          k + 1 < taps ? block.history + (sequence * axis_.before + at) * depth : block.input + sequence * depth;
      copy_row(recoder, step, target + k * depth, depth);
    }
  }

  // Returns the input steps that a band reads. They are read in place if they already have the type and order that the
  // kernels need, include no padding, and are followed by `slack` elements of the tensor. Otherwise they are staged.
  template <class Recoder, class To = typename Recoder::To>
  const To* prepare(Recoder recoder, const Block& block, std::size_t sequence, Interval band,
                    std::byte* scratch) const {
    const std::size_t start = band.first * axis_.stride, length = starts(band.size());
    if constexpr (std::same_as<To, Storage>) {
      if (!channels_first_ && pitch_ == axis_.dilation && start >= axis_.before) {
        const std::size_t at = start - axis_.before, first = (sequence * axis_.input + at) * inputs_;
        if (at + staged_.input <= axis_.input &&
            first + staged_.input * inputs_ + slack <= batch_ * axis_.input * inputs_)
          return block.input + first;
      }
    }
    To* const staged = reinterpret_cast<To*>(scratch + scratch_.staged_at);
    if (axis_.input == 1 && block.history != nullptr) {
      stage_window(recoder, block, sequence, staged);
    } else if (length >= axis_.dilation) {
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
    auto* const repeated = reinterpret_cast<Storage*>(scratch + scratch_.repeated_at);
    const std::size_t copies = slices_.length / inputs_, steps = (axis_.taps - 1) * pitch_ + starts(band.size());
    transpose_rows(Keep{}, source, repeated, {copies, steps * inputs_, 0, copies});
    return repeated;
  }

  WindowAxis axis_, staged_;
  std::size_t batch_, inputs_, group_inputs_;
  bool channels_first_;
  int zero_point_;
  std::size_t band_, pitch_, longest_band_;
  BlockGuard<Arch> guard_;
  const LineWinograd<Arch>* winograd_;  // Null unless the layer may use that method.
  Chunks slices_;
  std::optional<Depthwise> depthwise_;
  SegmentedMatrix<Storage, Arch> matrix_;
  Buffer<std::size_t> offsets_;  // Where each output step's window starts in a band's inputs.
  Scratch scratch_;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
