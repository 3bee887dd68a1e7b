// Finding and adding the transposes and reshapes that passes look through.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lanewise/net/graph.hpp"
#include "lanewise/net/passes/permutation.hpp"
#include "lanewise/spec/reshape.hpp"

namespace lanewise::detail {

// From NHWC to NCHW, and back.
inline constexpr Axes to_planar{0, 3, 1, 2}, from_planar{0, 2, 3, 1};

// With axes of extent 1 in front, as broadcasting adds them.
inline Shape with_rank(const Shape& shape, std::size_t rank) {
  Shape result;
  while (result.rank() + shape.rank() < rank) result.push_back(1);
  for (const std::size_t extent : shape) result.push_back(extent);
  return result;
}

// A tensor that is `source`, transposed.
struct Transposed {
  Edge source;
  Axes order;
};

// Nothing unless `edge` comes from a transpose that keeps its parameters.
inline std::optional<Transposed> as_transposed(Edge edge) {
  const Vertex* const transpose = producer<TransposeSpec>(edge);
  if (transpose == nullptr || transpose->inputs[0].info().params != edge.info().params) return std::nullopt;
  return Transposed{transpose->inputs[0],
                    full_order(transpose->node.options<TransposeOptions>()->order, edge.shape().rank())};
}

// What a reshape reads, through a chain of them, or else `edge` itself.
inline Edge before_reshapes(Edge edge) {
  for (int depth = 0; depth < 16 && producer<ReshapeSpec>(edge) != nullptr; ++depth) edge = edge.from->inputs[0];
  return edge;
}

inline Edge reshaped(Graph& graph, const std::string& name, Edge x, const Shape& shape) {
  if (x && x.shape() != shape) x = before_reshapes(x);
  if (!x || x.shape() == shape) return x;
  return graph.add(name + "/reshape", Operation::of<ReshapeSpec>({Extents(shape)}), {x});
}

inline Edge transposed(Graph& graph, const std::string& name, Edge x, const Axes& order,
                       std::string_view layout = Plain::name) {
  if (is_identity(order)) return x;
  const Recipe recipe{.operation = Operation::of<TransposeSpec>({order}), .result = {.layout = layout}};
  return {graph.add({.name = name + "/transpose", .recipe = recipe}, {x})};
}

}  // namespace lanewise::detail
