// log(sum(exp(x))) = peak + log(sum(exp(x - peak))). Each batch of outputs finds its peaks first, so nothing overflows.
#pragma once

#include <cstddef>

#include "lanewise/kernels/reduction/reduce.hpp"
#include "lanewise/simd/elementary.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Turns a block's staged values into exp((value - peak) * step), where `step` is the input's quantisation scale, or 1
// for floats. There is a peak for each row if `of_rows`, and otherwise for each column.
template <class Arch>
LANEWISE_NOINLINE void exponentiate_terms(float* terms, const TermBlock& block, const float* peaks, bool of_rows,
                                          float step) {
  using F = Floats<Arch>;
  for (std::size_t r = 0; r < block.rows; ++r, terms += block.length) {
    for_each_vector<F::size>(block.length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const F peak = of_rows ? F(peaks[block.output + r]) : load<Arch>(peaks + i, count);
      const F below = xsimd::min(opaque(load<Arch>(terms + i, count) - peak), F(0.0F));
      detail::store(terms + i, exp_of_nonpositive(opaque(below * F(step))), count);
    });
  }
}

template <class Lanes>
void log_sum_exp_units(Source<Lanes> source, Target<Lanes> target, Interval units, const ReduceGeometry& geometry) {
  using Arch = typename Lanes::Arch;
  using F = Floats<Arch>;
  geometry.for_each_batch(units, staged_outputs(geometry), [&](const ReduceBatch& batch, float* peaks) {
    total_batch<MaxFold, Lanes>({source}, geometry, batch, peaks);
    alignas(cache_line) float sums[ReduceBatch::most_outputs];
    const auto stage = [&](const TermBlock& block, float* terms) {
      stage_terms<ExactTerms>(source, block, terms);
      exponentiate_terms<Arch>(terms, block, peaks, geometry.folds_rows, source.lanes.step());
    };
    total_staged<MeanFold, Arch>(stage, geometry, batch, sums);
    const Target<Lanes> results = target + batch.outputs.first;
    for_each_vector<F::size>(batch.outputs.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const F peak = opaque(load<Arch>(peaks + i, count) * F(source.lanes.step()));
      // An infinite peak makes the sum NaN. That sum is replaced by 1, so that the result is the peak.
      results.store(i, peak + logarithm(nan_to(load<Arch>(sums + i, count), F(1.0F))), count);
    });
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
