// The public form of a graph: a list of named nodes, connected by name. It includes no operator.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lanewise/graph/node.hpp"

namespace lanewise {

/// Nodes may be added in any order, and nothing is checked until `optimise` or `compile`. A network copies the weights
/// and constants that it is given, so none need outlive the call.
class Network {
 public:
  Network() = default;

  explicit Network(std::vector<Node> nodes) : nodes_(std::move(nodes)) {
    for (std::size_t position = 0; position + 1 < nodes_.size(); ++position)
      positions_.emplace(nodes_[position].name, position);
  }

  /// `run` takes the inputs in the order of these calls.
  void add_input(std::string name, const PortInfo& info) { append(std::move(name), NodeKind::input).outputs = {info}; }

  /// `run` takes the outputs in the order of these calls.
  void add_output(std::string name, Port source) {
    append(std::move(name), NodeKind::output).inputs = {std::move(source)};
  }

  /// A tensor for operators to read, such as the anchors of a detector.
  template <TensorLike T>
  void add_constant(std::string name, const T& tensor) {
    add_constant(std::move(name), Constant(tensor));
  }

  void add_constant(std::string name, Constant constant) {
    Node& node = append(std::move(name), NodeKind::constant);
    node.outputs = {constant.info()};
    node.recipe.constant = std::move(constant);
  }

  /// An F32 tensor that starts as 0 and is kept between runs. Nodes that share one use it in the order of `nodes`.
  void add_state(std::string name, const Shape& shape) {
    append(std::move(name), NodeKind::state).outputs = {TensorInfo<F32>(shape)};
  }

  /// A state of any dtype, which starts as the real value 0.
  template <DataType D, Layout L>
  void add_state(std::string name, const TensorInfo<D, L>& info) {
    append(std::move(name), NodeKind::state).outputs = {info};
  }

  /// Makes `source` the value of a state in the next run, with no copy. All of this run still reads the old value.
  void feed_back(Port source, const std::string& state) {
    append(state + "/next", NodeKind::feedback).inputs = {std::move(source), state};
  }

  /// Adds a typed operator. `arguments` are its options or, if it has weights, its weights and options. The returned
  /// reference is valid until the next node is added.
  template <NodeOperator Op>
  Node& add(std::string name, std::vector<Port> inputs, const ArgumentsOf<typename Op::Spec>& arguments = {}) {
    Node& node = append(std::move(name), std::move(inputs), Operation::of<typename Op::Spec>(arguments),
                        detail::implementation_of<Op>);
    node.recipe.result = type_of<typename Op::Output>();
    if constexpr (Op::Spec::traits.data != 0) node.recipe.data = type_of<typename Op::Input>();
    return node;
  }

  /// An operator of your own, as a spec and a plan. It takes the dtype and layout of its inputs.
  template <OperatorSpec S, PlanFor<ArgumentsOf<S>> P>
  Node& add(std::string name, std::vector<Port> inputs, const ArgumentsOf<S>& arguments = {}) {
    return append(std::move(name), std::move(inputs), Operation::of<S>(arguments), detail::implementation_for<S, P>);
  }

  /// In the order added, or in the order of running once optimised or compiled.
  std::span<const Node> nodes() const noexcept { return nodes_; }

  /// Null if no node has the name.
  const Node* find(std::string_view name) const noexcept {
    if (const auto found = positions_.find(name); found != positions_.end()) return &nodes_[found->second];
    return !nodes_.empty() && nodes_.back().name == name ? &nodes_.back() : nullptr;
  }

 private:
  // Lets the index be searched with a string_view.
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard library looks for this name.
  };

  template <class Info>
  static constexpr detail::TensorType type_of() {
    static_assert(detail::StandardParams<typename Info::Dtype::Params>,
                  "lanewise: in a network, a dtype's Params must be NoParams, FixedPoint or Affine");
    return {&dtype_info<typename Info::Dtype>, Info::Layout::name};
  }

  Node& append(std::string name, NodeKind kind) {
    if (!nodes_.empty()) positions_.emplace(nodes_.back().name, nodes_.size() - 1);
    nodes_.push_back({.name = std::move(name), .kind = kind});
    return nodes_.back();
  }

  Node& append(std::string name, std::vector<Port> inputs, Operation operation,
               const detail::Implementation& implementation) {
    Node& node = append(std::move(name), NodeKind::operation);
    node.inputs = std::move(inputs);
    node.recipe.operation = std::move(operation);
    node.recipe.implementation = &implementation;
    return node;
  }

  std::vector<Node> nodes_;
  // The first node with each name. The last node is left out, since the caller can still rename it.
  std::unordered_map<std::string, std::size_t, NameHash, std::equal_to<>> positions_;
};

}  // namespace lanewise
