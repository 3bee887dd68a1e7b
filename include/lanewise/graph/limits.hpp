// How large a model or a network may be.
#pragma once

#include <algorithm>
#include <cstddef>
#include <new>

#include "lanewise/core/result.hpp"
#include "lanewise/core/shape.hpp"

namespace lanewise {

/// Reading and compiling refuse what is beyond these, before they allocate it. The message names the field.
struct SizeLimits {
  /// The most tensors, and the most operators, in a model's file, and the most tensors in a network built by hand.
  /// The nodes that a reader adds do not count.
  std::size_t tensors = 32768;
  /// The most bytes for a model's file, for the constants read from it, and for a compiled network: its packed
  /// weights, one arena and state, and its inputs and outputs. 4 GiB, or 1 GiB on a 32-bit processor.
  std::size_t memory = std::size_t{1} << (sizeof(std::size_t) > 4 ? 32 : 30);
  /// About the most operations on single elements that reading a model spends on folding constants. Beyond it, nodes
  /// whose inputs are constant are left to be run.
  std::size_t folding = std::size_t{1} << 30;
  /// The most subgraphs and functions within one another.
  std::size_t nesting = 32;
  /// About the most operators that reading a model takes from subgraphs and functions, counting each trip of a loop.
  std::size_t unrolling = std::size_t{1} << 18;
};

namespace detail {

// Bytes counted against a limit. The limit is capped at half the range of size_t, so accepted sums cannot overflow.
class Budget {
 public:
  explicit Budget(std::size_t limit) : left_(std::min(limit, ~std::size_t{0} / 2)) {}

  bool covers(std::size_t bytes) const { return bytes <= left_; }

  bool spend(std::size_t bytes) {
    if (!covers(bytes)) return false;
    left_ -= bytes;
    return true;
  }

 private:
  std::size_t left_;
};

// Whether the system would give this many bytes now. A program without exceptions cannot survive a failed allocation,
// so large ones are tried first. The trial touches no page.
inline bool can_allocate(std::size_t bytes) {
  if (bytes < std::size_t{1} << 24) return true;
  void* const volatile trial = ::operator new(bytes, std::nothrow);
  const bool given = trial != nullptr;
  ::operator delete(trial);
  return given;
}

// The Result of `work`, or an error if an allocation fails on the way.
template <class Work>
auto unless_out_of_memory(Work work) -> decltype(work()) {
#if LANEWISE_EXCEPTIONS
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return error({"there is not enough memory"});
  }
#else
  return work();
#endif
}

// The bytes that a tensor counts for against the memory limit. An extent of 0 counts as 1, because plans keep tables
// for the other axes of an empty tensor too.
constexpr std::size_t charged_bytes(const Shape& shape, std::size_t element_size) {
  std::size_t bytes = element_size;
  for (const std::size_t extent : shape) bytes = saturating_product(bytes, std::max<std::size_t>(extent, 1));
  return bytes;
}

}  // namespace detail
}  // namespace lanewise
