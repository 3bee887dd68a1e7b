// Folds any set of axes away, reading the input once.
//
// The inner loops are large, so only common folds have loops compiled for each dtype. The other folds stage their
// terms, a block at a time, as floats on the stack, and share the float loops.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <type_traits>

#include "lanewise/kernels/reduction/totals.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Fold, class Lanes>
concept FoldsDirectly = std::same_as<Fold, MeanFold> || std::same_as<Fold, MaxFold> ||
                        (!Summing<Fold> && std::same_as<Lanes, FloatLanes<typename Lanes::Arch>>);

// The floats that a staged block may hold.
inline constexpr std::size_t staged_terms = 4096;

// The most outputs that a batch may have for each of its blocks to fit in `staged_terms` floats.
inline std::size_t staged_outputs(const ReduceGeometry& geometry) {
  if (!geometry.folds_rows) return staged_terms / rows_per_block;
  if (!geometry.has_short_rows()) return ReduceBatch::most_outputs;
  return staged_terms / std::max(geometry.row_length, staged_terms / ReduceBatch::most_outputs);
}

// Writes the block's terms with no gaps between rows, followed by a vector of zeros that whole-vector loads may read.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void stage_terms(Source<Lanes> source, TermBlock block, float* target) {
  if (block.stride == block.length) block = {block.start, 1, block.rows * block.length, 0};
  for (std::size_t r = 0; r < block.rows; ++r, target += block.length) {
    const Source<Lanes> row = source + (block.start + r * block.stride);
    for_each_vector<Lanes::width>(block.length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      if constexpr (requires { typename TermsOf<Fold, Lanes>::value_type; })
        detail::store(target + i, to_floats(Fold::load(row, i, count)));
      else detail::store(target + i, row.load(i, count));
    });
  }
  detail::store(target, Floats<typename Lanes::Arch>(0.0F));
}

// As total_batch, but the terms of each block are written to a buffer of floats by stage(block, buffer).
template <class Fold, class Arch>
LANEWISE_NOINLINE void total_staged(Callback<const TermBlock&, float*> stage, const ReduceGeometry& geometry,
                                    const ReduceBatch& batch, float* totals) {
  alignas(cache_line) float terms[staged_terms + lane_count<Arch>];
  terms[0] = 0;  // Otherwise GCC warns, since it cannot see that `stage` fills them before each read.
  const auto fill = [&](const TermBlock& block) { stage(block, terms); };
  const Callback<const TermBlock&> erased(fill);
  total_batch<Fold, FloatLanes<Arch>>({{{}, terms}, &erased}, geometry, batch, totals);
}

template <class Fold, bool Rows = true, class Lanes>
void reduce_units(Source<Lanes> source, Target<Lanes> target, Interval units, const ReduceGeometry& geometry) {
  using Arch = typename Lanes::Arch;
  const std::size_t most = FoldsDirectly<Fold, Lanes> ? ReduceBatch::most_outputs : staged_outputs(geometry);
  geometry.for_each_batch(units, most, [&](const ReduceBatch& batch, float* totals) {
    if constexpr (FoldsDirectly<Fold, Lanes>) {
      total_batch<Fold, Lanes, Rows>({source}, geometry, batch, totals);
    } else {
      total_staged<std::conditional_t<Summing<Fold>, MeanFold, Fold>, Arch>(
          [&](const TermBlock& block, float* terms) { stage_terms<Fold>(source, block, terms); }, geometry, batch,
          totals);
    }
    const Target<Lanes> results = target + batch.outputs.first;
    const Floats<Arch> divisor(geometry.divisor), scale(source.lanes.step());
    for_each_vector<Lanes::width>(batch.outputs.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      results.store(i, Fold::finish(load<Arch>(totals + i, count), divisor, scale), count);
    });
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
