// Turns a graph into steps to run: a plan for each operator, and a place for each tensor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "lanewise/net/arena.hpp"
#include "lanewise/net/graph.hpp"
#include "lanewise/net/limits.hpp"
#include "lanewise/net/node_list.hpp"
#include "lanewise/net/pieces.hpp"
#include "lanewise/net/place.hpp"

namespace lanewise::detail {

// The memory of a workspace or of a tensor. A tensor shares its slot with its free reshapes, and with any output that
// overwrites it in place.
struct Slot {
  MemorySpace space = MemorySpace::arena;
  std::size_t at = 0;  // An offset in the arena or the state, a constant's node, or the number of a caller's buffer.
  std::size_t size = 0;
  std::size_t offset = 0;  // For a piece of a concat, a split or a slice, its byte offset within the whole.
};

// One node's work. Its tensors and workspace are numbers of slots.
struct Step {
  std::unique_ptr<const Plan> plan;
  std::vector<std::size_t> inputs, outputs;
  std::size_t workspace = 0;
  // Whether the node is an operator that must run. Free reshapes and nodes with shared pieces need not.
  bool works = false;
};

struct Program {
  Network network;
  std::vector<Step> steps;  // One for each node.
  std::vector<Slot> slots;
  std::vector<std::size_t> inputs, outputs;  // Positions of nodes.
  // The positions of the feedback nodes. Each owns a second buffer for its state, and the two buffers swap after a run.
  std::vector<std::size_t> feedbacks;
  std::size_t arena_size = 0, state_size = 0, peak_tensor_bytes = 0, threads = 1;
};

// Without plans, a program keeps its weights and has no workspaces, so it is the same for every processor.
enum class Planned : bool { no, yes };

class ProgramBuilder {
 public:
  ProgramBuilder(Graph graph, std::size_t threads, const SizeLimits& limits, bool share_pieces)
      : graph_(std::move(graph)), limits_(limits), budget_(limits.memory), share_pieces_(share_pieces) {
    program_.threads = threads;
  }

  // Sizes beyond the limits are refused before any weights are packed. Workspaces, whose sizes come from the plans, are
  // checked afterwards with the whole arena.
  Result<Program> build(Planned planned = Planned::yes) && {
    find_last_readers();
    for (Vertex* const vertex : graph_.order()) {
      if (Failure failure = charge_node(*vertex)) return *failure;
      assign_slots(*vertex);
    }
    if (Failure failure = charge_tensors()) return *failure;
    for (Vertex* const vertex : graph_.order()) {
      if (planned == Planned::yes && program_.steps[vertex->position].works) plan(*vertex);
      vertex->node.recipe.pool = {};  // Lets go of the pool, which keeps spare pages alive.
    }
    if (Failure failure = place()) return *failure;
    program_.network = Network(std::move(graph_).nodes());
    return std::move(program_);
  }

 private:
  Error too_large(std::size_t position) const {
    return node_error(graph_.order()[position]->node, {"it takes the network beyond the memory limit of ",
                                                       limits_.memory, " bytes (SizeLimits::memory)"});
  }

  static std::vector<Description> operands(const Vertex& vertex) {
    return as_operands(vertex.node.recipe, vertex.input_infos());
  }
  static bool needs_plan(const Vertex& vertex) { return vertex.is_operation() && !vertex.node.aliases_input; }

  // Finds the last node that reads each tensor, directly or through free reshapes. The tensor is alive until then.
  void find_last_readers() {
    last_readers_.resize(graph_.order().size());
    for (std::size_t at = last_readers_.size(); at-- > 0;) {
      for (const std::vector<Use>& uses : graph_.order()[at]->uses) {
        std::size_t last = at;
        for (const auto [reader, input] : uses)
          last = std::max(last, reader->node.aliases_input ? last_readers_[reader->position][0] : reader->position);
        last_readers_[at].push_back(last);
      }
    }
  }

  Failure charge_node(Vertex& vertex) {
    Node& node = vertex.node;
    if (!is_sink(node.kind) && !graph_.from_reader) tensors_ += node.outputs.size();
    if (tensors_ > limits_.tensors)
      return node_error(
          node, {"it takes the network beyond the limit of ", limits_.tensors, " tensors (SizeLimits::tensors)"});
    for (const Description& info : node.outputs) {
      if (!budget_.covers(charged_bytes(info.shape, info.element_size))) return too_large(vertex.position);
      if (!vertex.is_operation() && !budget_.spend(round_up(info.bytes(), cache_line)))
        return too_large(vertex.position);
    }
    if (!needs_plan(vertex)) return {};
    const std::vector<Description> inputs = operands(vertex);
    const Implementation* const implementation = node.recipe.implementation = find_implementation(node, inputs);
    if (implementation == nullptr)
      return node_error(node, {node.type(), ": it has no plan for ", inputs[0].dtype, " with these options"});
    const std::size_t packed = implementation->bytes(vertex.operation(), {inputs, node.outputs});
    if (!budget_.spend(packed)) return too_large(vertex.position);
    if (!can_allocate(packed)) return node_error(node, {"there is not enough memory for its ", packed, " bytes"});
    return {};
  }

  std::size_t add_slot(const Slot& slot, std::size_t first, std::size_t last) {
    program_.slots.push_back(slot);
    lives_.push_back({slot.size, first, last});
    nesting_.add_root();
    return lives_.size() - 1;
  }

  void assign_slots(Vertex& vertex) {
    Step& step = program_.steps.emplace_back();
    for (const Edge& input : vertex.inputs)
      step.inputs.push_back(program_.steps[input.from->position].outputs[input.output]);
    for (std::size_t k = 0; k < vertex.node.outputs.size(); ++k) step.outputs.push_back(slot_for(vertex, step, k));
    if (!needs_plan(vertex) || (share_pieces_ && nest_pieces(vertex, step))) return;
    step.workspace = add_slot({}, vertex.position, vertex.position);
    step.works = true;
  }

  // Puts each piece of a concat, a split or a slice in the whole's memory, if all can go there, and returns whether it
  // did. The whole cannot be a state, whose buffer may be swapped between runs.
  bool nest_pieces(const Vertex& vertex, const Step& step) {
    const std::vector<std::size_t> offsets = piece_offsets(vertex);
    const bool joins = vertex.operation().is<ConcatSpec>();
    const std::vector<std::size_t>& pieces = joins ? step.inputs : step.outputs;
    const auto [root, start] = nesting_.find(joins ? step.outputs[0] : step.inputs[0]);
    if (offsets.empty() || program_.slots[root].space == MemorySpace::state) return false;
    const auto is_free = [&](std::size_t slot) { return nesting_.is_root(slot) && in_arena(slot); };
    if (!std::all_of(pieces.begin(), pieces.end(), is_free) ||
        std::set(pieces.begin(), pieces.end()).size() < pieces.size())
      return false;
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      Block &whole = lives_[root], &piece = lives_[pieces[k]];
      whole = {whole.size, std::min(whole.first, piece.first), std::max(whole.last, piece.last)};
      piece.size = 0;
      nesting_.nest(pieces[k], root, start + offsets[k]);
    }
    return true;
  }

  bool in_arena(std::size_t slot) const { return program_.slots[slot].space == MemorySpace::arena; }

  std::size_t slot_for(const Vertex& vertex, const Step& step, std::size_t output) {
    const std::size_t at = vertex.position, last = last_readers_[at][output],
                      size = vertex.node.outputs[output].bytes();
    switch (vertex.node.kind) {
      case NodeKind::operation: break;
      case NodeKind::constant: return add_slot({MemorySpace::constant, at, size}, at, last);
      case NodeKind::state: return add_slot(state_slot(size), at, last);
      case NodeKind::feedback:
        program_.feedbacks.push_back(at);
        return destination(step.inputs[0], state_slot(size), at);
      case NodeKind::input:
        program_.inputs.push_back(at);
        return add_slot({MemorySpace::input, program_.inputs.size() - 1, size}, at, last);
      case NodeKind::output:
        program_.outputs.push_back(at);
        return destination(step.inputs[0], {MemorySpace::output, program_.outputs.size() - 1, size}, at);
    }
    if (vertex.node.aliases_input) return step.inputs[0];
    for (std::size_t k = 0; output == 0 && k < step.inputs.size(); ++k) {
      if (!may_overwrite(vertex, step, k)) continue;
      lives_[nesting_.find(step.inputs[k]).root].last = last;
      return step.inputs[k];
    }
    return add_slot({MemorySpace::arena, 0, size}, at, last);
  }

  Slot state_slot(std::size_t size) {
    const std::size_t offset = program_.state_size;
    program_.state_size += round_up(size, cache_line);
    return {MemorySpace::state, offset, size};
  }

  // The slot of an output or a feedback node. If possible the source tensor moves from the arena to `slot`, so that its
  // operator writes there directly. Otherwise, as for a tensor's second destination, a new slot receives a copy.
  std::size_t destination(std::size_t source, const Slot& slot, std::size_t at) {
    const bool nested =
        !nesting_.is_root(source) || (slot.space == MemorySpace::state && nesting_.holds_pieces(source));
    if (nested || !in_arena(source)) return add_slot(slot, at, at);
    program_.slots[source] = slot;
    return source;
  }

  // Whether the operator can write its first output over this input. No later node may read the input's memory.
  bool may_overwrite(const Vertex& vertex, const Step& step, std::size_t input) {
    const Recipe& recipe = vertex.node.recipe;
    const Traits& traits = recipe.operation.traits();
    const std::size_t slot = step.inputs[input], root = nesting_.find(slot).root;
    if (!traits.in_place || !in_arena(root) || lives_[root].last != vertex.position) return false;
    const Description &from = vertex.inputs[input].info(), &to = vertex.node.outputs[0];
    for (std::size_t k = 0; k < step.inputs.size(); ++k) {
      if (nesting_.find(step.inputs[k]).root == root && (step.inputs[k] != slot || !traits.is_data(k))) return false;
    }
    return from.shape == to.shape && from.element_size == to.element_size &&
           (!to.is_image() || to.layout == recipe.data.layout);
  }

  // Finds the peak size of the arena's live tensors, and checks it against the memory limit.
  Failure charge_tensors() {
    std::vector<std::vector<std::size_t>> starting(graph_.order().size());
    for (std::size_t slot = 0; slot < lives_.size(); ++slot) {
      if (in_arena(slot)) starting[lives_[slot].first].push_back(slot);
    }
    std::vector<std::size_t> ending(starting.size());
    for (std::size_t at = 0, alive = 0; at < ending.size(); ++at) {
      for (const std::size_t slot : starting[at]) {
        alive += lives_[slot].size;
        ending[lives_[slot].last] += lives_[slot].size;
        if (!budget_.covers(alive)) return too_large(at);
      }
      program_.peak_tensor_bytes = std::max(program_.peak_tensor_bytes, alive);
      alive -= ending[at];
    }
    return {};
  }

  void plan(Vertex& vertex) {
    Recipe& recipe = vertex.node.recipe;
    Step& step = program_.steps[vertex.position];
    PlanMemory memory;
    memory.pool = recipe.pool.get();
    step.plan = recipe.implementation->plan(recipe.operation, {operands(vertex), vertex.node.outputs, memory});
    program_.slots[step.workspace].size = lives_[step.workspace].size = step.plan->workspace_size(program_.threads);
    recipe.weights_spent = !std::exchange(recipe.operation.constants, {}).empty();
  }

  Failure place() {
    Budget unshared(~std::size_t{0});  // Keeps offsets from overflowing.
    for (std::size_t slot = 0; slot < lives_.size(); ++slot) {
      Block& life = lives_[slot];
      if (!in_arena(slot)) life.size = 0;
      if (!budget_.covers(life.size) || !unshared.spend(life.size)) return too_large(life.first);
    }
    const std::size_t size = place_blocks(lives_);
    for (std::size_t slot = 0; slot < lives_.size(); ++slot) {
      const Block& life = lives_[slot];
      if (!budget_.covers(life.offset + life.size)) return too_large(life.first);
      if (in_arena(slot)) program_.slots[slot].at = life.offset;
    }
    for (std::size_t slot = lives_.size(); slot-- > 0;) {
      const auto [root, offset] = nesting_.find(slot);
      program_.slots[slot] = {program_.slots[root].space, program_.slots[root].at, program_.slots[slot].size, offset};
    }
    program_.arena_size = size == 0 ? 0 : size + cache_line - 1;
    return {};
  }

  Graph graph_;
  SizeLimits limits_;
  Budget budget_;
  bool share_pieces_;
  Program program_;
  Nesting nesting_;
  std::vector<std::vector<std::size_t>> last_readers_;  // For each output of each node.
  std::vector<Block> lives_;                            // One for each slot.
  std::size_t tensors_ = 0;
};

}  // namespace lanewise::detail
