// `quantise`, with the plans of a registry of your choice. It goes through the samples for each tensor's range, again
// for its histogram, and through some of them once more for the report.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/kernels/elementwise/quantise.hpp"
#include "lanewise/net/quantising/rewriting.hpp"
#include "lanewise/net/quantising/sample_run.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The passes that leave each function a node of its own, and each layer in the form that its 8-bit kernel takes.
inline Passes passes_before_quantising(const Registry& registry) {
  Passes passes{.registry = &registry};
  passes.large_tiles = passes.block_narrow_layers = passes.fuse_into_layers = passes.fuse_chains = false;
  return passes;
}

inline Failure check_quantise_options(const Network& optimised, const Samples& samples,
                                      const QuantiseOptions& options) {
  const auto is_any_of = [&]<class... D>(D...) { return ((options.dtype == &dtype_info<D>) || ...); };
  if (!is_any_of(QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{}))
    return error({"quantise: dtype is ", options.dtype == nullptr ? "null" : options.dtype->name,
                  "; expected QASYMM8, QASYMM8_SIGNED, QS8 or QS16"});
  if (options.ranges > RangeRule::least_error) return error({"quantise: ranges is none of its named values"});
  if (is_nan(options.percentile) || options.percentile <= 50 || options.percentile > 100)
    return error({"quantise: percentile is ", options.percentile, "; expected above 50 and at most 100"});
  if (samples.count == 0 || !samples.read) return error({"quantise: there are no samples; expected at least one"});
  for (const std::string& name : options.keep_float) {
    const auto is_it = [&](const Node& node) {
      return node.kind == NodeKind::operation && (node.name == name || node.type() == name);
    };
    if (std::ranges::none_of(optimised.nodes(), is_it))
      return error({"quantise: the optimised network has no node or operator '", name,
                    "' to keep in F32; use the names in the report"});
  }
  return {};
}

// Sums of squares, over samples.
struct ErrorSums {
  NodeError of(const Node& node) const {
    const double share = error == 0 ? 0 : std::sqrt(error / signal);
    return {node.name, std::string(node.type()),
            is_nan(static_cast<float>(share)) ? static_cast<double>(unbounded) : share};
  }

  double error = 0, signal = 0;
};

class Quantiser {
  using Form = Rewriting::Form;
  using Observer = Callback<Edge, std::span<const float>>;

 public:
  Quantiser(const Registry& registry, const Network& optimised, const Samples& samples, const QuantiseOptions& options)
      : registry_(registry),
        optimised_(optimised),
        samples_(samples),
        options_(options),
        graph_(resolve(optimised).value()),
        params_(graph_) {}

  Result<QuantisedNetwork> run() && {
    PerTensor<ValueRange> ranges(graph_);
    const auto widen = [&](Edge tensor, std::span<const float> values) {
      const RangeWithZero seen = range_with_zero<DefaultArch>(values.data(), values.size());
      ranges[tensor].cover({seen.min, seen.max});
    };
    if (Failure failure = observe(widen)) return *failure;
    QuantisedNodes selection(graph_, ranges, options_, registry_);
    if (Failure failure = choose_params(selection, ranges)) return *failure;
    QuantisedNetwork result;
    if (Failure failure = report(selection, result)) return *failure;
    result.network = rewritten(selection, Form::as_asked).network();
    return result;
  }

 private:
  static constexpr std::size_t most_reported_samples = 32;

  bool needs_histograms() const { return options_.ranges != RangeRule::min_max; }
  std::size_t reported_samples() const { return std::min(samples_.count, most_reported_samples); }

  Rewriting rewritten(const QuantisedNodes& selection, Form form) {
    return {graph_, selection, params_, *options_.dtype, registry_, form};
  }

  // Calls use(sample), which returns a Failure, for each of the first `count`.
  template <class Use>
  Failure for_each_sample(std::size_t count, Use use) {
    for (std::size_t k = 0; k < count; ++k) {
      Result<Sample> read = samples_.read(k);
      if (!read) return error({"sample ", k, ": ", read.message()});
      Sample sample = std::move(read).value();
      sample.name = sample.name.empty() ? text({k}) : text({"'", sample.name, "'"});
      if (Failure failure = use(sample)) return failure;
      if (options_.on_progress)
        options_.on_progress(++done_, samples_.count * (needs_histograms() ? 2 : 1) + reported_samples());
    }
    return {};
  }

  // Shows each F32 tensor's values for each sample, and each constant's once.
  Failure observe(Observer see) {
    const Result<CompiledNetwork> compiled = compile(optimised_, {.passes = Passes::none()});
    if (!compiled) return Error{compiled.message()};
    SampleRun floats(compiled.value());
    const auto show = [&](Edge tensor, std::span<const std::byte> bytes) {
      if (tensor.info().is<F32>()) see(tensor, as_floats(bytes));
    };
    for (Vertex* const vertex : graph_.order()) {
      if (const Constant* const constant = vertex->output().constant()) show(vertex->output(), constant->bytes());
    }
    // Both are in the order of running, which starts with the inputs.
    const NodeCallback on_node = [&](const NodeReport& node) {
      Vertex& vertex = *graph_.order()[static_cast<std::size_t>(&node.node - floats.network.nodes().data())];
      for (const Edge output : edges_from(vertex)) show(output, node.outputs[output.output]);
    };
    return for_each_sample(samples_.count, [&](const Sample& sample) {
      if (Failure failure = floats.run(sample, on_node)) return failure;
      for (Vertex* const vertex : graph_.order()) {
        if (vertex->node.kind == NodeKind::input) show(vertex->output(), sample.inputs[vertex->position].bytes());
        if (vertex->node.kind == NodeKind::state && vertex->output().info().is<F32>())
          see(vertex->output(), floats.runner.state(vertex->node.name).values());
      }
      return Failure();
    });
  }

  // Those that have a quantised form.
  std::vector<Edge> selected_tensors(const QuantisedNodes& selection) const {
    std::vector<Edge> all;
    for (Vertex* const vertex : graph_.order()) {
      if (!selection.has(*vertex)) continue;
      if (vertex->is_operation()) std::ranges::copy(data_and_outputs(*vertex), std::back_inserter(all));
      else all.push_back(vertex->inputs.empty() ? vertex->output() : vertex->inputs[0]);
    }
    return all;
  }

  // A constant that shares with no other tensor keeps its whole range, since all its values are known.
  Failure choose_params(QuantisedNodes& selection, PerTensor<ValueRange> ranges) {
    const std::vector<Edge> tensors = selected_tensors(selection);
    for (const Edge tensor : tensors) ranges[selection.leader(tensor)].cover(ranges[tensor]);
    PerTensor<std::optional<Histogram>> histograms(graph_);
    if (needs_histograms()) {
      for (const Edge tensor : tensors) {
        const Edge leader = selection.leader(tensor);
        if (tensor.constant() == nullptr && !histograms[leader]) histograms[leader].emplace(ranges[leader]);
      }
      const auto count = [&](Edge tensor, std::span<const float> values) {
        if (std::optional<Histogram>& histogram = histograms[selection.leader(tensor)]) histogram->count(values);
      };
      if (Failure failure = observe(count)) return failure;
    }
    for (const Edge tensor : tensors) {
      const Edge leader = selection.leader(tensor);
      if (const std::optional<Histogram> histogram = std::exchange(histograms[leader], std::nullopt)) {
        ranges[leader] = options_.ranges == RangeRule::percentile ? histogram->within_percentile(options_.percentile)
                                                                  : histogram->with_least_error(*options_.dtype);
      }
      params_[tensor] = ranges[leader].params(*options_.dtype);
    }
    return {};
  }

  Failure report(const QuantisedNodes& selection, QuantisedNetwork& result) {
    Rewriting probing = rewritten(selection, Form::probing);
    const std::vector<Probe> probes = probing.probes();
    const Result<CompiledNetwork> with_probes = compile(std::move(probing).network(), {.passes = Passes::none()});
    const Result<CompiledNetwork> quantised = compile(rewritten(selection, Form::float_ports).network());
    if (!with_probes || !quantised) return Error{with_probes ? quantised.message() : with_probes.message()};
    SampleRun exact(with_probes.value()), rounded(quantised.value());
    std::vector<ErrorSums> nodes(probes.size()), outputs(exact.outputs.size());
    std::map<const Node*, double*> sums;
    for (std::size_t k = 0; k < probes.size(); ++k) {
      sums[exact.network.find(probes[k].error)] = &nodes[k].error;
      sums[exact.network.find(probes[k].signal)] = &nodes[k].signal;
    }
    const NodeCallback on_node = [&](const NodeReport& node) {
      if (const auto sum = sums.find(&node.node); sum != sums.end())
        *sum->second += square(as_floats(node.outputs[0])[0]);
    };
    const auto is_float = [&](std::size_t output) { return exact.network.output(output).outputs[0].is<F32>(); };
    const auto compare = [&](const Sample& sample) {
      if (Failure failure = exact.run(sample, on_node)) return failure;
      if (Failure failure = rounded.run(sample)) return failure;
      for (std::size_t k = 0; k < outputs.size(); ++k) {
        if (is_float(k)) add_errors(outputs[k], as_floats(exact.outputs[k]), as_floats(rounded.outputs[k]));
      }
      return Failure();
    };
    if (Failure failure = for_each_sample(reported_samples(), compare)) return failure;
    for (std::size_t k = 0; k < probes.size(); ++k) result.nodes.push_back(nodes[k].of(probes[k].probed->node));
    std::ranges::stable_sort(result.nodes, std::greater(), &NodeError::error);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      if (is_float(k)) result.outputs.push_back(outputs[k].of(exact.network.output(k)));
    }
    return {};
  }

  static double square(float x) { return static_cast<double>(x) * static_cast<double>(x); }

  static void add_errors(ErrorSums& sums, std::span<const float> exact, std::span<const float> rounded) {
    for (std::size_t i = 0; i < exact.size(); ++i) {
      if (is_finite(exact[i])) sums = {sums.error + square(rounded[i] - exact[i]), sums.signal + square(exact[i])};
    }
  }

  const Registry& registry_;
  const Network& optimised_;
  const Samples& samples_;
  const QuantiseOptions& options_;
  Graph graph_;
  PerTensor<AnyParams> params_;
  std::size_t done_ = 0;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// The registry must outlive the result, and have at least the plans of `reader_registry()`.
inline Result<QuantisedNetwork> quantise(const Registry& registry, const Network& network, const Samples& samples,
                                         const QuantiseOptions& options = {}) {
  const Result<Network> optimised = optimise(network, detail::passes_before_quantising(registry));
  if (!optimised) return Error{optimised.message()};
  if (detail::Failure failure = detail::check_quantise_options(optimised.value(), samples, options)) return *failure;
  return detail::Quantiser(registry, optimised.value(), samples, options).run();
}

}  // namespace lanewise::inline LANEWISE_ISA
