// Replaces element-wise nodes from one 8-bit tensor to another by one lookup table, even if they go through floats.
//
// The table comes from running those very nodes on all 256 values, so the results do not change.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/passes/biases.hpp"
#include "lanewise/passes/quantisation.hpp"
#include "lanewise/spec/chain.hpp"

namespace lanewise::detail {

inline bool holds_bytes(Edge edge) { return edge.info().kind() == DtypeKind::affine && edge.info().element_size == 1; }

// The node that makes a tensor, if it is of a kind that can become steps of a chain.
inline Vertex* pointwise(Edge edge) {
  Vertex* const vertex = producer(edge);
  return vertex != nullptr && is_any_of<ActivationSpec, UnarySpec, ElementwiseSpec, ChainSpec>(vertex->operation())
             ? vertex
             : nullptr;
}

class Tabulation {
 public:
  // Tabulates up to `most_nodes` nodes, working back from `result`.
  Tabulation(Edge result, int most_nodes) : shape_(result.shape()), most_nodes_(most_nodes) {
    const auto values = holds_bytes(result) && shape_.elements().most() > 1 ? values_of(result) : std::nullopt;
    if (!values || nodes == 0 || source.info().dtype != result.info().dtype) return;
    const std::span<const std::uint8_t> table = values->values<std::uint8_t>();
    step = {.kind = StepKind::table, .table = {table.begin(), table.end()}, .params = source.info().affine()};
  }

  // The step that looks up each byte of the result from the byte of `source`, an 8-bit tensor. Empty if there is no
  // such lookup table, as when the result depends on another tensor too.
  std::optional<ChainStep> step;
  Edge source;
  int nodes = 0;

 private:
  static Description flat(Edge edge, std::size_t size) {
    return edge.info().with_shape({size}).with_layout(Plain::name);
  }

  // Whether the node that makes `edge` is one of those that the lookup table replaces. If it is not, `edge` must be
  // `source`, the 8-bit tensor whose bytes index the table. The search goes back past an intermediate 8-bit tensor only
  // if that tensor has one reader, and the node that makes it has only one input that is not constant.
  bool looks_through(Edge edge) const {
    if (nodes == most_nodes_ || edge.shape() != shape_) return false;
    if (pointwise(edge) == nullptr && dtype_conversion(edge) == nullptr) return false;
    const auto varies = [](Edge input) { return input.constant() == nullptr; };
    return nodes == 0 || !holds_bytes(edge) ||
           (edge.readers() == 1 && std::count_if(edge.from->inputs.begin(), edge.from->inputs.end(), varies) == 1);
  }

  // What `edge` holds for each of the 256 values of a byte of `source`. A constant gives its one element instead.
  std::optional<Constant> values_of(Edge edge) {
    if (const Constant* const constant = edge.constant())
      return edge.shape().elements() == 1 ? std::optional(constant->described_as(flat(edge, 1))) : std::nullopt;
    if (!looks_through(edge)) return every_value(edge);
    ++nodes;
    std::vector<Constant> inputs;
    std::vector<Description> infos;
    std::vector<const void*> data;
    for (const Edge& input : edge.from->inputs) {
      const std::optional<Constant> values = values_of(input);
      if (!values) return std::nullopt;
      inputs.push_back(*values);
      infos.push_back(values->info());
      data.push_back(values->bytes().data());
    }
    const Node node{.name = {}, .outputs = {flat(edge, 256)}, .recipe = edge.from->node.recipe};
    const Implementation* const implementation = find_implementation(node, infos);
    const auto results = implementation != nullptr ? Evaluation(node, *implementation, infos).run(data) : std::nullopt;
    return results ? std::optional((*results)[0]) : std::nullopt;
  }

  std::optional<Constant> every_value(Edge edge) {
    if (!holds_bytes(edge) || edge.shape() != shape_ || (source && source != edge)) return std::nullopt;
    source = edge;
    std::array<std::uint8_t, 256> values{};
    std::iota(values.begin(), values.end(), std::uint8_t{0});
    return Constant(flat(edge, values.size()), std::as_bytes(std::span(values)));
  }

  Dims shape_;
  int most_nodes_;
};

inline void tabulate_bytes(Graph& graph, Vertex& vertex) {
  const Edge result = vertex.output();
  const Tabulation table(result, 4 * pattern_depth);
  if (!table.step || table.nodes < 2) return;
  const Edge chain = graph.add(vertex.node.name, Operation::of<ChainSpec>({{*table.step}}), {table.source},
                               {.params = {result.info().params}});
  if (!chain) return;
  Graph::swap_names(vertex, *chain.from);
  graph.replace(result, chain);
}

}  // namespace lanewise::detail
