// Measures how far a quantised network's results are from the float network's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/quantise/error.hpp"
#include "lanewise/quantise/rewriting.hpp"
#include "lanewise/quantise/sample_run.hpp"
#include "lanewise/quantise/sample_set.hpp"
#include "lanewise/spec/arg_reduce.hpp"
#include "lanewise/spec/class_nms.hpp"
#include "lanewise/spec/detection.hpp"
#include "lanewise/spec/nms.hpp"
#include "lanewise/spec/non_zero.hpp"
#include "lanewise/spec/top_k.hpp"
#include "lanewise/spec/unique.hpp"

namespace lanewise::detail {

// The tensors whose error counts, which are normally the F32 outputs. It means nothing to subtract two class numbers,
// or two lists of boxes whose order has changed. So an output of integers, or one that has been through a ranking or a
// selection since the last layer, is replaced by the F32 tensors that it is made from.
inline std::vector<Edge> judged_tensors(const Graph& graph) {
  std::vector<bool> ranked(graph.order().size());
  PerTensor<bool> wanted(graph);
  for (const Vertex* const vertex : graph.order()) {
    const auto is_ranked = [&](Edge input) { return ranked[input.from->position]; };
    ranked[vertex->position] =
        is_any_of<ArgReduceSpec, ClassNmsSpec, DetectionSpec, NmsSpec, NonZeroSpec, TopKSpec, UniqueSpec>(
            vertex->operation()) ||
        (!is_product(*vertex) && std::ranges::any_of(vertex->inputs, is_ranked));
  }
  std::vector<Edge> judged;
  for (const Vertex* const output : graph.order()) {
    if (output->node.kind != NodeKind::output) continue;
    for (std::vector<Edge> waiting = output->inputs; !waiting.empty();) {
      const Edge tensor = waiting.back();
      waiting.pop_back();
      if (std::exchange(wanted[tensor], true)) continue;
      if (tensor.info().is<F32>() && !ranked[tensor.from->position]) {
        if (tensor.constant() == nullptr || tensor == output->inputs[0]) judged.push_back(tensor);
      } else {
        waiting.insert(waiting.end(), tensor.from->inputs.rbegin(), tensor.from->inputs.rend());
      }
    }
  }
  return judged;
}

inline double worst_of(const std::vector<double>& errors) { return errors.empty() ? 0 : std::ranges::max(errors); }

class Judge {
 public:
  using Errors = std::vector<double>;  // For each judged tensor.

  // `floats`, and each network to be measured, must be made with Rewriting::Form::trial.
  Judge(const FloatModel& model, CompiledNetwork floats, SampleSet& samples)
      : floats_(std::move(floats)), samples_(samples) {
    const auto ranks = [](const Use& use) { return is_any_of<ArgReduceSpec, TopKSpec>(use.reader->operation()); };
    for (const Edge tensor : model.judged) {
      const bool is_ranked =
          tensor.info().shape.elements() > 1 && std::ranges::any_of(tensor.from->uses[tensor.output], ranks);
      no_errors_.emplace_back(model.ranges[tensor].whole().holds_mask(), is_ranked);
    }
  }

  // The network's errors over all the judging samples.
  Result<Errors> measure(const Result<CompiledNetwork>& network) {
    if (!network) return Error{network.message()};
    SampleRun exact(floats_), rounded(network.value());
    std::vector<TensorError> errors = no_errors_;
    by_error_.clear();
    const auto compare = [&](std::size_t number, const Sample& sample) {
      if (Failure failure = exact.run(sample)) return failure;
      const bool faults = rounded.run(sample).has_value();
      if (std::ranges::binary_search(samples_.judging(), number))
        by_error_.emplace(add(errors, exact.outputs, rounded.outputs, faults), number);
      return Failure();
    };
    if (Failure failure = samples_.for_each(samples_.judging_run(), compare)) return *failure;
    return shares(errors);
  }

  // Keeps the float results of the four samples that `measure` last found worst, for `estimate`. If the samples form a
  // sequence, because the network has a state, all the judging samples are kept.
  Failure keep_worst_samples() {
    for (const auto& [error, number] : by_error_) {
      if (few_.size() < 4 || samples_.in_sequence) few_.push_back(number);
    }
    std::ranges::sort(few_);
    SampleRun exact(floats_);
    return samples_.for_each(few_, [&](std::size_t number, const Sample& sample) {
      Failure failure = exact.run(sample);
      kept_[number] = exact.outputs;
      return failure;
    });
  }

  std::size_t kept_samples() const { return few_.size(); }

  // A quick approximation of `measure`, which runs only the kept samples.
  Result<Errors> estimate(const Result<CompiledNetwork>& network) {
    if (!network) return Error{network.message()};
    SampleRun rounded(network.value());
    std::vector<TensorError> errors = no_errors_;
    const auto compare = [&](std::size_t number, const Sample& sample) {
      const bool faults = rounded.run(sample).has_value();
      add(errors, kept_[number], rounded.outputs, faults);
      return Failure();
    };
    if (Failure failure = samples_.for_each(few_, compare)) return *failure;
    return shares(errors);
  }

 private:
  using Outputs = std::vector<std::vector<std::byte>>;

  // Adds one sample, and returns its worst error. `faults` says that the quantised network met an index out of range
  // or an extent beyond its bound, and the float network did not. Rounding must have caused that, and it counts as an
  // error without bound.
  static double add(std::vector<TensorError>& errors, const Outputs& exact, const Outputs& rounded, bool faults) {
    double worst = 0;
    for (std::size_t k = 0; k < errors.size(); ++k)
      worst =
          std::max(worst, faults ? errors[k].add_fault() : errors[k].add(as_floats(exact[k]), as_floats(rounded[k])));
    return worst;
  }

  static Errors shares(const std::vector<TensorError>& sums) {
    Errors errors(sums.size());
    std::ranges::transform(sums, errors.begin(), &TensorError::share);
    return errors;
  }

  CompiledNetwork floats_;
  SampleSet& samples_;
  std::vector<TensorError> no_errors_;
  std::multimap<double, std::size_t, std::greater<>> by_error_;  // The numbers of the samples, worst first.
  SampleSet::Numbers few_;
  std::map<std::size_t, Outputs> kept_;
};

}  // namespace lanewise::detail
