// What products of two activations share, whatever their dtype.
#pragma once

#include <array>
#include <cstddef>

#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/kernels/matrix/grid.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Moves a matrix between any two arrangements, through a recoder of copy.hpp.
template <class Recoder>
LANEWISE_NOINLINE void copy_matrix(Recoder recoder, const typename Recoder::From* source, Pitch from,
                                   typename Recoder::To* target, Pitch to, std::size_t rows, std::size_t columns) {
  if (rows == 0 || columns == 0) return;
  if (from.column == 1 && to.column == 1) return copy_rows(recoder, source, target, {rows, columns, from.row, to.row});
  if (from.column == 1 && to.row == 1)
    return transpose_rows(recoder, source, target, {rows, columns, from.row, to.column});
  if (from.row == 1 && to.column == 1)
    return transpose_rows(recoder, source, target, {columns, rows, from.column, to.row});
  // In the source or the target, neither rows nor columns are contiguous, so elements are copied one by one.
  for (std::size_t row = 0; row < rows; ++row)
    copy_rows(recoder, source + row * from.row, target + row * to.row, {columns, 1, from.column, to.column});
}

// Zeros from which the sums start when there is no bias, enough for `most_columns` output channels.
template <class Word>
inline constexpr std::array<Word, ProductGrid::most_columns> no_bias{};

}  // namespace lanewise::detail::inline LANEWISE_ISA
