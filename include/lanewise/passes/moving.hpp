// Finding and adding the transposes, reshapes and slices that passes look through.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lanewise/graph/dim_arithmetic.hpp"
#include "lanewise/graph/graph.hpp"
#include "lanewise/passes/permutation.hpp"
#include "lanewise/spec/reshape.hpp"
#include "lanewise/spec/slice.hpp"

namespace lanewise::detail {

// From NHWC to NCHW, and back.
inline constexpr Axes to_planar{0, 3, 1, 2}, from_planar{0, 2, 3, 1};

// A tensor that is `source`, transposed.
struct Transposed {
  Edge source;
  Axes order;
};

// The input and the order of the transpose that makes `edge`. Nothing if no transpose makes it, or if the transpose
// changes the quantisation parameters.
inline std::optional<Transposed> as_transposed(Edge edge) {
  const Vertex* const transpose = producer<TransposeSpec>(edge);
  if (transpose == nullptr || transpose->inputs[0].info().params != edge.info().params) return std::nullopt;
  return Transposed{transpose->inputs[0], full_order(transpose->node.options<TransposeOptions>()->order, edge.rank())};
}

// What a reshape reads, through a chain of them, or else `edge` itself.
inline Edge before_reshapes(Edge edge) {
  for (int depth = 0; depth < 16 && producer<ReshapeSpec>(edge) != nullptr; ++depth) edge = edge.from->inputs[0];
  return edge;
}

inline Operation reshape_to(const Dims& shape) {
  Operation reshape = Operation::of<ReshapeSpec>();
  reshape.set("shape", shape);
  return reshape;
}

inline Edge reshaped(Graph& graph, const std::string& name, Edge x, const Dims& shape) {
  if (x && x.shape() != shape) x = before_reshapes(x);
  if (!x || x.shape() == shape) return x;
  return graph.add(name + "/reshape", reshape_to(shape), {x});
}

// Puts `y`, which has the same elements in the same order, in the place of a vertex's output.
inline void substitute_reshaped(Graph& graph, Vertex& vertex, Edge y) {
  const Description& wanted = vertex.output().info();
  if (y && (y.shape() != vertex.output().shape() || y.info().layout != wanted.layout))
    y = graph.add(vertex.node.name + "/reshape", reshape_to(vertex.output().shape()), {y},
                  {.to_layout = wanted.layout});
  if (y && y.info().params == wanted.params) graph.replace(vertex.output(), y);
}

inline Edge sliced(Graph& graph, const std::string& name, Edge x, const Box& box) {
  if (!x || x.shape() == Dims(box.shape)) return x;
  SliceOptions options{.start = Extents(box.origin)};
  for (std::size_t axis = 0; axis < box.shape.rank(); ++axis)
    options.stop.push_back(box.origin[axis] + box.shape[axis]);
  return graph.add(name + "/slice", Operation::of<SliceSpec>(options), {x});
}

inline Index first_corner(std::size_t rank) {
  Index origin;
  while (origin.rank() < rank) origin.push_back(0);
  return origin;
}

inline Edge transposed(Graph& graph, const std::string& name, Edge x, const Axes& order,
                       std::string_view layout = Plain::name) {
  if (is_identity(order)) return x;
  return graph.add(name + "/transpose", Operation::of<TransposeSpec>({order}), {x}, {.to_layout = layout});
}

}  // namespace lanewise::detail
