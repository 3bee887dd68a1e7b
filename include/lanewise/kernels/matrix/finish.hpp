// How a layer hands each block of its output to whatever follows it, while the block is in cache.
#pragma once

#include <cstddef>

#include "lanewise/core/executor.hpp"

namespace lanewise::detail {

// Rows of adjacent elements of the output tensor, which start `pitch` elements apart.
struct OutputBlock {
  void* data;
  std::size_t rows, columns, pitch;
};

// An optional callback. Unless it is null, a kernel passes it every element of the output exactly once, and does not
// write that element afterwards.
using Finish = const Callback<const OutputBlock&>*;

}  // namespace lanewise::detail
