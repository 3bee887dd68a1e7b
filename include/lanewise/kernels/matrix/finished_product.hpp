// A product in blocks that are small enough to be finished in a near cache.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/kernels/matrix/finish.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// As `multiply`, into rows that are `pitch` apart.
template <class Storage, class Arch, class Input>
void multiply_and_finish(const PackedMatrix<Storage, Arch>& matrix, const InputRows<Input>& rows, std::size_t column,
                         std::size_t outputs, Storage* target, std::size_t pitch, const Finish& finish) {
  using Matrix = PackedMatrix<Storage, Arch>;
  constexpr std::size_t width = Matrix::width, tall = Native<Arch>::tile_rows;
  constexpr std::size_t widest = round_up(1024 / sizeof(Storage), tile_columns<Storage, Arch>(tall) * width);
  // Each strip of rows passes over the weights again, which is cheap only if they stay in cache too.
  const std::size_t breadth = std::min(matrix.group_outputs, widest);
  const bool light = matrix.column_size / width * sizeof(typename Matrix::Weight) <= 131072 / breadth;
  const std::size_t wanted = light ? std::max(16384 / sizeof(Storage) / breadth, 4 * tall) : rows.count;
  const std::size_t height = round_up(wanted, tall);
  for (std::size_t first = 0; first < outputs; first += widest) {
    const std::size_t count = std::min(widest, outputs - first);
    InputRows<Input> strip = rows;
    for (std::size_t row = 0; row < rows.count; row += strip.count) {
      strip.count = rows.count - row < 2 * height ? rows.count - row : height;
      strip.offsets = rows.offsets + row;
      if (rows.zero_point_terms != nullptr) strip.zero_point_terms = rows.zero_point_terms + row;
      Storage* const block = target + row * pitch + first;
      multiply(matrix, strip, column + first / width, count, {block, pitch});
      (*finish)({block, strip.count, count, pitch});
    }
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
