// Helpers for the one-call forms of operators whose outputs have a length that depends on the data.
#pragma once

#include <cstddef>

#include "lanewise/ops/operands.hpp"

namespace lanewise::detail {

// Runs an operator whose last output is a count, with a workspace of its own, and returns that count. `tensors` are
// its inputs and its other outputs.
template <class Op, class... Views>
std::size_t run_counted(const Op& op, const Views&... tensors) {
  Tensor<I64> count({1});
  Buffer<std::byte> workspace(op.planned_workspace_size());
  op.run(tensors..., count, Context{.workspace = {workspace.data(), workspace.size()}});
  return static_cast<std::size_t>(*count.data());
}

template <DataType D>
Tensor<D> first_rows(const Tensor<D>& tensor, std::size_t rows) {
  TensorInfo<D> info = tensor.info();
  info.shape[0] = rows;
  return Tensor<D>::of(info, tensor.values().first(info.shape.elements()));
}

}  // namespace lanewise::detail
