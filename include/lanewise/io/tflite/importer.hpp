// The walk over a subgraph that lowers its operators.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lanewise/io/tflite/operators.hpp"

namespace lanewise::detail::tflite {

inline void check_scales(const Frame& frame, const Indices& tensors) {
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    if (tensors[k] < 0) continue;
    const Tensor& tensor = frame.graph.tensors[to_size(tensors[k])];
    frame.builder.supports(!is_byte(tensor.type) || !tensor.scales.empty(), {"8-bit tensors that have no scale"});
  }
}

inline void lower_builtin(Frame& frame, const Operator& op) {
  const Builtin* const builtin = find_builtin(op.name);
  if (!frame.builder.supports(builtin != nullptr)) return;
  Call m(frame, op, builtin->scales);
  const auto [number, fields] = builtin->options;
  m.require(op.options_type == number || op.options.fields() == 0 || fields == 0,
            {"its options are table number ", op.options_type, "; expected ", number});
  m.require(op.inputs.size() <= builtin->inputs, {"it has ", op.inputs.size(), " inputs"});
  m.require(!op.outputs.empty() && op.outputs.size() <= builtin->outputs, {"it has ", op.outputs.size(), " outputs"});
  m.supports(op.options.fields() <= fields, {"an unknown option in field ", op.options.fields() - 1});
  if (builtin->scales == Scales::needed) {
    check_scales(frame, op.inputs);
    check_scales(frame, op.outputs);
  }
  if (m.ok()) builtin->lower(m);
}

// After an operator has failed, inputs stand in for its outputs so that the rest can still be examined. An output that
// might have been constant, or whose shape the file omits, is unknown instead: a complaint about it would be no cause.
inline void stand_in(Frame& frame, const Operator& op) {
  bool varies = false;
  for (std::size_t k = 0; k < op.inputs.size(); ++k)
    varies = varies || (op.inputs[k] >= 0 && frame.is_computed_at_run_time(to_size(op.inputs[k])));
  for (std::size_t k = 0; k < op.outputs.size(); ++k) {
    const std::size_t index = to_size(op.outputs[k]);
    const Tensor& tensor = frame.graph.tensors[index];
    if (!frame.is_free(index)) continue;
    const bool described = tensor.shape.rank() > 0 && tensor.unsupported == nullptr && tensor.scales.size() <= 1 &&
                           (tensor.type == Type::float32 || is_byte(tensor.type));
    frame.builder.begin(op.name, op.name, tensor.name);
    frame.set(index, varies && described ? frame.builder.input({}, tensor.info()) : Value());
  }
}

inline void import_graph(Builder& builder, const FileBytes& file, const Subgraph& graph) {
  Constants constants(file);
  Frame frame(builder, constants, graph);
  for (std::size_t k = 0; k < graph.inputs.size(); ++k) {
    const Tensor& tensor = graph.tensors[to_size(graph.inputs[k])];
    builder.begin(text({"input ", k}), "a model input", "");
    frame.supports_data(tensor);
    frame.set(to_size(graph.inputs[k]), builder.input(builder.claim_name(tensor.name), tensor.info()));
  }
  // Outputs get their tensors' names before the operators that write them can.
  std::vector<std::string> names(graph.outputs.size());
  for (std::size_t k = 0; k < names.size(); ++k)
    names[k] = builder.claim_name(graph.tensors[to_size(graph.outputs[k])].name);
  for (std::size_t number = 0; number < graph.operators.size(); ++number) {
    const Operator& op = graph.operators[number];
    builder.begin(text({"operator ", number, " (", op.name, ")"}), op.name,
                  op.outputs.empty() ? "" : graph.tensors[to_size(op.outputs[0])].name);
    lower_builtin(frame, op);
    if (!builder.ok()) stand_in(frame, op);
  }
  for (std::size_t k = 0; k < names.size(); ++k) {
    builder.begin(text({"output ", k}), "a model output", names[k]);
    builder.output(names[k], frame.value(to_size(graph.outputs[k])));
  }
}

}  // namespace lanewise::detail::tflite
