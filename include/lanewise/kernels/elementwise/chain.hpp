// Runs the steps of a chain on a block at a time, with the kernels of the operators that they stand for.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

#include "lanewise/core/room.hpp"
#include "lanewise/kernels/elementwise/activation.hpp"
#include "lanewise/kernels/elementwise/elementwise.hpp"
#include "lanewise/kernels/elementwise/function_plan.hpp"
#include "lanewise/kernels/elementwise/unary.hpp"
#include "lanewise/kernels/matrix/finish.hpp"
#include "lanewise/spec/chain.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Cuts `part` of the result into pieces, for an operand that repeats. Calls visit(run, done, length) for each piece,
// where `run` has the operand's values and `done` is the piece's offset from part.first.
template <class Arch, class T>
LANEWISE_NOINLINE void for_each_repeat(const T* operand, const Repetition& repetition, Interval part,
                                       Callback<Run<T>, std::size_t, std::size_t> visit) {
  constexpr std::size_t room = 512;
  alignas(cache_line) T written_out[room];
  const auto [period, span, size] = repetition;
  for (std::size_t at = part.first; at < part.last;) {
    const std::size_t end = std::min(part.last, round_up(at + 1, span));
    const T* pattern = operand + at / span * period % size;
    if (period == 1) {
      fill_row<Arch>(*pattern, written_out, 4 * lane_count<Arch>);
      visit({written_out, 0}, at - part.first, end - at);
      at = end;
      continue;
    }
    std::size_t phase = at % period, reach = period;
    // A short period is written out several times over, so that it fills whole vectors.
    if (period <= room / 4 && end - at > period) {
      reach = std::min(round_up(phase + end - at, period), room / period * period);
      std::memcpy(written_out, pattern, period * sizeof(T));
      for (std::size_t done = period; done < reach; done *= 2)
        std::memcpy(written_out + done, written_out, std::min(done, reach - done) * sizeof(T));
      pattern = written_out;
    }
    for (; at < end; phase = 0) {
      const std::size_t length = std::min(end - at, reach - phase);
      visit({pattern + phase}, at - part.first, length);
      at += length;
    }
  }
}

template <class Lanes>
class ChainKernel {
  using Arch = typename Lanes::Arch;
  using T = typename Lanes::Storage;
  using Combiner = RowCombiner<Lanes>;
  static constexpr bool floats = std::same_as<T, float>;

 public:
  // The last step writes to the first output of `tensors`.
  template <auto... Kinds>
  ChainKernel(const Signature& tensors, std::span<const ChainStep> steps, HeldKinds<Kinds...> /*held*/)
      : ChainKernel(tensors, steps, function_of<HeldKinds<Kinds...>>,
                    Combiner::template kernel_for<HeldKinds<Kinds...>>) {}

  static std::size_t bytes(std::span<const ChainStep> steps) { return steps.size() * sizeof(Stage); }

  std::size_t size() const { return stages_.size(); }
  std::size_t allocated() const { return table_bytes(stages_); }

  // Runs every step on `part` of `source`, into the same part of the output. Only the last step writes to the output,
  // so the output may share memory with the source or an operand.
  LANEWISE_NOINLINE void run(const Buffers& buffers, const T* source, Interval part) const {
    constexpr std::size_t block = 8192 / sizeof(T);
    alignas(cache_line) T between[block];
    for (std::size_t at = part.first; at < part.last; at += block) {
      const Interval piece{at, std::min(at + block, part.last)};
      const T* from = source + at;
      for (const Stage& stage : stages_) {
        T* const to = &stage + 1 == stages_.end() ? buffers.output<T>() + at : between;
        if (stage.arithmetic) combine(*stage.arithmetic, buffers, piece, from, to);
        else if (stage.function) map(*stage.function, from, to, piece.size());
        from = to;
      }
    }
  }

  // Runs the steps in place, on a block of the output that a layer has just written.
  void finish(const Buffers& buffers, const OutputBlock& block) const {
    const T* const output = buffers.output<T>();
    const bool joined = block.columns == block.pitch;
    const std::size_t rows = joined ? 1 : block.rows, length = joined ? block.rows * block.columns : block.columns;
    auto first = static_cast<std::size_t>(static_cast<const T*>(block.data) - output);
    for (std::size_t row = 0; row < rows; ++row, first += block.pitch) run(buffers, output, {first, first + length});
  }

 private:
  using Function = std::conditional_t<floats, RowFunction<Arch>, ByteTable<Arch>>;

  struct Arithmetic {
    Combiner combiner;
    Repetition repetition;
    std::size_t operand;
    bool reversed;
  };

  // Exactly one of the two members is set.
  struct Stage {
    std::optional<Function> function;
    std::optional<Arithmetic> arithmetic;
  };

  ChainKernel(const Signature& tensors, std::span<const ChainStep> steps, Function (&function_for)(const ChainStep&),
              typename Combiner::Kernel (&kernel_for)(ElementwiseKind))
      : stages_(steps.size(), tensors.memory) {
    const Description output = tensors.outputs[0];
    const auto read_by = [&](std::size_t i) { return i < steps.size() ? output.with_params(steps[i].params) : output; };
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const ChainStep& step = steps[i];
      if (step.kind != StepKind::elementwise) {
        stages_[i].function = function_for(step);
        continue;
      }
      const Description own = read_by(i), other = tensors.inputs[step.operand];
      stages_[i].arithmetic = Arithmetic{{kernel_for(step.elementwise.kind), step.elementwise,
                                          step.reversed ? other : own, step.reversed ? own : other, read_by(i + 1)},
                                         repetition_of(other.shape, output.shape).value_or(Repetition{}),
                                         step.operand,
                                         step.reversed};
    }
  }

  template <class Held>
  static Function function_of(const ChainStep& step) {
    if constexpr (floats) {
      return step.kind == StepKind::unary ? row_function<Arch, Held>(step.unary)
                                          : row_function<Arch, Held>(step.activation);
    } else {
      std::array<std::uint8_t, 256> entries{};
      std::copy_n(step.table.begin(), entries.size(), entries.begin());
      return Function(entries);
    }
  }

  static void map(const Function& function, const T* from, T* to, std::size_t length) {
    if constexpr (floats) function(from, to, length);
    else
      look_up_row(reinterpret_cast<const std::uint8_t*>(from), reinterpret_cast<std::uint8_t*>(to), length, function);
  }

  static void combine(const Arithmetic& step, const Buffers& buffers, Interval part, const T* from, T* to) {
    const auto combine_piece = [&](Run<T> other, std::size_t done, std::size_t length) {
      const Run<T> own{from + done};
      step.combiner(step.reversed ? other : own, step.reversed ? own : other, to + done, length);
    };
    const T* const operand = buffers.input<T>(step.operand);
    if (step.repetition.is_whole()) combine_piece({operand + part.first}, 0, part.size());
    else for_each_repeat<Arch, T>(operand, step.repetition, part, combine_piece);
  }

  Buffer<Stage> stages_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
