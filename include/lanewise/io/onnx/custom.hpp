// Hands a node to a lowering of the user's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include "lanewise/io/lowering.hpp"
#include "lanewise/io/onnx/context.hpp"

namespace lanewise::detail::onnx {

// Like a layer, the user's lowering gets F64 inputs as F32. Its F32 results take the type that the first floating-point
// input has in the file.
inline void lower_custom(Context& c, const Lowering& lowering) {
  ModelNode node;
  const auto is_typed = [](const Item& each) { return each.value.known() && is_real(each.value); };
  c.typed_input = static_cast<std::size_t>(std::ranges::find_if(c.inputs, is_typed) - c.inputs.begin());
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    c.narrow_input(k);
    node.inputs.push_back(c.has(k) ? c.input(k) : Value());
  }
  node.outputs.resize(c.wanted.size());
  for (const BoundAttribute& each : c.attributes) {
    const AttributeProto& given = *each.value;
    Attribute& attribute = node.attributes[std::string(each.name)];
    c.supports(!given.graph && given.texts.size() <= 1, {"a graph or a list of strings as the attribute ", each.name});
    if (given.tensor && c.supports(given.tensor->unsupported.empty(), {given.tensor->unsupported}))
      attribute = c.builder.constant_of(c.narrowed(c.builder.constant(given.tensor->constant)), "an attribute");
    else if (!given.texts.empty()) attribute = given.texts[0];
    else if (!given.reals.empty()) attribute = given.reals;
    else attribute = given.integers;
  }
  if (!c.ok()) return;
  c.give_all(lowering(c.builder, node));
}

}  // namespace lanewise::detail::onnx
