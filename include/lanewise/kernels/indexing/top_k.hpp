// The k best elements of a line. A heap holds the best so far, and a vector is skipped if none of its elements beats
// the worst in the heap.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// An element's index, and a key that is higher for a better element.
struct Contender {
  friend bool operator<(const Contender& a, const Contender& b) {
    return a.key != b.key ? a.key > b.key : a.index < b.index;
  }

  std::int64_t key;
  std::size_t index;
};

// The best contenders so far. They must be offered in rising order of index, and `room` must not be empty.
class Leaders {
 public:
  explicit Leaders(std::span<Contender> room) : heap_(room) {}

  bool is_full() const { return size_ == heap_.size(); }
  std::int64_t worst_key() const { return heap_[0].key; }

  LANEWISE_INLINE void offer(Contender contender) {
    if (!is_full() || contender.key > worst_key()) admit(contender);
  }

  // The best comes first.
  LANEWISE_NOINLINE std::span<const Contender> sorted() {
    std::sort_heap(heap_.data(), heap_.data() + size_);
    return heap_;
  }

 private:
  LANEWISE_NOINLINE void admit(Contender contender) {
    if (is_full()) std::pop_heap(heap_.data(), heap_.data() + size_--);
    heap_[size_++] = contender;
    std::push_heap(heap_.data(), heap_.data() + size_);
  }

  std::span<Contender> heap_;
  std::size_t size_ = 0;
};

// Loads integer keys that sort in the same order as the elements. -0 and +0 have the same key, and NaN has the highest.
template <class Arch, class T>
LANEWISE_INLINE Ints<Arch> order_keys(const T* source) {
  if constexpr (std::same_as<T, float>) {
    const auto bits = xsimd::bitwise_cast<std::int32_t>(load<Arch>(source));
    const Ints<Arch> highest(std::numeric_limits<std::int32_t>::max()), magnitude = bits & highest;
    return xsimd::select(magnitude > 0x7f800000, highest, xsimd::select(bits < 0, -magnitude, magnitude));
  } else if constexpr (sizeof(T) == 4) {
    return load<Arch>(source);
  } else {
    return load_ints<Arch>(source);
  }
}

// The same for one element of 64 bits.
inline std::int64_t order_key(std::int64_t value) { return value; }
inline std::int64_t order_key(const double& value) {
  if (is_nan(value)) return std::numeric_limits<std::int64_t>::max();
  const auto magnitude = static_cast<std::int64_t>(magnitude_bits(value));
  return std::bit_cast<std::int64_t>(value) < 0 ? -magnitude : magnitude;
}

template <class Arch, class T>
void offer_line(Leaders& leaders, const T* source, std::size_t length, std::size_t stride, bool largest) {
  const std::int32_t flip = largest ? 0 : -1;
  if constexpr (sizeof(T) == 8) {
    for (std::size_t i = 0; i < length; ++i) leaders.offer({order_key(source[i * stride]) ^ flip, i});
  } else {
    constexpr std::size_t width = lane_count<Arch>;
    T staged[width] = {};
    for (std::size_t i = 0; i < length; i += width) {
      const std::size_t count = std::min(width, length - i);
      const bool direct = stride == 1 && count == width;
      for (std::size_t lane = 0; !direct && lane < count; ++lane) staged[lane] = source[(i + lane) * stride];
      const Ints<Arch> keys = order_keys<Arch>(direct ? source + i : staged) ^ Ints<Arch>(flip);
      if (leaders.is_full() && xsimd::none(keys > static_cast<std::int32_t>(leaders.worst_key()))) continue;
      std::int32_t lanes[width];
      detail::store(lanes, keys);
      for (std::size_t lane = 0; lane < count; ++lane) leaders.offer({lanes[lane], i + lane});
    }
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
