// When a constant must stay out of a layer's weights and bias.
//
// A layer's sum starts from its bias. If an offset is folded into the bias, every partial sum is rounded to the
// offset's precision, whereas the original graph rounded to that precision only once. The difference matters only if
// the offset cancels, against the sum or in a later node, or if the sum was exact. Likewise, folding a scale changes
// the sum by a rounding error, and after a large subtraction that error can be all that is left. Arithmetic that is not
// folded still runs as a step of the layer.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "lanewise/passes/match.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/counter.hpp"
#include "lanewise/spec/reshape.hpp"
#include "lanewise/spec/transpose.hpp"

namespace lanewise::detail {

// Floats below this are at most 4e-6 apart.
inline constexpr double largest_folded_offset = 64;

// Whether a layer's sums may be exact, because some output channel's weights are whole numbers or small multiples of
// one number, as in [1, 2, 1] / 16.
inline bool counts(const Operation& layer) { return has_counter(layer.constants[0].view()); }

inline double largest_magnitude(std::span<const float> values) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

inline bool has_large(std::span<const float> offsets) { return largest_magnitude(offsets) > largest_folded_offset; }

// An F32 node that adds, subtracts, multiplies by or divides by a constant. For any other node, `values` is empty.
struct ConstantStep {
  explicit ConstantStep(const Vertex& vertex) {
    using enum ElementwiseKind;
    const auto* const options = vertex.node.options<ElementwiseOptions>();
    if (options == nullptr || !vertex.node.outputs[0].is<F32>()) return;
    const Constant* const constant = Operands{vertex.inputs[0], vertex.inputs[1]}.constant_last().b.constant();
    kind = options->kind;
    reversed = vertex.inputs[0].constant() != nullptr;
    if (constant != nullptr && (adds() || kind == multiply || (kind == divide && !reversed)))
      values = constant->values<float>();
  }

  bool adds() const { return kind == ElementwiseKind::add || kind == ElementwiseKind::subtract; }

  // The result of the step for each of `offsets`. The constant's values repeat if there are fewer of them.
  std::vector<float> applied_to(std::vector<float> offsets) const {
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const float x = offsets[i], c = values[i % values.size()];
      if (kind == ElementwiseKind::add) offsets[i] = x + c;
      else if (kind == ElementwiseKind::subtract) offsets[i] = reversed ? c - x : x - c;
      else if (kind == ElementwiseKind::multiply) offsets[i] = x * c;
      else if (c != 0) offsets[i] = x / c;
    }
    return offsets;
  }

  std::span<const float> values;
  ElementwiseKind kind = ElementwiseKind::add;
  bool reversed = false;  // Whether the constant is the first operand.
};

// Whether a node can pass a large value on unchanged: a reshape, a transpose, or an unbounded activation.
inline bool keeps_offsets(const Vertex& vertex) {
  using enum ActivationKind;
  if (!vertex.operation().is<ActivationSpec>())
    return vertex.operation().is<ReshapeSpec>() || vertex.operation().is<TransposeSpec>();
  const ActivationKind kind = vertex.node.options<ActivationOptions>()->kind;
  return kind != sigmoid && kind != tanh && kind != hard_sigmoid && kind != softsign;
}

// Whether one of the next few nodes adds or subtracts a constant that is large, or that shrinks `offsets` to less than
// an eighth of their size. `offsets` are the constants that have been added to this node's result.
inline bool cancels_later(const Vertex& vertex, const std::vector<float>& offsets = {}, int depth = pattern_depth) {
  if (depth == 0) return false;
  return std::ranges::any_of(vertex.uses[0], [&](const Use& use) {
    const Vertex& next = *use.reader;
    const ConstantStep step(next);
    if (step.values.empty()) return keeps_offsets(next) && cancels_later(next, offsets, depth - 1);
    const std::vector<float> left = step.applied_to(offsets);
    if (step.adds() && (has_large(step.values) || 8 * largest_magnitude(left) < largest_magnitude(offsets)))
      return true;
    return cancels_later(next, left, depth - 1);
  });
}

// Whether a node's arithmetic with a constant must stay out of the layer before it.
inline bool may_cancel(const Vertex& vertex) {
  const ConstantStep own(vertex);
  if (own.values.empty() || !own.adds()) return cancels_later(vertex);
  return has_large(own.values) || cancels_later(vertex, own.applied_to(std::vector<float>(own.values.size())));
}

}  // namespace lanewise::detail
