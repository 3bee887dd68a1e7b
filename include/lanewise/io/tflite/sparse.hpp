// Expands a sparse tensor. The tensor is stored as nested levels, one for each of its axes and for each axis of its
// blocks. A level is either dense, or compressed as in CSR.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/graph/constant.hpp"
#include "lanewise/graph/limits.hpp"
#include "lanewise/io/tflite/subgraph.hpp"

namespace lanewise::detail::tflite {

class Densifier {
 public:
  // `values` are the stored elements, in the order of traversal.
  Densifier(const Constant& values, const Shape& shape)
      : info_(values.info().with_shape(shape)),
        values_(values.bytes()),
        dense_(info_.bytes()),
        steps_(saturating_product(shape.elements() + 1, 2 * max_rank)) {
    std::fill(dense_.begin(), dense_.end(), std::byte{0});
  }

  // Returns the dense tensor, or nothing if the schema's SparsityParameters do not fit the shape and the values.
  std::optional<Constant> run(const Table& parameters) && {
    if (!read_levels(parameters) || !visit(0, 0, 0)) return std::nullopt;
    return Constant(info_, std::move(dense_));
  }

 private:
  // The schema's SparseIndexVector, whose elements may have any of three types.
  struct List {
    List(const Table& level, unsigned type_id) : type(level.choice(type_id)) {
      const Table table = level.table(type_id + 1, "a sparse tensor's indices");
      if (type == int32) bytes = table.numbers<std::uint32_t>(0).bytes;
      if (type == uint16) bytes = table.numbers<std::uint16_t>(0).bytes;
      if (type == uint8) bytes = table.numbers<std::uint8_t>(0).bytes;
    }

    std::size_t size() const { return bytes.size() / (type == int32 ? 4 : type == uint16 ? 2 : 1); }
    std::size_t operator[](std::size_t i) const {
      if (type == int32) return Numbers<std::uint32_t>{bytes}[i];
      return type == uint16 ? Numbers<std::uint16_t>{bytes}[i] : Numbers<std::uint8_t>{bytes}[i];
    }

    static constexpr int int32 = 1, uint16 = 2, uint8 = 3;
    int type;
    std::span<const std::byte> bytes;
  };

  struct Level {
    bool compressed;
    List segments, indices;
    std::size_t extent = 0, stride = 0;
  };

  // The levels of blocks come last, so going backwards finds a block's size before the axis that it divides.
  bool read_levels(const Table& parameters) {
    enum : std::uint8_t { traversal_order, block_map, dim_metadata };
    enum : std::uint8_t { format, dense_size, segments_type, segments, indices_type };
    const Indices order = parameters.numbers<std::int32_t>(traversal_order);
    const Indices blocked = parameters.numbers<std::int32_t>(block_map);
    const std::size_t rank = info_.rank(), count = order.size();
    if (blocked.size() > rank || count != rank + blocked.size() || parameters.count(dim_metadata) != count)
      return false;
    Shape extents = info_.shape;
    Strides strides = dense_strides(extents);
    for (std::size_t k = count; k-- > 0;) {
      const Table table = parameters.at(dim_metadata, k, "a sparse tensor's level");
      const std::size_t number = to_size(order[k]);
      if (number >= count || (number >= rank) != (k >= rank)) return false;
      const std::size_t axis = k < rank ? number : to_size(blocked[number - rank]);
      if (axis >= rank) return false;
      const std::size_t extent = k < rank ? extents[axis] : to_size(table.integer(dense_size));
      if (extent == 0 || extents[axis] % extent != 0) return false;
      levels_.insert(levels_.begin(),
                     {table.flag(format), {table, segments_type}, {table, indices_type}, extent, strides[axis]});
      extents[axis] /= extent;
      strides[axis] *= extent;
    }
    return true;
  }

  // Copies the values under one position of the level above `depth`. `parent` is that position, and `offset` is the
  // index in the dense tensor of the first element under it.
  bool visit(std::size_t depth, std::size_t parent, std::size_t offset) {
    if (!steps_.spend(1)) return false;
    if (depth == levels_.size()) {
      if (values_.size() < info_.element_size) return false;
      std::copy_n(values_.begin(), info_.element_size, dense_.data() + offset * info_.element_size);
      values_ = values_.subspan(info_.element_size);
      return true;
    }
    const Level& level = levels_[depth];
    if (level.compressed && (parent + 1 >= level.segments.size() || level.segments[parent + 1] > level.indices.size()))
      return false;
    const std::size_t first = level.compressed ? level.segments[parent] : parent * level.extent;
    const std::size_t last = level.compressed ? level.segments[parent + 1] : first + level.extent;
    for (std::size_t position = first; position < last; ++position) {
      const std::size_t index = level.compressed ? level.indices[position] : position - first;
      if (index >= level.extent || !visit(depth + 1, position, offset + index * level.stride)) return false;
    }
    return true;
  }

  Description info_;
  std::span<const std::byte> values_;  // The stored values that have not been placed yet.
  Buffer<std::byte> dense_;
  Budget steps_;  // Limits the calls of `visit`, since overlapping segments could be visited almost without end.
  std::vector<Level> levels_;
};

}  // namespace lanewise::detail::tflite
