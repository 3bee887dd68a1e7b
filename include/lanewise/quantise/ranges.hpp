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

// Values at or below this may be a mask's constant: see `holds_mask`.
inline constexpr float highest_mask = -1000;

// A range of real values, which always includes 0.
struct ValueRange {
  void cover(const ValueRange& other) { *this = {std::min(min, other.min), std::max(max, other.max)}; }

  float magnitude() const { return std::max(-min, max); }

  // Whether the range seems to include a mask's constant. A mask puts a number such as -1e4, -1e9 or -infinity in the
  // place of some scores. Steps that reach such a number are far too coarse for the other scores.
  bool holds_mask() const { return min <= highest_mask && max < -min / 16; }

  // Whether the dtype can cover the range. One step of a fixed-point dtype is at most 1, so such a dtype cannot reach
  // beyond its highest stored integer.
  bool fits(const DtypeInfo& dtype) const {
    const float most = std::holds_alternative<FixedPoint>(dtype.params) ? static_cast<float>(dtype.highest) : 0x1p60F;
    return min >= -most && max <= most;
  }

  // The parameters that cover the range. `fits(dtype)` must be true.
  AnyParams params(const DtypeInfo& dtype) const {
    if (std::holds_alternative<FixedPoint>(dtype.params)) return fixed_point_for_range(min, max, dtype.digits());
    return affine_for_range(min, max, dtype.lowest, dtype.highest);
  }

  float min = 0, max = 0;
};

// How many values fall in each of many equal bins of a range. Zeros are not counted, since every scale stores 0
// exactly.
class Histogram {
 public:
  explicit Histogram(const ValueRange& range)
      : range_(range),
        width_((static_cast<double>(range.max) - static_cast<double>(range.min)) / bins),
        per_unit_(width_ == 0 ? 0 : 1 / width_),
        counts_(bins) {}

  const ValueRange& range() const { return range_; }

  // Counts each value times its channel's factor. The channels repeat along the values.
  void count(std::span<const float> values, std::span<const float> factors) {
    for (std::size_t row = 0; width_ != 0 && row < values.size(); row += factors.size()) {
      for (std::size_t c = 0; c < factors.size(); ++c) {
        const float value = values[row + c];
        if (value != 0 && !is_nan(value)) ++counts_[bin_of(value * factors[c])];
      }
    }
  }

  // Takes in the counts of a histogram whose range lies within this one's.
  void absorb(const Histogram& other) {
    for (std::size_t bin = 0; width_ != 0 && bin < bins; ++bin)
      counts_[bin_of(other.edge(bin) + other.width_ / 2)] += other.counts_[bin];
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

  // Searches for the range with the least error. Each end is tried at 16 points an octave, from 4 times the farthest
  // value seen on that side down to 1/64 of it.
  ValueRange with_least_error(const DtypeInfo& dtype) const {
    if (width_ == 0) return range_;
    constexpr int widest = -2 * 16, narrowest = 6 * 16;
    const auto shrunk = [](float end, int k) { return end * std::exp2(static_cast<float>(-k) / 16); };
    const std::vector<Moments> below = running_moments();
    ValueRange best = range_;
    double least = error_of(best, dtype, below);
    for (int i = range_.min < 0 ? widest : narrowest; i <= narrowest; ++i) {
      for (int j = range_.max > 0 ? widest : narrowest; j <= narrowest; ++j) {
        const ValueRange range{shrunk(range_.min, i), shrunk(range_.max, j)};
        if (!range.fits(dtype)) continue;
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

  // A value outside the range goes to the nearest bin.
  std::size_t bin_of(double value) const {
    return static_cast<std::size_t>(static_cast<int>(std::clamp((value - edge(0)) * per_unit_, 0.0, bins - 1.0)));
  }

  // Element k has the moments of the values below edge(k).
  std::vector<Moments> running_moments() const {
    std::vector<Moments> below(bins + 1);
    for (std::size_t bin = 0; bin < bins; ++bin) {
      const double n = static_cast<double>(counts_[bin]), x = edge(bin) + width_ / 2;
      below[bin + 1] = {below[bin].count + n, below[bin].sum + n * x, below[bin].squares + n * x * x};
    }
    return below;
  }

  // The expected squared error from unseen values that saturate at `limit`. Among another `count` values, about one
  // will lie beyond `end`, the farthest so far. Both `end` and `limit` are distances from 0. Assume that the tail falls
  // off as exp(-x / b), where b is about end / ln(count). The expected square of that value's distance beyond `limit`
  // is then 2 b^2 exp(-(limit - end) / b). This term widens a range that comes from hundreds of values, but not one
  // that comes from millions.
  double unseen_error(double end, double limit, double count) const {
    const double b = std::max(end, width_ * bins / 2) / std::log(count + 2);
    return end == 0 ? 0 : 2 * b * b * std::exp(-std::max(limit - end, 0.0) / b);
  }

  // The total squared error with this range. Rounding adds step^2 / 12 for each value, and a value that saturates also
  // adds the square of its distance from the range.
  double error_of(const ValueRange& range, const DtypeInfo& dtype, std::span<const Moments> below) const {
    const Affine affine = dtype.affine(range.params(dtype));
    const double step = affine.scale;
    const double low = step * (dtype.lowest - affine.zero_point), high = step * (dtype.highest - affine.zero_point);
    const auto until = [&](double x) {
      return below[static_cast<std::size_t>(std::clamp<double>(std::round((x - edge(0)) / width_), 0, bins))];
    };
    const double count = below.back().count;
    return count * step * step / 12 + until(low).squared_distance(low) +
           (below.back() - until(high)).squared_distance(high) + unseen_error(-range_.min, -low, count) +
           unseen_error(range_.max, high, count);
  }

  ValueRange range_;
  double width_, per_unit_;  // The width of a bin, and its reciprocal.
  std::vector<std::uint64_t> counts_;
};

// What the samples have put in each channel of a tensor. The channels are its last axis.
struct ChannelRanges {
  std::size_t channels() const { return least.size(); }

  ValueRange of(std::size_t channel) const {
    return {std::min(least[channel], 0.0F), std::max(greatest[channel], 0.0F)};
  }

  // The range of the whole tensor, with each channel multiplied by its factor if there are any.
  ValueRange whole(std::span<const float> factors = {}) const {
    ValueRange range;
    for (std::size_t c = 0; c < channels(); ++c) {
      const float factor = factors.empty() ? 1 : factors[c];
      range.cover({of(c).min * factor, of(c).max * factor});
    }
    return range;
  }

  // Whether each channel has had enough values for its own range to say something about the next input.
  bool knows_channels() const { return rows >= 16; }

  // A channel's mean, or 0 if the samples cannot tell it from 0: that is, if it is within three standard errors.
  double certain_mean(std::size_t channel) const {
    if (!knows_channels() || !is_finite(static_cast<float>(squares[channel]))) return 0;
    const double count = static_cast<double>(rows), mean = sums[channel] / count;
    const double variance = squares[channel] / count - mean * mean;
    return mean * mean > 9 * variance / count ? mean : 0;
  }

  // Whether the tensor's range would leave some channel that is not always 0 fewer than eight of the dtype's steps.
  bool has_faint_channel(const DtypeInfo& dtype) const {
    const float faint = 8 * whole().magnitude() / static_cast<float>(dtype.highest - dtype.lowest);
    for (std::size_t c = 0; c < channels(); ++c) {
      if (of(c).magnitude() > 0 && of(c).magnitude() < faint) return true;
    }
    return false;
  }

  // Whether the dtype covers the tensor with fine enough steps. For example, 8 bits do not suit pressures of 101,000 to
  // 101,500: a range must include 0, which leaves only a step or two for the differences between them.
  bool suits(const DtypeInfo& dtype) const {
    const ValueRange range = whole();
    if (!range.fits(dtype) || range.holds_mask()) return false;
    float widest = 0;
    for (std::size_t c = 0; c < channels(); ++c) widest = std::max(widest, greatest[c] - least[c]);
    const float steps = static_cast<float>(dtype.highest - dtype.lowest);
    return !knows_channels() || widest == 0 || widest * steps >= 8 * (range.max - range.min);
  }

  std::vector<float> least{}, greatest{};
  std::vector<double> sums{}, squares{};
  std::size_t rows = 0;  // The number of values that each channel has had.
};

}  // namespace lanewise::detail
