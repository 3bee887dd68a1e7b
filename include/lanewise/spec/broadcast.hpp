// NumPy's broadcasting rule, which gives the shape of the result of two operands.
#pragma once

#include <cstddef>

#include "lanewise/core/checker.hpp"

namespace lanewise {

namespace detail {

inline Shape broadcast_shape(Checker& check, const Shape& a, const Shape& b) {
  Shape shape = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (std::size_t axis = 0; axis < shorter.rank(); ++axis) {
    std::size_t& extent = shape[axis + shape.rank() - shorter.rank()];
    check.that(extent == shorter[axis] || extent == 1 || shorter[axis] == 1,
               {"input shapes ", a, " and ", b, " do not broadcast; expected extents that are equal, or 1"});
    if (extent == 1) extent = shorter[axis];
  }
  check.addressable("broadcast", shape);
  return shape;
}

}  // namespace detail

}  // namespace lanewise
