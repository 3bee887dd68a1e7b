// Fuses an element-wise node into the layer or the chain before it, as one more step. The layer or chain keeps its
// name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lanewise/passes/moving.hpp"
#include "lanewise/passes/tables.hpp"
#include "lanewise/spec/scaled_fully_connected.hpp"

namespace lanewise::detail {

// The steps that a pointwise node applies to its input k. A step's `operand` is an index into the node's inputs.
inline std::vector<ChainStep> steps_of(Vertex& vertex, std::size_t k) {
  const Node& node = vertex.node;
  if (vertex.inputs[k].shape() != vertex.output().shape()) return {};
  if (const auto* const chain = node.options<ChainOptions>()) return k == 0 ? chain->steps : std::vector<ChainStep>();
  if (const Tabulation table(vertex.output(), 1); table.step && table.source == vertex.inputs[k]) return {*table.step};
  if (const auto* const activation = node.options<ActivationOptions>()) return {{.activation = *activation}};
  if (const auto* const unary = node.options<UnaryOptions>()) return {{.kind = StepKind::unary, .unary = *unary}};
  return {{.kind = StepKind::elementwise,
           .elementwise = *node.options<ElementwiseOptions>(),
           .operand = 1 - k,
           .reversed = k == 1,
           .params = vertex.inputs[k].info().affine()}};
}

// Builds a node with steps, to replace `head` and the pointwise node that follows it.
class Fusion {
 public:
  Fusion(Graph& graph, Vertex& head) : graph_(graph), head_(head), node_(head.node), inputs_(head.inputs) {}

  // start_layer and start_chain return whether the head can be a layer with steps, or a chain, respectively.
  bool start_layer() {
    return start<FusedConv2dSpec>() || start<FusedDepthwiseConv2dSpec>() || start<FusedFullyConnectedSpec>() ||
           start<ScaledFullyConnectedSpec>();
  }

  bool start_chain() {
    if (pointwise(head_.output()) == nullptr) return false;
    const std::size_t k = inputs_[0].shape() == shape() ? 0 : inputs_.size() - 1;
    node_.recipe.operation = Operation::of<ChainSpec>();
    steps_ = &node_.recipe.operation.options<ChainOptions>()->steps;
    inputs_ = {head_.inputs[k]};
    return append(head_, k);
  }

  // Appends the steps of `vertex`, whose input k is the head's output or a reshape of it, and puts the fused node in
  // the place of both. Returns whether that succeeded.
  bool absorb(Vertex& vertex, std::size_t k) && {
    if (!append(vertex, k)) return false;
    node_.params = {vertex.output().info().params};
    const Edge fused = graph_.add(std::move(node_), inputs_);
    const Edge result = reshaped(graph_, vertex.node.name, fused, vertex.output().shape());
    if (!result) return false;
    Graph::swap_names(head_, *fused.from);
    return graph_.replace(vertex.output(), result);
  }

 private:
  static constexpr std::size_t most_steps = 16;

  Dims shape() const { return head_.output().shape(); }

  template <class Spec>
  bool start() {
    using Layer = typename Spec::Layer;
    Operation& operation = node_.recipe.operation;
    if constexpr (OperatorSpec<Layer>) {
      if (operation.is<Layer>())
        operation = Operation::of<Spec>({*operation.options<typename Layer::Options>()}, operation.constants);
    }
    if (operation.is<Spec>()) steps_ = &operation.options<typename Spec::Options>()->steps;
    return steps_ != nullptr;
  }

  bool append(Vertex& vertex, std::size_t k) {
    std::vector<ChainStep> steps = steps_of(vertex, k);
    for (ChainStep& step : steps) {
      if (step.kind == StepKind::table && !steps_->empty() && steps_->back().kind == StepKind::table) {
        for (std::uint8_t& entry : steps_->back().table) entry = step.table[entry];
        continue;
      }
      if (step.kind == StepKind::elementwise) {
        // The other operand cannot be the head's own output, as in y * y, because fusing removes that tensor.
        const Edge given = vertex.inputs[step.operand];
        const Edge operand = given == vertex.inputs[k] && &vertex != &head_ ? Edge() : as_operand(vertex, given);
        if (!operand) return false;
        step.operand = static_cast<std::size_t>(std::find(inputs_.begin(), inputs_.end(), operand) - inputs_.begin());
        if (step.operand == inputs_.size()) inputs_.push_back(operand);
      }
      steps_->push_back(std::move(step));
    }
    return !steps.empty() && steps_->size() <= most_steps;
  }

  // An input of `vertex`, reshaped if need be to broadcast over the head's output as it did over the vertex's. Null for
  // an operand whose repeating pattern changes every few elements, since Elementwise is faster at that.
  Edge as_operand(Vertex& vertex, Edge operand) {
    const Shape &own = vertex.node.outputs[0].shape, &head = head_.node.outputs[0].shape, &given = operand.info().shape;
    const std::optional<Repetition> repetition = repetition_of(given, own);
    if (!repetition || repetition->span < std::min<std::size_t>(own.elements(), 256)) return {};
    // Repetitions that are equal at the largest shapes need not be equal at others.
    if (vertex.varies() || head_.varies()) {
      const Dims result = vertex.output().shape();
      if (!always_broadcasts_to(operand.shape(), result)) return {};
      if (result == shape()) return operand;
      return operand.shape() == result ? reshaped(graph_, vertex.node.name, operand, shape()) : Edge();
    }
    if (repetition_of(given, head) == repetition) return operand;
    const Shape moved = repetition->is_whole() ? head : Shape{repetition->size};
    return repetition_of(moved, head) == repetition ? reshaped(graph_, vertex.node.name, operand, moved) : Edge();
  }

  Graph& graph_;
  Vertex& head_;
  Node node_;
  std::vector<Edge> inputs_;
  std::vector<ChainStep>* steps_ = nullptr;  // In the node's options.
};

// Fuses a pointwise vertex into the producer of one of its inputs. If both producers could take it, the one that runs
// later is tried first, so that no tensor has to live longer.
inline void fuse_steps(Graph& graph, Vertex& vertex, bool (Fusion::*start)()) {
  if (pointwise(vertex.output()) == nullptr) return;
  std::vector<std::pair<Vertex*, std::size_t>> heads;
  for (std::size_t k = 0; k < vertex.inputs.size(); ++k) {
    const Edge source = before_own_reshapes(vertex.inputs[k]);
    if (producer(source) != nullptr && source.from->readers == 1) heads.emplace_back(source.from, k);
  }
  if (heads.size() > 1 && heads[1].first->position > heads[0].first->position) std::swap(heads[0], heads[1]);
  for (const auto& [head, k] : heads) {
    Fusion fusion(graph, *head);
    if ((fusion.*start)() && std::move(fusion).absorb(vertex, k)) return;
  }
}

inline void fuse_into_layer(Graph& graph, Vertex& vertex) { fuse_steps(graph, vertex, &Fusion::start_layer); }
inline void fuse_chain(Graph& graph, Vertex& vertex) { fuse_steps(graph, vertex, &Fusion::start_chain); }

}  // namespace lanewise::detail
