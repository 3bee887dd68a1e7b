// Rows of input times a PackedMatrix, in tiles whose sums stay in registers until they are requantised and stored.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lanewise/kernels/matrix/grid.hpp"
#include "lanewise/kernels/matrix/packed_matrix.hpp"
#include "lanewise/kernels/matrix/requantise.hpp"
#include "lanewise/kernels/matrix/sum_parts.hpp"
#include "lanewise/kernels/reduction/fold.hpp"
#include "lanewise/simd/fold_each.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Row `r` of the input starts at input + offsets[r]. Rows may overlap, as the windows of a convolution do.
template <class Input>
struct InputRows {
  const Input* input;
  const std::size_t* offsets;
  std::size_t count;
  const std::int32_t* zero_point_terms;  // From sum_zero_point_terms, or null if the weights need none.
};

template <class Storage>
struct OutputRows {
  Storage* output;
  std::size_t stride;
  std::int32_t* sums = nullptr;  // If set, int8 tiles write unscaled sums here, in whole vectors, and skip `output`.
};

// A view of columns in the order of a PackedMatrix, wherever they were packed.
template <class Storage, class Arch>
struct Panels {
  using Matrix = PackedMatrix<Storage, Arch>;

  static Panels of(const Matrix& matrix, std::span<const Segment> terms) {
    return {matrix.weights.data(), matrix.column_size, terms, matrix.initial.data(), &matrix.scaling};
  }

  const typename Matrix::Weight* column(std::size_t index) const {
    return weights + index * Matrix::parts * column_size;
  }

  const typename Matrix::Weight* weights;
  std::size_t column_size;
  std::span<const Segment> segments;
  const typename Matrix::Word* initial;
  const Scaling* scaling;
};

template <class Products, std::size_t Rows, std::size_t Columns>
struct Tile {
  using Input = typename Products::Input;
  using Word = typename Products::Word;
  using Arch = typename Products::Arch;
  using Vector = xsimd::batch<Word, Arch>;

  // If the tile extends past the last input row, its extra rows repeat that row.
  LANEWISE_INLINE Tile(const InputRows<Input>& rows, std::size_t first) {
    if (first + Rows <= rows.count) [[likely]] {
      LANEWISE_UNROLL
      for (std::size_t r = 0; r < Rows; ++r) inputs[r] = rows.input + rows.offsets[first + r];
    } else {
      LANEWISE_UNROLL
      for (std::size_t r = 0; r < Rows; ++r)
        inputs[r] = rows.input + rows.offsets[std::min(opaque(first) + r, rows.count - 1)];
    }
  }

  // Calls visit(sum, row, column).
  template <class Visit>
  LANEWISE_INLINE void for_each(Visit visit) {
    LANEWISE_UNROLL
    for (std::size_t r = 0; r < Rows; ++r) {
      LANEWISE_UNROLL
      for (std::size_t c = 0; c < Columns; ++c) visit(sums[r][c], r, c);
    }
  }

  LANEWISE_INLINE void clear() {
    for_each([](Vector& sum, std::size_t, std::size_t) LANEWISE_INLINE_LAMBDA { sum = Vector(0); });
  }

  // Adds one segment, which is never empty, and moves `weights` past it.
  LANEWISE_INLINE void add(Segment segment, const typename Products::Weight*& weights, std::size_t column_size) {
    std::size_t i = segment.first;
    if constexpr (AddsByLane<Products>) {
      constexpr std::size_t terms = Vector::size * Products::step;
      for (std::size_t left = segment.size() / terms; left > 0; --left, i = opaque(i + terms)) {
        Vector x[Rows];
        LANEWISE_UNROLL
        for (std::size_t r = 0; r < Rows; ++r) x[r] = xsimd::bitwise_cast<Word>(load<Arch>(inputs[r] + i));
        add_lanes(x, weights, column_size);
        weights += Vector::size * terms;
      }
      if (i == segment.last) return;
    }
    do {
      Vector w[Columns];
      LANEWISE_UNROLL
      for (std::size_t c = 0; c < Columns; ++c) {
        w[c] = load_weights(weights + c * column_size);
        // When a vector is a whole cache line, weights are used faster than the hardware prefetches them.
        if constexpr (sizeof(Vector) == cache_line && Products::step != 2)
          prefetch(weights + c * column_size, 8 * cache_line);
      }
      // A narrow tile soon finishes its input rows, so prefetch the memory after the last of them. If rows are
      // adjacent, that memory holds the next tile's rows.
      if constexpr (sizeof(Vector) == cache_line && Products::step == 1 && Rows > 1 && Columns == 2)
        prefetch(inputs[Rows - 1] + segment.last, i * Rows * sizeof(Input));
      LANEWISE_UNROLL
      for (std::size_t r = 0; r < Rows; ++r) {
        const Vector x = load_inputs<Word, Arch>(inputs[r] + i);
        LANEWISE_UNROLL
        for (std::size_t c = 0; c < Columns; ++c) sums[r][c] = Products::add(sums[r][c], x, w[c]);
      }
      weights += Vector::size * Products::step;
      i = opaque(i + Products::step);
    } while (i < segment.last);
  }

  template <int Lane = 0>
  LANEWISE_INLINE void add_lanes(const Vector (&x)[Rows], const typename Products::Weight* weights,
                                 std::size_t column_size) {
    LANEWISE_UNROLL
    for (std::size_t c = 0; c < Columns; ++c) {
      const Vector w = load_weights(weights + c * column_size + Lane * Vector::size * Products::step);
      LANEWISE_UNROLL
      for (std::size_t r = 0; r < Rows; ++r)
        sums[r][c] = opaque(Vector(Native<Arch>::template add_lane<Lane>(sums[r][c], x[r], w)));
    }
    keep_order();
    if constexpr (Lane + 1 < Vector::size) add_lanes<Lane + 1>(x, weights, column_size);
  }

  LANEWISE_INLINE static Vector load_weights(const typename Products::Weight* weights) {
    return opaque(xsimd::bitwise_cast<Word>(load<Arch>(weights)));
  }

  const Input* inputs[Rows];
  Vector sums[Rows][Columns];
};

// Computes the rows in `span` a tile at a time, for the `Columns` packed columns that start at `column`. Only the first
// `count` lanes of the last column are outputs.
template <std::size_t Rows, std::size_t Columns, class Storage, class Arch, class Input, class Count>
LANEWISE_NOINLINE void multiply_tiles(const Panels<Storage, Arch>& matrix, const InputRows<Input> rows, Interval span,
                                      std::size_t column, Count count, OutputRows<Storage> target) {
  using Matrix = PackedMatrix<Storage, Arch>;
  using Sums = Tile<typename Matrix::Products, Rows, Columns * Matrix::parts>;
  using Vector = typename Sums::Vector;
  using Index = std::size_t;
  constexpr std::size_t width = Matrix::width;
  const auto* const initial = matrix.initial + column * Matrix::parts * width;
  const std::size_t column_size = matrix.column_size;
  for (std::size_t first = span.first; first < span.last; first += Rows) {
    Sums tile(rows, first);
    const auto* weights = matrix.column(column);
    [[maybe_unused]] const auto row = [&](Index r)
                                          LANEWISE_INLINE_LAMBDA { return std::min(first + r, rows.count - 1); };
    [[maybe_unused]] LongSum<Ints<Arch>> totals[Matrix::wide ? Rows : 1];

    if constexpr (Matrix::wide) {
      static_assert(Columns == 1);
      std::fill_n(totals, Rows, LongSum<Ints<Arch>>::unpack(initial));
      for (auto segment = matrix.segments.begin(); segment != matrix.segments.end();) {
        tile.clear();
        for (std::size_t words = 0; segment != matrix.segments.end(); ++segment) {
          words += divide_up(segment->size(), Matrix::step);
          if (words > Matrix::most_words) break;
          tile.add(*segment, weights, column_size);
        }
        tile.for_each([&](Vector& sum, Index r, Index part) LANEWISE_INLINE_LAMBDA {
          if (part == 0) totals[r].add(sum);
          else totals[r].template add<8>(sum);
        });
      }
    } else {
      tile.for_each([&](Vector& sum, Index, Index c) LANEWISE_INLINE_LAMBDA { sum = load<Arch>(initial + c * width); });
      if constexpr (Matrix::step == 4) {
        if (rows.zero_point_terms != nullptr) {
          tile.for_each([&](Vector& sum, Index r, Index)
                            LANEWISE_INLINE_LAMBDA { sum -= Vector(rows.zero_point_terms[row(r)]); });
        }
      }
      for (const Segment& segment : matrix.segments) tile.add(segment, weights, column_size);
    }

    const std::size_t left = opaque(rows.count - first);
    std::size_t at = first * target.stride;
    if constexpr (std::same_as<Storage, std::int8_t>) {
      if (target.sums != nullptr) {
        tile.for_each([&](Vector& sum, Index r, Index c) LANEWISE_INLINE_LAMBDA {
          if (r > 0 && c == 0) at = opaque(at + target.stride);
          if (r < left) detail::store(target.sums + at + c * width, sum);
        });
        continue;
      }
    }
    const Epilogue<Storage, Arch> epilogue(*matrix.scaling);
    LANEWISE_UNROLL
    for (std::size_t r = 0; r < Rows; ++r, at = opaque(at + target.stride)) {
      if (r > 0 && r == left) [[unlikely]]
        break;
      Floats<Arch> sums[Columns];
      LANEWISE_UNROLL
      for (std::size_t c = 0; c < Columns; ++c) sums[c] = Matrix::wide ? totals[r].total() : to_floats(tile.sums[r][c]);
      epilogue.store(target.output + at, sums, column * width, count);
    }
  }
}

// The number of columns in the widest tile of `rows` rows. A tile of one row needs more columns, to keep several
// multiply-adds in flight.
template <class Storage, class Arch>
constexpr std::size_t tile_columns(std::size_t rows) {
  if (PackedMatrix<Storage, Arch>::wide) return 1;
  return rows == 1 ? 4 : Native<Arch>::tile_vectors;
}

// As `multiply`, with each sum in one register from its first term to its last.
template <class Storage, class Arch, class Input>
void multiply_whole(const Panels<Storage, Arch>& matrix, const InputRows<Input>& rows, std::size_t column,
                    std::size_t outputs, OutputRows<Storage> target) {
  constexpr std::size_t width = lane_count<Arch>, tall = Native<Arch>::tile_rows;
  constexpr std::size_t broad = tile_columns<Storage, Arch>(tall), flat = tile_columns<Storage, Arch>(1);
  const auto tiles = [&]<std::size_t Rows, std::size_t Columns>(Fixed<Rows>, Fixed<Columns>, Interval span,
                                                                auto count) {
    if (span.size() > 0) multiply_tiles<Rows, Columns>(matrix, rows, span, column, count, target);
  };
  const auto advance = [&](std::size_t columns) {
    column += columns;
    outputs -= columns * width;
    if (target.sums != nullptr) target.sums += columns * width;
    else target.output += columns * width;
  };
  const Interval all{0, rows.count};
  for (; rows.count == 1 && outputs >= flat * width; advance(flat)) tiles(Fixed<1>{}, Fixed<flat>{}, all, Full{});
  if constexpr (std::floating_point<Storage>) {
    // A stream that is run one step at a time only ever has one row, so its last columns get one-row tiles too.
    for (; rows.count == 1 && outputs > width; advance(2)) {
      tiles(Fixed<1>{}, Fixed<2>{}, all, std::min(outputs - width, width));
      if (outputs <= 2 * width) return;
    }
    if (rows.count == 1 && outputs > 0) return tiles(Fixed<1>{}, Fixed<1>{}, all, outputs);
  }
  // Rows before `split` go in full tiles and the rest in tiles that are one row shorter, so that no tile repeats a row
  // where the count allows. With tiles of 6 rows, 16 rows are cut as 6 + 5 + 5.
  const std::size_t split = tall * saturating_sub(rows.count, (tall - 1) * divide_up(rows.count, tall));
  while (outputs >= broad * width) {
    tiles(Fixed<tall>{}, Fixed<broad>{}, {0, split}, Full{});
    tiles(Fixed<tall - 1>{}, Fixed<broad>{}, {split, rows.count}, Full{});
    advance(broad);
  }
  if constexpr (broad > 1) {
    while (outputs > width) {
      tiles(Fixed<tall>{}, Fixed<2>{}, all, std::min(outputs - width, width));
      if (outputs <= 2 * width) return;
      advance(2);
    }
  }
  // A tile of one column needs more rows, to keep several multiply-adds in flight.
  if (outputs > 0) tiles(Fixed<broad == 1 ? tall : std::min<std::size_t>(2 * tall, 9)>{}, Fixed<1>{}, all, outputs);
}

// As `multiply`, for float sums so long that rounding errors would build up. A block of outputs is summed one part of
// the terms at a time, and the parts are added with compensation. The first part starts from the bias, and only the
// total is clamped.
template <class Arch>
LANEWISE_NOINLINE void multiply_in_parts(const Panels<float, Arch>& matrix, const InputRows<float>& rows,
                                         std::size_t column, std::size_t outputs, OutputRows<float> target) {
  using F = Floats<Arch>;
  constexpr std::size_t width = F::size, tall = Native<Arch>::tile_rows, block = 128;  // `block` counts vectors.
  static constexpr std::array<float, tile_columns<float, Arch>(1) * width> zeros{};
  const std::size_t broad = tile_columns<float, Arch>(rows.count);
  const std::size_t height = even_chunks(rows.count, block / broad / tall * tall, tall).chunk;
  const Scaling unclamped;
  const Epilogue<float, Arch> epilogue(*matrix.scaling);
  alignas(cache_line) float sums[block * width];
  LongSum<F> totals[block];
  for (std::size_t left = 0; left < outputs; left += broad * width, column += broad) {
    const std::size_t count = std::min(outputs - left, broad * width), pitch = round_up(count, width);
    for (std::size_t top = 0; top < rows.count; top += height) {
      const InputRows<float> band{rows.input, rows.offsets + top, std::min(rows.count - top, height), nullptr};
      const std::size_t vectors = band.count * pitch / width;
      std::fill_n(totals, vectors, LongSum<F>{});
      SumParts parts(matrix.segments);
      do {
        const std::size_t before = parts.terms();
        const Panels<float, Arch> part{matrix.column(column) + before * width, matrix.column_size, parts.next(),
                                       before == 0 ? matrix.initial + column * width : zeros.data(), &unclamped};
        multiply_whole(part, band, 0, pitch, {sums, pitch});
        for (std::size_t v = 0; v < vectors; ++v) totals[v].add(load<Arch>(sums + v * width));
      } while (!parts.done());
      for (std::size_t r = 0, v = 0; r < band.count; ++r) {
        float* const row = target.output + (top + r) * target.stride + left;
        for (std::size_t i = 0; i < count; i += width)
          epilogue.store(row + i, {totals[v++].total()}, 0, std::min(count - i, width));
      }
    }
  }
}

// Computes `outputs` output channels for every row, starting at the first lane of `column`.
template <class Storage, class Arch, class Input>
void multiply(const Panels<Storage, Arch>& matrix, const InputRows<Input>& rows, std::size_t column,
              std::size_t outputs, OutputRows<Storage> target) {
  if constexpr (std::floating_point<Storage>) {
    if (matrix.column_size > most_terms_in_whole_sum * lane_count<Arch> && rows.count > 0)
      return multiply_in_parts(matrix, rows, column, outputs, target);
  }
  multiply_whole(matrix, rows, column, outputs, target);
}

// Sets terms[r] to the sum of row r's inputs times the weights' zero point. A weight minus its zero point may not fit
// in a byte, so the weights keep their zero point and terms[r] is subtracted from row r's sums instead.
template <class Storage, class Arch, class Input>
LANEWISE_NOINLINE void sum_zero_point_terms(const SegmentedMatrix<Storage, Arch>& matrix, const InputRows<Input> rows,
                                            std::int32_t* terms) {
  using Bytes = xsimd::batch<std::int8_t, Arch>;
  constexpr std::size_t width = lane_count<Arch>;
  const auto zero_points =
      xsimd::bitwise_cast<std::int32_t>(Bytes(static_cast<std::int8_t>(matrix.packed->weight_zero)));
  for (std::size_t first = 0; first < rows.count; first += width) {
    Ints<Arch> sums[width];
    LANEWISE_UNROLL
    for (Ints<Arch>& sum : sums) sum = Ints<Arch>(0);
    for (const Segment& segment : matrix.segments) {
      for_each_vector<Bytes::size>(segment.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
        LANEWISE_UNROLL
        for (std::size_t r = 0; r < width; ++r) {
          const Input* const row = rows.input + rows.offsets[std::min(first + r, rows.count - 1)];
          const auto inputs = xsimd::bitwise_cast<std::int32_t>(load<Arch>(row + segment.first + i, count));
          sums[r] = QuadProducts<Arch>::add_each(sums[r], inputs, zero_points);
        }
      });
    }
    detail::store(terms + first, fold_each<MeanFold>(sums));
  }
}

template <class Storage, class Arch, class Input>
void multiply(const SegmentedMatrix<Storage, Arch>& matrix, const InputRows<Input>& rows, std::size_t column,
              std::size_t outputs, OutputRows<Storage> target) {
  multiply(Panels<Storage, Arch>::of(*matrix.packed, matrix.segments), rows, column, outputs, target);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
