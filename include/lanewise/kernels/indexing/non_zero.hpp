// The coordinates of a tensor's true elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/core/shape.hpp"
#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Writes a row of coordinates for each true element, and returns the number of rows. The tensor is scanned as one line,
// so that a vector of false values takes one test however short the last axis is.
template <class Arch>
std::size_t list_non_zero(const std::uint8_t* truths, const Shape shape, std::int64_t* rows) {
  using Bytes = xsimd::batch<std::uint8_t, Arch>;
  std::size_t index[max_rank] = {}, previous = 0, found = 0;
  // The distance from the previous true element is added to its coordinates, which divides only where an axis wraps.
  const auto write = [&](std::size_t position) LANEWISE_INLINE_LAMBDA {
    std::size_t carry = position - previous;
    for (std::size_t axis = shape.rank(); axis-- > 0;) {
      std::size_t coordinate = index[axis] + carry;
      carry = 0;
      if (coordinate >= shape[axis]) {
        carry = coordinate / shape[axis];
        coordinate %= shape[axis];
      }
      index[axis] = coordinate;
      rows[found * shape.rank() + axis] = static_cast<std::int64_t>(coordinate);
    }
    previous = position;
    ++found;
  };
  for_each_vector<Bytes::size>(shape.elements(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    for_each_set_lane(load<Arch>(truths + i, count) != Bytes(0), count,
                      [&](std::size_t lane) LANEWISE_INLINE_LAMBDA { write(i + lane); });
  });
  return found;
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
