// Chooses how each quantised tensor is stored: its parameters, and the factors of its channels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "lanewise/quantise/equalising.hpp"

namespace lanewise::detail {

// stored = quantise(real * factors[channel], params). If `factors` is empty, every factor is 1.
struct Encoding {
  AnyParams params{};
  std::span<const float> factors{};
};

// If only an activation reads the tensor, the interval outside which that activation is flat, to within a small part of
// a step. Otherwise no limits.
inline Clamp values_that_matter(Edge tensor) {
  using enum ActivationKind;
  if (tensor.readers() != 1) return {};
  const auto* const options = tensor.from->uses[tensor.output][0].reader->node.options<ActivationOptions>();
  if (options == nullptr || options->alpha.value_or(1) != 1) return {};
  switch (options->kind) {
    case sigmoid: return {-10, 10};
    case tanh: return {-5, 5};
    case hard_swish: return {.min = -3};
    case gelu:
    case gelu_tanh: return {.min = -5};
    case silu:
    case mish: return {.min = -10};
    default: return {};
  }
}

// Narrows the range of each tensor that only a quantised activation reads. Saturating where the activation is flat does
// no harm, and the narrower range gives finer steps.
inline void trim_flat_ends(const Graph& graph, const PrecisionMap& fastest, PerTensor<ChannelRanges>& ranges) {
  for (const Vertex* const vertex : graph.order()) {
    if (!vertex->operation().is<ActivationSpec>() || !fastest.quantises(*vertex)) continue;
    const Clamp kept = values_that_matter(vertex->inputs[0]);
    for (std::vector<float>* const ends : {&ranges[vertex->inputs[0]].least, &ranges[vertex->inputs[0]].greatest}) {
      for (float& end : *ends) end = std::clamp(end, kept.min, kept.max);
    }
  }
}

class Encodings {
 public:
  Encodings(const Graph& graph, const PerTensor<ChannelRanges>& ranges, const PrecisionMap& fastest,
            const QuantiseOptions& options)
      : graph_(graph), options_(options), equalising_(graph, ranges, fastest), histograms_(graph) {
    for (Vertex* const vertex : graph.order()) {
      if (!fastest.quantises(*vertex)) continue;
      for (const Edge tensor : typed_tensors(*vertex)) {
        const std::span<const float> factors = equalising_.factors(tensor);
        histograms_[tensor].plain.emplace(ranges[tensor].whole());
        if (!factors.empty()) histograms_[tensor].equalised.emplace(ranges[tensor].whole(factors));
      }
    }
  }

  // Whether `count` must be shown the samples before `choose` is called.
  bool needs_counts() const { return options_.ranges != RangeRule::min_max; }

  void count(Edge tensor, std::span<const float> values) {
    auto& [plain, equalised] = histograms_[tensor];
    if (plain) plain->count(values, std::vector<float>(channel_count(tensor), 1));
    if (equalised) equalised->count(values, equalising_.factors(tensor));
  }

  // Tensors that are concatenated, max-pooled or only moved share their parameters. `selection` may quantise only nodes
  // that the constructor's `fastest` quantises.
  PerTensor<Encoding> choose(const PrecisionMap& selection) {
    const PerTensor<std::span<const float>> factors = equalising_.factors(selection);
    TensorSets sharing(graph_);
    PerTensor<bool> is_stored(graph_);
    for (Vertex* const vertex : graph_.order()) {
      if (!selection.quantises(*vertex)) continue;
      if (only_moves(*vertex)) sharing.merge(typed_tensors(*vertex));
      for (const Edge tensor : typed_tensors(*vertex)) is_stored[tensor] = true;
    }
    std::vector<Edge> stored;
    PerTensor<Sharers> sharers(graph_);
    for (Vertex* const vertex : graph_.order()) {
      for (const Edge tensor : edges_from(*vertex)) {
        if (!is_stored[tensor]) continue;
        stored.push_back(tensor);
        sharers[sharing.leader(tensor)].emplace_back(vertex->position, tensor.output, !factors[tensor].empty());
      }
    }
    PerTensor<Encoding> encodings(graph_);
    for (const Edge tensor : stored) {
      const auto [known, is_new] = chosen_.try_emplace(sharers[sharing.leader(tensor)]);
      if (is_new) known->second = range_of(known->first).params(*options_.dtype);
      encodings[tensor] = {known->second, factors[tensor]};
    }
    return encodings;
  }

 private:
  // Tensors that share parameters. Each is given by its node's position, its output number, and whether it has factors.
  using Sharers = std::vector<std::tuple<std::size_t, std::size_t, bool>>;

  struct Histograms {
    std::optional<Histogram> plain, equalised;
  };

  // The range for tensors that share parameters. If all are constants, none of it is cut off, since every value is
  // known.
  ValueRange range_of(const Sharers& sharers) const {
    std::vector<const Histogram*> parts;
    ValueRange whole;
    bool varies = false;
    for (const auto& [position, output, has_factors] : sharers) {
      const Edge tensor = graph_.order()[position]->output(output);
      const std::optional<Histogram>& own = has_factors ? histograms_[tensor].equalised : histograms_[tensor].plain;
      if (!own) continue;
      parts.push_back(&*own);
      whole.cover(own->range());
      varies = varies || tensor.constant() == nullptr;
    }
    if (!needs_counts() || !varies) return whole;
    Histogram all(whole);
    for (const Histogram* const part : parts) all.absorb(*part);
    return options_.ranges == RangeRule::percentile ? all.within_percentile(options_.percentile)
                                                    : all.with_least_error(*options_.dtype);
  }

  const Graph& graph_;
  const QuantiseOptions& options_;
  Equalising equalising_;
  PerTensor<Histograms> histograms_;
  std::map<Sharers, AnyParams> chosen_;  // A cache: many selections are tried, and most sets of tensors recur.
};

}  // namespace lanewise::detail
