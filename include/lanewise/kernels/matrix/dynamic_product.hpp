// Rows of floats times 8-bit weights. Each row is quantised with its own scale and zero point on the way in.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/kernels/matrix/byte_sums.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Quantises a row so that its range, widened to include 0, maps onto 0 to 255, and returns the scale and zero point. If
// the row holds a NaN or an infinity, the scale is NaN.
template <class Arch, class Staged>
LANEWISE_NOINLINE Affine quantise_row(const float* row, std::size_t length, Flip<Staged, Arch> flip, Staged* target) {
  using F = Floats<Arch>;
  constexpr std::size_t width = lane_count<Arch>;
  F low(0.0F), high(0.0F);
  Ints<Arch> magnitude(0);
  for_each_vector<width>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    const F x = load<Arch>(row + i, count);
    low = xsimd::min(low, x);
    high = xsimd::max(high, x);
    magnitude = xsimd::max(magnitude, bits_of_abs(x));
  });
  if (xsimd::any(magnitude >= Ints<Arch>(0x7f800000))) {
    std::fill_n(target, length, Staged{});
    return {std::bit_cast<float>(0x7fc00000), 0};
  }
  low = fold_lanes(low, [](F a, F b) LANEWISE_INLINE_LAMBDA { return xsimd::min(a, b); });
  high = fold_lanes(high, [](F a, F b) LANEWISE_INLINE_LAMBDA { return xsimd::max(a, b); });
  const F scale =
      xsimd::max(opaque(high * (1.0F / 255)) - opaque(low * (1.0F / 255)), F(std::numeric_limits<float>::min()));
  const F inverse = divide(F(1.0F), scale);
  const Ints<Arch> zero_point = round_nearest(-low * inverse);
  const F offset = to_floats(zero_point);
  for_each_vector<width>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    const F steps = clamp(multiply_add(load<Arch>(row + i, count), inverse, offset), F(0.0F), F(255.0F));
    store_ints(target + i, round_nearest(steps) ^ Ints<Arch>(flip.bits), count);
  });
  return {scale.get(0), zero_point.get(0)};
}

template <class Arch>
class DynamicProduct {
  using Sums = ByteSums<Arch>;
  static constexpr std::size_t width = Sums::width, most_rows = ProductGrid::most_rows;

 public:
  struct Packed {
    Packed(const MatrixMethod& method, const WeightsView& given, const WeightsView& given_bias, PlanMemory memory)
        : weights(method, given, memory), scales(round_up(method.filter.outputs.extent, width), memory), bias(scales) {
      std::fill(scales.begin(), scales.end(), given.affine.scale);
      std::copy(given.channel_scales.begin(), given.channel_scales.end(), scales.begin());
      std::copy_n(static_cast<const float*>(given_bias.data), given_bias.size, bias.begin());
    }

    ByteWeights<Arch> weights;
    Buffer<float> scales, bias;  // Padded to whole vectors.
  };

  DynamicProduct(std::size_t rows, const Filter& filter, const WeightsInfo& weights, Clamp clamp, const Packed& packed)
      : grid_(shape_of(rows, filter), ProductGrid::Second::constant, sizeof(typename Sums::Weight),
              Native<Arch>::tile_rows),
        sums_(scratch_, ElementType::uint8, weights.type, grid_.rows(), grid_.depth),
        packed_(&packed),
        weight_zero_(static_cast<std::uint8_t>(weights.affine.zero_point)),
        clamp_(clamp),
        offsets_(row_offsets<most_rows>(round_up(grid_.depth, Sums::Matrix::widest_step))),
        band_(scratch_.add<typename Sums::Staged>(grid_.rows(), offsets_[1])) {}

  static std::size_t bytes(const Filter& filter) {
    return ByteWeights<Arch>::bytes(filter) + 2 * round_up(filter.outputs.extent, width) * sizeof(float);
  }

  Work work() const { return grid_.work(scratch_); }

  Room room(std::size_t threads) const {
    const std::size_t rows = grid_.most_sizes().rows;
    ScratchLayout scratch;
    Sums::reserve(scratch, rows);
    scratch.add<typename Sums::Staged>(rows, offsets_[1]);
    return grid_.room(scratch, threads);
  }

  void run(const float* input, float* output, Interval units, std::byte* scratch) const {
    packed_->weights.matrix.with_products([&]<class P>(P) { run_with<P>(input, output, units, scratch); });
  }

 private:
  template <class P>
  void run_with(const float* input, float* output, Interval units, std::byte* scratch) const {
    float scales[most_rows];
    std::uint8_t zeros[most_rows];
    auto* const band = reinterpret_cast<StagedFor<P>*>(band_.in(scratch));
    grid_.for_each(units, [&](const ProductGrid::Piece& piece) {
      for (std::size_t r = 0; piece.new_rows && r < piece.rows; ++r) {
        const Affine row = quantise_row(input + piece.a + r * grid_.depth, grid_.depth, sums_.template recoder<P>(),
                                        band + offsets_[r]);
        scales[r] = row.scale;
        zeros[r] = static_cast<std::uint8_t>(row.zero_point);
      }
      sums_.multiply(
          band, {offsets_.data(), piece.rows}, {zeros, 1}, packed_->weights.template columns<P>(piece.columns),
          {&weight_zero_, 0}, scratch, [&](const SumBlock& block) {
            finish(block, piece.columns.first + block.columns.first, scales, output + piece.y + block.columns.first);
          });
    });
  }

  static MatMulShape shape_of(std::size_t rows, const Filter& filter) {
    const std::size_t depth = filter.depth(), outputs = filter.outputs.extent;
    return {{}, {}, rows, depth, outputs, {{}, depth, 1}, {}, {{}, outputs, 1}};
  }

  // y = clamp(sum * the weights' scale * the row's scale + bias)
  void finish(const SumBlock block, std::size_t channel, const float* row_scales, float* target) const {
    const Floats<Arch> low(clamp_.min), high(clamp_.max);
    const float *const scales = packed_->scales.data() + channel, *const bias = packed_->bias.data() + channel;
    const std::size_t stride = grid_.y.row;
    for (std::size_t r = 0; r < block.rows; ++r) {
      const Floats<Arch> scale(row_scales[r]);
      for_each_vector<width>(block.columns.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
        const Floats<Arch> sum = to_floats(load<Arch>(block.sums + r * Sums::strip + i)) * load<Arch>(scales + i);
        detail::store(target + r * stride + i, clamp(multiply_add(sum, scale, load<Arch>(bias + i)), low, high), count);
      });
    }
  }

  ProductGrid grid_;
  ScratchLayout scratch_;
  Sums sums_;
  const Packed* packed_;
  std::uint8_t weight_zero_;

  Clamp clamp_;
  std::array<std::size_t, most_rows> offsets_;
  ScratchLayout::Array<typename Sums::Staged> band_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
