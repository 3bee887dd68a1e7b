// When a constant must stay out of a layer's weights and bias.
//
// A layer's sum starts from its bias, so an offset that is folded into the bias rounds every partial sum to the
// offset's precision, where the graph rounded once. That matters only if the offset cancels, against the sum or in a
// later node, or if the sum was exact. What is not folded still runs as a step of the layer.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "lanewise/net/passes/match.hpp"
#include "lanewise/spec/counter.hpp"

namespace lanewise::detail {

// Floats below this are at most 4e-6 apart.
inline constexpr double largest_folded_offset = 64;

// Whether a layer's sums may be exact, because its weights are equal or whole numbers.
inline bool counts(const Operation& layer) { return has_counter(layer.constants[0].weights()); }

// x + sign * values, where the values are constant. They are empty if a node is anything else.
struct Offset {
  std::span<const float> values;
  float sign = 1;
};

// For c - x, it is the offset of x - c.
inline Offset offset_of(const Vertex& vertex) {
  const auto* const options = vertex.node.options<ElementwiseOptions>();
  if (options == nullptr || !vertex.node.outputs[0].is<F32>()) return {};
  const bool adds = options->kind == ElementwiseKind::add;
  const Constant* const constant = Operands{vertex.inputs[0], vertex.inputs[1]}.constant_last().b.constant();
  if (constant == nullptr || (!adds && options->kind != ElementwiseKind::subtract)) return {};
  return {constant->values<float>(), adds ? 1.0F : -1.0F};
}

// Whether a node adds or subtracts a constant that is large, or that the next node takes away again.
inline bool may_cancel(const Vertex& vertex) {
  const Offset own = offset_of(vertex);
  const auto is_large = [](float value) { return static_cast<double>(std::abs(value)) > largest_folded_offset; };
  if (std::ranges::any_of(own.values, is_large)) return true;
  if (std::ranges::all_of(own.values, [](float value) { return value == 0; })) return false;
  return std::ranges::any_of(vertex.uses[0], [&](const Use& use) {
    const Offset next = offset_of(*use.reader);
    for (std::size_t i = 0; i < next.values.size(); ++i) {
      if (next.sign * next.values[i] != -own.sign * own.values[i % own.values.size()]) return false;
    }
    return !next.values.empty();
  });
}

}  // namespace lanewise::detail
