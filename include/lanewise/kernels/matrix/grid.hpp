// How a batch of matrix products is cut into pieces, apart from its dtype.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/loop_nest.hpp"
#include "lanewise/core/room.hpp"
#include "lanewise/spec/matmul.hpp"

namespace lanewise::detail {

// Places arrays one after another in scratch memory, each at the start of a cache line.
class ScratchLayout {
 public:
  template <class T>
  struct Array {
    T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
    std::size_t offset = 0;
  };

  // The total saturates instead of wrapping round, so a size that is too large to allocate stays too large.
  template <class T>
  constexpr Array<T> add(std::size_t rows, std::size_t columns = 1) {
    constexpr std::size_t most = ~std::size_t{0} / 2 / cache_line * cache_line;
    const std::size_t offset = bytes_, size = saturating_product(saturating_product(rows, columns), sizeof(T));
    bytes_ = std::min(offset + round_up(std::min(size, most), cache_line), most);
    return {offset};
  }

  constexpr std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

// Cuts `length` into the fewest chunks of at most `most` elements, as nearly equal as multiples of `step` can be.
// `most` must be a multiple of `step`. For example, a length of 130 with `most` 120 and `step` 6 gives 66 and 64.
constexpr Chunks even_chunks(std::size_t length, std::size_t most, std::size_t step) {
  return {length, length == 0 ? step : round_up(divide_up(length, divide_up(length, most)), step)};
}

template <std::size_t Rows>
constexpr std::array<std::size_t, Rows> row_offsets(std::size_t stride) {
  std::array<std::size_t, Rows> offsets{};
  for (std::size_t row = 0; row < Rows; ++row) offsets[row] = row * stride;
  return offsets;
}

// The distances, in elements, from one row of a matrix to the next and from one column to the next.
struct Pitch {
  std::size_t row = 0, column = 1;
};

// Cuts a batch of products y = a * b into pieces. A piece is a band of one product's rows by a block of its columns.
class ProductGrid {
  using Nest = LoopNest<5>;

 public:
  // On every instruction set, the tile's height divides `most_rows` and its width in lanes divides `strip`.
  static constexpr std::size_t most_rows = 120, strip = 64, most_columns = 4 * strip;

  // Whether the second operand is packed once, or by each run.
  enum class Second : bool { constant, activation };

  struct Piece {
    std::size_t a, b, y, a_zero, b_zero;  // The piece's offset in each operand, and in a's and b's zero points.
    std::size_t rows;
    Interval columns;
    bool new_rows, new_columns;  // Whether a different part of a, or of b, is read than for the previous piece.
  };

  // What the scratch memory for a piece depends on.
  struct Sizes {
    std::size_t rows, columns;
    std::size_t packed_columns;  // A block of b fits in this many columns of the full depth.
  };

  // `element_size` is the size in bytes of a packed element of b.
  ProductGrid(const MatMulShape& shape, Second second, std::size_t element_size, std::size_t tile_rows,
              const MatrixStrides& a_zeros = {}, const MatrixStrides& b_zeros = {})
      : depth(shape.depth),
        second_(second),
        products_(shape.batch.elements()),
        product_rows_(shape.rows),
        block_budget_(196608 / element_size) {
    const MatrixStrides first = depth == 0 ? MatrixStrides{} : shape.a, other = depth == 0 ? MatrixStrides{} : shape.b;
    for (std::size_t i = 0; i < shape.batch.rank(); ++i) {
      batch_.push(
          {shape.batch[i], {first.batch[i], other.batch[i], shape.y.batch[i], a_zeros.batch[i], b_zeros.batch[i]}});
    }
    // Products that share b are merged into one product with more rows, where their strides allow.
    batch_.push({shape.rows, {first.row, 0, shape.y.row, a_zeros.row, 0}});
    const Nest::Axis rows = batch_.take([](const Nest::Axis& axis) { return axis.strides[1] + axis.strides[4] == 0; });
    a = {rows.strides[0], depth > 1 ? first.column : 1};
    b = {other.row, shape.columns > 1 ? other.column : 1};
    y = {rows.strides[2], shape.columns > 1 ? shape.y.column : 1};
    a_zero = rows.strides[3];
    b_zero = b_zeros.column;
    bands_ = even_chunks(rows.extent, most_rows, tile_rows);
    const std::size_t strips = block_budget_ / strip / std::max<std::size_t>(depth, 1);
    blocks_ = even_chunks(shape.columns, std::clamp(strips * strip, strip, most_columns), strip);
  }

  bool packs_second() const { return second_ == Second::activation; }

  // The rows and the columns of the largest piece.
  std::size_t rows() const { return std::min(bands_.chunk, bands_.length); }
  std::size_t columns() const { return std::min(blocks_.chunk, blocks_.length); }

  Sizes sizes() const { return {rows(), columns(), columns()}; }

  // Upper bounds on `sizes`, for this batch or any smaller one. That may merge products that this one does not, and
  // with less depth it has wider blocks. A packed column is padded by at most 8 elements.
  Sizes most_sizes() const {
    const std::size_t columns = std::min(blocks_.length, most_columns);
    const std::size_t fitting = divide_up(block_budget_ + 8 * most_columns, std::max<std::size_t>(depth, 1));
    return {std::min(products_ * product_rows_, most_rows), columns, std::min(columns, std::max(fitting, strip))};
  }

  // `scratch` is laid out for `most_sizes`.
  Room room(const ScratchLayout& scratch, std::size_t threads) const {
    const Work most{products_ * divide_up(product_rows_, most_rows) * blocks_.count(), 1, scratch.bytes()};
    return {0, most.workspace_size(threads)};
  }

  // A unit is a piece.
  Work work(const ScratchLayout& scratch) const {
    return {batch_.iterations() * bands_.count() * blocks_.count(),
            saturating_product(rows() * round_up(columns(), 16), 1 + depth / 8), scratch.bytes()};
  }

  // Visits the pieces in an order in which consecutive ones share the operand that costs more to prepare: a band of `a`
  // if `b` is constant, and otherwise a block of `b`, which has to be packed.
  LANEWISE_NOINLINE void for_each(Interval units, Callback<const Piece&> visit) const {
    const std::size_t bands = bands_.count(), blocks = blocks_.count(), all_bands = batch_.iterations() * bands;
    const bool by_bands = second_ == Second::constant;
    Piece last{};
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t band = by_bands ? unit / blocks : unit % all_bands;
      const Interval span = bands_[band % bands], block = blocks_[by_bands ? unit % blocks : unit / all_bands];
      const Nest::Cursor at(batch_, band / bands);
      Piece piece{at[0] + span.first * a.row,
                  at[1] + (depth == 0 ? 0 : block.first * b.column),
                  at[2] + span.first * y.row + block.first * y.column,
                  at[3] + span.first * a_zero,
                  at[4] + block.first * b_zero,
                  span.size(),
                  block,
                  true,
                  true};
      if (unit != units.first) {
        piece.new_rows = piece.a != last.a || piece.rows != last.rows;
        piece.new_columns = piece.b != last.b || block.first != last.columns.first;
      }
      visit(last = piece);
    }
  }

  std::size_t depth;
  Pitch a, b, y;
  // The strides of a's zero points from row to row, and of b's from column to column.
  std::size_t a_zero = 0, b_zero = 0;

 private:
  Second second_;
  std::size_t products_, product_rows_;
  // The elements in a packed block of `b`, which should stay in cache while the bands of `a` are multiplied by it.
  std::size_t block_budget_;
  Nest batch_;
  Chunks bands_, blocks_;
};

}  // namespace lanewise::detail
