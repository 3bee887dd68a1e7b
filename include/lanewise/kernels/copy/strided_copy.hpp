// Copies between any two strided arrangements of one shape, as a series of rectangles.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/loop_nest.hpp"
#include "lanewise/core/plan.hpp"
#include "lanewise/kernels/copy/mover.hpp"
#include "lanewise/simd/fill.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch, class T>
LANEWISE_NOINLINE void fill_rows(T value, T* target, Rectangle area) {
  for (std::size_t row = 0; row < area.rows; ++row)
    fill_row<Arch>(value, target + row * area.target_stride, area.columns);
}

class StridedCopy {
  using Nest = LoopNest<2>;
  static constexpr std::size_t from = 0, to = 1;

 public:
  StridedCopy() = default;

  StridedCopy(const Shape& shape, const Strides& source, const Strides& target) {
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) outer_.push({shape[axis], {source[axis], target[axis]}});
    columns_ = outer_.take([](const Nest::Axis& axis) { return axis.strides[from] == 1; });
    if (columns_.strides[to] != 1) rows_ = outer_.take([](const Nest::Axis& axis) { return axis.strides[to] == 1; });
    transposes_ = columns_.strides[to] != 1 && (columns_.extent != 1 || rows_.extent != 1);
    if (!transposes_) rows_ = outer_.take_innermost();
    if (transposes_ && rows_.extent == 1) {  // Scattering goes faster as rows of one element.
      std::swap(rows_, columns_);
      transposes_ = false;
    }
    // A rectangle of a few elements is too small to be worth a transposing kernel. If there is a longer outer axis,
    // each element of the rectangle is instead copied along that axis.
    if (transposes_ && rows_.extent * columns_.extent <= tiny_size)
      along_ = outer_.take([](const Nest::Axis& axis) { return axis.extent >= tiny_size / 2; });
    // A transposed piece of only a few rows, such as the colour planes of a picture, takes more columns, so that the
    // cost of setting it up is spread over more elements.
    const std::size_t broadest = !transposes_ ? piece_size : rows_.extent < 16 ? piece_size / 8 : 128;
    const std::size_t breadth = std::clamp<std::size_t>(columns_.extent, 1, broadest);
    column_chunks_ = {columns_.extent, breadth};
    row_chunks_ = {rows_.extent, transposes_ ? round_up(piece_size / breadth, 64) : piece_size / breadth};
  }

  // Copies the tensor whose first element is at `source` to the one at `target`.
  template <class Mover>
  void run(const char* name, const Mover& mover, const void* source, void* target, const Context& context) const {
    for_each_piece(name, context, [&](std::size_t source_offset, std::size_t target_offset, Rectangle area) {
      mover(static_cast<const typename Mover::Source*>(source) + source_offset,
            static_cast<typename Mover::Target*>(target) + target_offset, area, transposes_ && along_.extent == 1);
    });
  }

  // Sets every element of the target to `value`. The source and target strides must have been given as equal.
  template <class Arch, class T>
  void fill(const char* name, T value, T* target, const Context& context) const {
    for_each_piece(name, context, [&](std::size_t, std::size_t offset, Rectangle area) {
      fill_rows<Arch>(value, target + offset, area);
    });
  }

 private:
  static constexpr std::size_t piece_size = 16384, tiny_size = 32;

  LANEWISE_NOINLINE void for_each_piece(const char* name, const Context& context,
                                        Callback<std::size_t, std::size_t, Rectangle> copy) const {
    if (along_.extent > 1) return for_each_element(name, context, copy);
    const std::size_t across = column_chunks_.count(), pieces = across * row_chunks_.count();
    const Work work{outer_.iterations() * pieces, std::min(rows_.extent, row_chunks_.chunk) * column_chunks_.chunk};
    share_out(name, work, context, [&](std::size_t first, std::size_t last, std::byte*) {
      Nest::Cursor cursor(outer_, first / pieces);
      for (std::size_t unit = first, piece = first % pieces; unit < last; ++unit) {
        const Interval rows = row_chunks_[piece / across], columns = column_chunks_[piece % across];
        const auto offset = [&](std::size_t side) {
          return cursor[side] + rows.first * rows_.strides[side] + columns.first * columns_.strides[side];
        };
        copy(offset(from), offset(to),
             {rows.size(), columns.size(), rows_.strides[from], (transposes_ ? columns_ : rows_).strides[to]});
        if (++piece < pieces) continue;
        piece = 0;
        cursor.advance();
      }
    });
  }

  void for_each_element(const char* name, const Context& context,
                        Callback<std::size_t, std::size_t, Rectangle> copy) const {
    const Chunks runs{along_.extent, 128};
    const Work work{outer_.iterations() * runs.count(),
                    rows_.extent * columns_.extent * std::min(runs.length, runs.chunk)};
    share_out(name, work, context, [&](std::size_t first, std::size_t last, std::byte*) {
      for (std::size_t unit = first; unit < last; ++unit) {
        const Nest::Cursor cursor(outer_, unit / runs.count());
        const Interval run = runs[unit % runs.count()];
        for (std::size_t i = 0; i < rows_.extent * columns_.extent; ++i) {
          const auto offset = [&](std::size_t side) {
            return cursor[side] + run.first * along_.strides[side] + i % rows_.extent * rows_.strides[side] +
                   i / rows_.extent * columns_.strides[side];
          };
          copy(offset(from), offset(to), {run.size(), 1, along_.strides[from], along_.strides[to]});
        }
      }
    });
  }

  Nest outer_;
  // `columns_` has stride 1 in the source. In a transpose, `rows_` has stride 1 in the target.
  Nest::Axis rows_, columns_;
  Nest::Axis along_;  // The axis along which a tiny rectangle's elements are copied. Otherwise its extent is 1.
  Chunks row_chunks_, column_chunks_;
  bool transposes_ = false;
};

// The plan of an operator whose output is its input, read with other strides.
template <class Mover>
class CopyPlan {
 public:
  CopyPlan(const char* name, const Signature& tensors, const Strides& source)
      : name_(name),
        mover_(tensors.inputs[0], tensors.outputs[0]),
        copy_(tensors.outputs[0].shape, source, dense_strides(tensors.outputs[0].shape)) {}

  const Mover& mover() const { return mover_; }

  void run(const Buffers& buffers, const Context& context) const {
    copy_.run(name_, mover_, buffers.inputs[0], buffers.outputs[0], context);
  }

 protected:
  const char* name_;
  Mover mover_;
  StridedCopy copy_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
