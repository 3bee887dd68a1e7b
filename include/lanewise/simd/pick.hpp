// Loads from positions that are known only at run time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// source[positions[lane]]
template <class Arch>
LANEWISE_INLINE Floats<Arch> pick(const float* source, Ints<Arch> positions) {
  return Floats<Arch>::gather(source, positions);
}

// Only AVX2 and AVX-512 permute 32-bit lanes in one instruction.
template <class Arch>
concept PermutesLanes = std::is_base_of_v<xsimd::avx2, Arch> || std::is_base_of_v<xsimd::avx512f, Arch>;

// values[positions[lane]]
template <class T, PermutesLanes Arch>
LANEWISE_INLINE xsimd::batch<T, Arch> pick_lanes(xsimd::batch<T, Arch> values, Ints<Arch> positions) {
  return xsimd::bitwise_cast<T>(
      xsimd::swizzle(xsimd::bitwise_cast<float>(values), xsimd::bitwise_cast<std::uint32_t>(positions)));
}

// As pick, but every position must be below the number of lanes, and a whole vector must be readable at `source`.
template <class Arch>
LANEWISE_INLINE Floats<Arch> pick_nearby(const float* source, Ints<Arch> positions) {
  if constexpr (PermutesLanes<Arch>) return pick_lanes(load<Arch>(source), positions);
  else return pick(source, positions);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
