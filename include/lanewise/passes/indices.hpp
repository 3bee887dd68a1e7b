// Replaces gathers and scatters by slices where the indices are constant and regular, which is how exporters write x[i]
// and x[:, a:b] = y. A slice moves whole rows, lets transposes through, and is free if it is contiguous.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lanewise/passes/moving.hpp"
#include "lanewise/spec/concat.hpp"
#include "lanewise/spec/scatter.hpp"

namespace lanewise::detail {

// Element i of a constant of I32 or I64.
inline std::int64_t integer_at(const Constant& integers, std::size_t i) {
  return integers.info().is<I32>() ? integers.values<std::int32_t>()[i] : integers.values<std::int64_t>()[i];
}

// The position that index i stands for, unless it is out of range.
inline std::optional<std::size_t> position_at(const Constant& indices, std::size_t i, std::size_t extent) {
  const std::int64_t index = integer_at(indices, i), end = static_cast<std::int64_t>(extent);
  if (index < -end || index >= end) return std::nullopt;
  return static_cast<std::size_t>(index < 0 ? index + end : index);
}

// The slice that equals a gather, or null unless the indices rise by equal steps. Indices 1, 3, 5 give the slice 1:6:2.
inline Edge gather_as_slice(Graph& graph, const Vertex& gather, const Constant& indices) {
  const GatherOptions& options = *gather.node.options<GatherOptions>();
  const Edge x = gather.inputs[0];
  const std::size_t axis = resolve_axis(options.axis, x.rank()), count = indices.shape().elements();
  const auto position = [&](std::size_t i) { return position_at(indices, i, x.info().shape[axis]); };
  if (options.batch_dims != 0 || !x.shape()[axis].is_fixed() || !position(0)) return {};
  const std::size_t first = *position(0), step = count == 1 ? 1 : saturating_sub(position(1).value_or(0), first);
  for (std::size_t i = 1; i < count; ++i) {
    if (step == 0 || position(i) != first + i * step) return {};
  }
  if (count == x.info().shape[axis]) return x;
  SliceOptions slice;
  for (std::size_t k = 0; k < x.rank(); ++k) {
    slice.start.push_back(k == axis ? first : 0);
    slice.stop.push_back(k == axis ? first + (count - 1) * step + 1 : x.info().shape[k]);
    slice.step.push_back(k == axis ? step : 1);
  }
  return graph.add(gather.node.name + "/slice", Operation::of<SliceSpec>(slice), {x});
}

// The box of `whole` that the rows of `indices` list in memory order, if there is one. In a whole [4, 5], the rows (1,
// 2), (1, 3), (2, 2), (2, 3) list the box with origin (1, 2) and shape [2, 2].
inline std::optional<Box> indexed_box(const Constant& indices, const Shape& whole) {
  const std::size_t axes = indices.shape()[indices.shape().rank() - 1], rows = indices.shape().elements() / axes;
  Box box{first_corner(whole.rank()), whole};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const auto first = position_at(indices, axis, whole[axis]);
    const auto last = position_at(indices, (rows - 1) * axes + axis, whole[axis]);
    if (!first || !last || *last < *first) return std::nullopt;
    box.origin[axis] = *first;
    box.shape[axis] = *last - *first + 1;
  }
  if (product(box.shape, 0, axes) != rows) return std::nullopt;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t axis = axes, rest = row; axis-- > 0; rest /= box.shape[axis]) {
      if (position_at(indices, row * axes + axis, whole[axis]) != box.origin[axis] + rest % box.shape[axis])
        return std::nullopt;
    }
  }
  return box;
}

// Rewrites a scatter into a box as a concat of the updates and of the slices of the input that lie before and after the
// box along each axis.
inline Edge scatter_as_concat(Graph& graph, const Vertex& scatter, const Constant& indices) {
  const Edge x = scatter.inputs[0];
  const std::optional<Box> box = indexed_box(indices, x.info().shape);
  if (!box || scatter.varies() || scatter.node.options<ScatterNdOptions>()->reduction != ScatterReduction::none)
    return {};
  const std::string& name = scatter.node.name;
  std::vector<Edge> pieces{reshaped(graph, name, scatter.inputs[2], box->shape)};
  ConcatOptions options{.origins = {box->origin}};
  Box rest{first_corner(x.rank()), x.info().shape};
  bool contiguous = true;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const std::size_t start = box->origin[axis], end = start + box->shape[axis];
    for (const Interval side : {Interval{0, start}, Interval{end, x.info().shape[axis]}}) {
      if (side.size() == 0) continue;
      rest.origin[axis] = side.first;
      rest.shape[axis] = side.size();
      contiguous = contiguous && product(rest.shape, 0, axis) == 1;
      pieces.push_back(sliced(graph, name, x, rest));
      options.origins.push_back(rest.origin);
    }
    rest.origin[axis] = start;
    rest.shape[axis] = box->shape[axis];
  }
  // A slice that is not contiguous is copied twice, so a scatter with few indices is cheaper as it is. Following one
  // index takes about as long as copying 64 bytes.
  if (!contiguous && indices.shape().elements() < x.info().bytes() / 64) return {};
  if (pieces.size() == 1) return pieces[0];
  return graph.add(name + "/concat", Operation::of<ConcatSpec>(options), pieces);
}

inline void slice_indices(Graph& graph, Vertex& vertex) {
  const bool gathers = producer<GatherSpec>(vertex.output()) != nullptr;
  if (!gathers && producer<ScatterNdSpec>(vertex.output()) == nullptr) return;
  const Constant* const indices = vertex.inputs[1].constant();
  if (indices == nullptr || indices->shape().elements() == 0 || vertex.output().shape().elements() == 0) return;
  substitute_reshaped(graph, vertex,
                      gathers ? gather_as_slice(graph, vertex, *indices) : scatter_as_concat(graph, vertex, *indices));
}

}  // namespace lanewise::detail
