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
#include <memory_resource>
#include <span>

#include "lanewise/core/plan.hpp"
#include "lanewise/core/room.hpp"
#include "lanewise/kernels/matrix/column_reader.hpp"
#include "lanewise/kernels/matrix/requantise.hpp"
#include "lanewise/kernels/matrix/segments.hpp"
#include "lanewise/simd/long_sum.hpp"
#include "lanewise/simd/products.hpp"
#include "lanewise/spec/filter.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// All that a PackedMatrix depends on besides its weights and bias.
struct MatrixMethod {
  LayerTypes types;
  Filter filter;
  std::size_t groups = 1;
  // The terms in each segment, if segments must be padded to whole words. Otherwise it is 0, since the packed weights
  // are then the same however the terms are cut into segments.
  std::size_t padded_segment = 0;

  friend bool operator==(const MatrixMethod&, const MatrixMethod&) = default;
};

// A PackedMatrix does not depend on the input's height, width or batch, so layers of any such shape can share one.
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

  // The amount added to a stored input to make it an Input. Bytes that are widened have their zero point subtracted.
  // Other integers move into Input's range, such as by 128 from int8 to uint8, or by 0 if the types are the same.
  static constexpr int input_shift([[maybe_unused]] int zero_point) {
    if constexpr (std::floating_point<Storage>) return 0;
    else if constexpr (sizeof(Input) > sizeof(Storage)) return -zero_point;
    else return std::numeric_limits<Input>::min() - std::numeric_limits<Storage>::min();
  }

  // MatrixMethod::padded_segment, for segments of `segment` terms.
  static constexpr std::size_t padded(std::size_t segment) { return segment % step == 0 ? 0 : segment; }

  // The method for input rows whose segments each have `segment` terms.
  static MatrixMethod method(const LayerTypes& types, const Filter& filter, std::size_t groups, std::size_t segment) {
    return {types, filter, groups, padded(segment)};
  }

  PackedMatrix() = default;

  LANEWISE_COLD PackedMatrix(const MatrixMethod& method, const WeightsView& given, const WeightsView& bias,
                             PlanMemory memory) {
    FilterReader reader(method.types, method.filter, given, bias, memory);
    *this = PackedMatrix(reader, method.groups, method.padded_segment, memory);
  }

  // Packs the taps that `reader` has selected, for input rows whose segments each have `segment` terms.
  LANEWISE_COLD PackedMatrix(FilterReader& reader, std::size_t groups, std::size_t segment, PlanMemory memory)
      : group_outputs(reader.filter().outputs.extent / groups),
        group_columns(divide_up(group_outputs, width)),
        all_terms{0, reader.filter().depth()},
        scaling(reader.types(), groups * group_columns * width, memory) {
    const int zero_point = reader.types().input.zero_point;
    shift = input_shift(zero_point);
    input_zero = zero_point + shift;
    weight_zero = step == 4 ? reader.signed_zero_point() : 0;
    column_size = (segment == 0 ? all_terms.size() : all_terms.size() / segment * round_up(segment, step)) * width;
    const std::size_t columns = groups * group_columns;
    weights = Buffer<Weight>::for_overwrite(saturating_product(columns * parts, column_size), memory.weights);
    initial = Buffer<Word>(columns * parts * width, memory);
    for (std::size_t index = 0; index < columns; ++index) {
      const std::size_t done = index % group_columns * width, count = std::min(group_outputs - done, width);
      const std::size_t first = index / group_columns * group_outputs + done;
      pack({reader, {first, first + count}}, index, count, segment);
    }
  }

  const Weight* column(std::size_t index) const { return weights.data() + index * parts * column_size; }

  // The segments of a plain product, in which all the terms of an input row are adjacent. It is not for 16-bit data,
  // whose long segments must be cut.
  std::span<const Segment> adjacent_segments() const { return {&all_terms, all_terms.size() == 0 ? 0U : 1U}; }

  std::size_t group_outputs = 0, group_columns = 0;
  std::size_t column_size = 0;          // The length of one column, counted in Weights.
  int input_zero = 0, weight_zero = 0;  // The Input and the Weight that stand for 0.0.
  int shift = 0;                        // The input_shift for this layer's zero point.
  Segment all_terms;
  Buffer<Weight> weights;
  Buffer<Word> initial;  // What each sum starts from.
  Scaling scaling;

 private:
  // Packs column `index`, whose first `count` lanes are outputs.
  LANEWISE_NOINLINE void pack(const ColumnReader<Arch>& reader, std::size_t index, std::size_t count,
                              [[maybe_unused]] std::size_t segment_size) {
    Weight* const target = weights.data() + index * parts * column_size;
    Word* const starts = &initial[index * parts * width];
    if constexpr (std::floating_point<Storage>) {
      reader.for_each_tap([&](std::size_t tap, Floats<Arch> values)
                              LANEWISE_INLINE_LAMBDA { detail::store(target + tap * width, values); });
      for (std::size_t lane = 0; lane < count; ++lane) starts[lane] = static_cast<float>(reader.channel(lane).bias);
    } else {
      using I = Ints<Arch>;
      std::fill_n(target, parts * column_size, Weight{0});
      const std::size_t padding = round_up(segment_size, step) - segment_size;
      const I zero_points = fill_unused(I(weight_zero), count, I(0));
      I total(0);  // Each lane's sum of weights, to correct for the input's zero point. 16-bit data has no zero point.
      reader.for_each_tap([&](std::size_t tap, Floats<Arch> reals) LANEWISE_INLINE_LAMBDA {
        const std::size_t term = padding == 0 ? tap : tap + tap / segment_size * padding;
        const I values = xsimd::batch_cast<std::int32_t>(reals);
        if constexpr (wide) {
          const I low = ((values & I(0xff)) ^ I(0x80)) - I(0x80);
          insert(target, term, low);
          insert(target + column_size, term, (values - low) >> 8);
        } else {
          insert(target, term, values + zero_points);
          total += values;
        }
      });
      std::int32_t sums[width];
      detail::store(sums, total);
      for (std::size_t lane = 0; lane < count; ++lane) {
        const Channel& channel = reader.channel(lane);
        const std::int64_t start = static_cast<std::int64_t>(channel.bias) - std::int64_t{input_zero} * sums[lane];
        if constexpr (wide) LongSum<I>::pack(start, starts + lane);
        else starts[lane] = static_cast<Word>(start);
        scaling.set(index * width + lane, channel);
      }
    }
  }

  // Writes the weight of term `term` for every lane of a column. Those weights must still be 0.
  LANEWISE_INLINE static void insert(Weight* column, std::size_t term, Ints<Arch> values) {
    Weight* const words = column + term / step * step * width;
    if constexpr (Products::position(0, 1) == width) {
      store_ints(words + term % step * width, values);
    } else {
      using Bits = xsimd::batch<std::uint32_t, Arch>;
      constexpr std::size_t bits = 32 / step;
      const Bits own = xsimd::bitwise_cast<std::uint32_t>(values) & Bits((1U << bits) - 1);
      detail::store(words,
                    load<Arch>(words) | xsimd::bitwise_cast<Weight>(own << static_cast<int>(term % step * bits)));
    }
  }
};

// A PackedMatrix, and where the terms that it multiplies lie in the input rows of one shape.
template <class Storage, class Arch>
struct SegmentedMatrix {
  using Packed = PackedMatrix<Storage, Arch>;
  // Longer segments could overflow a 32-bit sum, and are cut.
  static constexpr std::size_t longest = Packed::most_words * Packed::step;

  SegmentedMatrix() = default;

  // The segments must be of a size that `matrix` was packed for.
  SegmentedMatrix(const Packed& matrix, const SegmentGrid& terms, std::pmr::memory_resource* memory)
      : packed(&matrix), segments(terms.list(longest, memory)) {}

  const Packed* packed = nullptr;
  Buffer<Segment> segments;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
