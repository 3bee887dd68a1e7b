// A network as passes see it: each node knows what it reads and what reads it, and any part can be replaced.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lanewise/net/infer.hpp"
#include "lanewise/net/order.hpp"

namespace lanewise::detail {

struct Vertex;

// A tensor of the graph: one output of a vertex.
struct Edge {
  Vertex* from = nullptr;
  std::size_t output = 0;

  explicit operator bool() const { return from != nullptr; }
  const Description& info() const;
  const Shape& shape() const { return info().shape; }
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
  bool is_pinned() const { return node.kind == NodeKind::input || is_sink(node.kind) || updates_state(); }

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

  Node node;  // `node.inputs` is out of date until `Graph::nodes` rewrites it from `inputs` below.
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

// Hands out names that differ from one another.
class Names {
 public:
  bool empty() const { return uses_.empty(); }
  bool has(const std::string& name) const { return uses_.contains(name); }

  // Reserves and returns `wanted`, or if that is taken, `wanted` with a number, such as "x#2".
  std::string claim(const std::string& wanted) {
    for (std::size_t& uses = uses_[wanted]; uses++ != 0;) {
      std::string numbered = text({wanted, "#", uses});
      if (uses_.emplace(numbered, 1).second) return numbered;
    }
    return wanted;
  }

 private:
  std::unordered_map<std::string, std::size_t> uses_;  // How often each name has been asked for.
};

class Graph {
 public:
  Graph() = default;
  Graph(Graph&&) = default;  // NOLINT(performance-noexcept-move-constructor): moving a deque allocates.
  Graph& operator=(Graph&&) = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  // Adds a node whose outputs are already described. Its sources must be in the graph. A node that a pass adds is
  // renamed if its name is taken.
  Vertex& insert(Node node, std::vector<Edge> inputs) {
    if (rewriting_) node.name = names().claim(node.name);
    Vertex& vertex =
        vertices_.emplace_back(Vertex{.node = std::move(node), .inputs = std::move(inputs), .position = position_});
    vertex.uses.resize(vertex.node.outputs.size());
    vertex.places.resize(vertex.inputs.size());
    for (std::size_t k = 0; k < vertex.inputs.size(); ++k) attach(vertex, k);
    order_.push_back(&vertex);
    if (rewriting_) sorted_ = false;
    else ++position_;
    return vertex;
  }

  // Adds an operation and infers its outputs. Returns null if it is invalid, has no plan, or has a null edge as an
  // input, so a failure passes along a chain of calls. If all inputs are constant and there is one output, no larger
  // than the first input, the operation is run now and a constant is added instead.
  Vertex* add(Node node, std::vector<Edge> inputs) {
    std::vector<Description> infos;
    std::vector<const void*> constants;
    for (const Edge& input : inputs) {
      if (!input) return nullptr;
      infos.push_back(input.info());
      if (const Constant* const constant = input.constant()) constants.push_back(constant->bytes().data());
    }
    node.recipe.any_layout = true;
    if (node.recipe.registry == nullptr) node.recipe.registry = registry;
    if (!infer_operation(node, infos)) return nullptr;
    infos = as_operands(node.recipe, std::move(infos));
    node.recipe.implementation = find_implementation(node, infos);
    if (node.recipe.implementation == nullptr) return nullptr;
    if (constants.size() < inputs.size() || node.outputs.size() > 1 || node.outputs[0].bytes() > infos[0].bytes())
      return &insert(std::move(node), std::move(inputs));
    const auto results = Evaluation(node, *node.recipe.implementation, infos).run(constants);
    return results ? add(std::move(node.name), (*results)[0]).from : nullptr;
  }

  // Adds an operation that takes its dtype and layout from its data inputs, and returns its first output.
  Edge add(std::string name, Operation operation, std::vector<Edge> inputs, std::vector<AnyParams> params = {}) {
    return {add({.name = std::move(name), .params = std::move(params), .recipe = {.operation = std::move(operation)}},
                std::move(inputs))};
  }

  Edge add(std::string name, const Constant& constant) {
    return {&insert({.name = std::move(name),
                     .kind = NodeKind::constant,
                     .outputs = {constant.info()},
                     .recipe = {.constant = constant}},
                    {})};
  }

  // Makes one input of `reader` read `source`, and removes what is then unread.
  void reconnect(Vertex& reader, std::size_t input, Edge source) {
    const Edge old = reader.inputs[input];
    sorted_ = false;
    if (old.info().layout != source.info().layout) reader.node.recipe.any_layout = true;
    detach(reader, input);
    reader.inputs[input] = source;
    attach(reader, input);
    prune(*old.from);
  }

  // Makes every reader of `old` read `replacement`, which must have the same values, and removes what is then unread.
  // Does nothing and returns false if `replacement` is the null edge or `old` itself.
  bool replace(Edge old, Edge replacement) {
    if (!replacement || replacement == old) return false;
    for (std::size_t left = old.readers(); left > 0; --left) {
      const Use use = old.from->uses[old.output].back();
      reconnect(*use.reader, use.input, replacement);
    }
    prune(*old.from);
    return true;
  }

  // Gives a new vertex the name of the one whose place it has taken.
  static void swap_names(Vertex& a, Vertex& b) { std::swap(a.node.name, b.node.name); }

  // Removes a vertex if nothing reads it, and then any sources that this leaves unread.
  void prune(Vertex& start) {
    for (std::vector<Vertex*> waiting{&start}; !waiting.empty();) {
      Vertex& vertex = *waiting.back();
      waiting.pop_back();
      if (vertex.removed || vertex.readers != 0 || vertex.is_pinned()) continue;
      vertex.removed = true;
      sorted_ = false;
      vertex.node.recipe = {};
      for (std::size_t k = 0; k < vertex.inputs.size(); ++k) {
        detach(vertex, k);
        waiting.push_back(vertex.inputs[k].from);
      }
    }
  }

  // Calls rule(graph, vertex) for each operation, in the order of running. Nodes that the rule adds but leaves unread
  // are removed.
  void rewrite(void (&rule)(Graph&, Vertex&)) {
    rewrite([&rule](Graph& graph, Vertex& vertex) { rule(graph, vertex); });
  }

  void rewrite(Callback<Graph&, Vertex&> rule) {
    rewriting_ = true;
    const std::size_t count = order_.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (order_[i]->removed || !order_[i]->is_operation()) continue;
      const std::size_t before = order_.size();
      position_ = i;
      rule(*this, *order_[i]);
      for (std::size_t added = order_.size(); added-- > before;) prune(*order_[added]);
    }
    sort();
  }

  // The vertices that are left, in the order of running.
  const std::vector<Vertex*>& order() const { return order_; }

  // Puts the vertices back in the order of running: by position, except that a vertex's sources come in front of it.
  void sort() {
    if (std::exchange(sorted_, true)) return;
    std::erase_if(order_, [](const Vertex* vertex) { return vertex->removed; });
    const auto earlier = [](const Vertex* a, const Vertex* b) { return a->position < b->position; };
    if (!std::is_sorted(order_.begin(), order_.end(), earlier)) std::stable_sort(order_.begin(), order_.end(), earlier);
    for (std::size_t i = 0; i < order_.size(); ++i) order_[i]->position = i;
    const auto source = [&](std::size_t at, std::size_t k) -> std::optional<std::size_t> {
      return k < order_[at]->inputs.size() ? std::optional(order_[at]->inputs[k].from->position) : std::nullopt;
    };
    std::vector<Vertex*> sorted;
    for (const std::size_t at : sources_first(order_.size(), source).order) sorted.push_back(order_[at]);
    order_ = std::move(sorted);
    for (std::size_t i = 0; i < order_.size(); ++i) order_[i]->position = i;
  }

  // The nodes in the order of running, connected by name.
  std::vector<Node> nodes() && {
    std::vector<Node> all;
    all.reserve(order_.size());
    for (Vertex* const vertex : order_) {
      Node& node = all.emplace_back(std::move(vertex->node));
      node.inputs.clear();
      for (const Edge& input : vertex->inputs) node.inputs.emplace_back(all[input.from->position].name, input.output);
    }
    return all;
  }

  // The names in use. They are collected when a pass first needs them.
  Names& names() {
    if (names_.empty()) {
      for (const Vertex& vertex : vertices_) names_.claim(vertex.node.name);
    }
    return names_;
  }

  const Registry* registry = nullptr;  // Where the plans of new nodes come from.
  // Whether a model reader made the graph, and so has already checked the limit on the number of tensors.
  bool from_reader = false;

 private:
  static void attach(Vertex& reader, std::size_t input) {
    const Edge source = reader.inputs[input];
    reader.places[input] = source.readers();
    source.from->uses[source.output].push_back({&reader, input});
    ++source.from->readers;
  }

  // Removes one input from its source's `uses`, by moving the last use into its place.
  static void detach(Vertex& reader, std::size_t input) {
    const Edge source = reader.inputs[input];
    std::vector<Use>& uses = source.from->uses[source.output];
    const Use last = uses.back();
    last.reader->places[last.input] = reader.places[input];
    uses[reader.places[input]] = last;
    uses.pop_back();
    --source.from->readers;
  }

  std::deque<Vertex> vertices_;
  std::vector<Vertex*> order_;
  Names names_;
  std::size_t position_ = 0;  // The position to give the next vertex that is inserted.
  bool rewriting_ = false, sorted_ = true;
};

}  // namespace lanewise::detail
