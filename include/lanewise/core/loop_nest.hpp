// Nested loops over the axes of several tensors at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "lanewise/core/shape.hpp"

namespace lanewise::detail {

// A nest of loops, each with a stride for every operand. Axes of extent 1 are dropped, and adjacent axes are merged if
// they are contiguous in every operand, so that kernels get few, long loops. For example, extents [2, 3, 4] with
// strides [12, 4, 1] become one loop of 24 with stride 1.
template <std::size_t Operands, std::size_t Depth = max_rank>
class LoopNest {
 public:
  using Offsets = std::array<std::size_t, Operands>;

  struct Axis {
    std::size_t extent = 1;
    Offsets strides{};
  };

  // Adds an innermost axis.
  constexpr void push(const Axis& axis) {
    if (axis.extent == 1) return;
    bool merges = rank_ > 0;
    for (std::size_t i = 0; merges && i < Operands; ++i)
      merges = axes_[rank_ - 1].strides[i] == axis.extent * axis.strides[i];
    if (merges) axes_[rank_ - 1] = {axes_[rank_ - 1].extent * axis.extent, axis.strides};
    else axes_[rank_++] = axis;
  }

  // Removes and returns the innermost axis that `wanted` accepts. If there is none, the result has extent 1.
  template <class Predicate>
  constexpr Axis take(Predicate wanted) {
    for (std::size_t i = rank_; i-- > 0;) {
      const Axis axis = axes_[i];
      if (!wanted(axis)) continue;
      for (--rank_; i < rank_; ++i) axes_[i] = axes_[i + 1];
      return axis;
    }
    return {};
  }

  constexpr Axis take_innermost() {
    return take([](const Axis&) { return true; });
  }

  constexpr std::size_t iterations() const {
    std::size_t count = 1;
    for (std::size_t i = 0; i < rank_; ++i) count *= axes_[i].extent;
    return count;
  }

  // Steps through the iterations in order, like an odometer.
  class Cursor {
   public:
    constexpr explicit Cursor(const LoopNest& nest, std::size_t iteration = 0) : nest_(nest) {
      for (std::size_t i = nest.rank_; iteration != 0 && i-- > 0;) {
        const Axis& axis = nest.axes_[i];
        index_[i] = iteration % axis.extent;
        iteration /= axis.extent;
        for (std::size_t operand = 0; operand < Operands; ++operand)
          offsets_[operand] += index_[i] * axis.strides[operand];
      }
    }

    constexpr std::size_t operator[](std::size_t operand) const { return offsets_[operand]; }

    constexpr void advance() {
      for (std::size_t i = nest_.rank_; i-- > 0;) {
        const Axis& axis = nest_.axes_[i];
        for (std::size_t operand = 0; operand < Operands; ++operand) offsets_[operand] += axis.strides[operand];
        if (++index_[i] < axis.extent) return;
        index_[i] = 0;
        for (std::size_t operand = 0; operand < Operands; ++operand)
          offsets_[operand] -= axis.extent * axis.strides[operand];
      }
    }

   private:
    const LoopNest& nest_;
    std::array<std::size_t, Depth> index_{};
    Offsets offsets_{};
  };

 private:
  std::array<Axis, Depth> axes_{};
  std::size_t rank_ = 0;
};

}  // namespace lanewise::detail
