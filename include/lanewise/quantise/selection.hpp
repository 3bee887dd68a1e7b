// Which precisions each node can have, and which it starts with.
//
// Layers gain the most, so each is quantised if it can be. Any other node is quantised only between layers, where that
// saves conversions. So the nodes that prepare an input or finish an output stay in F32. So do those that
// compute a shape from data, where a small error could change how many elements there are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/quantise/options.hpp"
#include "lanewise/quantise/per_row.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/convert.hpp"
#include "lanewise/spec/fused_layers.hpp"

namespace lanewise::detail {

// A precision for each node of a graph. An input or an output is `quantised` or `f32`.
class PrecisionMap {
 public:
  explicit PrecisionMap(const Graph& graph) : precisions_(graph.order().size(), NodePrecision::f32) {}

  NodePrecision& operator[](const Vertex& vertex) { return precisions_[vertex.position]; }
  NodePrecision operator[](const Vertex& vertex) const { return precisions_[vertex.position]; }

  bool quantises(const Vertex& vertex) const { return (*this)[vertex] == NodePrecision::quantised; }

  // Returns each node that is not a layer to F32, unless it lies between quantised nodes.
  void drop_loose_ends(const Graph& graph) {
    const auto depends = [&](const Vertex& vertex) {
      return quantises(vertex) && vertex.is_operation() && !is_product(vertex);
    };
    for (const Vertex* const vertex : graph.order()) {
      if (depends(*vertex) && !follows_quantised(*vertex)) (*this)[*vertex] = NodePrecision::f32;
    }
    for (std::size_t at = precisions_.size(); at-- > 0;) {
      if (const Vertex& vertex = *graph.order()[at]; depends(vertex) && !leads_to_quantised(vertex))
        (*this)[vertex] = NodePrecision::f32;
    }
  }

 private:
  bool follows_quantised(const Vertex& vertex) const {
    std::vector<Edge> inputs = data_inputs(vertex);
    std::erase_if(inputs, [](Edge input) { return input.constant() != nullptr; });
    return !inputs.empty() && std::ranges::all_of(inputs, [&](Edge input) { return quantises(*input.from); });
  }

  bool leads_to_quantised(const Vertex& vertex) const {
    return std::ranges::any_of(vertex.uses, [&](const std::vector<Use>& uses) {
      return std::ranges::any_of(uses, [&](const Use& use) { return quantises(*use.reader); });
    });
  }

  std::vector<NodePrecision> precisions_;
};

class Candidates {
 public:
  Candidates(const Graph& graph, const PerTensor<ChannelRanges>& ranges, const QuantiseOptions& options,
             const Registry& registry)
      : graph_(graph),
        ranges_(ranges),
        options_(options),
        registry_(registry),
        before_layers_(nodes_before_layers(graph)),
        before_measures_(nodes_before_measures(graph)) {
    for (const Vertex* const vertex : graph.order())
      is_finite_layer_.push_back(is_product(*vertex) && has_finite_constants(*vertex));
  }

  // Each node at the fastest precision that it can have.
  PrecisionMap fastest() const {
    PrecisionMap selection(graph_);
    for (Vertex* const vertex : graph_.order())
      selection[*vertex] = may_quantise(*vertex) ? NodePrecision::quantised : after(*vertex, NodePrecision::quantised);
    selection.drop_loose_ends(graph_);
    return selection;
  }

  // The next precision that the node can have, on the way to F32.
  NodePrecision after(const Vertex& vertex, NodePrecision precision) const {
    if (!is_finite_layer_[vertex.position] || !may_change(vertex)) return NodePrecision::f32;
    if (precision < NodePrecision::per_row && options_.dtype->size == 1 && may_run_per_row(vertex))
      return NodePrecision::per_row;
    return precision < NodePrecision::weights && FloatWeights::held_by(vertex) ? NodePrecision::weights
                                                                               : NodePrecision::f32;
  }

 private:
  bool suits(Edge edge) const { return edge.info().is<F32>() && ranges_[edge].suits(*options_.dtype); }

  bool may_change(const Vertex& vertex) const {
    const auto names_it = [&](const std::string& name) {
      return name == vertex.node.name || name == vertex.node.type();
    };
    return vertex.node.outputs[0].is<F32>() && (!vertex.is_timed() || has_own_history(vertex)) &&
           std::ranges::none_of(options_.keep_float, names_it);
  }

  static bool has_finite_constants(const Vertex& vertex) {
    return std::ranges::all_of(vertex.operation().constants, [](const Constant& constant) {
      return !constant.info().is<F32>() || all_finite(constant.values<float>());
    });
  }

  bool may_quantise(Vertex& vertex) const {
    if (before_measures_[vertex.position]) return false;
    if (vertex.node.kind == NodeKind::input) return !options_.float_inputs && suits(vertex.output());
    if (vertex.node.kind == NodeKind::output) return !options_.float_outputs && suits(vertex.inputs[0]);
    if (!vertex.is_operation() || !may_change(vertex)) return false;
    const Operation& operation = vertex.operation();
    // The steps of a chain would each need parameters of their own.
    const bool has_steps =
        is_any_of<ChainSpec, FusedConv2dSpec, FusedDepthwiseConv2dSpec, FusedFullyConnectedSpec>(operation);
    if (has_steps || is_any_of<ConvertSpec, CastSpec>(operation) || operation.traits().data == 0) return false;
    // An input that was always 0, such as a first state, has given no range.
    const auto is_silent = [&](Edge input) { return ranges_[input].whole().magnitude() == 0; };
    if (is_product(vertex) &&
        (std::ranges::any_of(data_inputs(vertex), is_silent) || !is_finite_layer_[vertex.position]))
      return false;
    // The channels of a last layer may be in different units. A channel of small values could then be rounded away with
    // hardly any effect on the output's measured error, so such a layer is not fully quantised.
    if (is_product(vertex) && !before_layers_[vertex.position] && options_.float_outputs &&
        ranges_[vertex.output()].has_faint_channel(*options_.dtype))
      return false;
    return std::ranges::all_of(typed_tensors(vertex), [&](Edge edge) { return suits(edge); }) && has_plan(vertex);
  }

  static bool may_run_per_row(const Vertex& vertex) {
    if (!as_fully_connected(vertex)) return false;
    const Constant& weights = vertex.operation().constants[0];
    Checker check("quantise");
    return (weights.info().is<F32>() || weights.info().element_size == 1) &&
           check_byte_depth(check, filter_of(check, weights.weights(), weights.shape().rank()).depth());
  }

  bool has_plan(const Vertex& vertex) const {
    std::vector<Description> inputs = vertex.input_infos();
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (vertex.operation().traits().is_data(k)) inputs[k] = inputs[k].as(*options_.dtype);
    }
    Node node = vertex.node;
    node.params = {options_.dtype->params};
    node.recipe.data.dtype = node.recipe.result.dtype = nullptr;
    PlannedTensors planned;
    return infer_planned(node, inputs, vertex.varies() ? vertex.input_dims() : std::vector<Dims>(), planned) &&
           registry_.find(node.recipe.operation, planned.signature()) != nullptr;
  }

  const Graph& graph_;
  const PerTensor<ChannelRanges>& ranges_;
  const QuantiseOptions& options_;
  const Registry& registry_;
  std::vector<bool> before_layers_, before_measures_;
  std::vector<bool> is_finite_layer_;  // For each node, whether it is a layer with finite weights and bias.
};

}  // namespace lanewise::detail
