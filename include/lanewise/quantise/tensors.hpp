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

inline std::vector<Edge> data_inputs(const Vertex& vertex) {
  std::vector<Edge> tensors;
  for (std::size_t k = 0; k < vertex.inputs.size(); ++k) {
    if (!vertex.is_operation() || vertex.operation().traits().is_data(k)) tensors.push_back(vertex.inputs[k]);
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

// The channels of a tensor are its last axis, as passes have left images in NHWC.
inline std::size_t channel_count(Edge edge) { return edge.rank() == 0 ? 1 : edge.info().shape[edge.rank() - 1]; }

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

// Whether each value of its output is one of its input's.
inline bool only_moves(const Vertex& vertex) {
  const auto* const pool = vertex.node.options<Pool2dOptions>();
  return vertex.is_operation() &&
         (vertex.operation().traits().moves_values || (pool != nullptr && pool->kind == PoolKind::max));
}

}  // namespace lanewise::detail
