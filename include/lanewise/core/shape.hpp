// The extents of a tensor, in memory order.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <utility>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/core/status.hpp"

namespace lanewise {

inline constexpr std::size_t max_rank = 6;

namespace detail {

// Lets one braced list mix integer types without narrowing.
struct Extent {
  template <std::integral T>
  constexpr Extent(T extent) : value(static_cast<std::size_t>(extent)) {
    if (std::cmp_less(extent, 0)) raise("shape", {"extent ", extent, " is negative"});
    if (!std::in_range<std::size_t>(extent)) raise("shape", {"extent ", extent, " does not fit in size_t"});
  }
  std::size_t value;
};

}  // namespace detail

/// Up to six extents, outermost first. Rank 0 is a scalar, with one element.
class Shape {
 public:
  constexpr Shape() = default;

  /// From integers of any types, none negative.
  constexpr Shape(std::initializer_list<detail::Extent> extents) {
    for (const detail::Extent extent : extents) push_back(extent);
  }

  /// From a container of integers.
  template <class Range>
    requires std::integral<std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>>
  constexpr explicit Shape(const Range& extents) {
    for (const auto extent : extents) push_back(extent);
  }

  /// Adds an innermost axis.
  constexpr void push_back(detail::Extent extent) {
    if (rank_ == max_rank) detail::raise("shape", {"rank is above the limit of ", max_rank});
    extents_[rank_++] = extent.value;
  }

  constexpr std::size_t rank() const noexcept { return rank_; }
  constexpr std::size_t operator[](std::size_t axis) const noexcept { return extents_[axis]; }
  constexpr std::size_t& operator[](std::size_t axis) noexcept { return extents_[axis]; }
  constexpr const std::size_t* data() const noexcept { return extents_.data(); }
  constexpr const std::size_t* begin() const noexcept { return data(); }
  constexpr const std::size_t* end() const noexcept { return data() + rank_; }

  /// The number of elements. It is an error if size_t cannot hold it.
  constexpr std::size_t elements() const {
    std::size_t count = 1;
    for (const std::size_t extent : *this) count = detail::saturating_product(count, extent);
    if (count == std::numeric_limits<std::size_t>::max()) raise_overflow();
    return count;
  }

  friend constexpr bool operator==(const Shape&, const Shape&) = default;

 private:
  [[noreturn]] void raise_overflow() const {
    detail::raise("shape", {*this, " has more elements than size_t can hold"});
  }

  std::array<std::size_t, max_rank> extents_{};
  std::size_t rank_ = 0;
};

/// A position in a tensor, or the steps between neighbours in elements: one number for each axis.
using Index = Shape;
using Strides = Shape;

namespace detail {

// The most elements that a tensor may have. The limit is low enough for ptrdiff_t to hold a byte offset for any element
// type, and the sum of a few such offsets.
inline constexpr std::size_t max_elements = static_cast<std::size_t>(std::numeric_limits<std::ptrdiff_t>::max()) / 16;

// Whether a shape has at most `max_elements` elements. Extents of 0 count as 1, so that the strides of an empty tensor
// stay within the limit too.
constexpr bool is_addressable(const Shape& shape) {
  std::size_t count = 1;
  for (const std::size_t extent : shape) count = saturating_product(count, std::max<std::size_t>(extent, 1));
  return count <= max_elements;
}

// The product of the extents of axes [first, last).
constexpr std::size_t product(const Shape& shape, std::size_t first, std::size_t last) {
  std::size_t count = 1;
  for (std::size_t axis = first; axis < last; ++axis) count *= shape[axis];
  return count;
}

constexpr Strides dense_strides(const Shape& shape) {
  Strides strides = shape;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) strides[axis] = product(shape, axis + 1, shape.rank());
  return strides;
}

// A tensor seen as [outer, extent, inner] around one axis.
struct AxisSplit {
  std::size_t outer = 1, extent = 1, inner = 1;
};

constexpr AxisSplit split_at(const Shape& shape, std::size_t axis) {
  return {product(shape, 0, axis), shape[axis], product(shape, axis + 1, shape.rank())};
}

// Negative axes count from the end.
constexpr std::size_t resolve_axis(int axis, std::size_t rank) {
  return to_size(axis < 0 ? axis + static_cast<int>(rank) : axis);
}

constexpr AxisSplit split_at(const Shape& shape, int axis) { return split_at(shape, resolve_axis(axis, shape.rank())); }

}  // namespace detail
}  // namespace lanewise
