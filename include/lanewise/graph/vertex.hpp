// A node as a graph holds it, which knows what it reads and what reads it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "lanewise/graph/node.hpp"

namespace lanewise::detail {

struct Vertex;

// A tensor of the graph: one output of a vertex.
struct Edge {
  Vertex* from = nullptr;
  std::size_t output = 0;

  explicit operator bool() const { return from != nullptr; }
  const Description& info() const;
  Dims shape() const;
  std::size_t rank() const { return info().rank(); }

  // Whether an extent may differ from run to run. `info` then has the most that it can be.
  bool varies() const;
  std::size_t readers() const;
  // The tensor's elements if it comes from a constant node, or else null.
  const Constant* constant() const;

  friend bool operator==(const Edge&, const Edge&) = default;
};

// One input of a vertex.
struct Use {
  Vertex* reader;
  std::size_t input;
};

struct Vertex {
  Operation& operation() { return node.recipe.operation; }
  const Operation& operation() const { return node.recipe.operation; }
  Edge output(std::size_t index = 0) { return {this, index}; }

  bool is_operation() const { return node.kind == NodeKind::operation; }
  bool updates_state() const { return is_operation() && inputs.size() > operation().traits().first_state; }

  // Whether the vertex must stay even if nothing reads it. Inputs stay because the caller passes buffers by position.
  bool is_pinned() const { return node.kind == NodeKind::input || is_sink(node.kind) || updates_state() || measures(); }

  // Whether later shapes depend on the numbers in its output. No pass changes such a node.
  bool measures() const { return !node.recipe.measures.empty(); }

  // Whether its shapes or its options may differ from run to run.
  bool varies() const {
    return !node.recipe.dims.empty() || !operation().varying.empty() || std::ranges::any_of(inputs, &Edge::varies);
  }

  // Whether the vertex reads a state that changes during a run. If so, its work cannot be moved earlier or later.
  bool is_timed() const {
    return std::any_of(inputs.begin(), inputs.end(), [](const Edge& input) { return input.from->changes; });
  }

  std::vector<Description> input_infos() const {
    std::vector<Description> infos;
    infos.reserve(inputs.size());
    for (const Edge& input : inputs) infos.push_back(input.info());
    return infos;
  }

  std::vector<Dims> input_dims() const {
    std::vector<Dims> dims;
    dims.reserve(inputs.size());
    for (const Edge& input : inputs) dims.push_back(input.shape());
    return dims;
  }

  Node node;  // `node.inputs` is out of date until `Graph::network` rewrites it from `inputs` below.
  std::vector<Edge> inputs{};
  std::vector<std::vector<Use>> uses{};  // For each output, the inputs that read it.
  // For each input, its index in its source's `uses`, so that it can be detached in constant time.
  std::vector<std::size_t> places{};
  // The index in the order of running. A new vertex shares the position of the vertex that it replaces.
  std::size_t position = 0;
  std::size_t readers = 0;  // The number of uses, summed over all outputs.
  bool changes = false;     // For a state, whether an operator updates it.
  bool fed_back = false;    // For a state, whether a feedback node gives it its next value.
  bool removed = false;
};

inline const Description& Edge::info() const { return from->node.outputs[output]; }
inline Dims Edge::shape() const { return dims_of(from->node, output); }
inline bool Edge::varies() const {
  return !from->node.recipe.dims.empty() && !from->node.recipe.dims[output].is_fixed();
}
inline std::size_t Edge::readers() const { return from->uses[output].size(); }
inline const Constant* Edge::constant() const {
  return from->node.kind == NodeKind::constant ? &from->node.recipe.constant : nullptr;
}

// The operation that makes a tensor. Null for any other node, and for an operation that reads a changing state, which
// no pass may look through.
inline Vertex* producer(Edge edge) {
  return edge && edge.from->is_operation() && !edge.from->is_timed() ? edge.from : nullptr;
}

template <OperatorSpec S>
Vertex* producer(Edge edge) {
  return edge && edge.from->operation().is<S>() ? producer(edge) : nullptr;
}

}  // namespace lanewise::detail
