// The distinct rows of a matrix, found by sorting. Elements are compared as integer keys, so one sort serves every
// dtype.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "lanewise/core/dtype.hpp"
#include "lanewise/kernels/indexing/top_k.hpp"
#include "lanewise/simd/double_order.hpp"
#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The first position from `first` at which two strings of bytes differ, or `length` if there is none.
template <class Arch>
std::size_t first_difference(const std::uint8_t* a, const std::uint8_t* b, std::size_t first, std::size_t length) {
  constexpr std::size_t width = xsimd::batch<std::uint8_t, Arch>::size;
  for (; first + width <= length; first += width) {
    const std::uint64_t differ = (load<Arch>(a + first) != load<Arch>(b + first)).mask();
    if (differ != 0) return first + to_size(std::countr_zero(differ));
  }
  while (first < length && a[first] == b[first]) ++first;
  return first;
}

// A row's number, and the key of its first element, which decides most comparisons without reading the row.
struct KeyedRow {
  std::int64_t key;
  std::size_t row;
};

template <class Arch>
class RowOrder {
 public:
  RowOrder(ElementType type, std::size_t element_size, std::size_t width)
      : key_(key_for(type)),
        size_(element_size),
        pitch_(width * element_size),
        real_(type == ElementType::float32 || type == ElementType::float64) {}

  // Lists the rows in rising order, and equal ones by their number.
  void sort(const std::uint8_t* data, std::span<KeyedRow> rows) const {
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = {pitch_ == 0 ? 0 : key_(data + row * pitch_), row};
    std::sort(rows.begin(), rows.end(), [&](const KeyedRow& a, const KeyedRow& b) {
      const std::strong_ordering order = compare(data, a, b);
      return std::is_eq(order) ? a.row < b.row : std::is_lt(order);
    });
  }

  // NaN equals NaN here, as a sort requires.
  std::strong_ordering compare(const std::uint8_t* data, const KeyedRow& a, const KeyedRow& b) const {
    if (a.key != b.key || pitch_ <= size_) return a.key <=> b.key;
    return compare_rest(data + a.row * pitch_, data + b.row * pitch_);
  }

  bool holds_nan(const std::uint8_t* data, const KeyedRow& row) const {
    if (!real_) return false;
    const std::uint8_t* const start = data + row.row * pitch_;
    return row.key == nan_key ||
           (size_ == sizeof(float) ? rest_holds_nan<float>(start) : rest_holds_nan<double>(start));
  }

 private:
  using Key = std::int64_t (*)(const void*);
  static constexpr std::int64_t nan_key = std::numeric_limits<std::int64_t>::max();

  // Keys sort as the elements do. -0 and 0 have the same key, and NaN has the highest. A float is not widened, since
  // that could flush a subnormal to 0.
  template <class T>
  static std::int64_t key_of(const void* element) {
    const T value = load_word<T>(element);
    if constexpr (std::integral<T>) {
      return value;
    } else if constexpr (std::same_as<T, double>) {
      return order_key(value);
    } else {
      if (is_nan(value)) return nan_key;
      const std::int64_t magnitude = magnitude_bits(value);
      return std::bit_cast<std::int32_t>(value) < 0 ? -magnitude : magnitude;
    }
  }

  static Key key_for(ElementType type) {
    switch (type) {
      case ElementType::float32: return key_of<float>;
      case ElementType::float64: return key_of<double>;
      case ElementType::int8: return key_of<std::int8_t>;
      case ElementType::int16: return key_of<std::int16_t>;
      case ElementType::int32: return key_of<std::int32_t>;
      case ElementType::int64: return key_of<std::int64_t>;
      default: return key_of<std::uint8_t>;
    }
  }

  // Compares the elements after the first. Equal bytes have equal keys, so only those that differ are decoded.
  std::strong_ordering compare_rest(const std::uint8_t* a, const std::uint8_t* b) const {
    for (std::size_t at = size_; (at = first_difference<Arch>(a, b, at, pitch_)) < pitch_; at += size_) {
      at &= ~(size_ - 1);  // The start of the element, whose size is a power of two.
      const std::strong_ordering order = key_(a + at) <=> key_(b + at);
      if (std::is_neq(order)) return order;
    }
    return std::strong_ordering::equal;
  }

  template <class T>
  bool rest_holds_nan(const std::uint8_t* row) const {
    const auto* const rest = reinterpret_cast<const T*>(row + std::min(size_, pitch_));
    IntMask<Arch> found(false);
    for_each_vector<lane_count<Arch>>(
        saturating_sub(pitch_ / sizeof(T), 1), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
          if constexpr (std::same_as<T, double>) found = found | load_ordered<Arch>(rest + i, count).nan;
          else found = found | (bits_of_abs(load<Arch>(rest + i, count)) > Ints<Arch>(0x7f800000));
        });
    return xsimd::any(found);
  }

  Key key_;
  std::size_t size_, pitch_;
  bool real_;
};

// The three lists that Unique gives, each with room for one item for each row.
struct DistinctRows {
  std::int64_t *first, *inverse, *counts;
};

// Fills the lists in rising order of value, and returns the number of distinct values. `rows` is scratch memory.
template <class Arch>
std::size_t list_distinct(const RowOrder<Arch>& order, const std::uint8_t* data, std::span<KeyedRow> rows,
                          bool equal_nan, DistinctRows lists) {
  order.sort(data, rows);
  std::fill_n(lists.first, rows.size(), std::int64_t{0});
  std::fill_n(lists.counts, rows.size(), std::int64_t{0});
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool repeats = i > 0 && std::is_eq(order.compare(data, rows[i - 1], rows[i])) &&
                         (equal_nan || !order.holds_nan(data, rows[i]));
    if (!repeats) lists.first[count++] = static_cast<std::int64_t>(rows[i].row);
    lists.inverse[rows[i].row] = static_cast<std::int64_t>(count - 1);
    ++lists.counts[count - 1];
  }
  return count;
}

// Puts the `count` distinct values in order of first appearance.
inline void order_by_appearance(DistinctRows lists, std::size_t rows, std::size_t count) {
  // Each row first points to the first row of its value. That row is never later, so it has been renumbered by the time
  // that it is read.
  for (std::size_t row = 0; row < rows; ++row) lists.inverse[row] = lists.first[lists.inverse[row]];
  std::fill_n(lists.counts, count, std::int64_t{0});
  std::int64_t next = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::int64_t first = lists.inverse[row];
    const bool is_first = first == static_cast<std::int64_t>(row);
    if (is_first) lists.first[next] = first;
    lists.inverse[row] = is_first ? next++ : lists.inverse[first];
    ++lists.counts[lists.inverse[row]];
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
