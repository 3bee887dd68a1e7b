// Chooses the nodes to quantise, and the tensors that share parameters.
//
// Layers gain the most, so each is quantised if it can be. Any other node is quantised only between layers, where that
// saves conversions. So what prepares an input or finishes an output keeps its precision.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/net/passes/tables.hpp"
#include "lanewise/net/quantising/options.hpp"
#include "lanewise/net/quantising/ranges.hpp"
#include "lanewise/spec/conv1d.hpp"
#include "lanewise/spec/conv_transpose2d.hpp"
#include "lanewise/spec/fused_layers.hpp"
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

  T& operator[](Edge edge) { return items_[edge.from->position][edge.output]; }
  const T& operator[](Edge edge) const { return items_[edge.from->position][edge.output]; }

 private:
  std::vector<std::vector<T>> items_;
};

inline std::vector<Edge> edges_from(Vertex& vertex) {
  std::vector<Edge> outputs(vertex.node.outputs.size());
  for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k] = vertex.output(k);
  return outputs;
}

// An operation's inputs that are data, and its outputs.
inline std::vector<Edge> data_and_outputs(Vertex& vertex) {
  std::vector<Edge> tensors = edges_from(vertex);
  for (std::size_t k = 0; k < vertex.inputs.size(); ++k) {
    if (vertex.operation().traits().is_data(k)) tensors.push_back(vertex.inputs[k]);
  }
  return tensors;
}

inline bool is_product(const Operation& operation) {
  return is_any_of<Conv1dSpec, Conv2dSpec, ConvTranspose2dSpec, DepthwiseConv2dSpec, FullyConnectedSpec, MatMulSpec>(
      operation);
}

// Whether each value of its output is one of its input's.
inline bool only_moves(const Operation& operation) {
  const auto* const pool = operation.options<Pool2dOptions>();
  return operation.traits().moves_values || (pool != nullptr && pool->kind == PoolKind::max);
}

class QuantisedNodes {
 public:
  QuantisedNodes(const Graph& graph, const PerTensor<ValueRange>& ranges, const QuantiseOptions& options,
                 const Registry& registry)
      : ranges_(ranges), options_(options), registry_(registry), chosen_(graph.order().size()), leaders_(graph) {
    for (Vertex* const vertex : graph.order()) chosen_[vertex->position] = follows_quantised(*vertex);
    for (std::size_t at = chosen_.size(); at-- > 0;)
      chosen_[at] = chosen_[at] && leads_to_quantised(*graph.order()[at]);
    for (Vertex* const vertex : graph.order()) {
      if (has(*vertex) && vertex->is_operation() && only_moves(vertex->operation())) join(data_and_outputs(*vertex));
    }
  }

  // Whether an operation, an input or an output is quantised.
  bool has(const Vertex& vertex) const { return chosen_[vertex.position]; }

  // The one tensor that stands for all that share parameters with this one.
  Edge leader(Edge edge) {
    for (; leaders_[edge]; edge = leaders_[edge]) {
      if (const Edge next = leaders_[leaders_[edge]]) leaders_[edge] = next;
    }
    return edge;
  }

 private:
  bool fits(Edge edge) const { return edge.info().is<F32>() && ranges_[edge].fits(*options_.dtype); }

  bool follows_quantised(Vertex& vertex) const {
    if (vertex.node.kind == NodeKind::input) return !options_.float_inputs && fits(vertex.output());
    if (vertex.node.kind == NodeKind::output) return !options_.float_outputs && fits(vertex.inputs[0]);
    if (!vertex.is_operation() || !may_quantise(vertex)) return false;
    if (is_product(vertex.operation())) return true;
    bool any = false;
    for (std::size_t k = 0; k < vertex.inputs.size(); ++k) {
      if (!vertex.operation().traits().is_data(k) || vertex.inputs[k].constant() != nullptr) continue;
      if (!has(*vertex.inputs[k].from)) return false;
      any = true;
    }
    return any;
  }

  bool leads_to_quantised(const Vertex& vertex) const {
    if (!vertex.is_operation() || is_product(vertex.operation())) return true;
    return std::ranges::any_of(vertex.uses, [&](const std::vector<Use>& uses) {
      return std::ranges::any_of(uses, [&](const Use& use) { return has(*use.reader); });
    });
  }

  bool may_quantise(Vertex& vertex) const {
    const Operation& operation = vertex.operation();
    const auto names_it = [&](const std::string& name) { return name == vertex.node.name || name == operation.name(); };
    // The steps of a chain would each need parameters of their own.
    const bool has_steps =
        is_any_of<ChainSpec, FusedConv2dSpec, FusedDepthwiseConv2dSpec, FusedFullyConnectedSpec>(operation);
    if (has_steps || is_any_of<ConvertSpec, CastSpec>(operation) || operation.traits().data == 0 || vertex.is_timed() ||
        std::ranges::any_of(options_.keep_float, names_it))
      return false;
    return std::ranges::all_of(data_and_outputs(vertex), [&](Edge edge) { return fits(edge); }) && has_plan(vertex);
  }

  bool has_plan(const Vertex& vertex) const {
    std::vector<Description> inputs = vertex.input_infos();
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (vertex.operation().traits().is_data(k)) inputs[k] = inputs[k].as(*options_.dtype);
    }
    Node node = vertex.node;
    node.params = {options_.dtype->params};
    node.recipe.data.dtype = node.recipe.result.dtype = nullptr;
    if (!infer_operation(node, inputs)) return false;
    inputs = as_operands(node.recipe, std::move(inputs));
    return registry_.find(node.recipe.operation, {inputs, node.outputs}) != nullptr;
  }

  void join(const std::vector<Edge>& tensors) {
    const Edge first = leader(tensors[0]);
    for (const Edge tensor : tensors) {
      if (const Edge own = leader(tensor); own != first) leaders_[own] = first;
    }
  }

  const PerTensor<ValueRange>& ranges_;
  const QuantiseOptions& options_;
  const Registry& registry_;
  std::vector<bool> chosen_;
  PerTensor<Edge> leaders_;  // Null for a leader.
};

}  // namespace lanewise::detail
