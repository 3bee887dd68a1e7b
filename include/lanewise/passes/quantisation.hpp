// Replaces dequantise, a float node and quantise by the same node on the quantised values. ONNX writes a quantised
// model in that three-node form.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "lanewise/passes/match.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/convert.hpp"
#include "lanewise/spec/reshape.hpp"
#include "lanewise/spec/transpose.hpp"

namespace lanewise::detail {

// The node that makes `edge`, if it is a conversion that keeps the order of the elements. Otherwise null.
inline const Vertex* dtype_conversion(Edge edge) {
  const Vertex* const convert = producer<ConvertSpec>(edge);
  if (convert == nullptr) return nullptr;
  const Recipe& recipe = convert->node.recipe;
  return recipe.result.layout.empty() || recipe.result.layout == recipe.data.layout ? convert : nullptr;
}

// The same operation on inputs of another dtype.
inline Edge retyped(Graph& graph, const Vertex& vertex, const std::vector<Edge>& inputs,
                    std::vector<AnyParams> params = {}) {
  Node node = vertex.node;
  node.params = std::move(params);
  node.recipe.data.dtype = node.recipe.result.dtype = nullptr;
  return graph.add(std::move(node), inputs);
}

inline Vertex* rearrangement(Edge edge) {
  return producer<ReshapeSpec>(edge) != nullptr ? edge.from : producer<TransposeSpec>(edge);
}

// The quantised tensor that a float tensor was converted from, or null. Any reshapes and transposes since the
// conversion are repeated on the quantised tensor.
inline Edge quantised_source(Graph& graph, Edge edge, int depth = pattern_depth) {
  if (const Vertex* const convert = dtype_conversion(edge))
    return convert->inputs[0].info().kind() == DtypeKind::affine ? convert->inputs[0] : Edge();
  const Vertex* const mover = depth > 0 ? rearrangement(edge) : nullptr;
  return mover != nullptr ? retyped(graph, *mover, {quantised_source(graph, mover->inputs[0], depth - 1)}) : Edge();
}

// A layer whose weights are floats stays in F32, since its model did not ask for them to be quantised.
inline bool may_quantise(const Vertex& vertex) {
  const Operation& operation = vertex.operation();
  const bool float_layer =
      !operation.constants.empty() && operation.constants[0].info().is<F32>() && !operation.traits().in_place;
  return vertex.node.outputs.size() == 1 && operation.traits().data != 0 && !float_layer &&
         !operation.is<ConvertSpec>() && !operation.is<CastSpec>();
}

// Computes a float tensor that has only one reader directly in the dtype and parameters of `wanted`. Null if its node
// cannot run on quantised inputs.
inline Edge quantised_result(Graph& graph, Edge edge, const Description& wanted, int depth = pattern_depth) {
  Vertex* const vertex = producer(edge);
  if (vertex == nullptr || edge.readers() != 1 || !may_quantise(*vertex)) return {};
  if (depth > 0 && rearrangement(edge) != nullptr) {
    if (const Edge x = quantised_result(graph, vertex->inputs[0], wanted, depth - 1))
      return retyped(graph, *vertex, {x});
  }
  std::vector<Edge> inputs = vertex->inputs;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (!vertex->operation().traits().is_data(k)) continue;
    inputs[k] = quantised_source(graph, inputs[k]);
    if (!inputs[k] || inputs[k].info().dtype != wanted.dtype) return {};
  }
  const Edge result = retyped(graph, *vertex, inputs, {wanted.params});
  if (!result || result.info().dtype != wanted.dtype || result.info().params != wanted.params) return {};
  Graph::swap_names(*vertex, *result.from);
  return result;
}

inline void fuse_quantisation(Graph& graph, Vertex& vertex) {
  const Description wanted = vertex.output().info();
  const Edge reals = vertex.inputs[0];
  if (dtype_conversion(vertex.output()) == nullptr || wanted.kind() != DtypeKind::affine || !reals.info().is<F32>())
    return;
  const Edge source = quantised_source(graph, reals);
  const bool same = source && source.info().dtype == wanted.dtype && source.info().params == wanted.params;
  substitute(graph, vertex, same ? source : quantised_result(graph, reals, wanted));
}

}  // namespace lanewise::detail
