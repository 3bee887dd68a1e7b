// Copies a float graph with the selected nodes quantised, and with conversions where the dtype changes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/net/quantising/selection.hpp"
#include "lanewise/net/quantising/weights.hpp"
#include "lanewise/spec/reduce.hpp"

namespace lanewise::detail {

// The nodes of a probing copy that give the L2 norms of one node's error, and of its float output.
struct Probe {
  const Vertex* probed;
  std::string error, signal;
};

class Rewriting {
 public:
  enum class Form : std::uint8_t {
    as_asked,
    float_ports,  // With float inputs and outputs, whatever was asked.
    probing,      // All float. Each selected node also runs quantised, and a Probe compares the two.
  };

  Rewriting(Graph& from, const QuantisedNodes& selection, const PerTensor<AnyParams>& params, const DtypeInfo& dtype,
            const Registry& registry, Form form)
      : params_(params), dtype_(dtype), names_(from.names()), reals_(from), stored_(from) {
    to_.registry = &registry;
    for (Vertex* const vertex : from.order()) {
      if (!selection.has(*vertex) || (!vertex->is_operation() && form != Form::as_asked)) copy(*vertex);
      else if (!vertex->is_operation()) quantise_port(*vertex);
      else if (form == Form::probing) probe(*vertex);
      else quantise_or_copy(*vertex);
    }
  }

  const std::vector<Probe>& probes() const { return probes_; }

  Network network() && { return Network(std::move(to_).nodes()); }

 private:
  static void record(Vertex& old, Vertex& made, PerTensor<Edge>& forms) {
    for (const Edge output : edges_from(old)) forms[output] = made.output(output.output);
  }

  Description quantised_info(Edge old) const { return old.info().as(dtype_).with_params(params_[old]); }

  Edge converted(Edge edge, const Description& wanted, const char* suffix) {
    return {to_.add({.name = names_.claim(edge.from->node.name + suffix),
                     .params = {wanted.params},
                     .recipe = {.operation = Operation::of<ConvertSpec>(), .result = {wanted.type}}},
                    {edge})};
  }

  // An old tensor in each dtype. It is converted when that is first needed.
  Edge real(Edge old) {
    return reals_[old] ? reals_[old] : reals_[old] = converted(stored_[old], old.info(), "/float");
  }
  Edge stored(Edge old) {
    return stored_[old] ? stored_[old] : stored_[old] = converted(reals_[old], quantised_info(old), "/quantised");
  }

  void copy(Vertex& vertex) {
    std::vector<Edge> inputs = vertex.inputs;
    for (Edge& input : inputs) input = real(input);
    Node node = vertex.node;
    if (vertex.is_operation() && node.recipe.registry == nullptr) node.recipe.registry = to_.registry;
    record(vertex, to_.insert(std::move(node), std::move(inputs)), reals_);
  }

  void quantise_port(Vertex& vertex) {
    const bool is_input = vertex.node.kind == NodeKind::input;
    const Edge tensor = is_input ? vertex.output() : vertex.inputs[0];
    Node node = vertex.node;
    node.outputs = {quantised_info(tensor).with_layout(node.outputs[0].layout)};
    record(vertex, to_.insert(std::move(node), is_input ? std::vector<Edge>() : std::vector{stored(tensor)}), stored_);
  }

  void quantise_or_copy(Vertex& vertex) {
    if (Vertex* const made = quantise_operation(vertex, vertex.node.name)) record(vertex, *made, stored_);
    else copy(vertex);
  }

  // Null if the operator refuses these parameters.
  Vertex* quantise_operation(Vertex& vertex, std::string name) {
    std::vector<Edge> inputs = vertex.inputs;
    for (std::size_t k = 0; k < inputs.size(); ++k)
      inputs[k] = vertex.operation().traits().is_data(k) ? stored(inputs[k]) : real(inputs[k]);
    Node node = vertex.node;
    node.name = std::move(name);
    node.params.clear();
    for (const Edge output : edges_from(vertex)) node.params.push_back(params_[output]);
    Recipe& recipe = node.recipe;
    recipe.data.dtype = recipe.result.dtype = nullptr;
    recipe.registry = to_.registry;
    if (is_product(recipe.operation))
      quantise_weights(recipe.operation, inputs[0].info().with_layout(recipe.data.layout));
    return to_.add(std::move(node), std::move(inputs));
  }

  void probe(Vertex& vertex) {
    copy(vertex);
    if (only_moves(vertex.operation())) return;
    const auto name = [&] { return names_.claim(vertex.node.name + "/probe"); };
    const auto norm = [&](Edge x) { return to_.add(name(), Operation::of<ReduceSpec>({.kind = ReduceKind::l2}), {x}); };
    Vertex* const rounded = quantise_operation(vertex, name());
    if (rounded == nullptr) return;
    const Edge exact = reals_[vertex.output()], result = converted(rounded->output(), exact.info(), "/float");
    const Edge error =
        norm(to_.add(name(), Operation::of<ElementwiseSpec>({ElementwiseKind::subtract}), {result, exact}));
    if (const Edge signal = norm(exact); error && signal)
      probes_.push_back({&vertex, error.from->node.name, signal.from->node.name});
  }

  const PerTensor<AnyParams>& params_;
  const DtypeInfo& dtype_;
  Graph to_;
  Names names_;
  PerTensor<Edge> reals_, stored_;  // The tensors of the copy, by those of the old graph.
  std::vector<Probe> probes_;
};

}  // namespace lanewise::detail
