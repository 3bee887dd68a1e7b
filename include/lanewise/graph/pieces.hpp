// Finds the concats, splits and slices that need no copy, because each piece is a contiguous part of the whole tensor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "lanewise/graph/graph.hpp"
#include "lanewise/spec/concat.hpp"
#include "lanewise/spec/slice.hpp"
#include "lanewise/spec/split.hpp"

namespace lanewise::detail {

// The byte offset of a piece within the whole, if it is contiguous there and has the same parameters. In an F32 whole
// [2, 3], a piece [1, 3] at origin (1, 0) is at byte 12, and a piece [2, 1] is not contiguous.
inline std::optional<std::size_t> offset_within(const Description& whole, const Description& piece,
                                                const Index& origin) {
  if (piece.params != whole.params || piece.shape.elements() == 0) return std::nullopt;
  std::size_t first = 0, last = 0;
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) {
    first = first * whole.shape[axis] + origin[axis];
    last = last * whole.shape[axis] + origin[axis] + piece.shape[axis] - 1;
  }
  return last - first + 1 == piece.shape.elements() ? std::optional(first * whole.element_size) : std::nullopt;
}

// The byte offset within the whole of each input of a concat, or of each output of a split or a slice. The list is
// empty unless every piece has an offset.
inline std::vector<std::size_t> piece_offsets(const Vertex& vertex) {
  if (vertex.varies()) return {};
  const Operation& operation = vertex.operation();
  const bool joins = operation.is<ConcatSpec>();
  const Description& whole = joins ? vertex.node.outputs[0] : vertex.inputs[0].info();
  std::vector<std::size_t> offsets;
  const auto place = [&](const Description& piece, const Index& origin) {
    if (const auto offset = offset_within(whole, piece, origin)) offsets.push_back(*offset);
  };
  Index origin = whole.shape;
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) origin[axis] = 0;
  if (joins) {
    const ConcatOptions& options = *operation.options<ConcatOptions>();
    for (std::size_t k = 0; k < vertex.inputs.size(); ++k) {
      place(vertex.inputs[k].info(), options.origins.empty() ? origin : options.origins[k]);
      const std::size_t along = resolve_axis(options.axis, whole.rank());
      origin[along] += vertex.inputs[k].info().shape[along];
    }
  } else if (operation.is<SplitSpec>()) {
    for_each_box(whole.shape, *operation.options<SplitOptions>(),
                 [&](std::size_t k, const Box& box) { place(vertex.node.outputs[k], box.origin); });
  } else if (operation.is<SliceSpec>()) {
    for (std::size_t axis = 0; axis < whole.rank(); ++axis) {
      const Progression along = slice_along(whole.shape, axis, *operation.options<SliceOptions>());
      if (along.step != 1) return {};
      origin[axis] = along.first;
    }
    place(vertex.node.outputs[0], origin);
  }
  if (offsets.size() != (joins ? vertex.inputs.size() : vertex.node.outputs.size())) offsets.clear();
  return offsets;
}

// Which slots of memory lie within which. A slot that lies in no other is a root.
class Nesting {
 public:
  struct Place {
    std::size_t root, offset;
  };

  void add_root() {
    parents_.push_back({parents_.size(), 0});
    holds_pieces_.push_back(false);
  }

  void nest(std::size_t root, std::size_t whole, std::size_t offset) {
    parents_[root] = {whole, offset};
    holds_pieces_[whole] = true;
  }

  bool is_root(std::size_t slot) const { return parents_[slot].root == slot; }
  bool holds_pieces(std::size_t slot) const { return holds_pieces_[slot]; }

  // The root that a slot lies in, and the slot's offset there. The answer is stored, to make the next call quicker.
  Place find(std::size_t slot) {
    Place& place = parents_[slot];
    while (!is_root(place.root)) place = {parents_[place.root].root, place.offset + parents_[place.root].offset};
    return place;
  }

 private:
  std::vector<Place> parents_;
  std::vector<bool> holds_pieces_;
};

}  // namespace lanewise::detail
