// Orders scores without dequantising them. A score's rank is an integer that sorts in the same order as the score. For
// a quantised score it is the stored value, and for a float it is the magnitude's bits, negated if the float is
// negative.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/core/any_view.hpp"
#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/simd/fold_each.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

inline constexpr std::int32_t no_rank = std::numeric_limits<std::int32_t>::min(), nan_rank = no_rank + 1;

inline std::int32_t rank_of_score(const float& score) {
  if (is_nan(score)) return nan_rank;
  const auto magnitude = static_cast<std::int32_t>(magnitude_bits(score));
  return std::bit_cast<std::int32_t>(score) < 0 ? -magnitude : magnitude;
}

inline float score_of_rank(std::int32_t rank) {
  return rank < 0 ? -std::bit_cast<float>(-rank) : std::bit_cast<float>(rank);
}

// The lowest rank whose score is strictly above `threshold`. Minus infinity stands for no threshold, and so passes
// itself too. Nothing is above NaN.
inline std::int32_t rank_above(const float& threshold) {
  if (is_nan(threshold)) return std::numeric_limits<std::int32_t>::max();
  const std::int32_t rank = rank_of_score(threshold);
  return rank < 0 && !is_finite(threshold) ? rank : rank + 1;
}

// The lowest rank whose score is at least `threshold`. It may be one above the highest stored value.
inline std::int32_t threshold_rank(const AnyInfo& scores, const float& threshold) {
  if (WeightsView(scores.stored).is_real()) return rank_of_score(threshold);
  const Affine affine = scores.stored.affine;
  int low = range_of(scores.stored.type).lowest, high = range_of(scores.stored.type).highest + 1;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    const volatile float real = static_cast<float>(middle - affine.zero_point) * affine.scale;
    if (real >= threshold) high = middle;
    else low = middle + 1;
  }
  return low;
}

// Loads the ranks of a vector of scores, in lanes as wide as the stored values.
template <class Arch, class T, class Count>
LANEWISE_INLINE auto load_ranks(const T* scores, Count count) {
  if constexpr (std::integral<T>) {
    return load<Arch>(scores, count);
  } else {
    using I = Ints<Arch>;
    const I bits = xsimd::bitwise_cast<std::int32_t>(load<Arch>(scores, count));
    const I magnitude = bits & I(0x7fffffff);
    return xsimd::select(magnitude > I(0x7f800000), I(nan_rank), xsimd::select(bits < I(0), -magnitude, magnitude));
  }
}

template <class T, class Arch>
LANEWISE_INLINE std::int32_t highest_lane(xsimd::batch<T, Arch> values) {
  using Vector = xsimd::batch<T, Arch>;
  values = fold_lanes(values, [](Vector a, Vector b) LANEWISE_INLINE_LAMBDA { return xsimd::max(a, b); });
  const auto wide = [&]() LANEWISE_INLINE_LAMBDA { return xsimd::bitwise_cast<std::int32_t>(values); };
  if constexpr (sizeof(T) <= 2) values = xsimd::max(values, xsimd::bitwise_cast<T>(wide() >> 16));
  if constexpr (sizeof(T) == 1) values = xsimd::max(values, xsimd::bitwise_cast<T>(wide() >> 8));
  return static_cast<T>(wide().first());
}

// A rank and a position packed into one integer. The greatest candidate has the highest rank and, among equal ranks,
// the lowest position. 0 means no candidate.
using Candidate = std::uint64_t;

inline Candidate candidate(std::int32_t rank, std::size_t position) {
  return Candidate{static_cast<std::uint32_t>(rank) ^ 0x80000000U} << 32 | ~static_cast<std::uint32_t>(position);
}
inline std::int32_t rank_of(Candidate entry) { return static_cast<std::int32_t>((entry >> 32) ^ 0x80000000U); }
inline std::size_t position_of(Candidate entry) { return ~static_cast<std::uint32_t>(entry); }

// Rows are `stride` scores apart. The classes are the last columns of each, after any for the background.
struct ScoreColumns {
  std::size_t stride = 1, classes = 1;
  std::size_t start(std::size_t row) const { return (row + 1) * stride - classes; }
};

// Sets best[row] to candidate(the row's highest rank, row), or to 0 if that rank is below the threshold.
template <class Arch, class T>
void rank_rows(const T* scores, ScoreColumns columns, Interval rows, std::int32_t threshold, Candidate* best) {
  using Vector = decltype(load_ranks<Arch>(scores, Full{}));
  using Rank = typename Vector::value_type;
  constexpr std::size_t width = Vector::size;
  std::fill(best + rows.first, best + rows.last, Candidate{0});
  if (threshold > std::int32_t{std::numeric_limits<Rank>::max()}) return;
  const Vector least(static_cast<Rank>(threshold)), lowest(std::numeric_limits<Rank>::min());
  const std::size_t classes = columns.classes;
  for (std::size_t row = rows.first; row < rows.last; ++row) {
    const T* const start = scores + columns.start(row);
    // The last vector overlaps the one before, so that it is whole.
    Vector highest = classes < width ? fill_unused(load_ranks<Arch>(start, classes), classes, lowest)
                                     : load_ranks<Arch>(start + classes - width, Full{});
    for (std::size_t i = 0; i + width < classes; i += width)
      highest = xsimd::max(highest, load_ranks<Arch>(start + i, Full{}));
    if (xsimd::any(highest >= least)) best[row] = candidate(highest_lane(highest), row);
  }
}

// Lists the positions of the scores whose rank is at least `threshold`, in rising order, and returns their number.
template <class Arch>
std::size_t list_passing(const float* scores, std::size_t length, std::int32_t threshold, std::uint32_t* positions) {
  std::size_t size = 0;
  for_each_vector<lane_count<Arch>>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    for_each_set_lane(load_ranks<Arch>(scores + i, count) >= Ints<Arch>(threshold), count,
                      [&](std::size_t lane) { positions[size++] = static_cast<std::uint32_t>(i + lane); });
  });
  return size;
}

struct RankedClass {
  std::int32_t rank = std::numeric_limits<std::int32_t>::max(), index = -1;  // The default comes before all others.
};

// The class after `previous` in one row, by falling rank and then rising index, or no_rank if there is none.
// `room`, if given, is padded to whole vectors, and classes whose entry is 0 are passed over.
template <class Arch, class T>
RankedClass next_class(const T* row, std::size_t classes, RankedClass previous, const std::int32_t* room) {
  using I = Ints<Arch>;
  const I last_rank(previous.rank), last_index(previous.index);
  I best(no_rank), where(0);
  for_each_vector<I::size>(classes, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    I ranks;
    if constexpr (std::integral<T>) ranks = load_ints<Arch>(row + i, count);
    else ranks = load_ranks<Arch>(row + i, count);
    ranks = fill_unused(ranks, count, I(no_rank));
    const I index = lane_numbers<std::int32_t, Arch>() + I(static_cast<std::int32_t>(i));
    auto better = (ranks > best) & ((ranks < last_rank) | ((ranks == last_rank) & (index > last_index)));
    if (room != nullptr) better = better & (load<Arch>(room + i) > I(0));
    best = xsimd::select(better, ranks, best);
    where = xsimd::select(better, index, where);
  });
  const std::int32_t rank = highest_lane(best);
  return {rank, -highest_lane(xsimd::select(best == I(rank), -where, I(no_rank)))};
}

// A tournament tree over one candidate for each anchor. Building it takes linear time and no branches. Each candidate
// that is taken then costs O(log anchors), so those that are never reached are never sorted.
class CandidateQueue {
 public:
  static std::size_t bytes(std::size_t anchors) { return round_up(2 * anchors * sizeof(Candidate), cache_line); }

  CandidateQueue(std::byte* memory, std::size_t anchors)
      : nodes_(reinterpret_cast<Candidate*>(memory)), size_(anchors) {}

  // The candidate of each anchor, which the caller fills in before `build`.
  Candidate* leaves() const { return nodes_ + size_; }

  void build() {
    for (std::size_t node = size_; node-- > 1;) nodes_[node] = std::max(nodes_[2 * node], nodes_[2 * node + 1]);
  }

  Candidate best() const { return size_ == 0 ? 0 : nodes_[1]; }

  void replace(std::size_t anchor, Candidate entry) {
    std::size_t node = size_ + anchor;
    for (; node > 1; node /= 2) {
      nodes_[node] = entry;
      entry = std::max(entry, nodes_[node ^ 1]);
    }
    nodes_[node] = entry;
  }

 private:
  Candidate* nodes_;
  std::size_t size_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
