// Which slices of a tensor a tensor of indices selects. Every gather and scatter is a Selection and a move of slices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/core/description.hpp"
#include "lanewise/core/executor.hpp"
#include "lanewise/core/loop_nest.hpp"
#include "lanewise/simd/isa.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The position that `index` names along an axis, where a negative index counts from the end. The result is at least
// `extent` if the index is out of range.
constexpr std::uint64_t position_of(std::int64_t index, std::size_t extent) {
  return static_cast<std::uint64_t>(index) + (extent & static_cast<std::uint64_t>(index >> 63));
}

// A nest of loops runs over the slices. For each slice it gives a base offset in the tensor, and an offset in the
// indices, where the slice's coordinates lie side by side. The slice starts at the base plus each coordinate times the
// stride of its axis.
class Selection {
  using Nest = LoopNest<2>;
  static constexpr std::size_t in_tensor = 0, in_indices = 1;

 public:
  // The offset of a slice that has an index out of range.
  static constexpr std::size_t missing = ~std::size_t{0};

  static Selection of_slices(const Description& tensor, const Description& indices, std::size_t axis,
                             std::size_t batch_dims) {
    const Shape& shape = tensor.shape;
    const std::size_t count = product(indices.shape, batch_dims, indices.rank());
    Nest loops;
    loops.push({product(shape, 0, batch_dims), {product(shape, batch_dims, shape.rank()), count}});
    loops.push({product(shape, batch_dims, axis), {product(shape, axis, shape.rank()), 0}});
    loops.push({count, {0, 1}});
    return {tensor, indices, loops, {axis, axis + 1}, axis + 1};
  }

  static Selection of_elements(const Description& tensor, const Description& indices, std::size_t axis) {
    const Strides strides = dense_strides(tensor.shape), index_strides = dense_strides(indices.shape);
    Nest loops;
    for (std::size_t i = 0; i < tensor.rank(); ++i)
      loops.push({indices.shape[i], {i == axis ? 0 : strides[i], index_strides[i]}});
    return {tensor, indices, loops, {axis, axis + 1}, tensor.rank()};
  }

  static Selection of_coordinates(const Description& tensor, const Description& indices, std::size_t batch_dims) {
    const Shape& shape = tensor.shape;
    const std::size_t last = indices.rank() - 1, coordinates = indices.shape[last];
    const std::size_t count = product(indices.shape, batch_dims, last);
    Nest loops;
    loops.push({product(shape, 0, batch_dims), {product(shape, batch_dims, shape.rank()), count * coordinates}});
    loops.push({count, {0, coordinates}});
    return {tensor, indices, loops, {batch_dims, batch_dims + coordinates}, batch_dims + coordinates};
  }

  std::size_t slice_bytes() const { return slice_bytes_; }
  std::size_t slices() const { return slice_bytes_ == 0 ? 0 : outer_.iterations() * inner_.extent; }

  // Calls visit(block, offsets) for consecutive blocks of `slices`, with each slice's offset in the tensor in bytes.
  // Returns false if any offset was `missing`.
  LANEWISE_NOINLINE bool locate(const void* indices, Interval slices,
                                Callback<Interval, const std::size_t*> visit) const {
    if (slices.size() == 0) return true;
    std::size_t offsets[256];
    bool found = true;
    Nest::Cursor cursor(outer_, slices.first / inner_.extent);
    for (std::size_t first = slices.first, column = first % inner_.extent; first < slices.last;) {
      const std::size_t block = std::min(std::size(offsets), slices.last - first);
      for (std::size_t done = 0; done < block;) {
        const Interval columns{column, std::min(inner_.extent, column + block - done)};
        found &= wide_ ? locate_row(static_cast<const std::int64_t*>(indices), cursor, columns, offsets + done)
                       : locate_row(static_cast<const std::int32_t*>(indices), cursor, columns, offsets + done);
        done += columns.size();
        column = columns.last < inner_.extent ? columns.last : 0;
        if (column == 0) cursor.advance();
      }
      visit({first, first + block}, offsets);
      first += block;
    }
    return found;
  }

 private:
  // The coordinates are for the axes `indexed`, and a slice has the axes from `first_free` on.
  Selection(const Description& tensor, const Description& indices, const Nest& loops, Interval indexed,
            std::size_t first_free)
      : outer_(loops),
        inner_(outer_.take_innermost()),
        shape_(tensor.shape),
        strides_(dense_strides(shape_)),
        indexed_(indexed),
        element_size_(tensor.element_size),
        slice_bytes_(product(shape_, first_free, shape_.rank()) * element_size_),
        wide_(indices.is<I64>()) {}

  template <class I>
  bool locate_row(const I* indices, const Nest::Cursor& cursor, Interval columns, std::size_t* offsets) const {
    const std::size_t count = columns.size(), step = inner_.strides[in_tensor] * element_size_;
    const std::size_t base = cursor[in_tensor] * element_size_ + columns.first * step;
    const std::size_t pitch = inner_.strides[in_indices];
    // A fast path for the usual case: each slice has one coordinate, and all are in range.
    if (indexed_.size() == 1) {
      const std::size_t extent = shape_[indexed_.first], stride = strides_[indexed_.first] * element_size_;
      const I* const index = indices + cursor[in_indices] + columns.first * pitch;
      std::size_t i = 0;
      for (std::size_t at = 0, start = base; i < count; ++i, at += pitch, start += step) {
        const std::uint64_t position = position_of(index[at], extent);
        if (position >= extent) break;
        offsets[i] = start + static_cast<std::size_t>(position) * stride;
      }
      if (i == count) return true;
    }
    bool found = true;
    // Sets offsets[i] to start(i) plus the distance that slice i's coordinate for `axis` stands for.
    const auto apply = [&](std::size_t axis, auto start) {
      const std::size_t extent = shape_[axis], stride = strides_[axis] * element_size_;
      const I* const row = indices + cursor[in_indices] + columns.first * pitch + (axis - indexed_.first);
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t position = position_of(row[i * pitch], extent);
        if (position < extent && start(i) != missing) [[likely]] {
          offsets[i] = start(i) + static_cast<std::size_t>(position) * stride;
        } else {
          offsets[i] = missing;
          found = false;
        }
      }
    };
    const auto from_base = [=](std::size_t i) { return base + i * step; };
    for (std::size_t i = 0; indexed_.size() == 0 && i < count; ++i) offsets[i] = from_base(i);
    if (indexed_.size() != 0) apply(indexed_.first, from_base);
    for (std::size_t axis = indexed_.first + 1; axis < indexed_.last; ++axis)
      apply(axis, [=](std::size_t i) { return offsets[i]; });
    return found;
  }

  Nest outer_;
  Nest::Axis inner_;
  Shape shape_;
  Strides strides_;
  Interval indexed_;
  std::size_t element_size_, slice_bytes_;
  bool wide_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
