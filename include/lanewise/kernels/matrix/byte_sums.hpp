// Exact sums of products of bytes, signed or not, whose zero points are known only at run time.
//
// Flipping a byte's top bit moves it between the signed and unsigned ranges. So the int8 tiles multiply every kind of
// byte, and the zero points, p of a and q of b, are flipped alike and taken off afterwards. For a sum of `depth` terms:
//
//   sum of (a - p)(b - q) = sum of ab - p (sum of b - depth q) - q (sum of a)
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "lanewise/kernels/convolution/shape.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"
#include "lanewise/kernels/matrix/operands.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A recoder that flips some bits of each byte.
template <class ToType, class A>
struct Flip {
  using Arch = A;
  using From = std::uint8_t;
  using To = ToType;
  static constexpr std::size_t group = 1;

  template <class Count>
  LANEWISE_INLINE Ints<Arch> load(const From* source, Count count) const {
    return load_ints<Arch>(source, count) ^ Ints<Arch>(bits);
  }
  template <class Count>
  LANEWISE_INLINE void store(To* target, const Ints<Arch> (&values)[1], Count count) const {
    store_ints(target, values[0], count);
  }

  std::uint8_t bits = 0;
};

// Copies a row in lanes as narrow as the target type, since flipping bits does not need 32-bit lanes.
template <class To, class Arch>
LANEWISE_INLINE void copy_row(Flip<To, Arch> recoder, const std::uint8_t* source, To* target, std::size_t length) {
  using Vector = xsimd::batch<To, Arch>;
  for_each_vector<Vector::size>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    Vector values;
    if constexpr (sizeof(To) == 1) values = load<Arch>(source + i, count);
    else values = load_shorts<Arch>(source + i, count);
    detail::store(target + i, values ^ Vector(recoder.bits), count);
  });
}

// The bytes of optional input `index`, or null if that input was left out.
inline const std::uint8_t* bytes_or_null(const Buffers& buffers, std::size_t index) {
  return index < buffers.inputs.size() ? buffers.input<std::uint8_t>(index) : nullptr;
}

// Zero points as stored bytes, `stride` apart. With a stride of 0 all share one value, and with null `data` all are 0.
struct ZeroPoints {
  std::uint8_t operator[](std::size_t i) const { return data == nullptr ? 0 : data[i * stride]; }
  ZeroPoints from(std::size_t offset) const { return {data == nullptr ? nullptr : data + offset, stride}; }

  const std::uint8_t* data = nullptr;
  std::size_t stride = 0;
};

// A block of exact sums, whose rows start ProductGrid::strip elements apart.
struct SumBlock {
  const std::int32_t* sums;
  std::size_t rows;
  Interval columns;
};

// Copies a block's sums to rows that are `stride` apart.
template <class Arch>
LANEWISE_NOINLINE void store_sums(const SumBlock block, std::int32_t* target, std::size_t stride) {
  for (std::size_t r = 0; r < block.rows; ++r) {
    for_each_vector<lane_count<Arch>>(block.columns.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      detail::store(target + r * stride + i, load<Arch>(block.sums + r * ProductGrid::strip + i), count);
    });
  }
}

// The bits of an input of these products.
template <class Products>
using StagedFor = std::conditional_t<sizeof(typename Products::Input) == 1, std::uint8_t, typename Products::Input>;

// Packed columns of the second operand. Their first `count` lanes are outputs, and any others are padding.
template <class Products>
struct ByteColumns {
  Panels<std::int32_t, typename Products::Arch, Products> panels;
  const std::int32_t* sums;  // The sum of each output's weights.
  std::size_t count;
};

template <class Arch>
class ByteSums {
 public:
  using Matrix = PackedMatrix<std::int8_t, Arch>;
  using Products = typename Matrix::Products;
  using Input = typename Matrix::Input;
  using Weight = typename Matrix::Weight;
  using Staged = StagedFor<Products>;  // No other products have larger inputs.
  static constexpr std::size_t width = Matrix::width, step = Matrix::step, strip = ProductGrid::strip;

  struct Scratch {
    ScratchLayout::Array<std::int32_t> block, row_sums;
  };

  // Reserves scratch memory for multiplying up to `rows` rows at a time.
  static Scratch reserve(ScratchLayout& scratch, std::size_t rows) {
    return {scratch.add<std::int32_t>(rows, strip), scratch.add<std::int32_t>(rows)};
  }

  ByteSums(ScratchLayout& scratch, ElementType a, ElementType b, std::size_t rows, std::size_t depth)
      : a_flip_((a == ElementType::int8) != std::same_as<Input, std::int8_t> ? 0x80 : 0),
        b_flip_(b == ElementType::int8 ? 0x80 : 0),
        depth_(static_cast<std::int32_t>(depth)),
        scratch_(reserve(scratch, rows)) {}

  // Turns the stored bytes of the first operand into the inputs of P.
  template <class P>
  Flip<StagedFor<P>, Arch> recoder() const {
    return {a_flip_};
  }

  // Packs `count` adjacent columns of the second operand, which has `depth` rows that are `stride` apart. It writes a
  // vector of their sums too. This is part of a run, so unlike insert_weights it builds each word in a register.
  LANEWISE_NOINLINE void pack(const std::uint8_t* source, std::size_t stride, std::size_t count, Weight* column,
                              std::int32_t* sums) const {
    constexpr std::size_t bits = 8 * sizeof(Weight), terms = 32 / bits;
    const auto depth = static_cast<std::size_t>(depth_);
    const std::size_t padded = round_up(depth, step);
    const auto pack_lanes = [&](auto lanes) LANEWISE_INLINE_LAMBDA {
      const Ints<Arch> flip(b_flip_), mask((1 << bits) - 1);
      Ints<Arch> sum(0);
      for (std::size_t k = 0; k < padded; k += terms) {
        Weight* const target = column + k * width;
        [[maybe_unused]] Ints<Arch> word(0);
        LANEWISE_UNROLL
        for (std::size_t term = 0; term < terms; ++term) {
          const Ints<Arch> weights =
              k + term < depth ? (load_ints<Arch>(source + (k + term) * stride, lanes) ^ flip) - 128 : Ints<Arch>(0);
          sum += weights;
          if constexpr (Products::position(0, 1) == width) store_ints(target + term * width, weights);
          else word |= (weights & mask) << static_cast<int>(term * bits);
        }
        if constexpr (Products::position(0, 1) != width) detail::store(target, xsimd::bitwise_cast<Weight>(word));
      }
      detail::store(sums, sum);
    };
    if (count == width) pack_lanes(Full{});
    else pack_lanes(count);
    if constexpr (PairsRows<Products>) Products::interleave(column, padded * width);
  }

  // Calls `finish` on each strip of the product while the strip is in cache. Pass the zero points as they are stored:
  // this function flips them.
  template <class P>
  LANEWISE_NOINLINE void multiply(const StagedFor<P>* staged, std::span<const std::size_t> offsets, ZeroPoints a_zeros,
                                  const ByteColumns<P>& columns, ZeroPoints b_zeros, std::byte* scratch,
                                  Callback<const SumBlock&> finish) const {
    using In = typename P::Input;
    const InputRows<In> rows{reinterpret_cast<const In*>(staged), offsets.data(), offsets.size(), nullptr};
    std::int32_t *const block = scratch_.block.in(scratch), *const row_sums = scratch_.row_sums.in(scratch);
    const auto zero_of = [&](std::size_t row) { return std::int32_t{static_cast<In>(a_zeros[row] ^ a_flip_)}; };
    bool summed = false;
    for (std::size_t first = 0; first < columns.count; first += strip) {
      const std::size_t count = std::min(columns.count - first, strip);
      // The sums start from the term of row 0's zero point, which usually serves every row.
      Ints<Arch> zeros[strip / width], terms[strip / width];
      std::int32_t starts[strip];
      bool symmetric = true;
      for (std::size_t i = 0; i < count; i += width) {
        const std::size_t lanes = std::min(count - i, width);
        const Ints<Arch> stored =
            b_zeros.stride == 0 ? Ints<Arch>(b_zeros[0]) : load_zeros(b_zeros.data + first + i, lanes);
        const Ints<Arch> zero = fill_unused((stored ^ Ints<Arch>(b_flip_)) - 128, lanes, Ints<Arch>(0));
        zeros[i / width] = zero;
        terms[i / width] = load<Arch>(columns.sums + first + i) - zero * depth_;
        detail::store(starts + i, terms[i / width] * -zero_of(0));
        symmetric = symmetric && xsimd::all(zero == 0);
      }
      detail::multiply(columns.panels.from(first / width, starts), rows, 0, count, {block, strip});

      if (!symmetric && !std::exchange(summed, true)) sum_rows(rows, columns.panels.segments, row_sums);
      for (std::size_t r = 0; r < rows.count && (!symmetric || a_zeros.stride != 0); ++r) {
        const Ints<Arch> further(zero_of(r) - zero_of(0)), row_sum(symmetric ? 0 : row_sums[r]);
        for (std::size_t i = 0; i < count; i += width) {
          Ints<Arch> sum = load<Arch>(block + r * strip + i) - further * terms[i / width];
          if (!symmetric) sum -= row_sum * zeros[i / width];
          detail::store(block + r * strip + i, sum);
        }
      }
      finish({block, rows.count, {first, first + count}});
    }
  }

 private:
  static Ints<Arch> load_zeros(const std::uint8_t* source, std::size_t lanes) {
    return lanes == width ? load_ints<Arch>(source) : load_ints<Arch>(source, lanes);
  }

  template <class In>
  LANEWISE_NOINLINE static void sum_rows(const InputRows<In>& rows, std::span<const Segment> segments,
                                         std::int32_t* sums) {
    for (std::size_t r = 0; r < rows.count; ++r) {
      Ints<Arch> sum(0);
      for (const Segment& segment : segments) {
        for_each_vector<width>(segment.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
          sum += load_ints<Arch>(rows.input + rows.offsets[r] + segment.first + i, count);
        });
      }
      sums[r] = fold_all<MeanFold>(sum).get(0);
    }
  }

  std::uint8_t a_flip_;  // XOR with this turns a stored byte of `a` into an Input.
  std::uint8_t b_flip_;  // XOR with this makes a stored byte of `b` unsigned. Subtracting 128 then gives a Weight.
  std::int32_t depth_;
  Scratch scratch_;
};

// Constant weights, packed once for ByteSums. Their own zero points and scales are not applied.
template <class Arch>
class ByteWeights {
  using Sums = ByteSums<Arch>;
  using Matrix = typename Sums::Matrix;

 public:
  static MatrixMethod method(const Filter& filter, std::size_t groups, std::size_t segment, bool one_row) {
    return Matrix::method({ElementType::int8, DtypeKind::affine}, filter, groups, segment, one_row);
  }

  // For a plain matrix product, in which all the terms of an input row are adjacent.
  static MatrixMethod method(const Filter& filter, const Shape& input) {
    return method(filter, 1, filter.depth(), input.elements() == filter.depth());
  }

  ByteWeights(const MatrixMethod& method, const WeightsView& weights, PlanMemory memory)
      : matrix(method, as_signed(weights), {}, memory) {}

  static std::size_t bytes(const Filter& filter, const ConvShape& shape = {}) {
    return layer_bytes(filter, shape, sizeof(typename Sums::Weight));
  }

  // The packed columns for output channels `channels` of one group. channels.first must be a multiple of the lanes.
  // P is what matrix.with_products gives.
  template <class P>
  ByteColumns<P> columns(Interval channels, std::size_t group, std::span<const Segment> segments) const {
    const std::size_t column = group * matrix.group_columns + channels.first / Sums::width;
    return {Panels<std::int32_t, Arch, P>::of(matrix, segments).from(column, nullptr),
            matrix.weight_sums.data() + column * Sums::width, channels.size()};
  }

  // The same for a plain matrix product.
  template <class P>
  ByteColumns<P> columns(Interval channels) const {
    return columns<P>(channels, 0, matrix.adjacent_segments());
  }

  Matrix matrix;

 private:
  // The stored values, moved to int8's range.
  static WeightsView as_signed(WeightsView weights) {
    weights.affine = {1, weights.type == ElementType::uint8 ? 128 : 0};
    weights.channel_scales = {};
    return weights;
  }
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
