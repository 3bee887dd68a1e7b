// An input and an output of one shape and any dtype, seen a tile at a time as floats by a kernel that is compiled once.
#pragma once

#include <concepts>
#include <cstddef>

#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/kernels/copy/staging.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// `rows` runs of `columns` elements, which start `stride` apart from element `offset` on.
struct TensorTile {
  std::size_t offset, columns, rows = 1, stride = 0;
};

// F32 is read and written in the tensors themselves. Other dtypes pass through a buffer in this object, so each thread
// needs its own FloatTiles. A quantised input is read as whole steps (stored value - zero point), since rounding its
// real values to floats would blur the small differences between them.
class FloatTiles {
 public:
  static constexpr std::size_t capacity = 4096;  // The most elements in a tile.

  // Where a kernel finds a tile's input, and puts its output. They may be the same floats.
  struct Reals {
    const float* source;
    float* target;
    std::size_t stride;
  };

  template <class Lanes>
  FloatTiles(const PlanLanes<Lanes>& lanes, const Buffers& buffers)
      : lanes_(&lanes), source_(buffers.inputs[0]), target_(buffers.outputs[0]) {
    if constexpr (!std::same_as<Lanes, FloatLanes<typename Lanes::Arch>>) recode_ = recode<Lanes>;
  }

  LANEWISE_INLINE Reals read(const TensorTile& tile) {
    if (recode_ == nullptr)
      return {static_cast<const float*>(source_) + tile.offset, static_cast<float*>(target_) + tile.offset,
              tile.stride};
    recode_(*this, tile, false);
    return {buffer_, buffer_, tile.columns};
  }

  // Call this once the target of the last `read` is filled.
  LANEWISE_INLINE void write(const TensorTile& tile) {
    if (recode_ != nullptr) recode_(*this, tile, true);
  }

 private:
  template <class Lanes>
  static void recode(FloatTiles& self, const TensorTile& tile, bool writes) {
    using T = typename Lanes::Storage;
    const auto& lanes = *static_cast<const PlanLanes<Lanes>*>(self.lanes_);
    if (writes) {
      copy_rows(from_reals(lanes.output), self.buffer_, static_cast<T*>(self.target_) + tile.offset,
                {tile.rows, tile.columns, tile.columns, tile.stride});
    } else {
      copy_rows(to_steps(lanes.input), static_cast<const T*>(self.source_) + tile.offset, self.buffer_,
                {tile.rows, tile.columns, tile.stride, tile.columns});
    }
  }

  alignas(cache_line) float buffer_[capacity];
  const void *lanes_, *source_;
  void* target_;
  void (*recode_)(FloatTiles&, const TensorTile&, bool) = nullptr;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
