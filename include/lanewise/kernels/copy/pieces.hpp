// The pieces of a concatenation or a split, each a box of the whole tensor.
#pragma once

#include <cstddef>
#include <optional>

#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/core/room.hpp"
#include "lanewise/core/strided_view.hpp"
#include "lanewise/kernels/copy/strided_copy.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

enum class PieceFlow : bool { from_whole, to_whole };

// The number of elements from `axis` inwards, if they fit in a cache line, or else 0.
inline std::size_t short_row_length(const Description& whole, int axis) {
  const AxisSplit split = split_at(whole.shape, axis);
  return whole.shape.elements() != 0 && split.extent * split.inner * whole.element_size <= cache_line
             ? split.extent * split.inner
             : 0;
}

template <class Mover, PieceFlow Way>
class Pieces {
  using T = typename Mover::Target;
  static constexpr bool joins = Way == PieceFlow::to_whole;

  struct Piece {
    Mover mover;
    std::size_t offset = 0, elements = 0;  // The piece starts at element `offset` of the whole, or at 0 if it is empty.
    StridedCopy copy;
  };

 public:
  // `axis` is given if the pieces follow one another along that axis of the whole tensor.
  Pieces(const char* name, const Signature& tensors, std::optional<int> axis)
      : name_(name), pieces_((joins ? tensors.inputs : tensors.outputs).size(), tensors.memory) {
    const Description whole = (joins ? tensors.outputs : tensors.inputs)[0];
    short_row_ = axis ? short_row_length(whole, *axis) : 0;
    if (short_row_ != 0) turns_ = {whole.shape.elements() / short_row_, 1024};
  }

  static std::size_t bytes(const Signature& tensors, const auto& /*options*/) {
    return (joins ? tensors.inputs : tensors.outputs).size() * sizeof(Piece);
  }

  Room room(std::size_t /*threads*/) const { return {table_bytes(pieces_), 0}; }

  void run(const Buffers& buffers, const Context& context) const {
    if constexpr (joins) copy(buffers.outputs[0], [&](std::size_t i) { return buffers.inputs[i]; }, context);
    else copy(buffers.inputs[0], [&](std::size_t i) { return buffers.outputs[i]; }, context);
  }

  // part(i) gives the elements of piece i.
  template <class Whole, class Part>
  void copy(Whole* whole, Part part, const Context& context) const {
    // NOLINTBEGIN(bugprone-casting-through-void): the pointers are to void, or to any stored type of T's size.
    const auto source = [&](std::size_t i) {
      return joins ? static_cast<const T*>(static_cast<const void*>(part(i)))
                   : static_cast<const T*>(static_cast<const void*>(whole)) + pieces_[i].offset;
    };
    const auto target = [&](std::size_t i) {
      if constexpr (joins) return static_cast<T*>(static_cast<void*>(whole)) + pieces_[i].offset;
      else return static_cast<T*>(static_cast<void*>(part(i)));
    };
    // NOLINTEND(bugprone-casting-through-void)
    if (short_row_ == 0) {
      for (std::size_t i = 0; i < pieces_.size(); ++i)
        pieces_[i].copy.run(name_, pieces_[i].mover, source(i), target(i), context);
      return;
    }
    // When each piece has part of a short row, as RGB and alpha do, every piece touches every cache line of the whole
    // tensor. So all the pieces are copied for one chunk of rows before the next chunk is begun.
    share_out(name_, turns_.work(short_row_), context, [&](std::size_t first, std::size_t last, std::byte*) {
      for (std::size_t turn = first; turn < last; ++turn) {
        const Interval rows = turns_[turn];
        for (std::size_t i = 0, left = short_row_; i < pieces_.size(); ++i) {
          const std::size_t columns = pieces_[i].elements / turns_.length;
          if (columns == 0) continue;
          left -= columns;
          const Rectangle area = joins ? Rectangle{rows.size(), columns, columns, short_row_, left}
                                       : Rectangle{rows.size(), columns, short_row_, columns};
          pieces_[i].mover(source(i) + rows.first * area.source_stride, target(i) + rows.first * area.target_stride,
                           area, false);
        }
      }
    });
  }

 protected:
  void place(std::size_t index, const Description& piece, const Index& origin, const Description& whole) {
    const Strides own = dense_strides(piece.shape), outer = dense_strides(whole.shape);
    const std::size_t elements = piece.shape.elements();
    pieces_[index] = {joins ? Mover(piece, whole) : Mover(whole, piece), elements == 0 ? 0 : offset_of(origin, outer),
                      elements, joins ? StridedCopy(piece.shape, own, outer) : StridedCopy(piece.shape, outer, own)};
  }

 private:
  const char* name_;
  Buffer<Piece> pieces_;
  std::size_t short_row_ = 0;
  Chunks turns_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
