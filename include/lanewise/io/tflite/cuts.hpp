// Which operators some tensors need, and where a model that cannot be run whole could be cut.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/io/tflite/frame.hpp"

namespace lanewise::detail::tflite {

// An operator also writes the variables that it reads. One with no outputs is needed only `with_side_effects`.
inline std::vector<bool> needed_operators(const Subgraph& graph, std::span<const std::size_t> wanted,
                                          bool with_side_effects) {
  std::vector<std::vector<std::size_t>> writers(graph.tensors.size());
  std::vector<std::size_t> waiting;
  for (std::size_t number = 0; number < graph.operators.size(); ++number) {
    const Operator& op = graph.operators[number];
    for_each_tensor(op.outputs, [&](std::size_t index) { writers[index].push_back(number); });
    for_each_tensor(op.inputs, [&](std::size_t index) {
      if (graph.tensors[index].variable) writers[index].push_back(number);
    });
    if (with_side_effects && op.outputs.empty()) waiting.push_back(number);
  }
  const auto want = [&](std::size_t index) {
    for (const std::size_t number : std::exchange(writers[index], {})) waiting.push_back(number);
  };
  for (const std::size_t index : wanted) want(index);
  std::vector<bool> needed(graph.operators.size());
  while (!waiting.empty()) {
    const std::size_t number = waiting.back();
    waiting.pop_back();
    if (!needed[number]) for_each_tensor(graph.operators[number].inputs, want);
    needed[number] = true;
  }
  return needed;
}

// Names the first operator that failed, and the last tensors that follow from no failure.
inline void advise_cut(Frame& frame, const std::vector<bool>& needed, const std::vector<bool>& failed,
                       std::span<const std::size_t> wanted) {
  constexpr std::size_t most_names = 16;
  const Subgraph& graph = frame.graph;
  std::vector<bool> lost(graph.tensors.size()), listed(lost), written(lost);
  std::string first, names;
  std::size_t count = 0;
  const auto list = [&](std::size_t index) {
    if (lost[index] || listed[index] || !written[index] || !frame.is_computed_at_run_time(index)) return;
    listed[index] = true;
    if (++count <= most_names) names += text({count == 1 ? "'" : ", '", graph.tensors[index].name, "'"});
  };
  for (std::size_t number = 0; number < needed.size(); ++number) {
    const Operator& op = graph.operators[number];
    for_each_tensor(op.outputs, [&](std::size_t index) { written[index] = true; });
    bool follows = failed[number];
    for_each_tensor(op.inputs, [&](std::size_t index) { follows = follows || lost[index]; });
    if (!follows || !needed[number]) continue;
    if (first.empty()) first = text({"operator ", number, " (", op.name, "), '", graph.name_of(op), "'"});
    for_each_tensor(op.inputs, list);
    for_each_tensor(op.outputs, [&](std::size_t index) { lost[index] = true; });
  }
  if (first.empty()) return;
  for (const std::size_t index : wanted) list(index);
  frame.builder.advise({"The first to fail is ", first});
  if (count == 0) return;
  frame.builder.advise(
      {"The model could be cut at ", names, count > most_names ? " and others" : "", ", with BuildOptions::outputs"});
}

}  // namespace lanewise::detail::tflite
