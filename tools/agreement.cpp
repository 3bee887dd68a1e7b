#include "agreement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace {

// The magnitude of each element, or 0 if it says nothing of the others' size: if it is not finite, or is a mask's
// constant, far below 0 in an output that has nothing as far above.
Numbers telling_sizes(const Numbers& values) {
  long double least = 0, greatest = 0;
  for (const long double value : values) {
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  const bool has_mask = greatest < -least / 16;
  Numbers sizes;
  for (const long double value : values)
    sizes.push_back(std::isfinite(value) && (!has_mask || value > -1000) ? std::abs(value) : 0);
  return sizes;
}

// The 90th percentile of the sizes, among the elements that are not exactly equal, so that outliers do not count.
long double common_size(const Numbers& sizes, const Numbers& actual, const Numbers& expected) {
  Numbers unequal;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (std::isfinite(expected[i]) && actual[i] != expected[i]) unequal.push_back(sizes[i]);
  }
  if (unequal.empty()) return 0;
  const auto percentile = unequal.begin() + (std::ssize(unequal) - 1) * 9 / 10;
  std::nth_element(unequal.begin(), percentile, unequal.end());
  return *percentile;
}

// A detector may put scores below 1 beside boxes of hundreds of pixels. So where all the elements at one index of an
// axis are far smaller than usual, they go by their own largest. A few elements may all be small by chance.
void lower_small_slices(Numbers& usual, const Numbers& sizes, const lanewise::Shape& shape) {
  std::size_t stride = sizes.size();
  for (const std::size_t extent : shape) {
    stride /= extent;
    Numbers largest(extent);
    for (std::size_t i = 0; i < sizes.size(); ++i)
      largest[i / stride % extent] = std::max(largest[i / stride % extent], sizes[i]);
    for (std::size_t i = 0; sizes.size() / extent >= 16 && i < sizes.size(); ++i) {
      if (const long double own = largest[i / stride % extent]; own > 0 && 50 * own < usual[i]) usual[i] = own;
    }
  }
}

// An element near 0 may be the difference of larger terms, and carry their rounding error. This estimates the size of
// those terms for each element. It is at least 1, unless every element is smaller, and then it is the largest.
Numbers usual_sizes(const Numbers& actual, const Numbers& expected, const lanewise::Shape& shape,
                    const Allowance& allowance) {
  const Numbers sizes = telling_sizes(expected);
  const long double largest = std::ranges::max(sizes), least = largest == 0 ? 1 : std::min(largest, 1.0L);
  Numbers usual(sizes.size(), allowance.of_largest ? largest : common_size(sizes, actual, expected));
  if (!allowance.one_scale) lower_small_slices(usual, sizes, shape);
  for (long double& size : usual) size = std::max(size, least);
  return usual;
}

}  // namespace

std::optional<Disagreement> disagreement(const Numbers& actual, const Numbers& expected, const lanewise::Shape& shape,
                                         const Allowance& allowance) {
  if (expected.empty()) return {};
  const Numbers usual = usual_sizes(actual, expected, shape, allowance);
  Disagreement found;
  long double worst_excess = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const bool finite = std::isfinite(actual[i]) && std::isfinite(expected[i]);
    const long double limit =
        finite ? allowance.share * std::max(std::abs(expected[i]), usual[i]) + allowance.absolute : 0;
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
