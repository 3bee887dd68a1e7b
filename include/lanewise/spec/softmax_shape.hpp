// Which of softmax's kernels a shape takes. This code is shared by all dtypes and instruction sets.
#pragma once

#include <cstddef>

#include "lanewise/core/shape.hpp"

namespace lanewise::detail {

// Up to this many elements along the softmax axis, the exponentials are sure to be kept on the stack.
inline constexpr std::size_t cached_exponentials = 4096;

// A strip is the adjacent columns that the kernel takes at once, one to a lane. It is this many vectors wide.
inline constexpr std::size_t vectors_in_strip = 4;

// For rows up to this length, transposing a strip of rows is faster than folding across the lanes of each row.
inline constexpr std::size_t longest_transposed_row = 48;

constexpr bool transposes_rows(const AxisSplit& split, std::size_t lanes) {
  return split.inner == 1 && split.extent <= longest_transposed_row && split.outer >= vectors_in_strip * lanes;
}

// A softmax is "brief" if it needs only the simplest kernel: contiguous rows, short enough for their exponentials to be
// kept on the stack, and no logarithm.
constexpr bool is_brief_softmax(const AxisSplit& split, bool log) {
  return split.inner == 1 && split.extent <= cached_exponentials && !log;
}

}  // namespace lanewise::detail
