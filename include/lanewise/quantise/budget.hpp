// Raises the precision of the nodes that do the most harm, until the outputs' error is within the budget.
//
// A node's harm is the squared error of the outputs when that node alone is quantised. Rounding errors are nearly
// independent, so harms add up. The node with the highest ratio of harm to the cost of its next precision is raised
// first. The sum of the harms predicts when the budget is met, and a measurement of the whole network then checks that.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/quantise/judge.hpp"
#include "lanewise/quantise/multiply_adds.hpp"

namespace lanewise::detail {

struct Outcome {
  PrecisionMap selection;
  Judge::Errors errors;                   // The errors that the judge measured for `selection`.
  std::vector<std::string> kept_float{};  // The nodes that the search has returned to F32.
};

class BudgetSearch {
 public:
  using Compile = std::function<Result<CompiledNetwork>(const PrecisionMap&)>;

  BudgetSearch(const Graph& graph, const Candidates& candidates, Judge& judge, Compile compile, Outcome start)
      : outcome(std::move(start)),
        graph_(graph),
        candidates_(candidates),
        judge_(judge),
        compile_(std::move(compile)),
        harms_(graph.order().size()) {}

  // Raises precisions until the error is within the budget, or every operation is in F32. The judging samples guide the
  // search, so the result suits them better than it will suit other inputs. The search therefore aims at 80% of the
  // budget.
  Failure meet(double budget, SampleSet& samples) {
    if (worst_of(outcome.errors) <= budget) return {};
    if (Failure failure = judge_.keep_worst_samples()) return failure;
    samples.expect(judge_.kept_samples() * movable().size() * 5 / 4 + 4 * samples.judging_run().size());
    for (const Vertex* const vertex : movable()) {
      if (Failure failure = measure_harm(*vertex)) return failure;
    }
    const double aim = 0.8 * budget;
    while (worst_of(outcome.errors) > aim && !movable().empty()) {
      const Outcome before = outcome;
      // The harms of large errors do not simply add up, so a round aims to remove at most two thirds of the total.
      const double ratio = aim / worst_of(outcome.errors), target = total_harm() * std::max(ratio * ratio, 1.0 / 3);
      do {
        if (Failure failure = raise_worst()) return failure;
      } while (total_harm() > target);
      Result<Judge::Errors> measured = judge_.measure(compile_(outcome.selection));
      if (!measured) return Error{measured.message()};
      outcome.errors = std::move(measured).value();
      if (movable().empty() && worst_of(before.errors) <= budget) {
        outcome = before;
        break;
      }
    }
    return {};
  }

  Outcome outcome;

 private:
  std::vector<Vertex*> movable() const {
    std::vector<Vertex*> vertices = graph_.order();
    std::erase_if(vertices, [&](const Vertex* vertex) {
      return !vertex->is_operation() || outcome.selection[*vertex] == NodePrecision::f32;
    });
    return vertices;
  }

  double total_harm() const {
    double total = 0;
    for (const Vertex* const vertex : movable()) total += harms_[vertex->position];
    return total;
  }

  Failure measure_harm(const Vertex& vertex) {
    PrecisionMap alone(graph_);
    alone[vertex] = outcome.selection[vertex];
    const Result<Judge::Errors> estimate = judge_.estimate(compile_(alone));
    if (!estimate) return Error{estimate.message()};
    constexpr double most_error = 1e3;  // This cap keeps the sums finite.
    double& harm = harms_[vertex.position] = 0;
    for (const double error : estimate.value()) harm += std::min(error, most_error) * std::min(error, most_error);
    return {};
  }

  // A rough price of a node's next precision, in multiply-adds. Converting an element takes about as long as 16 of
  // them. Storing weights as floats takes no time, but makes the model larger, so it is given a price too.
  double cost_of_raising(Vertex& vertex) const {
    const NodePrecision now = outcome.selection[vertex], next = candidates_.after(vertex, now);
    if (now == NodePrecision::weights)
      return 1 + 16 * static_cast<double>(vertex.operation().constants[0].bytes().size());
    double cost = 1 + multiply_adds(vertex) * (next == NodePrecision::per_row ? 0.1 : 1);
    for (const Edge tensor : typed_tensors(vertex))
      cost += now == NodePrecision::quantised ? 16 * static_cast<double>(tensor.info().shape.elements()) : 0;
    return cost;
  }

  Failure raise_worst() {
    Vertex& worst = *std::ranges::max(
        movable(), {}, [&](Vertex* vertex) { return harms_[vertex->position] / cost_of_raising(*vertex); });
    outcome.selection[worst] = candidates_.after(worst, outcome.selection[worst]);
    outcome.selection.drop_loose_ends(graph_);
    if (outcome.selection[worst] != NodePrecision::f32) return measure_harm(worst);
    outcome.kept_float.push_back(worst.node.name);
    return {};
  }

  const Graph& graph_;
  const Candidates& candidates_;
  Judge& judge_;
  Compile compile_;
  std::vector<double> harms_;  // The harm of each node, at its present precision.
};

}  // namespace lanewise::detail
