// An If whose condition follows from extents that vary, such as PyTorch's `if boxes.numel() == 0: return empty`.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/io/onnx/context.hpp"

namespace lanewise::detail::onnx {

// `yes` where the condition holds, and otherwise `no`. The two lie end to end, and a slice takes one.
inline Value chosen_tensor(Context& c, const Dim& condition, const Value& yes, const Value& no) {
  if (!c.supports(yes.rank() == no.rank(), {"a rank that varies"})) return {};
  Dims shape;
  for (std::size_t axis = 0; axis < yes.rank(); ++axis)
    shape.push_back(selected(condition, extent_of(yes, axis), extent_of(no, axis)));
  const Value both = c.concat({c.reshape(c.relabel(yes), {size_of(yes)}), c.reshape(c.relabel(no), {size_of(no)})}, 0);
  const Dim start = selected(condition, 0, size_of(yes));
  return c.reshape(slice_of(c.builder, both, 0, start, start + shape.elements()), shape);
}

// Every run computes both branches. So one must be constant: if both did work, each could be invalid at the sizes that
// were meant for the other.
inline void choose_results(Context& c, const Dim& condition, const Items& yes, const Items& no) {
  const auto is_constant = [&](const Items& branch) {
    for (std::size_t k = 0; k < branch.size(); ++k) {
      if (c.wants(k) && !branch[k].value.is_constant()) return false;
    }
    return true;
  };
  c.supports(is_constant(yes) || is_constant(no), {"a condition that varies, and no constant branch"});
  for (std::size_t k = 0; k < std::min(yes.size(), no.size()); ++k) {
    Item& result = c.results.emplace_back(yes[k]);
    if (c.wants(k) && c.builder.knows(yes[k].value) && c.builder.knows(no[k].value))
      result.value = chosen_tensor(c, condition, yes[k].value, no[k].value);
  }
}

}  // namespace lanewise::detail::onnx
