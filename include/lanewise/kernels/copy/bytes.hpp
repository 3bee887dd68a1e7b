// Moves elements whose size is known only at run time, so that one copy of the code serves every dtype.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/simd/fill.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
LANEWISE_INLINE void copy_bytes(const std::byte* source, std::byte* target, std::size_t size) {
  using Byte = std::uint8_t;
  copy_row(Shift<Byte, Byte, Arch>{}, reinterpret_cast<const Byte*>(source), reinterpret_cast<Byte*>(target), size);
}

// As MoveBytes, but in whole vectors if Size is at least a vector. GCC would otherwise move only 16 bytes at a time.
template <std::size_t Size, class Arch>
struct MovePiece {
  LANEWISE_INLINE void operator()(const std::byte* from, std::byte* to) const {
    constexpr std::size_t vector = sizeof(Floats<Arch>);
    if constexpr (Size < vector) {
      MoveBytes<Size>{}(from, to);
    } else {
      LANEWISE_UNROLL
      for (std::size_t i = 0; i < Size; i += vector)
        detail::store(reinterpret_cast<std::uint8_t*>(to + i),
                      load<Arch>(reinterpret_cast<const std::uint8_t*>(from + i)));
    }
  }
};

// Copies `size` bytes, from Size to 2 * Size, as two pieces that may overlap. With a Size of 4, 6 bytes are copied as
// bytes 0-3 and 2-5.
template <std::size_t Size, class Arch>
struct MoveTwoPieces {
  LANEWISE_INLINE void operator()(const std::byte* from, std::byte* to) const {
    MovePiece<Size, Arch>{}(from, to);
    MovePiece<Size, Arch>{}(from + size - Size, to + size - Size);
  }

  std::size_t size;
};

// Calls body(move), where move(from, to) is the quickest way to copy `size` bytes, which is not 0.
template <class Arch, class Body>
LANEWISE_INLINE void with_move(std::size_t size, Body body) {
  if (size == 1) body(MoveBytes<1>{});
  else if (size < 4) body(MoveTwoPieces<2, Arch>{size});
  else if (size == 4) body(MoveBytes<4>{});
  else if (size <= 8) body(MoveTwoPieces<4, Arch>{size});
  else if (size <= 16) body(MoveTwoPieces<8, Arch>{size});
  else if (size <= 32) body(MoveTwoPieces<16, Arch>{size});
  else if (size == 64) body(MovePiece<64, Arch>{});
  else if (size <= 64) body(MoveTwoPieces<32, Arch>{size});
  else if (size <= 128) body(MoveTwoPieces<64, Arch>{size});
  else body([size](const std::byte* from, std::byte* to) LANEWISE_INLINE_LAMBDA { copy_bytes<Arch>(from, to, size); });
}

// Fills `size` bytes, at any alignment, by repeating the four bytes of `word`.
template <class Arch>
LANEWISE_INLINE void repeat_word(std::uint32_t word, std::byte* target, std::size_t size) {
  const auto values = xsimd::bitwise_cast<std::uint8_t>(Ints<Arch>(static_cast<std::int32_t>(word)));
  for_each_vector<4 * lane_count<Arch>>(size, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    detail::store(reinterpret_cast<std::uint8_t*>(target + i), values, count);
  });
}

// Writes `count` copies of an element, side by side.
template <class Arch>
LANEWISE_NOINLINE void repeat_element(const std::byte* element, std::size_t size, std::byte* target,
                                      std::size_t count) {
  const std::size_t total = size * count;
  if (total == 0) return;
  if (size == 1 || size == 2 || size == 4) {
    auto word = static_cast<std::uint32_t>(load_short_word(reinterpret_cast<const unsigned char*>(element), size));
    for (std::size_t filled = size; filled < 4; filled *= 2) word |= word << (8 * filled);
    return repeat_word<Arch>(word, target, total);
  }
  // Each copy doubles the filled part. Past 8 KiB the piece that is copied stops growing, to stay in the L1 cache.
  std::memcpy(target, element, size);
  for (std::size_t done = size, piece = size; done < total; done += piece) {
    if (done <= 8192) piece = done;
    std::memcpy(target + done, target, std::min(piece, total - done));
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
