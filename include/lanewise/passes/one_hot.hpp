// A fully connected layer on cast(labels == [0, 1, 2, ...]), which is how JAX writes one-hot rows, picks one column of
// its weights for each label. So it becomes a gather from a table.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "lanewise/passes/indices.hpp"
#include "lanewise/passes/match.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/compare.hpp"
#include "lanewise/spec/fully_connected.hpp"

namespace lanewise::detail {

// Matches cast(labels == [0, 1, 2, ...]), and returns the labels, of which there is one for each row.
inline Edge one_hot_labels(Edge rows) {
  const Vertex* const cast = producer<CastSpec>(rows);
  const Vertex* const compare = cast != nullptr ? producer<CompareSpec>(cast->inputs[0]) : nullptr;
  if (compare == nullptr || compare->node.options<CompareOptions>()->kind != CompareKind::equal) return {};
  const auto [labels, classes] = Operands{compare->inputs[0], compare->inputs[1]}.constant_last();
  const std::size_t rank = rows.rank(), count = rows.info().shape[rank - 1];
  if (classes.constant() == nullptr || !is_one_of<I32, I64>(classes.info()) || classes.shape().elements() != count ||
      with_rank(classes.shape(), rank)[rank - 1] != count || with_rank(labels.shape(), rank)[rank - 1] != 1)
    return {};
  for (std::size_t i = 0; i < count; ++i) {
    if (integer_at(*classes.constant(), i) != static_cast<std::int64_t>(i)) return {};
  }
  return labels;
}

// Row i of the table is the layer's output for class i, and an extra last row is the bias alone. Labels that are out of
// range are clamped to -1 or to the number of classes, and both of those pick the last row.
inline void look_up_one_hot(Graph& graph, Vertex& layer) {
  if (producer<FullyConnectedSpec>(layer.output()) == nullptr || !layer.output().info().is<F32>()) return;
  const auto [weights, bias, options] = layer.operation().arguments<FullyConnectedSpec>();
  const Edge labels = options.last_axis || layer.inputs[0].rank() == 2 ? one_hot_labels(layer.inputs[0]) : Edge();
  if (!labels) return;
  Checker check("look_up_one_hot");
  const Filter filter = filter_of(check, weights, 2);
  const std::size_t classes = filter.inputs.extent, outputs = filter.outputs.extent;
  // The number of classes must be exact as a float, since it becomes a clamp's limit. The table should also be no
  // larger than the one-hot input that it replaces.
  if (classes >= 1 << 24 || outputs > labels.info().shape.elements()) return;
  FilterReader reader({}, filter, weights, bias, nullptr);
  std::vector<float> table((classes + 1) * outputs);
  for (std::size_t o = 0; o < outputs; ++o) {
    const Channel channel = reader.read(o);
    for (std::size_t i = 0; i <= classes; ++i) {
      const float sum = static_cast<float>(channel.bias) + (i < classes ? channel.taps[i] : 0);
      if (!is_finite(sum)) return;
      table[i * outputs + o] = std::clamp(sum, options.clamp.min, options.clamp.max);
    }
  }
  const std::string& name = layer.node.name;
  const ActivationOptions within{ActivationKind::clamp, {-1, static_cast<float>(classes)}};
  const Edge rows = graph.add(name + "/labels", Operation::of<ActivationSpec>(within), {labels});
  const Edge values = graph.add(name + "/table", Constant(view(TensorInfo<F32>({classes + 1, outputs}), table)));
  const Edge flat = reshaped(graph, name, rows, {labels.shape().elements()});
  substitute_reshaped(graph, layer, graph.add(name + "/gather", Operation::of<GatherSpec>(), {values, flat}));
}

}  // namespace lanewise::detail
