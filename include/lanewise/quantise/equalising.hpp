// Gives each channel of a quantised tensor a scale of its own, with kernels that know only one scale for a tensor.
//
// If one channel reaches 100 and another 1, the second gets two or three of the 256 steps. So the layer that makes the
// tensor multiplies that channel's weights and bias by a factor such as 64, and the layers that read the tensor divide
// their weights for that channel by the same factor. Nodes in between carry the factor if f(k * x) = k * f(x), as ReLU,
// pools and sums of two tensors do. Where the tensor is converted to or from F32, a multiplication applies or removes
// the factors.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "lanewise/quantise/selection.hpp"
#include "lanewise/spec/pad.hpp"
#include "lanewise/spec/reduce.hpp"
#include "lanewise/spec/resize.hpp"

namespace lanewise::detail {

// Whether a clamp can be applied unchanged to values that have factors. A lower limit of 0 can. So can a positive upper
// limit with it, such as ReLU6's, because no factor takes a channel beyond the greatest value seen in its tensor.
inline bool commutes_with_factors(const Clamp& clamp) { return is_open(clamp) || clamp.min == 0; }

// The tensors of a node that can all be multiplied by the same factors without changing what the node computes.
inline std::vector<Edge> tensors_carrying_factors(Vertex& vertex) {
  if (!vertex.is_operation()) return {};
  const Operation& operation = vertex.operation();
  const Edge x = vertex.inputs[0], y = vertex.output();
  const auto is_like_output = [&](Edge input) {
    return input.constant() == nullptr && channel_count(input) == channel_count(y);
  };
  if (const auto* const arithmetic = operation.options<ElementwiseOptions>()) {
    using enum ElementwiseKind;
    const Edge other = vertex.inputs[1];
    if (!commutes_with_factors(arithmetic->clamp)) return {};
    if ((arithmetic->kind == add || arithmetic->kind == subtract) && is_like_output(x) && is_like_output(other))
      return {y, x, other};
    // A gate, as in squeeze and excitation, is smaller than what it multiplies.
    const Edge whole = x.shape() == y.shape() ? x : other;
    const bool gated = arithmetic->kind == multiply && x.shape() != other.shape() && whole.shape() == y.shape();
    return gated && is_like_output(whole) ? std::vector{y, whole} : std::vector<Edge>();
  }
  bool carries = operation.is<ReshapeSpec>();
  const std::size_t last = std::max<std::size_t>(x.rank(), 1) - 1;
  if (is_any_of<Pool2dSpec, ResizeSpec>(operation)) {
    carries = vertex.node.recipe.data.layout == NHWC::name;
  } else if (const auto* const activation = operation.options<ActivationOptions>()) {
    const std::optional<Clamp> clamp = operation.as_clamp();
    carries = clamp ? commutes_with_factors(*clamp) : activation->kind == ActivationKind::leaky_relu;
  } else if (const auto* const pad = operation.options<PadOptions>()) {
    carries = is_constant_border(*pad) && pad->value == 0 && operation.varying.empty();
  } else if (const auto* const reduce = operation.options<ReduceOptions>()) {
    Checker check("quantise");
    carries = reduce->kind <= ReduceKind::min && (axis_bits(check, reduce->axes, x.info().shape) >> last & 1U) == 0;
  }
  return carries && is_like_output(x) ? std::vector{y, x} : std::vector<Edge>();
}

// The tensors of a layer that can each have any factors, because its weights can be scaled to match.
inline std::vector<Edge> tensors_absorbing_factors(Vertex& vertex) {
  if (!FloatWeights::held_by(vertex) || !FloatWeights::has_channels_last(vertex)) return {};
  if (!commutes_with_factors(*vertex.operation().clamp())) return {vertex.inputs[0]};
  return {vertex.inputs[0], vertex.output()};
}

class Equalising {
 public:
  // Tensors share factors if a node that `fastest` quantises carries the factors between them. So the factors are valid
  // for any selection that quantises a subset of those nodes.
  Equalising(const Graph& graph, const PerTensor<ChannelRanges>& ranges, const PrecisionMap& fastest)
      : graph_(graph), ranges_(ranges), leaders_(graph), factors_(graph) {
    TensorSets sets(graph);
    for (Vertex* const vertex : graph.order()) {
      if (fastest.quantises(*vertex)) sets.merge(tensors_carrying_factors(*vertex));
    }
    PerTensor<std::vector<Edge>> members(graph);
    for (Vertex* const vertex : graph.order()) {
      for (const Edge tensor : edges_from(*vertex)) members[leaders_[tensor] = sets.leader(tensor)].push_back(tensor);
    }
    for (Vertex* const vertex : graph.order()) {
      for (const Edge tensor : edges_from(*vertex)) factors_[tensor] = choose_factors(members[tensor], fastest);
    }
  }

  // A tensor's factors if no quantised node blocks them. They are empty if equalising would gain too little.
  std::span<const float> factors(Edge tensor) const { return factors_[leaders_[tensor]]; }

  // The factors that each tensor has with this selection. A quantised node that neither carries nor absorbs factors,
  // such as SiLU, blocks them for its own tensors and for all tensors that share factors with those.
  PerTensor<std::span<const float>> factors(const PrecisionMap& selection) const {
    PerTensor<bool> blocked(graph_);
    for (Vertex* const vertex : graph_.order()) {
      if (!selection.quantises(*vertex)) continue;
      const std::vector<Edge> free =
          is_product(*vertex) ? tensors_absorbing_factors(*vertex) : tensors_carrying_factors(*vertex);
      for (const Edge tensor : typed_tensors(*vertex)) {
        if (std::ranges::find(free, tensor) == free.end()) blocked[leaders_[tensor]] = true;
      }
    }
    PerTensor<std::span<const float>> all(graph_);
    for (Vertex* const vertex : graph_.order()) {
      for (const Edge tensor : edges_from(*vertex)) {
        if (!blocked[leaders_[tensor]]) all[tensor] = factors(tensor);
      }
    }
    return all;
  }

 private:
  // A channel is scaled to leave room for values this many times its greatest so far.
  static constexpr float headroom = 1.5F;

  // Raises shares[c] to the largest |weight| on channel c in the layers that read the tensor, as a fraction of the
  // largest |weight| of the same output. Dividing a channel's weights by a factor leaves them fewer steps. Depthwise
  // layers lose nothing by that, since each channel's weights have their own scale, so they are left out.
  static void cover_weights(Edge tensor, const PrecisionMap& fastest, std::vector<float>& shares) {
    for (const Use& use : tensor.from->uses[tensor.output]) {
      if (!fastest.quantises(*use.reader) || tensors_absorbing_factors(*use.reader).empty()) continue;
      const FloatWeights weights(*use.reader);
      if (weights.filter.inputs.extent == 1) continue;
      shares.resize(channel_count(tensor));
      for (std::size_t o = 0; o < weights.filter.outputs.extent; ++o) {
        float largest = std::numeric_limits<float>::min();
        weights.for_each(o,
                         [&](std::size_t i, std::size_t) { largest = std::max(largest, std::abs(weights.values[i])); });
        weights.for_each(o, [&](std::size_t i, std::size_t c) {
          shares[c] = std::max(shares[c], std::abs(weights.values[i]) / largest);
        });
      }
    }
  }

  // room[c] is the largest factor that keeps channel c within its tensor's range. This function lowers room[c] to at
  // most the tensor's magnitude divided by the channel's. A rectified channel may have been nearly 0 in the samples by
  // chance, so it is assumed to add to the next layers at least 1/64 of what the strongest channel adds. What channel c
  // adds is its magnitude times shares[c], from `cover_weights`.
  static void limit_room(const ChannelRanges& ranges, std::span<const float> shares, std::vector<float>& room) {
    const auto share = [&](std::size_t c) { return shares.empty() ? 1 : std::max(shares[c], 0x1p-40F); };
    float strongest = 0;
    for (std::size_t c = 0; c < room.size(); ++c) strongest = std::max(strongest, ranges.of(c).magnitude() * share(c));
    const float whole = ranges.whole().magnitude();
    for (std::size_t c = 0; c < room.size(); ++c) {
      const float seen = ranges.of(c).magnitude(), assumed = ranges.least[c] == 0 ? strongest / share(c) / 64 : 0;
      room[c] = std::min(room[c], seen == 0 ? 1 : std::max(whole / std::max(seen, assumed), 1.0F));
    }
  }

  // A factor gives a channel's data more steps, but leaves fewer to the weights that read it. Where there are such
  // weights, the difference between channels is split evenly between data and weights: the factor is proportional to
  // sqrt(room * share), as in SmoothQuant.
  std::vector<float> choose_factors(const std::vector<Edge>& tensors, const PrecisionMap& fastest) const {
    const auto is_known = [&](Edge tensor) { return tensor.constant() == nullptr && ranges_[tensor].knows_channels(); };
    if (tensors.empty() || !std::ranges::all_of(tensors, is_known)) return {};
    std::vector<float> shares, room(channel_count(tensors[0]), 0x1p30F);
    for (const Edge tensor : tensors) cover_weights(tensor, fastest, shares);
    for (const Edge tensor : tensors) limit_room(ranges_[tensor], shares, room);

    std::vector<float> factors = room;
    // The largest common multiplier that keeps every factor within its channel's room.
    float gain = shares.empty() ? 1 : std::numeric_limits<float>::max();
    for (std::size_t c = 0; c < shares.size(); ++c) {
      factors[c] = std::sqrt(room[c] * shares[c]);
      if (factors[c] > 0) gain = std::min(gain, room[c] / factors[c]);
    }
    for (std::size_t c = 0; c < factors.size(); ++c)
      factors[c] = std::max(std::min(factors[c] * gain, room[c] / headroom), 1.0F);
    const double mean = std::accumulate(factors.begin(), factors.end(), 0.0) / static_cast<double>(factors.size());
    return mean >= 1.5 ? factors : std::vector<float>();
  }

  const Graph& graph_;
  const PerTensor<ChannelRanges>& ranges_;
  PerTensor<Edge> leaders_;
  PerTensor<std::vector<float>> factors_;  // Stored only for the leader of each set of tensors.
};

}  // namespace lanewise::detail
