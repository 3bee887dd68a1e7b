// Makes one node of an integer product, the cast of its sums, their scale and their bias, which is how ONNX writes a
// dynamically quantised layer. It keeps the product's name.
#pragma once

#include <cstddef>
#include <vector>

#include "lanewise/passes/biases.hpp"
#include "lanewise/passes/moving.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/scaled_fully_connected.hpp"

namespace lanewise::detail {

// Whether an operand has one value for each position along the last axis of `result`.
inline bool is_per_column(Edge operand, Edge result) {
  const Dims shape = result.shape();
  const std::size_t columns = shape.back().largest();
  return operand.shape().elements() == columns && repeats_within(operand.shape(), shape, columns);
}

inline void scale_product(Graph& graph, Vertex& vertex, const Operands& factors) {
  const auto [reals, scale] = factors;
  const Vertex* const cast = producer<CastSpec>(reals);
  Vertex* const product = cast != nullptr ? producer<IntegerFullyConnectedSpec>(cast->inputs[0]) : nullptr;
  if (product == nullptr || product->readers != 1 || cast->readers != 1 || product->inputs.size() != 3) return;
  if (cast->node.options<CastOptions>()->precision != Precision::full) return;
  if (reals.shape() != vertex.output().shape() || (scale.shape().elements() != 1 && !is_per_column(scale, reals)))
    return;
  Node node = product->node;
  node.recipe.operation = Operation::of<ScaledFullyConnectedSpec>({}, product->operation().constants);
  node.recipe.result = {};
  std::vector<Edge> inputs = product->inputs;
  inputs.push_back(reshaped(graph, vertex.node.name, scale, {scale.info().shape.elements()}));
  const Edge scaled = graph.add(std::move(node), inputs);
  if (!scaled) return;
  Graph::swap_names(*product, *scaled.from);
  graph.replace(vertex.output(), scaled);
}

inline void fuse_scaled_product(Graph& graph, Vertex& vertex) {
  if (const Operands factors = operands(vertex.output(), ElementwiseKind::multiply))
    return scale_product(graph, vertex, producer<CastSpec>(factors.a) != nullptr ? factors : factors.swapped());
  const auto [sums, bias] = operands(vertex.output(), ElementwiseKind::add).constant_last();
  Vertex* const layer = producer<ScaledFullyConnectedSpec>(sums);
  if (layer == nullptr || layer->readers != 1 || bias.constant() == nullptr) return;
  if (sums.shape() != vertex.output().shape() || !is_per_column(bias, sums)) return;
  std::vector<Constant>& weights = layer->operation().constants;
  if ((weights.size() > 1 && weights[1].present()) ||
      !layer->node.options<ScaledFullyConnectedSpec::Options>()->steps.empty())
    return;
  weights = {weights[0], bias.constant()->described_as(TensorInfo<F32>({bias.info().shape.elements()}))};
  graph.replace(vertex.output(), sums);
}

}  // namespace lanewise::detail
