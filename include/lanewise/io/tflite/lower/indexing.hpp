// The builtins whose indices are data.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "lanewise/io/tflite/lower/numbers.hpp"
#include "lanewise/io/tflite/lower/shapes.hpp"
#include "lanewise/spec/concat.hpp"
#include "lanewise/spec/gather.hpp"
#include "lanewise/spec/one_hot.hpp"
#include "lanewise/spec/scatter.hpp"
#include "lanewise/spec/top_k.hpp"

namespace lanewise::detail::tflite {

// Our gathers and scatters count a negative index from the end, but in TFLite a negative index is an error. So each one
// is replaced by an index that is out of range for any extent.
inline Value without_wrapping(Call& m, const Value& indices) {
  if (indices.info().kind() != DtypeKind::integer) return indices;  // The gather or scatter will refuse these indices.
  const auto number = [&](std::int64_t value) { return m.reshape(list_like(m, indices.info(), {value}), {}); };
  const std::int64_t highest =
      indices.info().is<I32>() ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int64_t>::max();
  return where(m, compare(m, CompareKind::less, indices, number(0)), number(highest), indices);
}

inline void lower_gather(Call& m) {
  const Value x = m.in(0), indices = without_wrapping(m, m.in(1));
  const int batch = m.options.integer(schema::Gather::batch_dims);
  const GatherOptions options{.axis = m.options.integer(schema::Gather::axis),
                              .batch_dims = batch < 0 ? batch + static_cast<int>(indices.rank()) : batch};
  m.out(m.add<GatherSpec>({x, indices}, options));
}

inline void lower_gather_nd(Call& m) { m.out(m.add<GatherNdSpec>({m.in(0), without_wrapping(m, m.in(1))})); }

inline void lower_embedding_lookup(Call& m) {
  const bool widens = m.output().type == Type::float32 && m.input(1).type != Type::float32;
  m.out(m.add<GatherSpec>({widens ? m.weights(1, "a table") : m.in(1), without_wrapping(m, m.in(0))}));
}

inline void lower_one_hot(Call& m) {
  const OneHotOptions options{.depth = shape_of(m, m.integers(1, "depths", 1))[0],
                              .axis = m.options.integer(schema::OneHot::axis),
                              .wrap_negative = false};
  const Value off_and_on = m.add<ConcatSpec>({m.reshape(m.in(3), {1}), m.reshape(m.in(2), {1})});
  m.out(m.add<OneHotSpec>({m.in(0), off_and_on}, options));
}

inline void lower_top_k(Call& m) {
  const TopKOptions options{.k = shape_of(m, m.integers(1, "counts", 1))[0]};
  const Values results = m.add(Operation::of<TopKSpec>(options), {m.built_in(m.in(0))});
  if (!m.require(m.op.outputs.size() == 2, {"it has 1 output; expected 2"})) return;
  m.convert_out(results[0]);
  m.out(results[1], 1);
}

inline Value scatter(Call& m, const Value& background, const Integers& extents, const Value& indices,
                     const Value& updates, ScatterReduction reduction) {
  return m.add<ScatterNdSpec>({broadcast(m, background, extents), without_wrapping(m, indices), updates}, {reduction});
}

// Updates that land on one element are added.
inline void lower_scatter_nd(Call& m) {
  const Value updates = m.real_in(1), zero = m.cast(scalar(m, 0), updates.info());
  m.convert_out(scatter(m, zero, m.integers(2, "extents"), m.in(0), updates, ScatterReduction::add));
}

inline void lower_sparse_to_dense(Call& m) {
  const Integers extents = m.integers(1, "extents");
  const Value indices = m.reshape(m.in(0), {-1, std::ssize(extents)});
  const Value updates = broadcast(m, m.in(2), {static_cast<std::int64_t>(indices.shape()[0])});
  m.out(scatter(m, m.reshape(m.in(3), {}), extents, indices, updates, ScatterReduction::none));
}

// Scatters each row into the segment that its id names. Rows with a negative id must be dropped, so each id becomes
// max(id, -1) + 1, and the extra segment 0 is cut off afterwards. As the extra segment is at the start rather than the
// end, an id that is too large is still out of range for the scatter.
inline void reduce_segments(Call& m, std::int64_t segments, ScatterReduction reduction) {
  constexpr float most = std::numeric_limits<float>::max();
  const float start = reduction == ScatterReduction::minimum   ? most
                      : reduction == ScatterReduction::maximum ? -most
                      : reduction == ScatterReduction::add     ? 0.0F
                                                               : 1.0F;
  const Value x = m.in(0), given = m.in(1);
  if (!m.require(given.rank() <= x.rank(), {"its ids have shape ", given.shape(), " for data of ", x.shape()})) return;
  const Value raised = m.combine(ElementwiseKind::maximum, given, m.cast(scalar(m, -1), given.info()));
  const Value ids = m.combine(ElementwiseKind::add, raised, m.cast(scalar(m, 1), given.info()));
  Integers extents = integers_of(x.shape());
  extents.erase(extents.begin(), extents.begin() + static_cast<std::ptrdiff_t>(ids.rank()));
  extents.insert(extents.begin(), segments + 1);
  const Value all = scatter(m, m.cast(scalar(m, start), x.info()), extents, m.with_axis(ids, -1), x, reduction);
  extents[0] = segments;
  Integers origin(extents.size());
  origin[0] = 1;
  m.out(crop(m, all, origin, extents));
}

template <ScatterReduction Reduction>
void lower_unsorted_segments(Call& m) {
  reduce_segments(m, m.integers(2, "counts", 1)[0], Reduction);
}

// The ids must be constant and sorted. The number of segments is the last id plus 1.
inline void lower_segment_sum(Call& m) {
  const Integers ids = m.integers(1, "ids");
  if (!m.require(std::ranges::is_sorted(ids) && (ids.empty() || ids[0] >= 0), {"its ids are negative or out of order"}))
    return;
  reduce_segments(m, ids.empty() ? 0 : ids.back() + 1, ScatterReduction::add);
}

// Step t of a sequence comes from step length - 1 - t if t < length, and otherwise stays where it is. With 5 steps and
// a length of 3, the order is 2, 1, 0, 3, 4.
inline void lower_reverse_sequence(Call& m) {
  const Value x = m.in(0);
  const std::size_t steps = axis_of(m, m.options.integer(schema::ReverseSequence::sequence_axis), x.rank());
  const std::size_t batch = axis_of(m, m.options.integer(schema::ReverseSequence::batch_axis), x.rank());
  if (!m.ok()) return;
  Integers column(x.rank() - batch, 1);
  column[0] = static_cast<std::int64_t>(x.shape()[batch]);
  const Value lengths = m.reshape(m.cast(m.in(1), TensorInfo<I32>()), column);
  const Value t = positions(m, x.shape()[steps], x.rank() - steps);
  const Value next = m.combine(ElementwiseKind::add, t, m.cast(scalar(m, 1), t.info()));
  const Value source =
      where(m, compare(m, CompareKind::less, t, lengths), m.combine(ElementwiseKind::subtract, lengths, next), t);
  m.out(m.add<GatherElementsSpec>({x, broadcast(m, source, integers_of(x.shape()))}, {static_cast<int>(steps)}));
}

// Gives a batch of matrices that have `diagonal` on their main diagonals, and the elements of `rest` elsewhere.
inline void set_diagonal(Call& m, const Value& diagonal, const Value& rest, std::size_t rows, std::size_t columns) {
  const Value on_it = compare(m, CompareKind::equal, positions(m, rows, 2), positions(m, columns, 1));
  m.convert_out(where(m, on_it, m.with_axis(diagonal, rows <= columns ? -1 : -2), rest));
}

inline void lower_matrix_diag(Call& m) {
  const Value x = m.in(0);
  const std::size_t size = x.shape()[axis_of(m, -1, x.rank())];
  set_diagonal(m, x, m.reinterpret(m.cast(scalar(m, 0), x.info()), x.info().params), size, size);
}

inline void lower_matrix_set_diag(Call& m) {
  const Value x = m.in(0);
  set_diagonal(m, m.in(1), x, x.shape()[axis_of(m, -2, x.rank())], x.shape()[axis_of(m, -1, x.rank())]);
}

// Concatenates the update with the parts of the input on both sides of it, one axis at a time. The starts are clamped
// so that the update fits inside the input.
inline void lower_dynamic_update_slice(Call& m) {
  const Value x = m.in(0);
  Value piece = m.in(1);
  Integers origin = m.integers(2, "starts", x.rank()), extents = integers_of(piece.shape());
  const Integers whole = integers_of(x.shape());
  if (!m.require(piece.rank() == x.rank(), {"its update has shape ", piece.shape(), " for ", x.shape()})) return;
  for (std::size_t axis = 0; axis < x.rank(); ++axis)
    origin[axis] = std::max<std::int64_t>(std::min(origin[axis], whole[axis] - extents[axis]), 0);
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t first = origin[axis], last = first + extents[axis];
    const auto side = [&](std::int64_t from, std::int64_t to) {
      origin[axis] = from;
      extents[axis] = to - from;
      return crop(m, x, origin, extents);
    };
    Values parts{piece};
    if (first != 0) parts.insert(parts.begin(), side(0, first));
    if (last != whole[axis]) parts.push_back(side(last, whole[axis]));
    if (parts.size() > 1) piece = m.add<ConcatSpec>(parts, {.axis = static_cast<int>(axis)});
    origin[axis] = 0;
    extents[axis] = whole[axis];
  }
  m.out(piece);
}

}  // namespace lanewise::detail::tflite
