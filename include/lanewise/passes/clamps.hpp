// Fuses a node that only clamps into the one that feeds it, which keeps its name.
#pragma once

#include <algorithm>
#include <optional>

#include "lanewise/graph/graph.hpp"

namespace lanewise::detail {

// A clamp that also requantises is not fused, since leaving out a rounding could move its result by many quantisation
// steps.
inline void fuse_clamp(Graph& graph, Vertex& vertex) {
  const Edge between = vertex.inputs[0];
  const std::optional<Clamp> outer = vertex.operation().as_clamp();
  if (!outer || !between.from->is_operation() || between.from->readers != 1 || between.output != 0) return;
  Clamp* const inner = between.from->operation().clamp();
  const Description &given = between.info(), &result = vertex.node.outputs[0];
  if (inner == nullptr || given.params != result.params || given.kind() == DtypeKind::integer) return;
  *inner = {std::clamp(inner->min, outer->min, outer->max), std::clamp(inner->max, outer->min, outer->max)};
  graph.replace(vertex.output(), between);
}

}  // namespace lanewise::detail
