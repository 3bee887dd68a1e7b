// Copies that keep the order of the axes, but may step through the source by any amount: backwards, or not at all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/loop_nest.hpp"
#include "lanewise/kernels/copy/bytes.hpp"
#include "lanewise/simd/shuffle.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// `count` elements, and the bytes from each to the next.
struct Line {
  std::ptrdiff_t count, source_step, target_step;
};

template <class Arch>
LANEWISE_NOINLINE void copy_line(const std::byte* source, std::byte* target, std::size_t size, Line line) {
  constexpr auto width = static_cast<std::ptrdiff_t>(lane_count<Arch>);
  const bool dense = line.target_step == static_cast<std::ptrdiff_t>(size);
  if (dense && line.source_step == 0)
    return repeat_element<Arch>(source, size, target, static_cast<std::size_t>(line.count));
  std::ptrdiff_t first = 0;
  // SteppedCopy treats a short row as one element, so four bytes may be narrower values that are not aligned as a
  // float.
  const bool aligned = (reinterpret_cast<std::uintptr_t>(source) | reinterpret_cast<std::uintptr_t>(target)) % 4 == 0;
  if (dense && size == 4 && aligned && line.count > width) {
    const auto* const from = reinterpret_cast<const float*>(source);
    auto* const to = reinterpret_cast<float*>(target);
    // The last vector overlaps the one before, to avoid a partial vector. A copy of every second element leaves its
    // last element to the loop below, because load_strided reads one float beyond the last that it returns.
    const auto in_vectors = [&](std::ptrdiff_t count, auto read) LANEWISE_INLINE_LAMBDA {
      for (; first + width < count; first += width) detail::store(to + first, read(first));
      detail::store(to + count - width, read(count - width));
      first = count;
    };
    if (line.source_step == -4)
      return in_vectors(line.count, [&](std::ptrdiff_t i) LANEWISE_INLINE_LAMBDA {
        return reverse_lanes(load<Arch>(from - i - (width - 1)));
      });
    if (line.source_step == 8)
      in_vectors(line.count - 1,
                 [&](std::ptrdiff_t i) LANEWISE_INLINE_LAMBDA { return load_strided<Arch>(from + 2 * i, 2); });
  }
  with_move<Arch>(size, [=](auto move) {
    for (std::ptrdiff_t i = first; i < line.count; ++i)
      move(source + i * line.source_step, target + i * line.target_step);
  });
}

// Writes each four-byte element of a line `copies` times.
template <class Arch>
LANEWISE_NOINLINE void fill_lines(const std::byte* source, std::byte* target, Line line, std::ptrdiff_t copies) {
  for (std::ptrdiff_t i = 0; i < line.count; ++i) {
    repeat_word<Arch>(load_word<std::uint32_t>(source + i * line.source_step), target + i * line.target_step,
                      4 * static_cast<std::size_t>(copies));
  }
}

// The loops of a copy, outermost first. Strides are in bytes, and a negative stride is held as a wrapped size_t.
class CopyLoops : public LoopNest<2, 2 * max_rank> {
 public:
  explicit CopyLoops(std::size_t element_size) : size_(element_size) {}

  // Adds an innermost loop, whose strides are in elements.
  void add(std::size_t extent, std::size_t source_stride, std::size_t target_stride) {
    push({extent, {source_stride * size_, target_stride * size_}});
  }

  std::size_t element_size() const { return size_; }

 private:
  std::size_t size_;
};

template <class Arch>
class SteppedCopy {
  using Axis = CopyLoops::Axis;

 public:
  explicit SteppedCopy(const CopyLoops& loops)
      : outer_(loops), size_(loops.element_size()), columns_(outer_.take_innermost()) {
    if (is_dense() && columns_.extent * size_ <= 64 && columns_.extent != 0) {  // A short row is one element.
      size_ *= columns_.extent;
      columns_ = outer_.take_innermost();
    }
    rows_ = outer_.take_innermost();
    if (rows_.extent < 8 && outer_.iterations() > rows_.extent) passes_ = std::exchange(rows_, outer_.take_innermost());
    const std::size_t piece = divide_up(32768, size_ * std::max<std::size_t>(passes_.extent, 1)),
                      breadth = std::clamp<std::size_t>(columns_.extent, 1, piece);
    column_chunks_ = {columns_.extent, breadth};
    row_chunks_ = {rows_.extent, piece / breadth};
  }

  // The offsets are those of the first elements, in bytes.
  LANEWISE_NOINLINE void run(const char* name, const void* source, std::size_t source_offset, void* target,
                             std::size_t target_offset, const Context& context) const {
    const std::size_t across = column_chunks_.count(), pieces = across * row_chunks_.count();
    const std::size_t bytes = std::min(rows_.extent, row_chunks_.chunk) * column_chunks_.chunk * size_;
    const Work work{outer_.iterations() * pieces, divide_up(bytes * passes_.extent, 4)};
    share_out(name, work, context, [&](std::size_t first, std::size_t last, std::byte*) {
      CopyLoops::Cursor cursor(outer_, first / pieces);
      for (std::size_t unit = first, piece = first % pieces; unit < last; ++unit) {
        const Interval rows = row_chunks_[piece / across], columns = column_chunks_[piece % across];
        for (std::size_t pass = 0; pass < passes_.extent; ++pass) {
          const auto offset = [&](std::size_t side) {
            return cursor[side] + rows.first * rows_.strides[side] + pass * passes_.strides[side] +
                   columns.first * columns_.strides[side];
          };
          copy_piece(static_cast<const std::byte*>(source) + (source_offset + offset(0)),
                     static_cast<std::byte*>(target) + (target_offset + offset(1)), rows.size(), columns.size());
        }
        if (++piece < pieces) continue;
        piece = 0;
        cursor.advance();
      }
    });
  }

 private:
  bool is_dense() const { return columns_.strides == CopyLoops::Offsets{size_, size_}; }

  static Line line_along(const Axis& axis, std::size_t count) {
    const auto with_sign = [](std::size_t value) { return static_cast<std::ptrdiff_t>(value); };
    return {with_sign(count), with_sign(axis.strides[0]), with_sign(axis.strides[1])};
  }

  void copy_piece(const std::byte* source, std::byte* target, std::size_t rows, std::size_t columns) const {
    Line outer = line_along(rows_, rows), inner = line_along(columns_, columns);
    if (is_dense()) return copy_line<Arch>(source, target, columns * size_, outer);
    if (columns < 8 && rows > columns) std::swap(outer, inner);
    if (size_ == 4 && inner.source_step == 0 && inner.target_step == 4)
      return fill_lines<Arch>(source, target, outer, inner.count);
    for (std::ptrdiff_t i = 0; i < outer.count; ++i)
      copy_line<Arch>(source + i * outer.source_step, target + i * outer.target_step, size_, inner);
  }

  CopyLoops outer_;
  std::size_t size_;
  Axis columns_, rows_;
  // An axis of under 8 positions between `rows_` and `columns_`. Each piece is copied once for each of these positions.
  Axis passes_;
  Chunks row_chunks_, column_chunks_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
