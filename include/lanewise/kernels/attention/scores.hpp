// What attention does to a row of scores. A row is in scratch memory, padded to whole vectors.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/kernels/reduction/fold.hpp"
#include "lanewise/simd/exponential.hpp"
#include "lanewise/simd/fold_each.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The score of a key that a boolean mask hides. It is finite, for the sake of -ffast-math.
inline constexpr float hidden_score = std::numeric_limits<float>::lowest();

// Minus infinity is built from its bits, which -ffast-math leaves alone.
inline float minus_infinity() { return std::bit_cast<float>(0xff800000U); }

// score = cap * tanh(score / cap)
template <class Arch>
LANEWISE_NOINLINE void cap_scores(float* scores, std::size_t length, float cap) {
  for (std::size_t i = 0; i < length; i += lane_count<Arch>)
    detail::store(scores + i, detail::tanh(divide(load<Arch>(scores + i), Floats<Arch>(cap))) * cap);
}

// score += mask. The mask has a float for each score or, if `stride` is 0, one for them all. If `hides` is true, minus
// infinity in the mask gives minus infinity even where the score is infinite or NaN.
template <class Arch>
LANEWISE_NOINLINE void add_to_scores(float* scores, std::size_t length, const float* mask, std::size_t stride,
                                     bool hides) {
  using F = Floats<Arch>;
  for_each_vector<lane_count<Arch>>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    const F bias = stride == 0 ? F(*mask) : load<Arch>(mask + i, count), sum = load<Arch>(scores + i) + bias;
    detail::store(scores + i, hides ? xsimd::select(bias < F(hidden_score), bias, sum) : sum);
  });
}

// score = mask ? score : fill. The mask has a boolean for each score or, if `stride` is 0, one for them all.
template <class Arch>
LANEWISE_NOINLINE void select_scores(float* scores, std::size_t length, const std::uint8_t* mask, std::size_t stride,
                                     float fill) {
  for_each_vector<lane_count<Arch>>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    const Ints<Arch> seen = stride == 0 ? Ints<Arch>(*mask) : load_ints<Arch>(mask + i, count);
    detail::store(scores + i,
                  xsimd::select(xsimd::batch_bool_cast<float>(seen == 0), Floats<Arch>(fill), load<Arch>(scores + i)));
  });
}

// The highest of the scores and `peak`. A NaN among the scores may be ignored.
template <class Arch>
LANEWISE_INLINE float highest_score(const float* scores, std::size_t length, float peak) {
  using F = Floats<Arch>;
  F highest(peak);
  for_each_vector<lane_count<Arch>>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    highest = xsimd::max(highest, fill_unused(load<Arch>(scores + i), count, highest));
  });
  return fold_lanes(highest, [](F a, F b) LANEWISE_INLINE_LAMBDA { return xsimd::max(a, b); }).get(0);
}

// Replaces each of the `length` scores with exp(score - peak), and returns the sum of those weights. The elements from
// `length` up to `padded` are set to 0.
template <class Arch>
LANEWISE_INLINE float weigh_scores(float* scores, std::size_t length, std::size_t padded, float peak) {
  using F = Floats<Arch>;
  constexpr std::size_t width = lane_count<Arch>;
  F sum(0.0F);
  for_each_vector<width>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    const F weights = fill_unused(exp_of_nonpositive(load<Arch>(scores + i) - peak), count, F(0.0F));
    detail::store(scores + i, weights);
    sum += weights;
  });
  for (std::size_t i = round_up(length, width); i < padded; i += width) detail::store(scores + i, F(0.0F));
  return fold_all<MeanFold>(sum).get(0);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
