// Rows of one repeated value.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch, class T>
LANEWISE_INLINE void fill_row(T value, T* target, std::size_t length) {
  if constexpr (HasVectors<T, Arch>) {
    const xsimd::batch<T, Arch> values(value);
    for_each_vector<xsimd::batch<T, Arch>::size>(
        length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA { detail::store(target + i, values, count); });
  } else {
    std::fill_n(target, length, value);
  }
}

// The stored value that is nearest to `real`, rounded in the same way as a conversion from F32.
template <class Lanes>
typename Lanes::Storage stored_value(float real, const Lanes& lanes) {
  typename Lanes::Storage values[Lanes::width];
  lanes.store_exact(values, {Floats<typename Lanes::Arch>(real)}, Full{});
  return values[0];
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
