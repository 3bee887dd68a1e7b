// The quantiser's view of a graph: its tensors, and which nodes are layers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/passes/biases.hpp"
#include "lanewise/spec/matmul.hpp"
#include "lanewise/spec/pool2d.hpp"

namespace lanewise::detail {

// Something for each tensor of a graph.
template <class T>
class PerTensor {
 public:
  explicit PerTensor(const Graph& graph) {
    for (const Vertex* const vertex : graph.order()) items_.emplace_back(vertex->node.outputs.size());
  }

  T& operator[](Edge edge) { return items_[edge.from->position][edge.output].value; }
  const T& operator[](Edge edge) const { return items_[edge.from->position][edge.output].value; }

 private:
  // A struct, so that a reference to a bool can be returned.
  struct Item {
    T value{};
  };

  std::vector<std::vector<Item>> items_;
};

// Sets of tensors, which can be merged. At first each tensor is in a set of its own.
class TensorSets {
 public:
  explicit TensorSets(const Graph& graph) : parents_(graph) {}

  // The one tensor that stands for this tensor's set.
  Edge leader(Edge edge) {
    for (; parents_[edge]; edge = parents_[edge]) {
      if (const Edge next = parents_[parents_[edge]]) parents_[edge] = next;
    }
    return edge;
  }

  void merge(const std::vector<Edge>& tensors) {
    for (const Edge tensor : tensors) {
      if (const Edge first = leader(tensors[0]), own = leader(tensor); own != first) parents_[own] = first;
    }
  }

 private:
  PerTensor<Edge> parents_;  // Null for a leader.
};

inline bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](const float& value) { return is_finite(value); });
}

inline std::vector<Edge> edges_from(Vertex& vertex) {
  std::vector<Edge> outputs(vertex.node.outputs.size());
  for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k] = vertex.output(k);
  return outputs;
}

// A state that the node updates is left out. It is stored as the node's first input is.
inline std::vector<Edge> data_inputs(const Vertex& vertex) {
  if (!vertex.is_operation()) return vertex.inputs;
  const Traits& traits = vertex.operation().traits();
  std::vector<Edge> tensors;
  for (std::size_t k = 0; k < std::min(vertex.inputs.size(), traits.first_state); ++k) {
    if (traits.is_data(k)) tensors.push_back(vertex.inputs[k]);
  }
  return tensors;
}

// The tensors that are quantised if this node is: its data inputs and its outputs.
inline std::vector<Edge> typed_tensors(Vertex& vertex) {
  std::vector<Edge> tensors = data_inputs(vertex);
  for (std::size_t k = 0; !is_sink(vertex.node.kind) && k < vertex.node.outputs.size(); ++k)
    tensors.push_back(vertex.output(k));
  return tensors;
}

// The channels of a tensor are its last axis, as passes have left images in NHWC. If that axis varies, as it does in
// attention's scores, the whole tensor counts as one channel.
inline std::size_t channel_count(Edge edge) {
  const Dim extent = edge.rank() == 0 ? 1 : edge.shape().back();
  return extent.is_fixed() ? extent.largest() : 1;
}

// A convolution, a fully connected layer or a product of two tensors.
inline bool is_product(const Vertex& vertex) {
  return is_any_of<Conv1dSpec, Conv2dSpec, ConvTranspose2dSpec, DepthwiseConv2dSpec, FullyConnectedSpec, MatMulSpec>(
      vertex.operation());
}

// For each node, by its position, whether a layer depends on it.
inline std::vector<bool> nodes_before_layers(const Graph& graph) {
  std::vector<bool> before(graph.order().size());
  for (std::size_t at = before.size(); at-- > 0;) {
    const Vertex& vertex = *graph.order()[at];
    if (!before[at] && !is_product(vertex)) continue;
    for (const Edge input : vertex.inputs) before[input.from->position] = true;
  }
  return before;
}

// For each node, by its position, whether it computes numbers that later shapes depend on, with no layer in between.
inline std::vector<bool> nodes_before_measures(const Graph& graph) {
  std::vector<bool> before(graph.order().size());
  for (std::size_t at = before.size(); at-- > 0;) {
    const Vertex& vertex = *graph.order()[at];
    if (!before[at] && !vertex.measures()) continue;
    for (const Edge input : vertex.inputs) before[input.from->position] = !is_product(*input.from);
  }
  return before;
}

// Whether the node is a stream's convolution, which keeps its past in a ring of two states that no other node reads.
inline bool has_own_history(const Vertex& vertex) {
  const auto is_own = [](Edge state) { return state.readers() == 1; };
  return vertex.operation().is<Conv1dSpec>() && vertex.inputs.size() == 3 && !vertex.inputs[0].from->changes &&
         is_own(vertex.inputs[1]) && is_own(vertex.inputs[2]);
}

// Whether each value of its output is one of its input's.
inline bool only_moves(const Vertex& vertex) {
  const auto* const pool = vertex.node.options<Pool2dOptions>();
  return vertex.is_operation() &&
         (vertex.operation().traits().moves_values || (pool != nullptr && pool->kind == PoolKind::max));
}

}  // namespace lanewise::detail
