// Rows of truth values.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// 1 in the lanes where `mask` is set, and 0 in the rest.
template <class T, class Arch>
LANEWISE_INLINE Ints<Arch> ones_where(xsimd::batch_bool<T, Arch> mask) {
  return xsimd::select(xsimd::batch_bool_cast<std::int32_t>(mask), Ints<Arch>(1), Ints<Arch>(0));
}

// Fills `target` a vector at a time. make(start, offset, count) gives the vector at element start + offset, where
// `start` begins a group of up to four vectors and `offset` is the vector's place in that group, in elements.
template <class Arch, class Make>
LANEWISE_INLINE void generate_truths(std::uint8_t* target, std::size_t length, Make make) {
  for_each_group<lane_count<Arch>, 4>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
    Ints<Arch> truths[vectors];
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < vectors.value; ++v) truths[v] = make(i, v * lane_count<Arch>, count);
    store_ints(target + i, truths, count);
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
