// Which of softmax's kernels a shape takes, apart from its dtype and the instruction set.
#pragma once

#include <cstddef>

#include "lanewise/core/shape.hpp"

namespace lanewise::detail {

// The most elements of a line whose exponentials are sure to be kept on the stack.
inline constexpr std::size_t cached_exponentials = 4096;

// A strip is this many vectors of columns.
inline constexpr std::size_t vectors_in_strip = 4;

// Folding across the lanes of a short row takes longer than transposing a strip of such rows.
inline constexpr std::size_t longest_transposed_row = 48;

constexpr bool transposes_rows(const AxisSplit& split, std::size_t lanes) {
  return split.inner == 1 && split.extent <= longest_transposed_row && split.outer >= vectors_in_strip * lanes;
}

// A brief softmax needs only the kernel for contiguous rows whose exponentials are kept on the stack.
constexpr bool is_brief_softmax(const AxisSplit& split, bool log) {
  return split.inner == 1 && split.extent <= cached_exponentials && !log;
}

}  // namespace lanewise::detail
