// Where a tensor's memory is while a network runs.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise {

enum class MemorySpace : std::uint8_t {
  arena,     ///< Scratch memory, which holds nothing between runs.
  state,     ///< Memory that lasts from one run to the next.
  constant,  ///< Among the weights.
  input,     ///< One of the caller's buffers.
  output,
};

/// Offsets are in bytes.
struct Place {
  static constexpr Place arena(std::size_t offset) { return {MemorySpace::arena, offset}; }
  static constexpr Place state(std::size_t offset) { return {MemorySpace::state, offset}; }
  static constexpr Place constant(std::size_t offset) { return {MemorySpace::constant, offset}; }
  static constexpr Place input(std::size_t buffer, std::size_t offset = 0) {
    return {MemorySpace::input, offset, buffer};
  }
  static constexpr Place output(std::size_t buffer, std::size_t offset = 0) {
    return {MemorySpace::output, offset, buffer};
  }

  friend constexpr bool operator==(const Place&, const Place&) = default;

  MemorySpace space = MemorySpace::arena;
  std::size_t offset = 0;
  std::size_t buffer = 0;  ///< Which of the inputs, outputs, constants or buffers of state the offset is within.
};

}  // namespace lanewise
