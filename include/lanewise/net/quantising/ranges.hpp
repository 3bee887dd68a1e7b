// From the values that a tensor takes to its quantisation parameters.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "lanewise/core/quantisation.hpp"

namespace lanewise::detail {

// It always holds 0.
struct ValueRange {
  void cover(const ValueRange& other) { *this = {std::min(min, other.min), std::max(max, other.max)}; }

  // Masks hold infinities or the lowest float, and fixed point has no scale above 1.
  bool fits(const DtypeInfo& dtype) const {
    const float most = std::holds_alternative<FixedPoint>(dtype.params) ? static_cast<float>(dtype.highest) : 0x1p60F;
    return min >= -most && max <= most;
  }

  // It must fit.
  AnyParams params(const DtypeInfo& dtype) const {
    if (std::holds_alternative<FixedPoint>(dtype.params)) return fixed_point_for_range(min, max, dtype.digits());
    return affine_for_range(min, max, dtype.lowest, dtype.highest);
  }

  float min = 0, max = 0;
};

// How often values fall in each of many equal parts of a range. 0 is left out, since every scale holds it exactly.
class Histogram {
 public:
  explicit Histogram(const ValueRange& range)
      : range_(range),
        width_((static_cast<double>(range.max) - static_cast<double>(range.min)) / bins),
        counts_(bins) {}

  void count(std::span<const float> values) {
    if (width_ == 0) return;
    const double per_unit = 1 / width_, start = range_.min;
    for (const float value : values) {
      const double bin = is_nan(value) ? 0 : (static_cast<double>(value) - start) * per_unit;
      counts_[static_cast<std::size_t>(static_cast<int>(std::clamp(bin, 0.0, bins - 1.0)))] += value != 0 ? 1 : 0;
    }
  }

  ValueRange within_percentile(double percentile) const {
    const std::vector<Moments> below = running_moments();
    const double spare = below.back().count * (100 - percentile) / 100;
    std::size_t first = 0, last = bins;
    while (first < bins && below[first + 1].count <= spare) ++first;
    while (last > 0 && below.back().count - below[last - 1].count <= spare) --last;
    return {std::clamp(static_cast<float>(edge(first)), range_.min, 0.0F),
            std::clamp(static_cast<float>(edge(last)), 0.0F, range_.max)};
  }

  // Tries each end at 16 points in each of 6 halvings.
  ValueRange with_least_error(const DtypeInfo& dtype) const {
    if (width_ == 0) return range_;
    constexpr int tries = 6 * 16;
    const auto shrunk = [](float end, int k) { return end * std::exp2(static_cast<float>(-k) / 16); };
    const std::vector<Moments> below = running_moments();
    ValueRange best = range_;
    double least = error_of(best, dtype, below);
    for (int i = 0; i < (range_.min < 0 ? tries : 1); ++i) {
      for (int j = 0; j < (range_.max > 0 ? tries : 1); ++j) {
        const ValueRange range{shrunk(range_.min, i), shrunk(range_.max, j)};
        if (const double error = error_of(range, dtype, below); error < least) least = error, best = range;
      }
    }
    return best;
  }

 private:
  static constexpr std::size_t bins = 2048;

  // The sums of 1, x and x^2.
  struct Moments {
    double squared_distance(double from) const { return squares - 2 * from * sum + from * from * count; }
    Moments operator-(const Moments& other) const {
      return {count - other.count, sum - other.sum, squares - other.squares};
    }

    double count = 0, sum = 0, squares = 0;
  };

  double edge(std::size_t bin) const { return static_cast<double>(range_.min) + width_ * static_cast<double>(bin); }

  // Of the values below each edge.
  std::vector<Moments> running_moments() const {
    std::vector<Moments> below(bins + 1);
    for (std::size_t bin = 0; bin < bins; ++bin) {
      const double n = static_cast<double>(counts_[bin]), x = edge(bin) + width_ / 2;
      below[bin + 1] = {below[bin].count + n, below[bin].sum + n * x, below[bin].squares + n * x * x};
    }
    return below;
  }

  // Rounding adds step^2 / 12 to each value. One that saturates adds the square of its distance too.
  double error_of(const ValueRange& range, const DtypeInfo& dtype, std::span<const Moments> below) const {
    const Affine affine = dtype.affine(range.params(dtype));
    const double step = affine.scale;
    const double low = step * (dtype.lowest - affine.zero_point), high = step * (dtype.highest - affine.zero_point);
    const auto until = [&](double x) {
      return below[static_cast<std::size_t>(std::clamp<double>(std::round((x - edge(0)) / width_), 0, bins))];
    };
    return below.back().count * step * step / 12 + until(low).squared_distance(low) +
           (below.back() - until(high)).squared_distance(high);
  }

  ValueRange range_;
  double width_;
  std::vector<std::uint64_t> counts_;
};

}  // namespace lanewise::detail
