// Runs the float network on samples, and passes the values of each of its F32 tensors to a callback.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "lanewise/kernels/reduction/column_summary.hpp"
#include "lanewise/quantise/sample_set.hpp"
#include "lanewise/quantise/sample_survey.hpp"
#include "lanewise/quantise/tensors.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

class Observing {
 public:
  using Observer = std::function<void(Edge, std::span<const float>)>;

  // `network` must be `graph` compiled with no passes, so that both have their nodes in the same order, inputs first.
  Observing(const Graph& graph, const CompiledNetwork& network, SampleSet& samples)
      : graph_(graph), network_(network), samples_(samples) {}

  // Checks every sample, and summarises the channels of each tensor over the samples that give ranges.
  Failure summarise(PerTensor<ChannelRanges>& ranges) const {
    const Observer cover = [&](Edge tensor, std::span<const float> values) {
      add_rows(ranges[tensor], values, channel_count(tensor));
    };
    show_constants(cover);
    SampleRun floats(network_);
    SampleSurvey survey(network_);
    Failure failure = samples_.for_each(samples_.all, [&](std::size_t number, const Sample& sample) {
      const bool gives_ranges = std::ranges::binary_search(samples_.ranging, number), masks = has_infinity(sample);
      const Vertex* poisoned = nullptr;
      Failure fault = run(floats, sample, [&](Edge tensor, std::span<const float> values) {
        if (gives_ranges) cover(tensor, values);
        if (masks && poisoned == nullptr) poisoned = layer_given_infinity(tensor, values);
      });
      if (fault) return fault;
      survey.add(sample);
      if (poisoned == nullptr) return Failure();
      return Failure(sample_error(sample.name, {"it holds -infinity, which reaches layer '", poisoned->node.name,
                                                "'; expected finite numbers, except in a mask"}));
    });
    return failure ? failure : survey.verdict();
  }

  // Calls `see` once for each constant and each state's initial value, and for every other tensor once for each sample
  // that gives ranges.
  Failure observe(const Observer& see) const {
    show_constants(see);
    SampleRun floats(network_);
    return samples_.for_each(samples_.ranging,
                             [&](std::size_t, const Sample& sample) { return run(floats, sample, see); });
  }

 private:
  static bool has_infinity(const Sample& sample) {
    return std::ranges::any_of(sample.inputs, [](const Constant& input) {
      return input.info().is<F32>() && !all_finite(input.values<float>());
    });
  }

  // A layer that reads the tensor, if any of its values is not finite. Otherwise null.
  static const Vertex* layer_given_infinity(Edge tensor, std::span<const float> values) {
    for (const Use& use : tensor.from->uses[tensor.output]) {
      if (is_product(*use.reader)) return all_finite(values) ? nullptr : use.reader;
    }
    return nullptr;
  }

  // Adds rows of `channels` values to the ranges. It takes 64 rows at a time, which stay in cache and keep the float
  // sums short.
  static void add_rows(ChannelRanges& ranges, std::span<const float> values, std::size_t channels) {
    if (values.empty()) return;
    constexpr std::size_t block = 64;
    ranges.least.resize(channels, std::numeric_limits<float>::max());
    ranges.greatest.resize(channels, std::numeric_limits<float>::lowest());
    ranges.sums.resize(channels);
    ranges.squares.resize(channels);
    std::vector<float> sums(channels), squares(channels);
    const std::size_t rows = values.size() / channels;
    for (std::size_t row = 0; row < rows; row += block) {
      summarise_columns<DefaultArch>(&values[row * channels], std::min(block, rows - row), channels,
                                     {ranges.least.data(), ranges.greatest.data(), sums.data(), squares.data()});
      for (std::size_t c = 0; c < channels; ++c) {
        ranges.sums[c] += static_cast<double>(std::exchange(sums[c], 0.0F));
        ranges.squares[c] += static_cast<double>(std::exchange(squares[c], 0.0F));
      }
    }
    ranges.rows += rows;
  }

  static void show(const Observer& see, Edge tensor, std::span<const std::byte> bytes) {
    if (tensor.info().is<F32>()) see(tensor, as_floats(bytes));
  }

  void show_constants(const Observer& see) const {
    for (Vertex* const vertex : graph_.order()) {
      if (const Constant& given = vertex->node.recipe.constant; given.present())
        show(see, vertex->output(), given.bytes());
    }
  }

  Failure run(SampleRun& floats, const Sample& sample, const Observer& see) const {
    const NodeCallback on_node = [&](const NodeReport& node) {
      Vertex& vertex = *graph_.order()[static_cast<std::size_t>(&node.node - network_.nodes().data())];
      for (const Edge output : edges_from(vertex)) show(see, output, node.outputs[output.output]);
    };
    if (Failure failure = floats.run(sample, on_node)) return failure;
    for (Vertex* const vertex : graph_.order()) {
      if (vertex->node.kind == NodeKind::input) show(see, vertex->output(), sample.inputs[vertex->position].bytes());
      if (vertex->node.kind == NodeKind::state && vertex->output().info().is<F32>())
        see(vertex->output(), floats.runner.state(vertex->node.name).values());
    }
    return {};
  }

  const Graph& graph_;
  const CompiledNetwork& network_;
  SampleSet& samples_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
