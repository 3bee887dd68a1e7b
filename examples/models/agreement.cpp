#include "agreement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace {

long double largest_finite(const Numbers& values) {
  long double largest = 0;
  for (const long double value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

// An element near 0 may be the difference of larger terms, and carry their rounding error. This estimates the size of
// those terms, in such a way that a mask's -1e9 or a few outliers cannot excuse errors in the rest: it is the 90th
// percentile of the magnitudes, among the elements that are not exactly equal. It is at least 1, unless every element
// is smaller, and then it is the largest.
long double usual_size(const Numbers& actual, const Numbers& expected) {
  Numbers sizes;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isfinite(expected[i]) && actual[i] != expected[i]) sizes.push_back(std::abs(expected[i]));
  }
  const long double largest = largest_finite(expected), least = largest == 0 ? 1 : std::min(largest, 1.0L);
  if (sizes.empty()) return least;
  const auto percentile = sizes.begin() + (std::ssize(sizes) - 1) * 9 / 10;
  std::nth_element(sizes.begin(), percentile, sizes.end());
  return std::max(*percentile, least);
}

}  // namespace

std::optional<Disagreement> disagreement(const Numbers& actual, const Numbers& expected, const Allowance& allowance) {
  const long double usual = allowance.of_largest ? largest_finite(expected) : usual_size(actual, expected);
  Disagreement found;
  long double worst_excess = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const bool finite = std::isfinite(actual[i]) && std::isfinite(expected[i]);
    const long double limit =
        finite ? allowance.share * std::max(std::abs(expected[i]), usual) + allowance.absolute : 0;
    const long double excess =
        finite ? std::abs(actual[i] - expected[i]) - limit : std::numeric_limits<long double>::infinity();
    if (excess > 0) ++found.count;
    if (excess <= worst_excess) continue;
    worst_excess = excess;
    found.worst = i;
    found.limit = limit;
  }
  if (static_cast<double>(found.count) <= allowance.wrong_share * static_cast<double>(expected.size())) return {};
  return found;
}
