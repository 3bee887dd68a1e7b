// Depthwise convolution by a square window, which sweeps along two rows of outputs for a few channels at a time.
//
// Each column of inputs is loaded once, and added to the sums of all the windows that contain it. A window is "open"
// from its first column to its last, and its sum stays in a register for that time. So the loop is almost all
// multiply-adds, and the width of a row is never rounded up to a whole block.
//
// Take a 3x3 window at stride 1, and one row of outputs y0, y1, ... Let x0, x1, ... be the columns of the padded input,
// and w0, w1 and w2 the columns of weights, so that y0 = bias + w0 x0 + w1 x1 + w2 x2. Each product here stands for
// three multiply-adds, one for each row of the window, on a vector of channels. Time runs downwards:
//
//   load   sums[r][0]            sums[r][1]     sums[r][2]     store
//   x0     y0 = bias + w0 x0
//   x1     y1 = bias + w0 x1     y0 += w1 x1
//   x2     y2 = bias + w0 x2     y1 += w1 x2    y0 += w2 x2    y0
//   x3     y3 = bias + w0 x3     y2 += w1 x3    y1 += w2 x3    y1
//
// At stride 2 a window opens at every second column, so two sums are enough. `phase` counts the columns since then:
//
//   load   phase   sums[r][0]            sums[r][1]     store
//   x0     0       y0 = bias + w0 x0
//   x1     1       y0 += w1 x1
//   x2     0       y1 = bias + w0 x2     y0 += w2 x2    y0
//   x3     1       y1 += w1 x3
//
// The second row of outputs has its own sums, and shares the loads. For 3x3 at stride 1, a column is four input rows
// tall: rows 0 to 2 go to the first row of outputs, and rows 1 to 3 to the second.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/kernels/convolution/packed_depthwise.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

inline constexpr std::size_t most_sweep_taps = 7, most_sweep_rows = 2;

// The number of adjacent vectors of channels that are swept together. A 3x3 window is limited by memory unless it uses
// more of each cache line, so it takes two vectors where a vector is shorter than a line.
template <class Arch>
constexpr std::size_t sweep_vectors(std::size_t taps) {
  return taps == 3 && sizeof(Floats<Arch>) < cache_line ? 2 : 1;
}

// The number of packed words for one channel. For each vector of channels, these vectors are stored in order:
//   1                           the bias;
//   taps                        for each column of the window, what it adds to a sum when it lies in the padding;
//   (taps + stack - 1) * taps   the weights, row by row.
// An operand holds `stack` rows of inputs, and there is a row of weights for each way that the operand can overlap the
// window. If `stack` is 1, those are just the window's rows. If it is 4, a column of weights a, b, c becomes six words,
// one in each row: [0 0 0 a], [0 0 a b], [0 a b c], [a b c 0], [b c 0 0] and [c 0 0 0].
constexpr std::size_t sweep_words(std::size_t taps, std::size_t stack) { return 1 + taps + (taps + stack - 1) * taps; }

template <class Storage>
struct Sweep {
  const Storage* inputs[2 * (most_sweep_rows - 1) + most_sweep_taps];  // The rows that the windows cover.
  Storage* outputs[most_sweep_rows];
  // In elements: the lengths of a pixel, the padding on the left, an input row and an output row.
  std::size_t depth, padding, input_length, output_length;
};

// The sums of the open windows, for one vector of channels. sums[r][0] belongs to the newest window of output row r,
// and sums[r][count - 1] to the oldest.
template <class Sum, std::size_t Taps, std::size_t Stride, std::size_t Rows>
struct OpenWindows {
  using Word = typename Sum::Word;
  using Operand = decltype(Sum::load_weights(nullptr));
  static constexpr std::size_t width = lane_count<typename Sum::Arch>, count = divide_up(Taps, Stride),
                               height = (Rows - 1) * Stride + Taps, stack = Sum::stack;
  // Whether the weights stay in registers, as the sums do.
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

  // Adds one column of inputs, at offset `at` in each row, to every open window that contains it. It is column `phase`
  // of the newest window, and so column n * Stride + phase of window n.
  template <class Storage>
  LANEWISE_INLINE void add(std::size_t phase, const Storage* const (&inputs)[height], std::size_t at) {
    Operand x[divide_up(height, stack)];
    LANEWISE_UNROLL
    for (std::size_t overlap = 0; overlap < Taps + stack - 1; ++overlap) {
      // For output row r, row `overlap` of the weights multiplies the operand that ends at input row last(r). Operands
      // end at every `stack`-th row, so meets(r) says whether there is such an operand.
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

// Sweeps along `Rows` rows of outputs, for the vectors of channels that start at `channel` and whose weights are at
// `packed`. The loop over channels is left to the caller, because inside such a loop GCC spills the row pointers.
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

  // `from` and `to` are offsets into the input and output rows. They start below 0, wrapped round to huge numbers, so
  // the range checks below fail while `from` is in the left padding, and until the first window is complete.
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
