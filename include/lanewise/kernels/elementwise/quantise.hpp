// Quantising with scales and zero points that are read from tensors at run time, and so may have any values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/simd/fold_each.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// QuantiseRows and DequantiseRows both have `run`, for elements that share one scale and zero point, and `each`, for
// elements that have their own.
template <class T, class Arch>
struct QuantiseRows {
  using From = float;
  using To = T;
  using Stored = T;

  static void run(const float* source, T* target, std::size_t length, Affine affine) {
    using Lanes = AffineLanes<T, Arch>;
    copy_rows(Requantise<FloatLanes<Arch>, Lanes>{{}, Lanes(affine).with_ties_to_even()}, source, target,
              {1, length, 0, 0});
  }

  static void each(const float* source, T* target, std::size_t length, const float* scales, const T* zero_points) {
    using F = Floats<Arch>;
    using Limits = std::numeric_limits<T>;
    for_each_vector<F::size>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const Ints<Arch> zero = load_ints<Arch>(zero_points + i, count);
      const F steps = nan_to(
          divide(load<Arch>(source + i, count), fill_unused(load<Arch>(scales + i, count), count, F(1.0F))), F(0.0F));
      const F within =
          clamp(steps, to_floats(Ints<Arch>(Limits::min()) - zero), to_floats(Ints<Arch>(Limits::max()) - zero));
      store_ints(target + i, round_ties_even(within) + zero, count);
    });
  }
};

// The zero point is subtracted in floats, where the difference is exact for bytes and cannot wrap for I32.
template <class T, class Arch>
struct DequantiseRows {
  using From = T;
  using To = float;
  using Stored = T;
  using F = Floats<Arch>;

  static void run(const T* source, float* target, std::size_t length, Affine affine) {
    const F zero(static_cast<float>(affine.zero_point)), scale(affine.scale);
    for_each_vector<F::size>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      store(target + i, opaque(to_floats(load_ints<Arch>(source + i, count)) - zero) * scale, count);
    });
  }

  static void each(const T* source, float* target, std::size_t length, const float* scales, const T* zero_points) {
    for_each_vector<F::size>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const F steps =
          to_floats(load_ints<Arch>(source + i, count)) - to_floats(load_ints<Arch>(zero_points + i, count));
      store(target + i, opaque(steps) * load<Arch>(scales + i, count), count);
    });
  }
};

// Converts some elements of a tensor that has a scale and a zero point for each position along the split's axis.
template <class Rows>
void convert_along_axis(const typename Rows::From* source, typename Rows::To* target, Interval elements,
                        AxisSplit split, const float* scales, const typename Rows::Stored* zero_points) {
  std::size_t position = elements.first / split.inner % split.extent, done = elements.first % split.inner;
  for (std::size_t i = elements.first, length = 0; i < elements.last; i += length, done = 0) {
    if (split.inner == 1) {
      length = std::min(split.extent - position, elements.last - i);
      Rows::each(source + i, target + i, length, scales + position, zero_points + position);
      position = 0;
    } else {
      length = std::min(split.inner - done, elements.last - i);
      Rows::run(source + i, target + i, length, {scales[position], zero_points[position]});
      if (++position == split.extent) position = 0;
    }
  }
}

// The range of some floats, widened if necessary to include 0.
struct RangeWithZero {
  float min = 0, max = 0;
};

// NaN counts as 0.
template <class Arch>
LANEWISE_NOINLINE RangeWithZero range_with_zero(const float* source, std::size_t length) {
  using F = Floats<Arch>;
  const auto lesser = [](F a, F b) LANEWISE_INLINE_LAMBDA { return xsimd::min(a, b); };
  const auto greater = [](F a, F b) LANEWISE_INLINE_LAMBDA { return xsimd::max(a, b); };
  F least[2] = {F(0.0F), F(0.0F)}, most[2] = {F(0.0F), F(0.0F)};
  for_each_group<F::size, 2>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < vectors.value; ++v) {
      const F x = nan_to(load<Arch>(source + i + v * F::size, count), F(0.0F));
      least[v] = lesser(least[v], x);
      most[v] = greater(most[v], x);
    }
  });
  return {fold_lanes(lesser(least[0], least[1]), lesser).get(0), fold_lanes(greater(most[0], most[1]), greater).get(0)};
}

// The scale and zero point for bytes, as ONNX's DynamicQuantizeLinear computes them, in float32 throughout. `lowest` is
// the least stored value.
inline Affine dynamic_affine(RangeWithZero range, int lowest) {
  if (range.min == range.max) return {1, lowest};
  const float scale = exact_quotient(range.max - range.min, 255);
  const float zero = range.min == 0 ? 0 : exact_quotient(-range.min, scale);
  return {scale, lowest + (is_nan(zero) ? 0 : static_cast<int>(std::nearbyint(std::min(zero, 255.0F))))};
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
