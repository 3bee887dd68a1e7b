// Copies a float graph with each node at its selected precision, and with conversions where the dtype changes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/quantise/encoding.hpp"
#include "lanewise/spec/reduce.hpp"

namespace lanewise::detail {

// The nodes of a probing copy that give the L2 norms of one node's error, and of its float output.
struct Probe {
  const Vertex* probed;
  std::string error, signal;
};

// What stays the same from one rewriting of a graph to the next.
struct FloatModel {
  Graph& graph;
  const PerTensor<ChannelRanges>& ranges;
  std::span<const Edge> judged;  // The tensors whose error counts.
  const DtypeInfo& dtype;
  const Registry& registry;
};

class Rewriting {
 public:
  enum class Form : std::uint8_t {
    as_asked,
    trial,  // Its inputs are those of the float graph, and its outputs are the judged tensors, in F32.
    // Has the ports of `trial`, and runs all in F32. Each selected node also runs at its precision, and a Probe
    // compares the two results.
    probing,
  };

  Rewriting(const FloatModel& model, const PrecisionMap& selection, PerTensor<Encoding> encodings, Form form)
      : model_(model),
        selection_(selection),
        encodings_(std::move(encodings)),
        reals_(model.graph),
        stored_(model.graph) {
    to_.registry = &model.registry;
    to_.cache = model.graph.cache;
    to_.ranges = model.graph.ranges;
    to_.names() = model.graph.names();
    for (Vertex* const vertex : model.graph.order()) {
      if (is_own_state(*vertex)) continue;
      const bool is_port = vertex->node.kind == NodeKind::input || vertex->node.kind == NodeKind::output;
      if (is_port && form != Form::as_asked) trial_port(*vertex, form == Form::trial && selection.quantises(*vertex));
      else if (selection[*vertex] == NodePrecision::f32) copy(*vertex);
      else if (is_port) quantise_port(*vertex);
      else if (form == Form::probing) probe(*vertex);
      else rewrite_or_copy(*vertex);
    }
    for (std::size_t k = 0; form != Form::as_asked && k < model.judged.size(); ++k) {
      const Edge tensor = model.judged[k];
      to_.insert({.name = to_.names().claim("judged"), .kind = NodeKind::output, .outputs = {tensor.info()}},
                 {real(tensor)});
    }
  }

  const std::vector<Probe>& probes() const { return probes_; }

  Network network() && { return std::move(to_).network(); }

 private:
  static void record(Vertex& old, const std::vector<Edge>& made, PerTensor<Edge>& forms) {
    for (const Edge output : edges_from(old)) forms[output] = made[output.output];
  }

  // Such a state is added with the convolution that updates it, since its dtype depends on that node's precision.
  static bool is_own_state(const Vertex& vertex) {
    return vertex.changes && has_own_history(*vertex.uses[0][0].reader);
  }

  Description quantised_info(Edge old) const { return old.info().as(model_.dtype).with_params(encodings_[old].params); }

  Edge converted(Edge edge, const Description& wanted, const std::string& name) {
    return to_.add(name, Operation::of<ConvertSpec>(), {edge}, {.params = {wanted.params}, .to = wanted.type});
  }

  Edge multiplied(Edge edge, std::span<const float> factors, const std::string& name) {
    if (factors.empty()) return edge;
    const Edge each = to_.add(name + "/factors", Constant(view(TensorInfo<F32>({factors.size()}), factors)));
    return to_.add(name, Operation::of<ElementwiseSpec>({ElementwiseKind::multiply}), {edge, each});
  }

  // Converts `edge`, a quantised tensor of the copy, to F32 and divides out its channels' factors. `edge` has the
  // Encoding of `old`, a tensor of the float graph.
  Edge decoded(Edge edge, Edge old) {
    const std::string& name = old.from->node.name;
    std::vector<float> reciprocals;
    for (const float factor : encodings_[old].factors) reciprocals.push_back(1 / factor);
    return multiplied(converted(edge, old.info(), name + "/float"), reciprocals, name + "/restored");
  }

  // The F32 form and the quantised form of an old tensor. A conversion is added when the missing form is first needed.
  Edge real(Edge old) { return reals_[old] ? reals_[old] : reals_[old] = decoded(stored_[old], old); }
  Edge stored(Edge old) {
    if (stored_[old]) return stored_[old];
    const std::string& name = old.from->node.name;
    const Edge equalised = multiplied(reals_[old], encodings_[old].factors, name + "/equalised");
    return stored_[old] = converted(equalised, quantised_info(old), name + "/quantised");
  }

  // A probing copy has each state twice, so the second gets another name.
  Edge added_state(Node state) {
    if (!states_.insert(state.name).second) state.name = to_.names().claim(state.name);
    return to_.insert(std::move(state), {}).output();
  }

  // A convolution's history holds past steps of its input x, so it is stored as x is. Null if its first values cannot
  // be converted within the limits.
  Edge quantised_history(Node state, Edge x) {
    Description& info = state.outputs[0];
    info = info.as(model_.dtype).with_params(encodings_[x].params);
    if (Constant& first = state.recipe.constant; first.present()) {
      const std::string name = state.name + "/first";
      const Edge rounded = converted(multiplied(to_.add(name, first), encodings_[x].factors, name), info, name);
      if (!rounded || rounded.constant() == nullptr) return {};
      first = rounded.constant()->described_as(info);
    }
    return added_state(std::move(state));
  }

  // Input k of a node, in the form that the node takes at its selected precision.
  Edge operand(const Vertex& vertex, std::size_t k) {
    const Edge old = vertex.inputs[k];
    const bool rounds = selection_.quantises(vertex) && vertex.operation().traits().is_data(k);
    if (!is_own_state(*old.from)) return rounds ? stored(old) : real(old);
    return rounds ? quantised_history(old.from->node, vertex.inputs[0]) : added_state(old.from->node);
  }

  void copy(Vertex& vertex) {
    std::vector<Edge> inputs = vertex.inputs;
    for (Edge& input : inputs) input = is_own_state(*input.from) ? added_state(input.from->node) : real(input);
    Node node = vertex.node;
    if (vertex.is_operation() && node.recipe.registry == nullptr) node.recipe.registry = to_.registry;
    record(vertex, edges_from(to_.insert(std::move(node), std::move(inputs))), reals_);
  }

  void quantise_port(Vertex& vertex) {
    const bool is_input = vertex.node.kind == NodeKind::input;
    const Edge tensor = is_input ? vertex.output() : vertex.inputs[0];
    Node node = vertex.node;
    node.outputs = {quantised_info(tensor).with_layout(node.outputs[0].layout)};
    Vertex& port = to_.insert(std::move(node), is_input ? std::vector<Edge>() : std::vector{stored(tensor)});
    stored_[vertex.output()] = port.output();
  }

  // In a trial, an input or output that is to be quantised stays F32. If `rounds`, its values are quantised and
  // converted back, so that they have the same error.
  void trial_port(Vertex& vertex, bool rounds) {
    if (vertex.node.kind == NodeKind::input) copy(vertex);
    const Edge tensor = typed_tensors(vertex)[0];
    if (rounds) reals_[tensor] = decoded(stored(tensor), tensor);
  }

  void rewrite_or_copy(Vertex& vertex) {
    const std::vector<Edge> made = rewritten(vertex, vertex.node.name);
    if (made.empty()) copy(vertex);
    else record(vertex, made, selection_.quantises(vertex) ? stored_ : reals_);
  }

  // Adds the node to the copy at its selected precision, and returns its outputs, or none if its operator refuses the
  // chosen quantisation parameters. No other node of the copy may be called `name`.
  std::vector<Edge> rewritten(Vertex& vertex, const std::string& name) {
    const bool quantises = selection_.quantises(vertex);
    std::vector<Edge> inputs = vertex.inputs;
    for (std::size_t k = 0; k < inputs.size(); ++k) inputs[k] = operand(vertex, k);
    Node node = vertex.node;

    Recipe& recipe = node.recipe;
    recipe.data.dtype = recipe.result.dtype = nullptr;
    recipe.registry = to_.registry;
    const Edge x = vertex.inputs[0];
    LayerFactors factors;
    if (quantises) {
      node.params.clear();
      for (const Edge output : edges_from(vertex)) node.params.push_back(encodings_[output].params);
      factors = {encodings_[x].factors, encodings_[vertex.output()].factors};
    }
    recipe.operation = with_quantised_weights(vertex, model_.dtype.size, model_.ranges[x], factors);
    const auto dense = selection_[vertex] == NodePrecision::per_row ? as_fully_connected(vertex) : std::nullopt;
    if (dense) {
      recipe.operation = per_row_operation(*dense, recipe.operation.constants);
      recipe.result = {};
    }
    std::vector<Edge> made = to_.add_all(std::move(node), inputs);
    if (made.empty()) return made;
    made[0].from->node.name = name;
    const Description& wanted = vertex.output().info();
    if (!dense || !wanted.is_image()) return made;
    // A fully connected layer's output has no layout. This reshape gives it the convolution's, and costs nothing.
    Operation reshape = Operation::of<ReshapeSpec>();
    reshape.set("shape", vertex.output().shape());
    return {to_.add(name + "/image", std::move(reshape), made, {.to_layout = wanted.layout})};
  }

  void probe(Vertex& vertex) {
    copy(vertex);
    if (only_moves(vertex)) return;
    const std::string name = vertex.node.name + "/probe";
    const auto norm = [&](Edge x) { return to_.add(name, Operation::of<ReduceSpec>({.kind = ReduceKind::l2}), {x}); };
    const std::vector<Edge> rounded = rewritten(vertex, to_.names().claim(name));
    if (rounded.empty()) return;
    // Saturating where the next activation is flat does no harm, so both results are clamped before they are compared.
    const ActivationOptions limits{ActivationKind::clamp, values_that_matter(vertex.output())};
    const auto limited = [&](Edge x) {
      return is_open(limits.clamp) ? x : to_.add(name, Operation::of<ActivationSpec>(limits), {x});
    };
    const Edge exact = limited(reals_[vertex.output()]);
    const Edge result = limited(selection_.quantises(vertex) ? decoded(rounded[0], vertex.output()) : rounded[0]);
    const Edge error =
        norm(to_.add(name, Operation::of<ElementwiseSpec>({ElementwiseKind::subtract}), {result, exact}));
    if (const Edge signal = norm(exact); error && signal)
      probes_.push_back({&vertex, error.from->node.name, signal.from->node.name});
  }

  const FloatModel& model_;
  const PrecisionMap& selection_;
  PerTensor<Encoding> encodings_;
  Graph to_;

  PerTensor<Edge> reals_, stored_;  // For each tensor of the old graph, its F32 and quantised forms in the copy.
  std::vector<Probe> probes_;
  std::set<std::string> states_;  // The names that `added_state` has been given.
};

}  // namespace lanewise::detail
