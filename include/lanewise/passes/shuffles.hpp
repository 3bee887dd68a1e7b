// A shuffle of channels joins k tensors along an inner axis, and transposes [pixels, k, channels] to
// [pixels, channels, k]. This pass joins them along a new first axis instead, as [k, pixels, channels]. Each tensor is
// then contiguous in the whole, so the concat moves nothing, and the transpose is of one long matrix rather than of a
// small one for each pixel.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lanewise/passes/biases.hpp"
#include "lanewise/passes/moving.hpp"
#include "lanewise/spec/concat.hpp"

namespace lanewise::detail {

inline void stack_shuffle(Graph& graph, Vertex& vertex) {
  const std::optional<Transposed> self = as_transposed(vertex.output());
  const Edge joined = self ? before_own_reshapes(self->source) : Edge();
  const Vertex* const concat = producer<ConcatSpec>(joined);
  if (concat == nullptr || joined.readers() != 1 || joined.shape().elements() == 0) return;
  const ConcatOptions& options = *concat->node.options<ConcatOptions>();
  const Dim outer = joined.shape().product(0, resolve_axis(options.axis, joined.rank()));
  // The transpose's last axis must be the one that says which piece an element is from.
  const Dims shape = self->source.shape();
  const std::size_t which = to_size(self->order[shape.rank() - 1]);
  if (!options.origins.empty() || outer == 1 || vertex.varies() || shape.product(0, which) != outer ||
      shape[which] != concat->inputs.size())
    return;

  Dims piece{1};
  Axes to_front{which};
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (axis == which) continue;
    piece.push_back(shape[axis]);
    to_front.push_back(axis);
  }
  std::vector<Edge> pieces;
  for (const Edge& input : concat->inputs) {
    if (input.shape() != concat->inputs[0].shape() || input.info().params != joined.info().params) return;
    pieces.push_back(reshaped(graph, concat->node.name, input, piece));
  }
  const Edge stack = graph.add(concat->node.name, Operation::of<ConcatSpec>(), pieces);
  substitute_reshaped(graph, vertex,
                      transposed(graph, vertex.node.name, stack, composed(inverse(to_front), self->order)));
}

}  // namespace lanewise::detail
