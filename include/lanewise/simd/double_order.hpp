// Compares doubles by their bits, using 32-bit integer lanes. Such lanes line up with the lanes of truth values and
// indices, every instruction set has them, and -ffast-math cannot change an integer comparison.
#pragma once

#include <concepts>
#include <cstdint>

#include "lanewise/simd/halves.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// As many doubles as a vector has floats. They compare as doubles do: the zeros are equal, and NaN is unordered.
template <class Arch>
struct OrderedDoubles {
  using Mask = IntMask<Arch>;

  LANEWISE_INLINE friend Mask operator==(OrderedDoubles a, OrderedDoubles b) {
    return (a.key == b.key) & ~(a.nan | b.nan);
  }
  LANEWISE_INLINE friend Mask operator<=(OrderedDoubles a, OrderedDoubles b) {
    return (a.key <= b.key) & ~(a.nan | b.nan);
  }
  LANEWISE_INLINE friend Mask operator<(OrderedDoubles a, OrderedDoubles b) {
    return (a.key < b.key) & ~(a.nan | b.nan);
  }

  LANEWISE_INLINE friend OrderedDoubles select(Mask mask, OrderedDoubles yes, OrderedDoubles no) {
    return {select(mask, yes.key, no.key), (mask & yes.nan) | (~mask & no.nan)};
  }

  Halves<Arch> key;  // The bits of the magnitude as an integer, negated if the double is negative.
  Mask nan;
};

template <class Arch, class Count = Full>
LANEWISE_INLINE OrderedDoubles<Arch> load_ordered(const double* source, Count count = {}) {
  using I = Ints<Arch>;
  const Halves<Arch> bits = load_halves<Arch>(source, count);
  const Halves<Arch> magnitude{bits.low, bits.high & I(0x7fffffff)}, infinity{I(0), I(0x7ff00000)};
  // -x is ~x + 1, and the 1 carries into the high half only if the low half is 0. Unsigned lanes may wrap.
  const I low = xsimd::bitwise_cast<std::int32_t>(~xsimd::bitwise_cast<std::uint32_t>(bits.low) + 1U);
  const Halves<Arch> negated{low, xsimd::incr_if(~magnitude.high, low == I(0))};
  return {select(bits.high < I(0), negated, magnitude), infinity < magnitude};
}

// Integers can be compared directly, so they are loaded with no conversion to a key.
template <class Arch, std::integral T, class Count = Full>
LANEWISE_INLINE auto load_ordered(const T* source, Count count = {}) {
  return load_integers<Arch>(source, count);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
