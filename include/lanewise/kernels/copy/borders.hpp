// The border around a box inside a tensor.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/kernels/copy/stepped_copy.hpp"
#include "lanewise/kernels/copy/strided_copy.hpp"
#include "lanewise/spec/pad.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A box of shape `inner`, whose first element is at index `origin` of a tensor of shape `outer`.
struct Frame {
  Shape inner;
  Index origin;
  Shape outer;
};

// Calls visit(box, offset) for boxes that together make the border. Each axis in turn cuts two boxes, before and after
// `inner`, off what is left. For a matrix, these are the whole rows above and below, and then the left and right sides.
inline void for_each_border(const Frame& frame, Callback<const StridedCopy&, std::size_t> visit) {
  const auto& [inner, origin, outer] = frame;
  const Strides strides = dense_strides(outer);
  Shape box = outer;
  std::size_t corner = 0;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    for (const Interval side : {Interval{0, origin[axis]}, Interval{origin[axis] + inner[axis], outer[axis]}}) {
      box[axis] = side.size();
      if (box.elements() != 0) visit(StridedCopy(box, strides, strides), corner + side.first * strides[axis]);
    }
    box[axis] = inner[axis];
    corner += origin[axis] * strides[axis];
  }
}

// Along one axis, position `to + i` is copied from position `from + i * step`, for each i below `count`.
struct BorderPiece {
  std::size_t to, from, count;
  int step;
};

// The next piece to copy, for a border that still lacks `missing` positions before or after the interval `filled`.
// Mirroring or repeating the whole of `filled` continues the pattern, so the pieces of a wide border double in size.
constexpr BorderPiece next_piece(PadMode mode, Interval filled, std::size_t missing, bool before) {
  const bool repeats = mode == PadMode::edge || filled.size() == 1;
  const std::size_t skipped = mode == PadMode::reflect ? 1 : 0;
  const std::size_t count = repeats ? missing : std::min(missing, filled.size() - skipped);
  const std::size_t to = before ? filled.first - count : filled.last;
  if (repeats) return {to, before ? filled.first : filled.last - 1, count, 0};
  if (mode == PadMode::wrap) return {to, before ? filled.last - count : filled.first, count, 1};
  return {to, before ? filled.first + skipped + count - 1 : filled.last - 1 - skipped, count, -1};
}

// Fills the border from the inner box, which must already be in the tensor. The innermost axis is extended first, so
// that the other axes copy whole rows.
template <class Arch>
LANEWISE_NOINLINE void extend_borders(const Frame& frame, PadMode mode, std::size_t element_size, void* tensor,
                                      const Context& context) {
  if (frame.outer.elements() == 0) return;
  const Strides strides = dense_strides(frame.outer);
  Shape box = frame.inner;
  std::size_t corner = 0;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) corner += frame.origin[axis] * strides[axis];
  for (std::size_t axis = box.rank(); axis-- > 0;) {
    const Interval inside{frame.origin[axis], frame.origin[axis] + frame.inner[axis]};
    corner -= inside.first * strides[axis];
    const auto offset = [&](std::size_t position) { return (corner + position * strides[axis]) * element_size; };
    for (const bool before : {true, false}) {
      Interval filled = inside;
      while (const std::size_t missing = before ? filled.first : frame.outer[axis] - filled.last) {
        const BorderPiece piece = next_piece(mode, filled, missing, before);
        box[axis] = piece.count;
        CopyLoops loops(element_size);
        for (std::size_t i = 0; i < box.rank(); ++i)
          loops.add(box[i], strides[i] * static_cast<std::size_t>(i == axis ? piece.step : 1), strides[i]);
        SteppedCopy<Arch>(loops).run(PadSpec::name, tensor, offset(piece.from), tensor, offset(piece.to), context);
        filled = {std::min(filled.first, piece.to), std::max(filled.last, piece.to + piece.count)};
      }
    }
    box[axis] = frame.outer[axis];
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
