// NumPy's broadcasting as a series of flat runs. An operand that repeats is written out, a block at a time, into a
// buffer that stays in the nearest cache, so that rows of three elements fill whole vectors too.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/loop_nest.hpp"
#include "lanewise/simd/fill.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// An operand's elements. With the default mask they are adjacent. With a mask of 0 the operand is one repeated value:
// `data` holds four vectors of that value, and `at` returns them for every i.
template <class T>
struct Run {
  const T* at(std::size_t i) const { return data + (i & mask); }

  const T* data;
  std::size_t mask = ~std::size_t{0};
};

inline constexpr std::size_t broadcast_block = 1024;

// The output as loops around a matrix, which is cut into blocks: several short rows, or part of a long one.
template <std::size_t Inputs>
struct BroadcastGeometry {
  using Nest = LoopNest<Inputs>;
  static constexpr std::size_t block = broadcast_block;

  Nest outer;
  typename Nest::Axis rows, columns;
  Chunks row_chunks, column_chunks;

  BroadcastGeometry(const Shape (&inputs)[Inputs], const Shape& output) {
    for (std::size_t axis = 0; axis < output.rank(); ++axis) {
      const auto stride = [&](const Shape& operand) -> std::size_t {
        const std::size_t missing = output.rank() - operand.rank();
        if (axis < missing || operand[axis - missing] == 1) return 0;
        return product(operand, axis - missing + 1, operand.rank());
      };
      typename Nest::Offsets strides;
      std::transform(inputs, inputs + Inputs, strides.begin(), stride);
      outer.push({output[axis], strides});
    }
    columns = outer.take_innermost();
    rows = outer.take_innermost();
    // If an operand has one value for each long row, the row is not written out to the buffer. A block is then one row,
    // or part of one, and may be longer than the buffer.
    bool constant = false;
    for (std::size_t k = 0; k < Inputs; ++k)
      constant |= columns.extent >= 128 && columns.strides[k] == 0 && rows.strides[k] != 0;
    const std::size_t fit = constant ? 1 : std::max<std::size_t>(block / std::max<std::size_t>(columns.extent, 1), 1);
    // A multiple of 64 rows fills whole vectors, and is used when at least 64 rows fit.
    row_chunks = {rows.extent, fit < 64 ? fit : fit / 64 * 64};
    column_chunks = {columns.extent, fit == 1 ? 8 * block : block};
  }

  bool is_flat() const {
    return rows.extent == 1 && std::count(columns.strides.begin(), columns.strides.end(), 0U) == 0;
  }
  std::size_t blocks() const { return row_chunks.count() * column_chunks.count(); }

  Work work() const {
    return {outer.iterations() * blocks(),
            2 * std::min(rows.extent, row_chunks.chunk) * std::min(columns.extent, column_chunks.chunk)};
  }

  // Calls visit(cursor, rows, columns, elements of the output) for each block of `units`.
  template <class Visit>
  LANEWISE_INLINE void for_each_block(Interval units, Visit visit) const {
    const std::size_t across = column_chunks.count(), down = row_chunks.count(), matrix = units.first / across / down;
    std::size_t row = units.first / across % down, column = units.first % across;
    typename Nest::Cursor cursor(outer, matrix);
    std::size_t start = (matrix * rows.extent + row_chunks[row].first) * columns.extent + column_chunks[column].first;
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const Interval part{start, start + row_chunks[row].size() * column_chunks[column].size()};
      visit(cursor, row_chunks[row], column_chunks[column], part);
      start = part.last;
      if (++column < across) continue;
      column = 0;
      if (++row < down) continue;
      row = 0;
      cursor.advance();
    }
  }
};

// Presents the elements that one operand contributes to each block as a Run.
template <class T, class Arch>
class BroadcastOperand {
  static constexpr std::size_t width = std::max<std::size_t>(sizeof(Floats<Arch>) / sizeof(T), 1);

 public:
  template <std::size_t Inputs>
  BroadcastOperand(const T* data, const BroadcastGeometry<Inputs>& geometry, std::size_t side)
      : data_(data), row_stride_(geometry.rows.strides[side]), column_stride_(geometry.columns.strides[side]) {}

  LANEWISE_INLINE Run<T> block(std::size_t offset, Interval rows, Interval columns) {
    const T* const source = data_ + offset + rows.first * row_stride_ + columns.first * column_stride_;
    if (column_stride_ != 0 && (row_stride_ != 0 || rows.size() == 1)) return {source};
    const bool constant = rows.size() == 1 || (row_stride_ == 0 && column_stride_ == 0);
    const std::size_t count = constant ? 1 : rows.size(), length = constant ? 4 * lane_count<Arch> : columns.size();
    if (source != expanded_ || count * length > length_ || constant != constant_) expand(source, count, length);
    constant_ = constant;
    return {buffer_, constant ? 0 : ~std::size_t{0}};
  }

 private:
  LANEWISE_NOINLINE void expand(const T* source, std::size_t rows, std::size_t columns) {
    const std::size_t length = rows * columns;
    expanded_ = source;
    length_ = length;
    if (column_stride_ == 0) {
      // Each row is filled up to the end of a vector, and the next row overwrites the excess.
      const std::size_t padded = round_up(columns, width), stride = row_stride_;
      for (std::size_t row = 0; row < rows; ++row)
        fill_row<Arch>(source[row * stride], buffer_ + row * columns, padded);
    } else {
      std::memcpy(buffer_, source, columns * sizeof(T));
      for (std::size_t done = columns; done < length; done *= 2)
        std::memcpy(buffer_ + done, buffer_, std::min(done, length - done) * sizeof(T));
    }
  }

  alignas(cache_line) T buffer_[broadcast_block + width];
  const T* data_;
  std::size_t row_stride_, column_stride_;
  const T* expanded_ = nullptr;
  std::size_t length_ = 0;
  bool constant_ = false;
};

// Calls combine(a, b, output, length) on runs that cover `units` of the geometry's work.
template <class Arch, class T, class Out>
LANEWISE_NOINLINE void for_each_run(const BroadcastGeometry<2>& geometry, const T* a, const T* b, Out* output,
                                    Interval units, Callback<Run<T>, Run<T>, Out*, std::size_t> combine) {
  if (geometry.is_flat()) {
    const Interval part = geometry.column_chunks.elements(units.first, units.last);
    return combine({a + part.first}, {b + part.first}, output + part.first, part.size());
  }
  BroadcastOperand<T, Arch> left(a, geometry, 0), right(b, geometry, 1);
  geometry.for_each_block(
      units, [&](const auto& cursor, Interval rows, Interval columns, Interval part) LANEWISE_INLINE_LAMBDA {
        combine(left.block(cursor[0], rows, columns), right.block(cursor[1], rows, columns), output + part.first,
                part.size());
      });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
