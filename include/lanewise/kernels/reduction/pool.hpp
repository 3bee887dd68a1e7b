// Pooling. This file handles planes of one channel, with vectors along their rows. Other images go to pool_pixels.hpp,
// which has vectors along the channels.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>

#include "lanewise/kernels/reduction/pool_pixels.hpp"
#include "lanewise/simd/shuffle.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The number of elements in the buffer that pool_columns keeps on the stack.
inline constexpr std::size_t pool_buffer_size = 2048;

// The number of buffered columns that `outputs` adjacent outputs may read, rounded up to whole vectors.
constexpr std::size_t pool_pitch(const WindowAxis& columns, std::size_t outputs, std::size_t width) {
  return round_up(round_up(outputs, width) * columns.stride + columns.span(), width);
}

// As fold_down, for a float sum of many rows.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void sum_far_down(Source<Lanes> source, std::size_t height, std::size_t stride, std::size_t length,
                                    float* sums) {
  using Arch = typename Lanes::Arch;
  for_each_vector<Lanes::width>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    const Floats<Arch> sum = long_sum<Arch>(height, [&](std::size_t y) LANEWISE_INLINE_LAMBDA {
      return opaque(Fold::load(source, y * stride + i, count));
    });
    detail::store(sums + i, fill_unused(sum, count, Floats<Arch>(0.0F)));
  });
}

// Folds `height` rows into one. The last vector is filled up with the identity.
template <class Fold, class Lanes, class T>
LANEWISE_INLINE void fold_down(Source<Lanes> source, std::size_t height, std::size_t stride, std::size_t length,
                               T* folded) {
  using Vector = TermsOf<Fold, Lanes>;
  constexpr std::size_t width = Lanes::width;
  if constexpr (SumsFloats<Fold, Lanes>) {
    if (height > most_plain_terms / 2) [[unlikely]]
      return sum_far_down<Fold>(source, height, stride, length, folded);
  }
  for_each_group<width, 3>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
    Vector totals[vectors];
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < vectors.value; ++v) totals[v] = Fold::load(source, i + v * width, count);
    for (std::size_t y = 1; y < height; ++y) {
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v)
        totals[v] = Fold::combine(totals[v], Fold::load(source, y * stride + i + v * width, count));
    }
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < vectors.value; ++v)
      detail::store(folded + i + v * width, fill_unused(totals[v], count, identity_of<Fold, Vector>()));
  });
}

// Sums one window in each lane along a buffered row, with long_sum so that rounding errors do not build up.
template <class Arch>
LANEWISE_NOINLINE Floats<Arch> sum_far_across(const float* left, const WindowAxis& columns) noexcept {
  return long_sum<Arch>(columns.taps, [&](std::size_t x) LANEWISE_INLINE_LAMBDA {
    return load_strided<Arch>(left + x * columns.dilation, columns.stride);
  });
}

// Computes output columns `xs` of each unit. A window's rows are first folded into one row of a buffer, which is padded
// with the fold's identity, and that row is then folded horizontally. Units go in batches, since reading a row straight
// after writing it would stall.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void pool_columns(Source<Lanes> source, Target<Lanes> target, Interval units, Interval xs,
                                    const PoolGeometry geometry) {
  using Arch = typename Lanes::Arch;
  using Vector = TermsOf<Fold, Lanes>;
  using T = typename Vector::value_type;
  using F = Floats<Arch>;
  constexpr std::size_t width = Lanes::width, most_rows = 32;
  const WindowAxis rows = geometry.window.rows, columns = geometry.window.columns;
  const std::size_t start = xs.first * columns.stride, pitch = pool_pitch(columns, xs.size(), width);
  const Interval inputs = columns.inputs_among(start, columns.reach(xs.size()));
  const std::size_t lead = inputs.first + columns.before - start, span = columns.span();
  const std::size_t batch = std::min({pool_buffer_size / pitch, units.size(), most_rows});
  const bool wide = SumsFloats<Fold, Lanes> && columns.taps > most_plain_terms / 2;

  alignas(cache_line) T buffer[pool_buffer_size + width];
  std::fill_n(buffer, batch * pitch, Fold::template identity<T>());
  float row_shares[most_rows], column_shares[pool_buffer_size];
  for (std::size_t i = 0; Summing<Fold> && i < round_up(xs.size(), width); ++i)
    column_shares[i] = geometry.divisor(columns, std::min(xs.first + i, xs.last - 1));
  // Under -ffast-math, a compiler would vectorise a plain division into an estimate.
  for (std::size_t i = 0; Summing<Fold> && i < xs.size(); i += width)
    detail::store(column_shares + i, divide(F(1.0F), load<Arch>(column_shares + i)));

  std::size_t plane = units.first / rows.output, y = units.first % rows.output;
  for (std::size_t first = units.first; first < units.last; first += batch) {
    const std::size_t size = std::min(batch, units.last - first);
    for (std::size_t r = 0; r < size; ++r) {
      const PoolGeometry::Inputs ys = geometry.inputs(rows, y);
      if constexpr (Summing<Fold>) row_shares[r] = 1 / geometry.divisor(rows, y);
      fold_down<Fold>(source + ((plane * rows.input + ys.first) * columns.input + inputs.first), ys.count,
                      rows.dilation * columns.input, inputs.size(), buffer + r * pitch + lead);
      if (++y < rows.output) continue;
      y = 0;
      ++plane;
    }
    const auto fold_across = [&](auto stride) LANEWISE_INLINE_LAMBDA {
      const auto fold_taps = [&](const auto* left) LANEWISE_INLINE_LAMBDA {
        if constexpr (SumsFloats<Fold, Lanes> && std::integral<decltype(stride)>) {
          if (wide) [[unlikely]]
            return sum_far_across<Arch>(left, geometry.window.columns);
        }
        Vector total = load_strided<Arch>(left, stride);
        for (std::size_t x = columns.dilation; x < span; x += columns.dilation)
          total = Fold::combine(total, load_strided<Arch>(left + x, stride));
        return total;
      };
      for (std::size_t r = 0; r < size; ++r) {
        // A last vector is stored whole if its excess falls in later rows, which then overwrite it.
        const std::size_t padded = round_up(xs.size(), width);
        const bool whole = xs.size() == columns.output && padded <= (units.last - first - r) * columns.output;
        for_each_vector<width>(whole ? padded : xs.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
          const Vector total[] = {fold_taps(buffer + r * pitch + i * stride)};
          const F share = Summing<Fold> ? F(row_shares[r]) * load<Arch>(column_shares + i) : F(1.0F);
          store_pooled<Fold>(source.lanes, target + ((first + r) * columns.output + xs.first + i), total, share, count);
        });
      }
    };
    if (columns.stride == 2 && !wide) fold_across(Fixed<2>{});
    else fold_across(columns.stride);
  }
}

// Without `Planar`, the loops along rows are not compiled.
template <class Fold, bool Planar, class Lanes>
void pool_units(Source<Lanes> source, Target<Lanes> target, Interval units, const PoolGeometry& geometry) {
  if constexpr (Planar) {
    constexpr std::size_t width = Lanes::width;
    const WindowAxis& columns = geometry.window.columns;
    if (geometry.planes.depth == 1 && std::max(columns.stride, columns.span()) < pool_buffer_size &&
        pool_pitch(columns, 1, width) <= pool_buffer_size) {
      const Chunks strips{columns.output, (pool_buffer_size - columns.span()) / (columns.stride * width) * width};
      for (std::size_t i = 0; i < strips.count(); ++i) pool_columns<Fold>(source, target, units, strips[i], geometry);
      return;
    }
  }
  pool_pixels<Fold>(source, target, units, geometry);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
