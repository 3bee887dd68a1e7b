// A layer's weights in the order that the matrix kernel reads them.
//
// A column is as many output channels as a vector has lanes, and each group of a convolution starts a new column. A
// word is 32 bits: one float, two 16-bit terms or four bytes. For each word of input in turn, a column holds one
// vector, with a word of weights for each channel. Columns are stored one after another, so any adjacent ones can form
// a tile. Weights that pad a segment or a column are 0. docs/architecture.md has a drawing.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "lanewise/core/plan_memory.hpp"
#include "lanewise/kernels/matrix/requantise.hpp"
#include "lanewise/simd/long_sum.hpp"
#include "lanewise/simd/products.hpp"
#include "lanewise/spec/filter.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Adjacent terms of a dot product, as offsets from the start of a row of input. The last word may extend beyond them.
using Segment = Interval;

template <class Storage, class Arch>
struct PackedMatrix {
  using Products = ProductsFor<Storage, Arch>;
  using Input = typename Products::Input;
  using Weight = typename Products::Weight;
  using Word = typename Products::Word;
  static constexpr std::size_t width = lane_count<Arch>, step = Products::step;

  // A 16-bit weight is split into two signed bytes, in two columns, so that a 32-bit lane can sum `most_words` words.
  static constexpr bool wide = sizeof(Storage) == 2;
  static constexpr std::size_t parts = wide ? 2 : 1;
  static constexpr std::size_t most_words = wide ? 255 : max_elements;

  // What is added to stored inputs to make them Inputs: widened bytes lose their zero point, and others change sign.
  static constexpr int input_shift([[maybe_unused]] int zero_point) {
    if constexpr (std::floating_point<Storage>) return 0;
    else if constexpr (sizeof(Input) > sizeof(Storage)) return -zero_point;
    else return std::numeric_limits<Input>::min() - std::numeric_limits<Storage>::min();
  }

  PackedMatrix() = default;

  // `terms` says where each of an output's taps finds its input, in the order of the taps.
  PackedMatrix(FilterReader& reader, std::span<const Segment> terms, std::size_t groups, std::size_t outputs,
               PlanMemory memory)
      : group_outputs(outputs / groups),
        group_columns(divide_up(group_outputs, width)),
        scaling(reader.types(), groups * group_columns * width, memory) {
    const int zero_point = reader.types().input.zero_point;
    input_zero = zero_point + input_shift(zero_point);
    weight_zero = step == 4 ? reader.signed_zero_point() : 0;
    split(terms, memory);
    const std::size_t columns = groups * group_columns;
    weights = PackedBuffer<Weight>(saturating_product(columns * parts, column_size), memory);
    initial = Buffer<Word>(columns * parts * width, memory);
    for (std::size_t output = 0; output < outputs; ++output) {
      pack(reader.read(output), output / group_outputs * group_columns * width + output % group_outputs);
    }
    weights.share(memory);
  }

  const Weight* column(std::size_t index) const { return weights.data() + index * parts * column_size; }

  std::size_t group_outputs = 0, group_columns = 0;
  std::size_t column_size = 0;          // In Weights.
  int input_zero = 0, weight_zero = 0;  // Real 0, as an Input and as a Weight.
  Buffer<Segment> segments;
  PackedBuffer<Weight> weights;
  Buffer<Word> initial;  // What each sum starts from.
  Scaling scaling;

 private:
  // Cuts segments that are too long for a 32-bit sum, and works out the size of a column.
  void split(std::span<const Segment> terms, PlanMemory memory) {
    constexpr std::size_t longest = most_words * step;
    std::size_t count = 0;
    for (const Segment& whole : terms) count += divide_up(whole.size(), longest);
    segments = Buffer<Segment>(count, memory);
    Segment* segment = segments.data();
    for (const Segment& whole : terms) {
      for (std::size_t first = whole.first; first < whole.last; first += longest) {
        *segment = {first, std::min(first + longest, whole.last)};
        column_size += round_up(segment++->size(), step) * width;
      }
    }
  }

  template <class Visit>
  void for_each_tap(std::size_t index, std::size_t lane, Visit visit) {
    Weight* words = weights.writable() + index * parts * column_size;
    for (const Segment& segment : segments) {
      for (std::size_t i = 0; i < segment.size(); ++i)
        visit(words + i / step * step * width + Products::position(lane, i % step));
      words += round_up(segment.size(), step) * width;
    }
  }

  void pack(const Channel& channel, std::size_t slot) {
    const float* tap = channel.taps.data();
    const std::size_t index = slot / width, lane = slot % width;
    if constexpr (std::floating_point<Storage>) {
      for_each_tap(index, lane, [&](Weight* weight) { *weight = *tap++; });
      initial[slot] = static_cast<float>(channel.bias);
    } else {
      auto start = static_cast<std::int64_t>(channel.bias);
      for_each_tap(index, lane, [&](Weight* weight) {
        const auto value = static_cast<int>(*tap++);
        start -= std::int64_t{input_zero} * value;
        *weight = static_cast<Weight>(wide ? static_cast<std::int8_t>(value) : value + weight_zero);
        if constexpr (wide) weight[column_size] = static_cast<Weight>((value - *weight) / 256);
      });
      if constexpr (wide) LongSum<Ints<Arch>>::pack(start, &initial[index * parts * width + lane]);
      else initial[slot] = static_cast<Word>(start);
      scaling.set(slot, channel);
    }
  }
};

// From `values`, which is [outputs, depth], for rows of adjacent floats.
template <class Arch>
PackedMatrix<float, Arch> pack_floats(std::span<const float> values, std::size_t groups, std::size_t outputs,
                                      std::size_t depth, const Bias& bias, Clamp clamp, PlanMemory memory) {
  const Weights weights(ConstView<F32>(TensorInfo<F32>({outputs, depth}), values), WeightOrder::oi);
  FilterReader reader("pack", {.clamp = clamp}, {{outputs, depth}, {}, {}, {depth, 1}}, weights, bias, memory);
  const Segment whole{0, depth};
  return {reader, {&whole, 1}, groups, outputs, memory};
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
