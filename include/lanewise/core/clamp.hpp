// The limits that an operator can apply to its result before storing it.
#pragma once

#include <limits>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/compiler.hpp"

namespace lanewise {

/// Bounds on an output, as real values even if the output is quantised. The default has no bounds. NaN passes through.
struct Clamp {
  float min = -detail::unbounded;
  float max = detail::unbounded;

  static constexpr Clamp relu() { return {.min = 0}; }
  static constexpr Clamp relu6() { return {.min = 0, .max = 6}; }

  friend constexpr bool operator==(const Clamp&, const Clamp&) = default;
};

namespace detail {

// Whether the clamp has no bounds. Comparing with Clamp{} would not do: its bounds are the largest finite floats in a
// source file that is built with -ffast-math, and infinities elsewhere.
constexpr bool is_open(const Clamp& clamp) {
  return clamp.min <= std::numeric_limits<float>::lowest() && clamp.max >= std::numeric_limits<float>::max();
}

inline bool check_clamp(Checker& check, const Clamp& clamp) {
  return check.that(!is_nan(clamp.min) && !is_nan(clamp.max) && clamp.min <= clamp.max,
                    {"clamp is [", clamp.min, ", ", clamp.max, "]; expected min <= max"});
}

}  // namespace detail
}  // namespace lanewise
