// Passes that remove work whose result is unused, or exists already.
#pragma once

#include "lanewise/graph/graph.hpp"
#include "lanewise/spec/reshape.hpp"

namespace lanewise::detail {

inline void drop_dead_nodes(Graph& graph) { graph.drop_unread(); }

// A reshape of a state that changes stays a copy, because the change may come before the reshape is read.
inline void free_reshape(Graph& /*graph*/, Vertex& vertex) {
  vertex.node.aliases_input = vertex.operation().is<ReshapeSpec>() && !vertex.is_timed();
}

}  // namespace lanewise::detail
