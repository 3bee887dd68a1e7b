// Moving values between lanes.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Lane j of rows[i] and lane i of rows[j] change places. Lanes are 32 bits wide.
template <class T, class Arch>
LANEWISE_INLINE void transpose(xsimd::batch<T, Arch> (&rows)[lane_count<Arch>]) {
  constexpr std::size_t width = lane_count<Arch>;
  Floats<Arch> square[width];
  LANEWISE_UNROLL
  for (std::size_t i = 0; i < width; ++i) square[i] = xsimd::bitwise_cast<float>(rows[i]);
  if constexpr (!Native<Arch>::has.zip) {
    xsimd::transpose(square, square + width);
  } else {
    // xsimd's transpose goes through scalars at this width. Instead, each round interleaves row i with row
    // i + width / 2, and log2(width) such rounds make a transpose.
    LANEWISE_UNROLL
    for (std::size_t round = 1; round < width; round *= 2) {
      Floats<Arch> mixed[width];
      LANEWISE_UNROLL
      for (std::size_t i = 0; i < width / 2; ++i) {
        mixed[2 * i] = Native<Arch>::zip_low(square[i], square[i + width / 2]);
        mixed[2 * i + 1] = Native<Arch>::zip_high(square[i], square[i + width / 2]);
      }
      LANEWISE_UNROLL
      for (std::size_t i = 0; i < width; ++i) square[i] = mixed[i];
    }
  }
  LANEWISE_UNROLL
  for (std::size_t i = 0; i < width; ++i) rows[i] = xsimd::bitwise_cast<T>(square[i]);
}

// source[0], source[stride], source[2 * stride], ... It may read up to source[lanes * stride - 1].
template <class Arch, class T>
LANEWISE_INLINE xsimd::batch<T, Arch> load_strided(const T* source, std::size_t stride) {
  constexpr std::size_t width = lane_count<Arch>;
  if (stride == 1) return load<Arch>(source);
  if constexpr (Native<Arch>::has.even_lanes) {
    if (stride == 2) {
      const auto bits = [](const T* p) LANEWISE_INLINE_LAMBDA { return xsimd::bitwise_cast<float>(load<Arch>(p)); };
      return xsimd::bitwise_cast<T>(Floats<Arch>(Native<Arch>::even_lanes(bits(source), bits(source + width))));
    }
  }
  return xsimd::batch<T, Arch>::gather(source, lane_numbers<std::int32_t, Arch>() * static_cast<std::int32_t>(stride));
}

struct ReversedOrder {
  static constexpr std::uint32_t get(std::size_t lane, std::size_t lanes) {
    return static_cast<std::uint32_t>(lanes - 1 - lane);
  }
};

template <class Arch>
LANEWISE_INLINE Floats<Arch> reverse_lanes(Floats<Arch> values) {
  return xsimd::swizzle(values, xsimd::make_batch_constant<std::uint32_t, ReversedOrder, Arch>());
}

// Clamps bytes as unsigned values. Signed ones are made so by a `flip` of 0x80, and then flipped back.
struct ByteClamp {
  template <class Bytes>
  LANEWISE_INLINE Bytes operator()(Bytes x) const {
    return xsimd::min(xsimd::max(x ^ Bytes(flip), Bytes(low)), Bytes(high)) ^ Bytes(flip);
  }

  std::uint8_t flip, low, high;
};

// A table of 256 bytes that is looked up a vector at a time, and so computes any function from bytes to bytes.
template <class Arch>
class ByteTable {
  using Bytes = xsimd::batch<std::uint8_t, Arch>;
  // x86's byte shuffle looks up one row of 16 bytes by the low four bits of an index, and gives 0 for a negative index.
  // The lookup subtracts 16 from the index after each row and XORs the results, so an index picks a byte from its own
  // row and from every earlier row. Each row is stored XORed with the previous row, so the earlier rows cancel: index
  // 37 gives v[5] ^ (v[21] ^ v[5]) ^ (v[37] ^ v[21]) = v[37]. Entries 128 to 255 are a second such table, looked up
  // with the top bit of the index flipped.
  static constexpr bool by_rows = Native<Arch>::has.pick_bytes;

 public:
  ByteTable() = default;

  explicit ByteTable(const std::array<std::uint8_t, 256>& values) : entries_(values) {
    for (std::size_t i = 0; by_rows && i < 256; ++i) {
      if (i % 128 >= 16) entries_[i] ^= values[i - 16];
    }
    for (const std::uint8_t flip : {std::uint8_t{0}, std::uint8_t{0x80}}) {
      const ByteClamp candidate{flip, static_cast<std::uint8_t>(values[flip] ^ flip),
                                static_cast<std::uint8_t>(values[0xff ^ flip] ^ flip)};
      bool matches = true;
      for (std::size_t i = 0; i < 256; ++i)
        matches =
            matches && std::size_t{values[i ^ flip]} ==
                           (std::min<std::size_t>(std::max<std::size_t>(i, candidate.low), candidate.high) ^ flip);
      if (matches) clamp_ = candidate;
    }
  }

  // The same function, if it only clamps, as a ReLU does. That is far quicker than a lookup.
  const std::optional<ByteClamp>& as_clamp() const { return clamp_; }

  LANEWISE_INLINE Bytes operator()(Bytes index) const {
    if constexpr (by_rows) {
      using Signed = xsimd::batch<std::int8_t, Arch>;
      Signed lower = xsimd::bitwise_cast<std::int8_t>(index);
      Signed upper = lower ^ Signed(-128);
      Bytes found(0);
      LANEWISE_UNROLL
      for (std::size_t row = 0; row < 128; row += 16) {
        found ^= Bytes(Native<Arch>::pick_bytes(&entries_[row], lower)) ^
                 Bytes(Native<Arch>::pick_bytes(&entries_[128 + row], upper));
        lower = xsimd::ssub(lower, Signed(16));
        upper = xsimd::ssub(upper, Signed(16));
      }
      return found;
    } else if constexpr (Native<Arch>::has.look_up) {
      return Native<Arch>::look_up(entries_.data(), index);
    } else {
      std::uint8_t bytes[Bytes::size];
      detail::store(bytes, index);
      for (std::uint8_t& byte : bytes) byte = entries_[byte];
      return load<Arch>(bytes);
    }
  }

 private:
  std::array<std::uint8_t, 256> entries_{};
  std::optional<ByteClamp> clamp_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
