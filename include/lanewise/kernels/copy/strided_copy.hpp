// Copies between any two strided arrangements of one shape, as a series of rectangles.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/loop_nest.hpp"
#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/simd/fill.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch, class T>
LANEWISE_NOINLINE void fill_rows(T value, T* target, Rectangle area) {
  for (std::size_t row = 0; row < area.rows; ++row)
    fill_row<Arch>(value, target + row * area.target_stride, area.columns);
}

class StridedCopy {
  using Nest = LoopNest<2>;
  static constexpr std::size_t from = 0, to = 1;

 public:
  StridedCopy() = default;

  LANEWISE_NOINLINE StridedCopy(const Shape& shape, const Strides& source, const Strides& target) {
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) outer_.push({shape[axis], {source[axis], target[axis]}});
    columns_ = outer_.take([](const Nest::Axis& axis) { return axis.strides[from] == 1; });
    if (columns_.strides[to] != 1) rows_ = outer_.take([](const Nest::Axis& axis) { return axis.strides[to] == 1; });
    transposes_ = columns_.strides[to] != 1 && (columns_.extent != 1 || rows_.extent != 1);
    if (!transposes_) rows_ = outer_.take_innermost();
    if (transposes_ && rows_.extent == 1) {  // Scattering goes faster as rows of one element.
      std::swap(rows_, columns_);
      transposes_ = false;
    }
    const std::size_t breadth = std::clamp<std::size_t>(columns_.extent, 1, transposes_ ? 128 : piece_size);
    column_chunks_ = {columns_.extent, breadth};
    row_chunks_ = {rows_.extent, transposes_ ? round_up(piece_size / breadth, 64) : piece_size / breadth};
  }

  // Copies the tensor whose first element is at `source` to the one at `target`.
  template <class Recoder>
  void run(const char* name, Recoder recoder, const typename Recoder::From* source, typename Recoder::To* target,
           const Context& context) const {
    for_each_piece(name, context, [&](std::size_t source_offset, std::size_t target_offset, Rectangle area) {
      if (transposes_) transpose_rows(recoder, source + source_offset, target + target_offset, area);
      else copy_rows(recoder, source + source_offset, target + target_offset, area);
    });
  }

  // Sets every element instead. The source's strides must be the target's.
  template <class Arch, class T>
  void fill(const char* name, T value, T* target, const Context& context) const {
    for_each_piece(name, context, [&](std::size_t, std::size_t offset, Rectangle area) {
      fill_rows<Arch>(value, target + offset, area);
    });
  }

 private:
  static constexpr std::size_t piece_size = 16384;

  LANEWISE_NOINLINE void for_each_piece(const char* name, const Context& context,
                                        Callback<std::size_t, std::size_t, Rectangle> copy) const {
    const std::size_t across = column_chunks_.count(), pieces = across * row_chunks_.count();
    const Work work{outer_.iterations() * pieces, std::min(rows_.extent, row_chunks_.chunk) * column_chunks_.chunk};
    share_out(name, work, context, [&](std::size_t first, std::size_t last, std::byte*) {
      Nest::Cursor cursor(outer_, first / pieces);
      for (std::size_t unit = first, piece = first % pieces; unit < last; ++unit) {
        const Interval rows = row_chunks_[piece / across], columns = column_chunks_[piece % across];
        const auto offset = [&](std::size_t side) {
          return cursor[side] + rows.first * rows_.strides[side] + columns.first * columns_.strides[side];
        };
        copy(offset(from), offset(to),
             {rows.size(), columns.size(), rows_.strides[from], (transposes_ ? columns_ : rows_).strides[to]});
        if (++piece < pieces) continue;
        piece = 0;
        cursor.advance();
      }
    });
  }

  Nest outer_;
  Nest::Axis rows_, columns_;  // Columns are adjacent in the source; if it transposes, rows are in the target.
  Chunks row_chunks_, column_chunks_;
  bool transposes_ = false;
};

// Calls copy(recoder) with the cheapest recoder between two dtypes: equal ones keep every bit.
template <class Arch, DataType From, DataType To, class Copy>
void with_recoder(const typename From::Params& from, const typename To::Params& to, Copy copy) {
  using Keep = Shift<typename From::Storage, typename From::Storage, Arch>;
  if constexpr (std::same_as<From, To> && (std::same_as<From, F32> || std::same_as<From, I32>)) {
    copy(Keep{});
  } else {
    if constexpr (std::same_as<From, To> && Quantised<From>) {
      if (from == to) return copy(Keep{});
    }
    const auto lanes = lanes_for<Arch, To>(to);
    copy(Requantise<LanesFor<Arch, From>, LanesFor<Arch, To>>{lanes_for<Arch, From>(from),
                                                              Quantised<From> ? lanes.without_nan() : lanes});
  }
}

// Runs a copy between tensors of one dtype, which requantises if their parameters differ.
template <class Arch, DataType D>
void copy_values(const char* name, const StridedCopy& copy, const typename D::Storage* source,
                 const typename D::Params& from, typename D::Storage* target, const typename D::Params& to,
                 const Context& context) {
  with_recoder<Arch, D, D>(from, to, [&](auto recoder) { copy.run(name, recoder, source, target, context); });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
