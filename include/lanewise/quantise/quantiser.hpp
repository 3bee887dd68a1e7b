// `quantise`, with the plans of a registry of your choice. It goes through the samples for the range of each channel of
// each tensor, and again for histograms. It then measures the result, and raises precisions until that meets the
// budget.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/quantise/budget.hpp"
#include "lanewise/quantise/observing.hpp"
#include "lanewise/quantise/preparing.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

inline Failure check_quantise_options(const Network& optimised, const Samples& samples,
                                      const QuantiseOptions& options) {
  const auto is_any_of = [&]<class... D>(D...) { return ((options.dtype == &dtype_info<D>) || ...); };
  if (!is_any_of(QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{}))
    return error({"quantise: dtype is ", options.dtype == nullptr ? "null" : options.dtype->name,
                  "; expected QASYMM8, QASYMM8_SIGNED, QS8 or QS16"});
  if (options.ranges > RangeRule::least_error) return error({"quantise: ranges is none of its named values"});
  if (is_nan(options.percentile) || options.percentile <= 50 || options.percentile > 100)
    return error({"quantise: percentile is ", options.percentile, "; expected above 50 and at most 100"});
  if (is_nan(options.max_error) || options.max_error <= 0)
    return error({"quantise: max_error is ", options.max_error, "; expected a share above 0, such as 0.1"});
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

class Quantiser {
  using Form = Rewriting::Form;

 public:
  Quantiser(const Registry& registry, const Network& optimised, const Samples& samples, const QuantiseOptions& options)
      : optimised_(optimised),
        options_(options),
        graph_(resolve(optimised).value()),
        samples_(samples, std::ranges::any_of(optimised.nodes(), carries_over), options),
        ranges_(graph_),
        judged_(judged_tensors(graph_)),
        model_{graph_, ranges_, judged_, *options.dtype, registry},
        candidates_(graph_, ranges_, options, registry) {}

  Result<QuantisedNetwork> run() && {
    const auto is_float_layer = [](const Vertex* vertex) {
      return is_product(*vertex) && vertex->node.outputs[0].is<F32>();
    };
    if (options_.float_inputs && std::ranges::none_of(graph_.order(), is_float_layer))
      return nothing_quantised({"it has no F32 convolution, fully connected layer or matrix product"});
    if (judged_.empty()) return nothing_quantised({"no output depends on an F32 tensor"});
    samples_.expect(samples_.all.size() + samples_.ranging.size() + 2 * samples_.judging_run().size());

    const Result<CompiledNetwork> plain = compile(optimised_, {.passes = Passes::none(), .limits = options_.limits});
    if (!plain) return Error{plain.message()};
    const Observing observing(graph_, plain.value(), samples_);
    if (Failure failure = observing.summarise(ranges_)) return *failure;
    const PrecisionMap fastest = candidates_.fastest();
    if (is_all_float(fastest))
      return nothing_quantised({"each layer is kept in F32 as asked, or has no kernel or no range in this dtype"});
    trim_flat_ends(graph_, fastest, ranges_);

    Encodings encodings(graph_, ranges_, fastest, options_);
    const auto count = [&](Edge tensor, std::span<const float> values) { encodings.count(tensor, values); };
    if (Failure failure = encodings.needs_counts() ? observing.observe(count) : Failure()) return *failure;
    return meet_budget(fastest, encodings);
  }

 private:
  // Whether the node carries values from one sample to the next. The random operators' state only counts the runs, so
  // two networks that run the same samples draw the same numbers.
  static bool carries_over(const Node& node) { return node.kind == NodeKind::state && node.name != generator_state; }

  static Error nothing_quantised(Words why) { return error({"quantise: nothing can be quantised: ", text(why)}); }

  bool is_all_float(const PrecisionMap& selection) const {
    return std::ranges::all_of(graph_.order(), [&](const Vertex* vertex) {
      return !vertex->is_operation() || selection[*vertex] == NodePrecision::f32;
    });
  }

  Rewriting rewritten(const PrecisionMap& selection, Encodings& encodings, Form form) const {
    return {model_, selection, encodings.choose(selection), form};
  }

  Result<CompiledNetwork> compile_trial(const PrecisionMap& selection, Encodings& encodings) const {
    return compile(rewritten(selection, encodings, Form::trial).network(),
                   {.passes = options_.passes, .limits = options_.limits});
  }

  std::size_t equalised_layers(const PrecisionMap& selection, Encodings& encodings) const {
    const PerTensor<Encoding> chosen = encodings.choose(selection);
    return static_cast<std::size_t>(std::ranges::count_if(graph_.order(), [&](Vertex* vertex) {
      return selection.quantises(*vertex) && is_product(*vertex) &&
             !(chosen[vertex->inputs[0]].factors.empty() && chosen[vertex->output()].factors.empty());
    }));
  }

  Result<QuantisedNetwork> meet_budget(const PrecisionMap& fastest, Encodings& encodings) {
    Result<CompiledNetwork> floats = compile_trial(PrecisionMap(graph_), encodings);
    if (!floats) return Error{floats.message()};
    Judge judge(model_, std::move(floats).value(), samples_);
    Result<Judge::Errors> errors = judge.measure(compile_trial(fastest, encodings));
    if (!errors) return Error{errors.message()};
    const auto compile_one = [&](const PrecisionMap& selection) { return compile_trial(selection, encodings); };
    BudgetSearch search(graph_, candidates_, judge, compile_one, {fastest, std::move(errors).value()});
    if (Failure failure = search.meet(static_cast<double>(options_.max_error), samples_)) return *failure;
    const Outcome& outcome = search.outcome;
    if (is_all_float(outcome.selection))
      return nothing_quantised({"any layer takes an output's error past the budget of ", 100 * options_.max_error,
                                "%; try QS16, or raise the budget"});

    QuantisedNetwork result{.network = rewritten(outcome.selection, encodings, Form::as_asked).network(),
                            .kept_float = outcome.kept_float,
                            .equalised_layers = equalised_layers(outcome.selection, encodings),
                            .held_out_samples = samples_.held_out.size()};
    for (std::size_t k = 0; k < judged_.size(); ++k) report_output(judged_[k], outcome.errors[k], result.outputs);
    if (Failure failure = report_nodes(outcome.selection, encodings, result.nodes)) return *failure;
    // fuse_quantisation quantises an F32 layer that has integer weights and lies between conversions, so the share is
    // counted after the passes.
    const Result<Graph> final_graph =
        optimised_graph(resolve(result.network), passes_before_quantising(options_.passes, model_.registry));
    if (!final_graph) return Error{final_graph.message()};
    result.quantised_share = quantised_share(final_graph.value());
    samples_.finish();
    return result;
  }

  // Adds a row for the error under the name of each output that the tensor feeds, or if there is none, under its node's
  // name.
  static void report_output(Edge tensor, double error, std::vector<NodeError>& rows) {
    const std::size_t before = rows.size();
    for (const Use& use : tensor.from->uses[tensor.output]) {
      if (use.reader->node.kind == NodeKind::output) rows.push_back({use.reader->node.name, "output", error});
    }
    if (rows.size() == before) rows.push_back({tensor.from->node.name, "source of an output", error});
  }

  Failure report_nodes(const PrecisionMap& selection, Encodings& encodings, std::vector<NodeError>& rows) {
    Rewriting probing = rewritten(selection, encodings, Form::probing);
    const std::vector<Probe> probes = probing.probes();
    const Result<CompiledNetwork> network =
        compile(std::move(probing).network(), {.passes = Passes::none(), .limits = options_.limits});
    if (!network) return Error{network.message()};
    std::vector<ErrorSums> nodes(probes.size());
    std::map<const Node*, double*> sums;
    for (std::size_t k = 0; k < probes.size(); ++k) {
      sums[network.value().find(probes[k].error)] = &nodes[k].error;
      sums[network.value().find(probes[k].signal)] = &nodes[k].signal;
    }
    const NodeCallback on_node = [&](const NodeReport& node) {
      if (const auto sum = sums.find(&node.node); sum != sums.end())
        *sum->second += squared(static_cast<double>(as_floats(node.outputs[0])[0]));
    };
    SampleRun runner(network.value());
    const auto run = [&](std::size_t, const Sample& sample) { return runner.run(sample, on_node); };
    if (Failure failure = samples_.for_each(samples_.judging(), run)) return failure;
    for (std::size_t k = 0; k < probes.size(); ++k) {
      const Vertex& vertex = *probes[k].probed;
      rows.push_back({vertex.node.name, std::string(vertex.node.type()), nodes[k].share(), selection[vertex]});
    }
    std::ranges::stable_sort(rows, std::greater(), &NodeError::error);
    return {};
  }

  const Network& optimised_;
  const QuantiseOptions& options_;
  Graph graph_;
  SampleSet samples_;
  PerTensor<ChannelRanges> ranges_;
  std::vector<Edge> judged_;
  FloatModel model_;
  Candidates candidates_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// The registry must outlive the result, and have at least the plans of `reader_registry()`.
inline Result<QuantisedNetwork> quantise(const Registry& registry, const Network& network, const Samples& samples,
                                         const QuantiseOptions& options = {}) {
  return detail::unless_out_of_memory([&]() -> Result<QuantisedNetwork> {
    const Result<Network> optimised = detail::prepared_for_quantising(network, options.passes, registry);
    if (!optimised) return Error{optimised.message()};
    if (detail::Failure failure = detail::check_quantise_options(optimised.value(), samples, options)) return *failure;
    return detail::Quantiser(registry, optimised.value(), samples, options).run();
  });
}

}  // namespace lanewise::inline LANEWISE_ISA
