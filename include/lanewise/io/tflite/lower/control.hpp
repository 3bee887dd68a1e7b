// The builtins that call a subgraph. Their conditions must be constants, and are evaluated while the model is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lanewise/io/tflite/call.hpp"

namespace lanewise::detail::tflite {

// The subgraph's number is in field `id` of the options.
inline Values call_subgraph(Call& m, unsigned id, const Values& inputs) {
  const SizeLimits& limits = m.builder.limits();
  Session& session = m.frame.session;
  const Subgraph* const graph = m.ok() ? session.subgraph(m.options.integer(id)) : nullptr;
  if (graph == nullptr) return {};
  m.require(inputs.size() == graph->inputs.size(),
            {"it gives ", inputs.size(), " inputs to a subgraph that takes ", graph->inputs.size()});
  m.require(session.depth < limits.nesting,
            {"subgraphs are nested deeper than the limit of ", limits.nesting, " (SizeLimits::nesting)"});
  m.require(session.unrolling.spend(graph->size),
            {"unrolling it is beyond the limit of ", limits.unrolling, " operators (SizeLimits::unrolling)"});
  if (!m.ok()) return {};
  ++session.depth;
  Values results = session.lower_subgraph(session, *graph, inputs);
  --session.depth;
  begin_operator(m.frame, m.op);
  for (const Value& result : results) m.builder.knows(result);
  return results;
}

// Whether a constant condition is true. Returns false if the operator has failed.
inline bool holds(Call& m, const Values& condition) {
  if (!m.require(condition.size() == 1 && condition[0].info().is<Bool>() && size_of(condition[0]) == 1,
                 {"its condition is not one bool"}))
    return false;
  const std::span<const std::uint8_t> truth = m.builder.constant_of(condition[0], "a condition").values<std::uint8_t>();
  return m.ok() && truth[0] != 0;
}

inline void lower_while(Call& m) {
  Values carried = m.all_inputs();
  while (holds(m, call_subgraph(m, schema::While::condition, carried)))
    carried = call_subgraph(m, schema::While::body, carried);
  m.out(carried);
}

inline void lower_if(Call& m) {
  Values inputs = m.all_inputs();
  const bool taken = holds(m, {inputs[0]});
  inputs.erase(inputs.begin());
  m.out(call_subgraph(m, taken ? schema::If::then_branch : schema::If::else_branch, inputs));
}

// A composite is a name for a subgraph of other operators.
inline void lower_composite(Call& m) { m.out(call_subgraph(m, schema::Composite::decomposition, m.all_inputs())); }

}  // namespace lanewise::detail::tflite
