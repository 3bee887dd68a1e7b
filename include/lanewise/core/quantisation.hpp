// Choosing quantisation parameters, and converting single values. Convert does whole tensors.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/dtype.hpp"

namespace lanewise {
namespace detail {

// The quotient of two floats, correctly rounded. Dividing in double keeps the rounding correct under -ffast-math.
inline float exact_quotient(float a, float b) {
  const volatile double quotient = static_cast<double>(a) / static_cast<double>(b);
  return static_cast<float>(quotient);
}

// saturate(round(real / scale) + zero_point), with ties away from zero and NaN as 0.
template <std::integral T>
T quantise_affine(float real, Affine affine) {
  if (is_nan(real)) return static_cast<T>(affine.zero_point);
  const double stored = static_cast<double>(std::round(exact_quotient(real, affine.scale))) + affine.zero_point;
  return static_cast<T>(std::clamp<double>(stored, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

// Chooses a scale and a zero point that map the real range [min, max] to the stored range [lowest, highest], as the
// Compute Library does. The arithmetic is in float32 on purpose: for uint8, the range [-1, 1] gets zero point 127, not
// 128.
inline Affine affine_for_range(float min, float max, int lowest, int highest) {
  if (min == max) return {1, lowest};
  const auto steps = static_cast<float>(highest - lowest);
  const float width = max - min;
  // -ffast-math may make the width the largest float instead of infinity.
  const bool fits = magnitude_bits(width) < magnitude_bits(std::numeric_limits<float>::max());
  const float scale =
      std::max(fits ? exact_quotient(width, steps) : max / steps - min / steps, std::numeric_limits<float>::min());
  const float below = exact_quotient(-min, scale);
  const float above = exact_quotient(max, scale);
  const float zero = below < steps + above ? below : steps - above;
  return {scale, lowest + static_cast<int>(std::round(std::clamp(zero, 0.0F, steps)))};
}

inline FixedPoint fixed_point_for_range(float min, float max, int most_bits) {
  const float limit = std::ldexp(1.0F, most_bits);
  for (int bits = most_bits; bits >= 0; --bits) {
    if (std::round(std::ldexp(min, bits)) >= -limit && std::round(std::ldexp(max, bits)) < limit) return {bits};
  }
  raise("choose_params",
        {"range [", min, ", ", max, "] does not fit in fixed point; the widest is [", -limit, ", ", limit - 1, "]"});
}

}  // namespace detail

/// The parameters with the smallest step that cover [min, max]. The range is first widened to contain 0.
template <BuiltInDataType D>
typename D::Params choose_params(float min, float max) {
  Checker check("choose_params");
  check.finite("min", min);
  check.finite("max", max);
  check.that(min <= max, {"min is ", min, "; expected at most max, which is ", max});
  detail::raise_unless(check.status());
  using Limits = std::numeric_limits<typename D::Storage>;
  if constexpr (std::same_as<typename D::Params, Affine>) {
    return detail::affine_for_range(std::min(min, 0.0F), std::max(max, 0.0F), Limits::min(), Limits::max());
  } else if constexpr (std::same_as<typename D::Params, FixedPoint>) {
    return detail::fixed_point_for_range(min, max, Limits::digits);
  } else {
    return {};
  }
}

/// The stored value nearest to `real`. Ties go away from zero, the ends saturate, and NaN counts as 0.
template <Quantised D>
typename D::Storage quantise(float real, const typename D::Params& params) {
  Checker check("quantise");
  check.params("params", TensorInfo<D>({}, params));
  return detail::quantise_affine<typename D::Storage>(real, D::affine(check.or_raise(params)));
}

/// The real number that `stored` means.
template <Quantised D>
float dequantise(typename D::Storage stored, const typename D::Params& params) {
  Checker check("dequantise");
  check.params("params", TensorInfo<D>({}, params));
  const Affine affine = D::affine(check.or_raise(params));
  return affine.scale * static_cast<float>(stored - affine.zero_point);
}

}  // namespace lanewise
