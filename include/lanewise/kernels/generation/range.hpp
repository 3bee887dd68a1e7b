// Evenly spaced numbers: target[i] = start + (offset + i) * step, for each i of an interval.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/simd/double_lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The arithmetic is unsigned, so it wraps, and repeated addition gives exactly the products.
template <class Arch, std::integral T>
void fill_range(T start, T step, std::int64_t offset, Interval part, T* target) {
  using U = std::make_unsigned_t<T>;
  using Vector = xsimd::batch<U, Arch>;
  const auto stride = static_cast<U>(step);
  const U first = static_cast<U>(start) + (static_cast<U>(offset) + static_cast<U>(part.first)) * stride;
  if (part.size() == 1) {
    target[part.first] = static_cast<T>(first);
    return;
  }
  Vector values = Vector(first) + lane_numbers<U, Arch>() * Vector(stride);
  for_each_vector<Vector::size>(part.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    detail::store(target + part.first + i, xsimd::bitwise_cast<T>(values), count);
    values += Vector(stride * U{Vector::size});
  });
}

// Each element is computed from its own index, so errors do not build up. The product is never fused with the sum, so
// every instruction set gives the same bits.
template <class Arch, std::floating_point T>
void fill_range(T start, T step, std::int64_t offset, Interval part, T* target) {
  using Lanes = DoubleLanes<Arch>;
  const Lanes origin(static_cast<double>(start)), stride(static_cast<double>(step)),
      skipped(static_cast<double>(offset));
  Lanes index = Lanes::of(lane_numbers<std::int32_t, Arch>()) + Lanes(static_cast<double>(part.first));
  for_each_vector<Lanes::size>(part.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    const Lanes values = origin + ((skipped + index.hidden()).hidden() * stride).hidden();
    if constexpr (std::same_as<T, float>) detail::store(target + part.first + i, values.rounded(), count);
    else
      write_lanes<Lanes::size>(target + part.first + i, count, [&](T* p) LANEWISE_INLINE_LAMBDA { values.store(p); });
    index = index + Lanes(Lanes::size);
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
