// The measure of a quantised tensor's error: the root mean square of the differences, divided by that of the float
// values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "lanewise/quantise/ranges.hpp"

namespace lanewise::detail {

inline double squared(double x) { return x * x; }

// Sums of squares: of the differences from the float values, and of those values.
struct ErrorSums {
  double share() const {
    const double ratio = error == 0 ? 0 : std::sqrt(error / signal);
    return is_nan(static_cast<float>(ratio)) ? static_cast<double>(unbounded) : ratio;
  }

  void add(const ErrorSums& other) { *this = {error + other.error, signal + other.signal}; }

  double error = 0, signal = 0;
};

// The error of one tensor over some samples. Large values must not hide the error in the others, so:
//
// - a mask's large negative values are judged separately from the rest;
// - scores that are ranked are measured from their mean, since an offset changes no rank;
// - the error is at least that of the median sample, however large the values of a few other samples are.
class TensorError {
 public:
  TensorError(bool holds_mask, bool is_ranked) : holds_mask_(holds_mask), is_ranked_(is_ranked) {}

  // Adds one sample, and returns its own error. The two may differ in length, if that depends on data. The values that
  // one of them lacks then count as 0.
  double add(std::span<const float> exact, std::span<const float> rounded) {
    ErrorSums ordinary, masked;
    const double centre = is_ranked_ ? mean_of(exact) : 0;
    const auto at = [](std::span<const float> values, std::size_t i) {
      return i < values.size() ? static_cast<double>(values[i]) : 0;
    };
    for (std::size_t i = 0; i < exact.size(); ++i) {
      if (!is_finite(exact[i])) continue;
      (is_masked(exact[i]) ? masked : ordinary)
          .add({squared(at(rounded, i) - at(exact, i)), squared(at(exact, i) - centre)});
    }
    for (std::size_t i = exact.size(); i < rounded.size(); ++i) ordinary.error += squared(at(rounded, i));
    ordinary_.add(ordinary);
    masked_.add(masked);
    // A sample whose exact values are all 0 has no relative error, and is recorded as 0.
    each_.push_back(ordinary.signal > 0 ? ordinary.share() : 0);
    return std::max(ordinary.share(), masked.share());
  }

  // Adds a sample for which there is no result.
  double add_fault() { return ordinary_.error = static_cast<double>(unbounded); }

  double share() const {
    std::vector<double> sorted = each_;
    std::ranges::sort(sorted);
    return std::max({ordinary_.share(), masked_.share(), sorted.empty() ? 0 : sorted[sorted.size() / 2]});
  }

 private:
  bool is_masked(float value) const { return holds_mask_ && value <= highest_mask; }

  double mean_of(std::span<const float> values) const {
    double sum = 0, count = 0;
    for (const float& value : values) {
      if (!is_finite(value) || is_masked(value)) continue;
      sum += static_cast<double>(value);
      ++count;
    }
    return count > 1 ? sum / count : 0;
  }

  bool holds_mask_, is_ranked_;
  ErrorSums ordinary_, masked_;
  std::vector<double> each_;  // The error of each sample.
};

}  // namespace lanewise::detail
