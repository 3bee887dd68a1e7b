// The least value, greatest value, sum and sum of squares of each column of a matrix. The quantiser uses these as
// statistics of channels.
#pragma once

#include <cstddef>

#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Each array has an element for each column.
struct ColumnSummary {
  float *least, *greatest, *sums, *squares;
};

// Takes `rows` more rows into the summary. NaN counts as 0.
template <class Arch>
void summarise_columns(const float* matrix, std::size_t rows, std::size_t columns, ColumnSummary summary) {
  using F = Floats<Arch>;
  for_each_vector<F::size>(columns, [&](std::size_t c, auto count) LANEWISE_INLINE_LAMBDA {
    F least = load<Arch>(summary.least + c, count), greatest = load<Arch>(summary.greatest + c, count);
    F sum = load<Arch>(summary.sums + c, count), squares = load<Arch>(summary.squares + c, count);
    for (std::size_t row = 0; row < rows; ++row) {
      const F x = nan_to(load<Arch>(matrix + row * columns + c, count), F(0.0F));
      least = xsimd::min(least, x);
      greatest = xsimd::max(greatest, x);
      sum += x;
      squares = multiply_add(x, x, squares);
    }
    detail::store(summary.least + c, least, count);
    detail::store(summary.greatest + c, greatest, count);
    detail::store(summary.sums + c, sum, count);
    detail::store(summary.squares + c, squares, count);
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
