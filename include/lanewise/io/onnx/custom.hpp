// Hands a node to a lowering of the user's.
#pragma once

#include <cstddef>
#include <string>

#include "lanewise/io/onnx/context.hpp"
#include "lanewise/net/lowering.hpp"

namespace lanewise::detail::onnx {

inline void lower_custom(Context& c, const Lowering& lowering) {
  ModelNode node;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) node.inputs.push_back(c.has(k) ? c.input(k) : Value());
  node.outputs.resize(c.wanted.size());
  for (const BoundAttribute& each : c.attributes) {
    const AttributeProto& given = *each.value;
    Attribute& attribute = node.attributes[std::string(each.name)];
    c.supports(!given.graph && given.texts.size() <= 1, {"a graph or a list of strings as the attribute ", each.name});
    if (given.tensor && c.supports(given.tensor->unsupported.empty(), {given.tensor->unsupported}))
      attribute = given.tensor->constant;
    else if (!given.texts.empty()) attribute = given.texts[0];
    else if (!given.reals.empty()) attribute = given.reals;
    else attribute = given.integers;
  }
  if (!c.ok()) return;
  for (const Value& value : lowering(c.builder, node)) c.results.push_back({value});
}

}  // namespace lanewise::detail::onnx
