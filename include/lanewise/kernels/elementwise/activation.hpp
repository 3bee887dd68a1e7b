// Functions of one element.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/simd/exponential.hpp"
#include "lanewise/simd/lanes.hpp"
#include "lanewise/simd/shuffle.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// target[i] = function(source[i])
template <class Lanes, class Function>
LANEWISE_NOINLINE void map_row(Source<Lanes> source, Target<Lanes> target, std::size_t length, Function function) {
  target.generate(length,
                  [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA { return function(source.load(i, count)); });
}

// target[i] = table[source[i]]
template <class Arch>
LANEWISE_NOINLINE void look_up_row(const std::uint8_t* source, std::uint8_t* target, std::size_t length,
                                   const ByteTable<Arch>& shared_table) {
  const ByteTable<Arch> table = shared_table;  // A copy cannot alias the target, so it may stay in registers.
  for_each_vector<xsimd::batch<std::uint8_t, Arch>::size>(
      length, [&](std::size_t i, auto count)
                  LANEWISE_INLINE_LAMBDA { store(target + i, table(load<Arch>(source + i, count)), count); });
}

template <class Arch>
LANEWISE_INLINE Floats<Arch> leaky_relu(Floats<Arch> x, Floats<Arch> slope) {
  return xsimd::select(x < Floats<Arch>(0.0F), x * slope, x);
}

// x * relu6(x + 3) / 6
template <class Arch>
LANEWISE_INLINE Floats<Arch> hard_swish(Floats<Arch> x) {
  using F = Floats<Arch>;
  return x * opaque(clamp(x + F(3.0F), F(0.0F), F(6.0F)) * F(1.0F / 6));
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
