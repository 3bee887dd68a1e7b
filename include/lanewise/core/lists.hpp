// Lists that operators take: of integers in their options, and of tensors as arguments.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>
#include <utility>

#include "lanewise/core/shape.hpp"

namespace lanewise {

/// Up to six signed integers, held by value.
template <std::signed_integral T>
class IntegerList {
  // Lets one braced list mix integer types without narrowing.
  struct Item {
    template <std::integral U>
    constexpr Item(U item) : value(static_cast<T>(item)) {
      if (!std::in_range<T>(item)) detail::raise("list", {"item ", item, " is out of range"});
    }
    T value;
  };

 public:
  constexpr IntegerList() = default;

  /// From integers of any types.
  constexpr IntegerList(std::initializer_list<Item> items) {
    for (const Item item : items) push_back(item);
  }

  /// From a container of integers, or a Shape.
  template <class Range>
    requires std::integral<std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>>
  constexpr explicit IntegerList(const Range& items) {
    for (const auto item : items) push_back(item);
  }

  constexpr void push_back(Item item) {
    if (size_ == max_rank) detail::raise("list", {"length is above the limit of ", max_rank});
    items_[size_++] = item.value;
  }

  constexpr std::size_t size() const noexcept { return size_; }
  constexpr bool empty() const noexcept { return size_ == 0; }
  constexpr T operator[](std::size_t i) const noexcept { return items_[i]; }
  constexpr T& operator[](std::size_t i) noexcept { return items_[i]; }
  constexpr const T* begin() const noexcept { return items_.data(); }
  constexpr const T* end() const noexcept { return items_.data() + size_; }

  friend constexpr bool operator==(const IntegerList&, const IntegerList&) = default;

 private:
  std::array<T, max_rank> items_{};
  std::size_t size_ = 0;
};

/// Axis numbers. Negative ones count from the end.
using Axes = IntegerList<int>;

/// One signed number for each axis, such as the extents of a reshape, of which one may be -1.
using Extents = IntegerList<std::ptrdiff_t>;

/// Part of a tensor.
struct Box {
  Index origin{};
  Shape shape{};
};

namespace detail {

// The shape that a reduction gives. Bit k of `axes` is set if axis k is reduced.
constexpr Shape reduced_shape(const Shape& input, unsigned axes, bool keep_dims) {
  Shape shape;
  for (std::size_t axis = 0; axis < input.rank(); ++axis) {
    if ((axes >> axis & 1U) == 0) shape.push_back(input[axis]);
    else if (keep_dims) shape.push_back(1);
  }
  return shape;
}

}  // namespace detail

/// A parameter that takes a braced list or any contiguous range of T. It owns nothing, so do not keep one.
template <class T>
class ListOf : public std::span<const T> {
 public:
  ListOf(std::initializer_list<T> items) : std::span<const T>(items) {}

  template <class Range>
    requires std::constructible_from<std::span<const T>, const Range&>
  ListOf(const Range& items) : std::span<const T>(items) {}
};

}  // namespace lanewise
