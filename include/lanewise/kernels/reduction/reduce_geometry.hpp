// The loops of a reduction. Nothing here depends on the reduction's dtype or kind.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/loop_nest.hpp"

namespace lanewise::detail {

// Adjacent outputs that are computed together. Unless the geometry `folds_rows`, the first output's first term is
// element `start` of the input.
struct ReduceBatch {
  static constexpr std::size_t most_outputs = 1024;
  Interval outputs;
  std::size_t start = 0;
};

// The input is seen as contiguous rows, which are as long as merging the innermost axes allows. If `folds_rows`, each
// row is folded into one value. Otherwise the rows are "kept": they are folded onto one another, element by element.
// For [2, 3, 4], reducing axis 2 folds rows of 4, and reducing axis 0 keeps rows of 12.
struct ReduceGeometry {
  LoopNest<1> kept, folded;  // The axes outside the row.
  LoopNest<1>::Axis down;    // If rows are kept, this is the innermost folded axis, which is left out of `folded`.
  std::size_t row_length = 1;
  bool folds_rows = false;
  float divisor = 1;

  ReduceGeometry() = default;

  // Bit `axis` of `axes` says whether that axis is folded.
  ReduceGeometry(const Shape& shape, unsigned axes) {
    const Strides strides = dense_strides(shape);
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      const bool folds = (axes >> axis & 1U) != 0;
      (folds ? folded : kept).push({shape[axis], {strides[axis]}});
      if (shape[axis] != 1) folds_rows = folds;
    }
    row_length = (folds_rows ? folded : kept).take_innermost().extent;
    if (!folds_rows) down = folded.take_innermost();
  }

  std::size_t terms() const { return folded.iterations() * (folds_rows ? row_length : down.extent); }

  // Whether each output comes from one short row. Such rows follow one another, and are folded several at a time.
  bool has_short_rows() const { return folds_rows && row_length <= 512 && folded.iterations() == 1; }

  // A unit is a strip of columns if rows are kept, 16 outputs if rows are short, and otherwise one output.
  Work work() const {
    if (folds_rows) return output_units().work(terms());
    return {kept.iterations() * strips().count(), terms() * std::min(row_length, strips().chunk)};
  }

  // Cuts `units` into batches of at most `most` outputs, and calls visit(batch, totals) for each batch. `totals` has
  // room for one float for each output.
  LANEWISE_NOINLINE void for_each_batch(Interval units, std::size_t most,
                                        Callback<const ReduceBatch&, float*> visit) const {
    alignas(cache_line) float totals[ReduceBatch::most_outputs];
    const auto cut = [&](Interval outputs, std::size_t start) {
      for (std::size_t first = outputs.first; first < outputs.last; first += most, start += most)
        visit({{first, std::min(first + most, outputs.last)}, start}, totals);
    };
    if (folds_rows) return cut(output_units().elements(units.first, units.last), 0);
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t row = unit / strips().count();
      const Interval columns = strips()[unit % strips().count()];
      cut({row * row_length + columns.first, row * row_length + columns.last},
          LoopNest<1>::Cursor(kept, row)[0] + columns.first);
    }
  }

 private:
  Chunks strips() const { return {row_length, ReduceBatch::most_outputs}; }
  Chunks output_units() const { return {kept.iterations(), has_short_rows() ? 16U : 1U}; }
};

}  // namespace lanewise::detail
