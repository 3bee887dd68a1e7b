// The pieces of a concatenation or a split, each a box of the whole tensor.
#pragma once

#include <cstddef>

#include "lanewise/core/buffer.hpp"
#include "lanewise/core/lists.hpp"
#include "lanewise/core/strided_view.hpp"
#include "lanewise/kernels/copy/strided_copy.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

enum class Direction : bool { from_whole, to_whole };

template <class Info>
struct Piece {
  Info info;
  std::size_t offset = 0;  // Of its first element in the whole, or 0 if it has none.
  StridedCopy copy;

  Piece() = default;

  Piece(const Info& piece, const Index& origin, const Shape& whole, Direction direction) : info(piece) {
    const Strides own = dense_strides(piece.shape), outer = dense_strides(whole);
    if (piece.shape.elements() != 0) offset = offset_of(origin, outer);
    copy =
        direction == Direction::to_whole ? StridedCopy(piece.shape, own, outer) : StridedCopy(piece.shape, outer, own);
  }
};

// The number of elements from `axis` inwards, if they fit in a cache line, or else 0.
template <class Info>
std::size_t short_row_length(const Info& whole, std::size_t axis) {
  const std::size_t length = whole.shape.elements() == 0 ? 0 : dense_strides(whole.shape)[axis] * whole.shape[axis];
  return length * sizeof(typename Info::Dtype::Storage) <= cache_line ? length : 0;
}

// Pieces that divide short rows among them in order, such as RGB and alpha, share every cache line of the whole. So if
// `short_row` is not 0, they take turns over a few rows at a time.
template <class Arch, Direction Way, class Info, class Whole, class Part>
void copy_pieces(const char* name, const Buffer<Piece<Info>>& pieces, std::size_t short_row, const Whole& whole,
                 ListOf<Part> parts, const Context& context) {
  using D = typename Info::Dtype;
  // copy(recoder, source, target), with the pointers at the piece's first element.
  const auto with_ends = [&](std::size_t i, auto copy) {
    const auto between = [&](const auto& from, auto* source, const auto& to, auto* target) {
      with_recoder<Arch, D, D>(from.params(), to.params(), [&](auto recoder) { copy(recoder, source, target); });
    };
    auto* const place = whole.data() + pieces[i].offset;
    if constexpr (Way == Direction::to_whole) between(parts[i], parts[i].data(), whole, place);
    else between(whole, place, parts[i], parts[i].data());
  };
  if (short_row == 0) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      with_ends(i, [&](auto recoder, auto* source, auto* target) {
        pieces[i].copy.run(name, recoder, source, target, context);
      });
    }
    return;
  }
  const Chunks turns{whole.values().size() / short_row, 1024};
  share_out(name, turns.work(short_row), context, [&](std::size_t first, std::size_t last, std::byte*) {
    for (std::size_t turn = first; turn < last; ++turn) {
      const Interval rows = turns[turn];
      for (std::size_t i = 0, left = short_row; i < parts.size(); ++i) {
        const std::size_t columns = parts[i].values().size() / turns.length;
        if (columns == 0) continue;
        left -= columns;
        const Rectangle area = Way == Direction::to_whole ? Rectangle{rows.size(), columns, columns, short_row, left}
                                                          : Rectangle{rows.size(), columns, short_row, columns};
        with_ends(i, [&](auto recoder, auto* source, auto* target) {
          copy_rows(recoder, source + rows.first * area.source_stride, target + rows.first * area.target_stride, area);
        });
      }
    }
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
