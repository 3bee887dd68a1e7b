// Arithmetic on the orders of transposes. Axis i of a transpose's output is axis order[i] of its input.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "lanewise/graph/dim_arithmetic.hpp"
#include "lanewise/spec/transpose.hpp"

namespace lanewise::detail {

// The order of a valid transpose, with every axis written out and none negative.
inline Axes full_order(const Axes& order, std::size_t rank) {
  Shape numbers;
  for (std::size_t axis = 0; axis < rank; ++axis) numbers.push_back(axis);
  return Axes(permuted(numbers, order));
}

inline Axes inverse(const Axes& order) {
  Axes result = order;
  for (std::size_t axis = 0; axis < order.size(); ++axis) result[to_size(order[axis])] = static_cast<int>(axis);
  return result;
}

// One transpose that does `first` and then `second`.
inline Axes composed(const Axes& first, const Axes& second) {
  Axes result;
  for (const int axis : second) result.push_back(first[to_size(axis)]);
  return result;
}

inline bool is_identity(const Axes& order) {
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    if (to_size(order[axis]) != axis) return false;
  }
  return true;
}

// Whether the transpose of this shape moves only axes of extent 1, and so no element.
inline bool keeps_memory_order(const Dims& input, const Axes& order) {
  int last = -1;
  for (const int axis : order) {
    if (input[to_size(axis)] == 1) continue;
    if (axis < last) return false;
    last = axis;
  }
  return true;
}

// The order that remains when the output axes whose bits are set are removed from both the output and the input.
// Removing output axis 1 from {0, 3, 1, 2} leaves {0, 1, 2}.
inline Axes without_axes(const Axes& order, unsigned dropped) {
  Axes result;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    if ((dropped >> axis & 1U) != 0) continue;
    int position = order[axis];
    for (std::size_t other = 0; other < order.size(); ++other)
      position -= (dropped >> other & 1U) != 0 && order[other] < order[axis] ? 1 : 0;
    result.push_back(position);
  }
  return result;
}

// The coarsest shape from which both `a` and `b` can be made by merging neighbouring axes, if there is one. None of its
// extents is 1. [6, 4] and [2, 12] give [2, 3, 4], while [2, 3] and [3, 2] give nothing.
inline std::optional<Dims> common_factors(const Dims& a, const Dims& b) {
  Dims factors;
  Dim left = 1, right = 1;
  for (std::size_t i = 0, j = 0;;) {
    while (left == 1 && i < a.rank()) left = a[i++];
    while (right == 1 && j < b.rank()) right = b[j++];
    if (left == 1 && right == 1) return factors;
    const Dim factor = exact_quotient(left, right) ? right : left;
    const std::optional<Dim> of_left = exact_quotient(left, factor), of_right = exact_quotient(right, factor);
    if (factor.most() <= 1 || !of_left || !of_right || left == 0 || right == 0 || factors.rank() == max_rank)
      return std::nullopt;
    factors.push_back(factor);
    left = *of_left;
    right = *of_right;
  }
}

// Rewrites a transpose of `shape` as a transpose of the finer axes `factors` that make it up. For shape [6, 4] and
// factors [2, 3, 4], the order {1, 0} becomes {2, 0, 1}.
inline Axes refined(const Axes& order, const Dims& shape, const Dims& factors) {
  std::size_t starts[max_rank + 1] = {};  // The first factor of each axis.
  for (std::size_t axis = 0, next = 0; axis < shape.rank(); starts[++axis] = next) {
    for (Dim extent = 1; extent != shape[axis] && next < factors.rank();) extent = extent * factors[next++];
  }
  Axes result;
  for (const int axis : order) {
    for (std::size_t factor = starts[axis]; factor < starts[axis + 1]; ++factor) result.push_back(factor);
  }
  return result;
}

// The axes of `shape`, sorted by where they lie in a source tensor. `factors` make up the shape, and factor i is axis
// order[i] of the source. An axis is sorted by its first factor, and an axis of extent 1 follows the axis before it.
// For shape [4, 6], factors [4, 2, 3] and order {2, 0, 1}, the result is {1, 0}.
inline Axes source_order(const Dims& shape, const Dims& factors, const Axes& order) {
  Axes keys, axes;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    const Axes own = refined({axis}, shape, factors);
    keys.push_back(!own.empty() ? order[to_size(own[0])] : axis == 0 ? -1 : keys[axis - 1]);
    axes.push_back(axis);
    for (std::size_t at = axis; at > 0 && keys[to_size(axes[at - 1])] > keys[axis]; --at)
      std::swap(axes[at - 1], axes[at]);
  }
  return axes;
}

}  // namespace lanewise::detail
