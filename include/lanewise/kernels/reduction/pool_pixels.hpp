// Pooling with vectors along the channels of a pixel.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>

#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/kernels/reduction/fold.hpp"
#include "lanewise/kernels/reduction/pool_geometry.hpp"
#include "lanewise/simd/long_sum.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Lanes as narrow as the stored integers. They are enough for a maximum whose output is quantised as its input is.
template <class T, class A>
struct StoredLanes {
  using Arch = A;
  using Storage = T;
  static constexpr std::size_t width = xsimd::batch<T, Arch>::size;

  template <class Count>
  LANEWISE_INLINE xsimd::batch<T, Arch> load_exact(const T* source, Count count) const {
    return detail::load<Arch>(source, count);
  }
};

// Turns the totals of windows into outputs, and stores them. `from` is the input's lanes. `share` is the reciprocal of
// the number of taps that an average divides by.
template <class Fold, class Lanes, class Vector, std::size_t Vectors, class Count>
LANEWISE_INLINE void store_pooled(Lanes from, Target<Lanes> target, const Vector (&totals)[Vectors],
                                  Floats<typename Lanes::Arch> share, Count count) {
  using F = Floats<typename Lanes::Arch>;
  if constexpr (requires { from.step(); }) {
    F values[Vectors];
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      values[v] = Summing<Fold> ? to_floats(totals[v]) * share : to_floats(totals[v]);
      values[v] = Fold::from_mean(values[v]) * F(from.step());
    }
    target.lanes.store(target.data, values, count);
  } else {
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) store(target.data + v * Lanes::width, totals[v], count);
  }
}

// Windows of one size, side by side. Distances are in elements.
struct WindowRow {
  // The number of windows, the distance between their starts, and the number of channels.
  std::size_t pixels, advance, depth;
  std::size_t rows, columns;    // The number of taps down and across each window.
  std::size_t row_stride, tap;  // From one of a window's rows to the next, and from one of its pixels to the next.
  float share;                  // The reciprocal of the divisor.
};

// Folds the window that starts at corner + v * spacing into totals[v], for each v.
template <class Fold, class Lanes, class Vector, std::size_t Vectors, class Count>
LANEWISE_INLINE void fold_windows(Source<Lanes> corner, std::size_t spacing, const WindowRow& windows,
                                  Vector (&totals)[Vectors], Count count) {
  LANEWISE_UNROLL
  for (std::size_t v = 0; v < Vectors; ++v) totals[v] = Fold::load(corner, v * spacing, count);
  const std::size_t bottom = (windows.rows - 1) * windows.row_stride, span = (windows.columns - 1) * windows.tap;
  for (std::size_t row = 0, at = windows.tap; row <= bottom; row += windows.row_stride, at = row) {
    for (; at <= row + span; at += windows.tap) {
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v)
        totals[v] = Fold::combine(totals[v], opaque(Fold::load(corner + at, v * spacing, count)));
    }
  }
}

// Four vectors are folded at once. They hold the channels of one pixel or, for the channels left over, of four pixels.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void pool_windows(Source<Lanes> source, Target<Lanes> target, const WindowRow windows) {
  using Vector = TermsOf<Fold, Lanes>;
  constexpr std::size_t width = Lanes::width, together = 4;
  const std::size_t depth = windows.depth, padded = round_up(depth, width),
                    grouped = depth / (together * width) * together * width;
  const Floats<typename Lanes::Arch> share(windows.share);
  // The first `early` pixels store their last vector whole. Its excess falls in later pixels, which then overwrite it.
  const std::size_t early =
      grouped == depth ? 0 : saturating_sub(windows.pixels, divide_up(padded - depth, depth)) / together * together;
  for (std::size_t p = 0; p < windows.pixels; ++p) {
    for (std::size_t i = padded; p < early && p % together == 0 && i > grouped;) {
      i -= width;
      Vector totals[together];
      fold_windows<Fold>(source + (p * windows.advance + i), windows.advance, windows, totals, Full{});
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < together; ++v) {
        const Vector total[] = {totals[v]};
        store_pooled<Fold>(source.lanes, target + ((p + v) * depth + i), total, share, Full{});
      }
    }
    const std::size_t length = p < early ? grouped : padded <= (windows.pixels - p) * depth ? padded : depth;
    for_each_group<width, together>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
      Vector totals[vectors];
      fold_windows<Fold>(source + (p * windows.advance + i), width, windows, totals, count);
      store_pooled<Fold>(source.lanes, target + (p * depth + i), totals, share, count);
    });
  }
}

// As pool_windows, for float sums of any number of terms. It computes one vector at a time.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void pool_large_windows(Source<Lanes> source, Target<Lanes> target, const WindowRow windows) {
  using Arch = typename Lanes::Arch;
  for (std::size_t p = 0; p < windows.pixels; ++p) {
    for_each_vector<Lanes::width>(windows.depth, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const Floats<Arch> total[] = {long_sum<Arch>(windows.rows, [&](std::size_t y) LANEWISE_INLINE_LAMBDA {
        const Source<Lanes> row = source + (p * windows.advance + y * windows.row_stride + i);
        return long_sum<Arch>(windows.columns, [&](std::size_t x) LANEWISE_INLINE_LAMBDA {
          return opaque(Fold::load(row, x * windows.tap, count));
        });
      })};
      store_pooled<Fold>(source.lanes, target + (p * windows.depth + i), total, Floats<Arch>(windows.share), count);
    });
  }
}

// Called as pool(first, target, windows), where the first window starts at element `first` of the input.
using PoolWindows = Callback<std::size_t, std::byte*, const WindowRow&>;

// For windows so close together that a vector spans several. A window is pooled at every element of the row, as if the
// row were one pixel of many channels. With a stride, the wanted results are then picked out. Elements have `size`
// bytes.
inline void pool_close_windows(PoolWindows pool, std::size_t source, std::byte* target, const WindowRow& windows,
                               std::size_t size) {
  alignas(cache_line) std::byte dense[2048];
  const bool all_wanted = windows.advance == windows.depth;
  const std::size_t most = all_wanted ? windows.pixels : sizeof dense / (windows.advance * size);
  const std::size_t pixel = windows.depth * size;
  for (std::size_t first = 0; first < windows.pixels; first += most) {
    const std::size_t pixels = std::min(most, windows.pixels - first);
    WindowRow deep = windows;
    deep.pixels = 1;
    deep.depth = (pixels - 1) * windows.advance + windows.depth;
    pool(source + first * windows.advance, all_wanted ? target : dense, deep);
    if (!all_wanted) copy_short_rows<16>(dense, target + first * pixel, {pixels, pixel, windows.advance * size, pixel});
  }
}

// Cuts each row of outputs into WindowRows. A window that is clipped by the left or right edge goes by itself, and the
// whole windows between the edges go together.
LANEWISE_NOINLINE inline void for_each_window_row(PoolWindows pool, std::byte* target, Interval units,
                                                  const PoolGeometry& geometry, std::size_t size, std::size_t lanes) {
  const WindowAxis &rows = geometry.window.rows, &columns = geometry.window.columns;
  const std::size_t depth = geometry.planes.depth, row_length = columns.input * depth;
  const std::size_t inner_end = saturating_sub(columns.before + columns.input, columns.span()) / columns.stride + 1;
  const bool close = saturating_product(columns.stride, depth) <= lanes / 2 && depth * size < 32;
  for (std::size_t unit = units.first; unit < units.last; ++unit) {
    const std::size_t plane = unit / rows.output, y = unit % rows.output;
    const PoolGeometry::Inputs ys = geometry.inputs(rows, y);
    for (std::size_t x = 0; x < columns.output;) {
      const PoolGeometry::Inputs xs = geometry.inputs(columns, x);
      const WindowRow windows{.pixels = xs.count == columns.taps ? std::min(inner_end, columns.output) - x : 1,
                              .advance = columns.stride * depth,
                              .depth = depth,
                              .rows = ys.count,
                              .columns = xs.count,
                              .row_stride = std::min(rows.dilation, rows.input) * row_length,
                              .tap = std::min(columns.dilation, columns.input) * depth,
                              .share = 1 / (geometry.divisor(rows, y) * geometry.divisor(columns, x))};
      const std::size_t from = (plane * rows.input + ys.first) * row_length + xs.first * depth;
      std::byte* const to = target + (unit * columns.output + x) * depth * size;
      if (close && windows.pixels > 1) pool_close_windows(pool, from, to, windows, size);
      else pool(from, to, windows);
      x += windows.pixels;
    }
  }
}

template <class Fold, class Lanes>
void pool_pixels(Source<Lanes> source, Target<Lanes> target, Interval units, const PoolGeometry& geometry) {
  using Storage = typename Lanes::Storage;
  const auto pool = [&](std::size_t first, std::byte* results, const WindowRow& windows) {
    const Target<Lanes> to{target.lanes, reinterpret_cast<Storage*>(results)};
    if constexpr (!SumsFloats<Fold, Lanes>) {
      pool_windows<Fold>(source + first, to, windows);
    } else {
      // Quantised L2 pooling is too rare to justify the code size of pool_windows, so it always takes the slower loop.
      if constexpr (std::same_as<typename Lanes::Exact, Floats<typename Lanes::Arch>>) {
        if (windows.rows * windows.columns <= most_plain_terms) return pool_windows<Fold>(source + first, to, windows);
      }
      pool_large_windows<Fold>(source + first, to, windows);
    }
  };
  for_each_window_row(pool, reinterpret_cast<std::byte*>(target.data), units, geometry, sizeof(Storage), Lanes::width);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
