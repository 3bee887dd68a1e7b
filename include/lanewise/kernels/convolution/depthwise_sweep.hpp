// Depthwise convolution by a square window, which sweeps along two rows of outputs for a few channels at a time.
//
// Each column of inputs is loaded once, and added to the sums of all the windows that hold it. A sum leaves its
// register when its window's last column has passed, so the loop is little but multiply-adds, and no width is rounded
// up.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/kernels/convolution/packed_depthwise.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

inline constexpr std::size_t most_sweep_taps = 7, most_sweep_rows = 2;

// The adjacent vectors that go together. The smallest window waits for memory unless it uses more of each cache line.
template <class Arch>
constexpr std::size_t sweep_vectors(std::size_t taps) {
  return taps == 3 && sizeof(Floats<Arch>) < cache_line ? 2 : 1;
}

// One vector of channels has a bias, what each column of padding adds, and then rows of weights. An operand holds
// `stack` rows of inputs, and there is a row of weights for each way that it can overlap the window.
constexpr std::size_t sweep_words(std::size_t taps, std::size_t stack) { return 1 + taps + (taps + stack - 1) * taps; }

template <class Storage>
struct Sweep {
  const Storage* inputs[2 * (most_sweep_rows - 1) + most_sweep_taps];  // The rows that the windows cover.
  Storage* outputs[most_sweep_rows];
  std::size_t depth, padding, input_length, output_length;  // A pixel, the padding on the left, and rows, in elements.
};

// The open windows of one vector of channels. In each row, the window that opened last is first.
template <class Sum, std::size_t Taps, std::size_t Stride, std::size_t Rows>
struct OpenWindows {
  using Word = typename Sum::Word;
  using Operand = decltype(Sum::load_weights(nullptr));
  static constexpr std::size_t width = lane_count<typename Sum::Arch>, count = divide_up(Taps, Stride),
                               height = (Rows - 1) * Stride + Taps, stack = Sum::stack;
  // Whether the weights stay in registers too.
  static constexpr bool holds = Taps == 3 && sweep_vectors<typename Sum::Arch>(Taps) == 1;
  static constexpr std::size_t held_count = holds ? (Taps + stack - 1) * Taps : 1;

  LANEWISE_INLINE void start(const Word* words) {
    packed = words;
    fresh.start(words);
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < Rows * count; ++i) sums[i / count][i % count] = fresh;
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < held_count; ++i) held[i] = load_weights(i);
  }

  LANEWISE_INLINE Operand load_weights(std::size_t i) const {
    return Sum::load_weights(packed + (1 + Taps + i) * width);
  }
  LANEWISE_INLINE auto oldest(std::size_t row) const { return sums[row][count - 1].total(packed); }

  LANEWISE_INLINE void open() {
    LANEWISE_UNROLL
    for (auto& row : sums) {
      LANEWISE_UNROLL
      for (std::size_t n = count - 1; n > 0; --n) row[n] = row[n - 1];
      if constexpr (holds) row[0] = fresh;
      else row[0].start(packed);
    }
  }

  // Adds the column that is `phase` columns into the newest window.
  template <class Storage>
  LANEWISE_INLINE void add(std::size_t phase, const Storage* const (&inputs)[height], std::size_t at) {
    Operand x[divide_up(height, stack)];
    LANEWISE_UNROLL
    for (std::size_t overlap = 0; overlap < Taps + stack - 1; ++overlap) {
      // Row r meets these weights with the operand whose last row this is, if there is one.
      const auto last = [&](std::size_t r) LANEWISE_INLINE_LAMBDA { return r * Stride + overlap; };
      const auto meets = [&](std::size_t r) LANEWISE_INLINE_LAMBDA { return last(r) % stack == stack - 1; };
      if (!meets(0) && !meets(Rows - 1)) continue;
      LANEWISE_UNROLL
      for (std::size_t r = 0; r < Rows; ++r) {
        const std::size_t top = last(r) / stack * stack;
        if (meets(r) && (r + 1 == Rows || overlap < Stride))
          x[top / stack] = Sum::load_rows(inputs + top, std::min(stack, height - top), at);
      }
      LANEWISE_UNROLL
      for (std::size_t n = 0; n < count; ++n) {
        if (n * Stride + phase >= Taps) continue;
        const std::size_t i = overlap * Taps + n * Stride + phase;
        const Operand w = holds ? held[i] : load_weights(i);
        LANEWISE_UNROLL
        for (std::size_t r = 0; r < Rows; ++r) {
          if (meets(r)) sums[r][n].add(x[last(r) / stack], w);
        }
      }
    }
  }

  LANEWISE_INLINE void add_padding(std::size_t phase) {
    LANEWISE_UNROLL
    for (auto& row : sums) {
      LANEWISE_UNROLL
      for (std::size_t n = 0; n < count; ++n) {
        if (n * Stride + phase < Taps)
          row[n].sum += load<typename Sum::Arch>(packed + (1 + n * Stride + phase) * width);
      }
    }
  }

  const Word* packed;
  Sum fresh, sums[Rows][count];
  Operand held[held_count];
};

// The vectors that start at `channel`, whose weights are `packed`. Inside a loop over channels, GCC spills its
// pointers.
template <class Sum, std::size_t Taps, std::size_t Stride, std::size_t Rows, class Storage>
LANEWISE_NOINLINE void sweep_rows(const void* packed, const Scaling& scaling, const Sweep<Storage>& sweep,
                                  std::size_t channel) {
  using Arch = typename Sum::Arch;
  using Windows = OpenWindows<Sum, Taps, Stride, Rows>;
  constexpr std::size_t width = lane_count<Arch>, vectors = sweep_vectors<Arch>(Taps);
  const std::size_t depth = sweep.depth;
  const Epilogue<Storage, Arch> epilogue(scaling);
  const Storage* inputs[Windows::height];
  LANEWISE_UNROLL
  for (std::size_t y = 0; y < Windows::height; ++y) inputs[y] = sweep.inputs[y];
  Storage* const outputs[] = {sweep.outputs[0], sweep.outputs[Rows - 1]};
  Windows windows[vectors];
  LANEWISE_UNROLL
  for (std::size_t v = 0; v < vectors; ++v)
    windows[v].start(static_cast<const typename Sum::Word*>(packed) + v * width * sweep_words(Taps, Sum::stack));

  // Both offsets start below 0 and wrap round: in the padding, and until the first window is complete.
  std::size_t from = channel - sweep.padding, to = channel - (Windows::count - 1) * depth;
  const std::size_t last = channel + sweep.output_length - depth;
  for (;; to += depth) {
    LANEWISE_UNROLL
    for (std::size_t phase = 0; phase < Stride; ++phase, from += depth) {
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) {
        if (phase == 0) windows[v].open();
        if (from < sweep.input_length) [[likely]]
          windows[v].add(phase, inputs, from + v * width);
        else if constexpr (std::integral<Storage>) windows[v].add_padding(phase);
        if (phase > 0 || to >= sweep.output_length) continue;
        LANEWISE_UNROLL
        for (std::size_t r = 0; r < Rows; ++r)
          epilogue.store(outputs[r] + to + v * width, {windows[v].oldest(r)}, channel + v * width, Full{});
      }
      if (phase == 0 && to == last) return;
    }
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
