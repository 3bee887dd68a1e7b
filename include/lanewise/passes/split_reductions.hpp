// Turns an F32 reduce over several axes into a chain of single-axis ones, as Arm NN does.
#pragma once

#include <bit>
#include <cstddef>
#include <utility>

#include "lanewise/graph/graph.hpp"
#include "lanewise/spec/reduce.hpp"

namespace lanewise::detail {

// The new nodes take the old node's name plus _0, _1 and so on, and reduce the axes in rising order.
inline void split_reduction(Graph& graph, Vertex& vertex) {
  const auto* const options = vertex.node.options<ReduceOptions>();
  Edge result = vertex.inputs[0];
  if (options == nullptr || options->kind > ReduceKind::product || !result.info().is<F32>()) return;
  Checker check(ReduceSpec::name);
  const unsigned axes = axis_bits(check, options->axes, result.info().shape) & ((1U << result.rank()) - 1);
  if (std::popcount(axes) < 2) return;
  for (std::size_t axis = 0, links = 0; axes >> axis != 0; ++axis) {
    if ((axes >> axis & 1U) == 0) continue;
    Node link = vertex.node;
    link.name = text({vertex.node.name, "_", links});
    while (graph.names().has(link.name)) link.name += "_";
    link.recipe.operation.options<ReduceOptions>()->axes = {options->keep_dims ? axis : axis - links};
    result = graph.add(std::move(link), {result});
    ++links;
  }
  graph.replace(vertex.output(), result);
}

}  // namespace lanewise::detail
