// Scalar arithmetic for planning and validation.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>

#include "lanewise/core/compiler.hpp"

namespace lanewise::detail {

constexpr std::size_t divide_up(std::size_t n, std::size_t step) { return n / step + (n % step != 0 ? 1 : 0); }
constexpr std::size_t round_up(std::size_t n, std::size_t step) { return divide_up(n, step) * step; }

// a * b, or the largest size_t where that would wrap.
constexpr std::size_t saturating_product(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  return multiply_overflows(a, b, product) ? std::numeric_limits<std::size_t>::max() : product;
}

// The product of `factors`, held at a limit that is above the elements of any tensor, and low enough for the sum of 15
// such products not to wrap.
constexpr std::size_t capped_product(std::initializer_list<std::size_t> factors) {
  std::size_t product = 1;
  for (const std::size_t factor : factors) product = saturating_product(product, factor);
  return std::min(product, std::numeric_limits<std::size_t>::max() / 16);
}

// The half-open range [first, last).
struct Interval {
  std::size_t first = 0, last = 0;
  constexpr std::size_t size() const { return last - first; }
};

// a - b, or 0 where that would be negative.
constexpr std::size_t saturating_sub(std::size_t a, std::size_t b) { return a > b ? a - b : 0; }

// The positions below `extent` that are at most `radius` from `centre`. `centre` must itself be below `extent`.
constexpr Interval within_radius(std::size_t centre, std::size_t radius, std::size_t extent) {
  return {saturating_sub(centre, radius), centre + 1 + std::min(radius, extent - 1 - centre)};
}

// The nearest float that is finite.
constexpr float to_finite_float(double value) {
  constexpr double most = std::numeric_limits<float>::max();
  return static_cast<float>(std::clamp(value, -most, most));
}

// Converts an option to size_t. Validation must already have shown that the option is not negative.
constexpr std::size_t to_size(int value) { return static_cast<std::size_t>(value); }

// The bits of a value without its sign. The tests for NaN and infinity below compare these bits, because -ffast-math
// folds std::isfinite and std::isnan to constants.
constexpr std::uint32_t magnitude_bits(const float& value) { return std::bit_cast<std::uint32_t>(value) & 0x7fffffffU; }
constexpr std::uint64_t magnitude_bits(const double& value) { return std::bit_cast<std::uint64_t>(value) << 1 >> 1; }

template <std::floating_point Real>
inline constexpr std::uint64_t bits_of_infinity = sizeof(Real) == 4 ? 0x7f800000U : 0x7ff0000000000000U;

// `is_finite` and `is_nan` are function objects, so that they can be passed to algorithms.
inline constexpr auto is_finite = []<std::floating_point Real>(const Real& value) {
  return magnitude_bits(value) < bits_of_infinity<Real>;
};
inline constexpr auto is_nan = []<std::floating_point Real>(const Real& value) {
  return magnitude_bits(value) > bits_of_infinity<Real>;
};

// Infinity, or the largest double under -ffast-math.
constexpr double unbounded_double = std::max(static_cast<double>(unbounded), std::numeric_limits<double>::max());

// Converts to the integer type T, dropping the fraction and clamping to T's range. NaN gives 0.
template <class T, std::floating_point Real>
constexpr T saturating_cast(const Real& value) {
  using Limits = std::numeric_limits<T>;
  if (is_nan(value)) return 0;
  if (value <= static_cast<Real>(Limits::min())) return Limits::min();
  return value >= static_cast<Real>(Limits::max()) ? Limits::max() : static_cast<T>(value);
}

}  // namespace lanewise::detail
