// Batches of products of 8-bit matrices, which hand their exact sums to the caller a strip at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lanewise/kernels/matrix/byte_sums.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

struct ByteOperands {
  const std::uint8_t *a = nullptr, *b = nullptr;
  const std::uint8_t *a_zeros = nullptr, *b_zeros = nullptr;  // A null pointer means that the zero points are 0.
};

template <class Arch>
class ByteProduct {
  using Sums = ByteSums<Arch>;
  static constexpr std::size_t width = Sums::width;

 public:
  ByteProduct(const MatMulShape& shape, ProductGrid::Second second, ElementType a, ElementType b,
              const MatrixStrides& a_zeros = {}, const MatrixStrides& b_zeros = {})
      : grid_(shape, second, sizeof(typename Sums::Weight), Native<Arch>::tile_rows, a_zeros, b_zeros),
        sums_(scratch_, a, b, grid_.rows(), grid_.depth),
        row_size_(round_up(grid_.depth, Sums::Matrix::widest_step)),
        offsets_(row_offsets<ProductGrid::most_rows>(row_size_)),
        arrays_(reserve(scratch_, grid_.sizes())) {}

  Work work() const { return grid_.work(scratch_); }

  Room room(std::size_t threads) const {
    ScratchLayout scratch;
    Sums::reserve(scratch, grid_.most_sizes().rows);
    reserve(scratch, grid_.most_sizes());
    return grid_.room(scratch, threads);
  }

  Pitch output_pitch() const { return grid_.y; }

  // The second operand is `weights`, or operands.b if `weights` is null. Calls finish(block, offset) for each block of
  // sums, where `offset` is the index of the block's first element in the output.
  LANEWISE_NOINLINE void run(const ByteOperands& operands, const ByteWeights<Arch>* weights, Interval units,
                             std::byte* scratch, Callback<const SumBlock&, std::size_t> finish) const {
    const std::size_t depth = grid_.depth;
    const Segment terms{0, depth};
    const ZeroPoints a_zeros{operands.a_zeros, grid_.a_zero}, b_zeros{operands.b_zeros, grid_.b_zero};
    grid_.for_each(units, [&](const ProductGrid::Piece& piece) {
      const auto multiply = [&]<class P>(const ByteColumns<P>& columns) {
        auto* const band = reinterpret_cast<StagedFor<P>*>(arrays_.band.in(scratch));
        if (piece.new_rows)
          copy_matrix(sums_.template recoder<P>(), operands.a + piece.a, grid_.a, band, {row_size_}, piece.rows, depth);
        sums_.multiply(band, {offsets_.data(), piece.rows}, a_zeros.from(piece.a_zero), columns,
                       b_zeros.from(piece.b_zero), scratch,
                       [&](const SumBlock& block) { finish(block, piece.y + block.columns.first * grid_.y.column); });
      };
      if (weights != nullptr)
        return weights->matrix.with_products(
            [&]<class P>(P) { multiply(weights->template columns<P>(piece.columns)); });
      if (piece.new_columns) pack(operands.b + piece.b, piece.columns.size(), scratch);
      multiply(ByteColumns<typename Sums::Products>{
          {arrays_.packed.in(scratch), row_size_ * width, {&terms, depth == 0 ? 0U : 1U}, nullptr, nullptr},
          arrays_.column_sums.in(scratch),
          piece.columns.size()});
    });
  }

 private:
  struct Arrays {
    ScratchLayout::Array<typename Sums::Staged> band;
    ScratchLayout::Array<typename Sums::Weight> packed{};
    ScratchLayout::Array<std::int32_t> column_sums{};
    // One vector's worth of a transposed b's columns, transposed back before packing.
    ScratchLayout::Array<std::uint8_t> column{};
  };

  Arrays reserve(ScratchLayout& scratch, const ProductGrid::Sizes& piece) const {
    const auto band = scratch.add<typename Sums::Staged>(piece.rows, row_size_);
    if (!grid_.packs_second()) return {band};
    return {band, scratch.add<typename Sums::Weight>(round_up(piece.packed_columns, width), row_size_),
            scratch.add<std::int32_t>(round_up(piece.columns, width)),
            scratch.add<std::uint8_t>(grid_.b.column == 1 ? 0 : width, grid_.depth)};
  }

  void pack(const std::uint8_t* b, std::size_t columns, std::byte* scratch) const {
    const Pitch pitch = grid_.b;
    for (std::size_t i = 0; i < columns; i += width) {
      const std::size_t count = std::min(columns - i, width);
      auto* const target = arrays_.packed.in(scratch) + i * row_size_;
      std::int32_t* const sums = arrays_.column_sums.in(scratch) + i;
      if (grid_.depth == 0) {
        std::fill_n(sums, width, 0);
      } else if (pitch.column == 1) {
        sums_.pack(b + i, pitch.row, count, target, sums);
      } else {
        copy_matrix(Flip<std::uint8_t, Arch>{}, b + i * pitch.column, pitch, arrays_.column.in(scratch), {width},
                    grid_.depth, count);
        sums_.pack(arrays_.column.in(scratch), width, count, target, sums);
      }
    }
  }

  ProductGrid grid_;
  ScratchLayout scratch_;
  Sums sums_;
  std::size_t row_size_;  // The depth, padded to whole words.
  std::array<std::size_t, ProductGrid::most_rows> offsets_;
  Arrays arrays_;
};

// stored = clamp(sum * multiplier + offset), as signed or unsigned bytes.
template <class Arch>
struct SumsToBytes {
  LANEWISE_NOINLINE void operator()(const SumBlock block, std::uint8_t* target, Pitch pitch) const {
    constexpr std::size_t strip = ProductGrid::strip;
    std::uint8_t staged[ProductGrid::most_rows * strip];
    const bool stages = pitch.column != 1;
    const Floats<Arch> times(multiplier), plus(offset), low(limits.min), high(limits.max);
    for (std::size_t r = 0; r < block.rows; ++r) {
      std::uint8_t* const row = stages ? staged + r * strip : target + r * pitch.row;
      for_each_vector<lane_count<Arch>>(block.columns.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
        const Floats<Arch> real = multiply_add(to_floats(load<Arch>(block.sums + r * strip + i)), times, plus);
        store_ints(row + i, round_nearest(clamp(real, low, high)) & Ints<Arch>(0xff), count);
      });
    }
    if (stages)
      copy_matrix(Flip<std::uint8_t, Arch>{}, staged, {strip}, target, pitch, block.rows, block.columns.size());
  }

  float multiplier = 1, offset = 0;
  Clamp limits{};
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
