// Pooling, with vectors along the channels of a pixel or along a row of one plane.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/kernels/reduction/fold.hpp"
#include "lanewise/simd/shuffle.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

struct PoolGeometry {
  // The lanes of the buffer that pool_columns keeps on the stack.
  static constexpr std::size_t buffer_size = 2048;

  Planes planes;
  Window window;
  bool count_padding;

  static Interval inputs(const WindowAxis& axis, std::size_t output) {
    return axis.inputs_among(output * axis.stride, axis.taps);
  }

  // The padded positions that count towards an average. Overhang from rounding up never does.
  Interval counted(const WindowAxis& axis) const {
    return count_padding ? Interval{0, axis.padded()} : Interval{axis.before, axis.before + axis.input};
  }
  std::size_t divisor(const WindowAxis& axis, std::size_t output) const {
    const std::size_t start = output * axis.stride;
    return std::min(start + axis.taps, counted(axis).last) - std::max(start, counted(axis).first);
  }

  // The buffered columns that `outputs` outputs may read, in whole vectors.
  std::size_t pitch(std::size_t outputs, std::size_t width) const {
    return round_up(round_up(outputs, width) * window.columns.stride + window.columns.taps, width);
  }
  bool along_rows(std::size_t width) const {
    return planes.depth == 1 && std::max(window.columns.stride, window.columns.taps) < buffer_size &&
           pitch(1, width) <= buffer_size;
  }

  // A unit is one row of outputs.
  Work work() const {
    return {planes.depth == 0 ? 0 : planes.count * window.rows.output,
            saturating_product(window.columns.output * planes.depth, window.rows.taps * window.columns.taps)};
  }
};

// The maximum of integers that keep their parameters needs no wider lanes than their own.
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

// `share` is the reciprocal of the divisor.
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

// Windows of one size along a row. Distances are in elements.
struct WindowRun {
  std::size_t pixels, advance, depth;
  std::size_t tap, row_length;  // From one of a window's pixels to the next, and from one of its rows to the next.
  std::size_t bottom, span;     // From a window's first row to its last, and from its first pixel to its last.
  float share;
};

// Folds the window at `corner`, and those that are multiples of `step` further on.
template <class Fold, class Lanes, class Vector, std::size_t Vectors, class Count>
LANEWISE_INLINE void fold_windows(Source<Lanes> corner, std::size_t step, const WindowRun& run,
                                  Vector (&totals)[Vectors], Count count) {
  LANEWISE_UNROLL
  for (std::size_t v = 0; v < Vectors; ++v) totals[v] = Fold::load(corner, v * step, count);
  for (std::size_t row = 0, at = run.tap; row <= run.bottom; row += run.row_length, at = row) {
    for (; at <= row + run.span; at += run.tap) {
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v)
        totals[v] = Fold::combine(totals[v], opaque(Fold::load(corner + at, v * step, count)));
    }
  }
}

// Four vectors go at once: of one pixel's channels, and for the channels that are left over, of four pixels.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void pool_run(Source<Lanes> source, Target<Lanes> target, const WindowRun run) {
  using Vector = TermsOf<Fold, Lanes>;
  constexpr std::size_t width = Lanes::width, together = 4;
  const std::size_t depth = run.depth, padded = round_up(depth, width),
                    grouped = depth / (together * width) * together * width;
  const Floats<typename Lanes::Arch> share(run.share);
  // A last vector may run on into the next pixels, so it goes before their own.
  const std::size_t early =
      grouped == depth ? 0 : saturating_sub(run.pixels, divide_up(padded - depth, depth)) / together * together;
  for (std::size_t p = 0; p < run.pixels; ++p) {
    for (std::size_t i = padded; p < early && p % together == 0 && i > grouped;) {
      i -= width;
      Vector totals[together];
      fold_windows<Fold>(source + (p * run.advance + i), run.advance, run, totals, Full{});
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < together; ++v) {
        const Vector total[] = {totals[v]};
        store_pooled<Fold>(source.lanes, target + ((p + v) * depth + i), total, share, Full{});
      }
    }
    const std::size_t length = p < early ? grouped : padded <= (run.pixels - p) * depth ? padded : depth;
    for_each_group<width, together>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
      Vector totals[vectors];
      fold_windows<Fold>(source + (p * run.advance + i), width, run, totals, count);
      store_pooled<Fold>(source.lanes, target + (p * depth + i), totals, share, count);
    });
  }
}

// Windows so close that a vector spans several are pooled at every element, as one deep pixel, and then thinned out.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void pool_close_run(Source<Lanes> source, Target<Lanes> target, const WindowRun& run) {
  constexpr std::size_t most = 64, size = sizeof(*target.data);
  typename Lanes::Storage dense[most * Lanes::width / 2];
  for (std::size_t first = 0; first < run.pixels; first += most) {
    const std::size_t pixels = std::min(most, run.pixels - first);
    WindowRun deep = run;
    deep.pixels = 1;
    deep.depth = (pixels - 1) * run.advance + run.depth;
    pool_run<Fold>(source + first * run.advance, Target<Lanes>{target.lanes, dense}, deep);
    copy_short_rows<16>(reinterpret_cast<const std::byte*>(dense),
                        reinterpret_cast<std::byte*>(target.data + first * run.depth),
                        {pixels, run.depth * size, run.advance * size, run.depth * size});
  }
}

template <class Fold, class Lanes>
void pool_pixels(Source<Lanes> source, Target<Lanes> target, Interval units, const PoolGeometry& geometry) {
  const WindowAxis &rows = geometry.window.rows, &columns = geometry.window.columns;
  const std::size_t depth = geometry.planes.depth, row_length = columns.input * depth;
  const std::size_t inner_end = saturating_sub(columns.before + columns.input, columns.taps) / columns.stride + 1;
  const bool close = saturating_product(columns.stride, depth) <= Lanes::width / 2 && depth * sizeof(*target.data) < 32;
  for (std::size_t unit = units.first; unit < units.last; ++unit) {
    const Interval ys = geometry.inputs(rows, unit % rows.output);
    const auto row_divisor = static_cast<float>(geometry.divisor(rows, unit % rows.output));
    for (std::size_t x = 0; x < columns.output;) {
      const Interval xs = geometry.inputs(columns, x);
      const std::size_t pixels = xs.size() == columns.taps ? std::min(inner_end, columns.output) - x : 1;
      const Source<Lanes> from =
          source + ((unit / rows.output * rows.input + ys.first) * row_length + xs.first * depth);
      const Target<Lanes> to = target + (unit * columns.output + x) * depth;
      const WindowRun run{pixels,
                          columns.stride * depth,
                          depth,
                          depth,
                          row_length,
                          (ys.size() - 1) * row_length,
                          (xs.size() - 1) * depth,
                          1 / (row_divisor * static_cast<float>(geometry.divisor(columns, x)))};
      if (close && pixels > 1) pool_close_run<Fold>(from, to, run);
      else pool_run<Fold>(from, to, run);
      x += pixels;
    }
  }
}

// Folds `height` rows into one. What it writes past their end is the identity.
template <class Fold, class Lanes, class T>
LANEWISE_INLINE void fold_down(Source<Lanes> source, std::size_t height, std::size_t stride, std::size_t length,
                               T* folded) {
  using Vector = TermsOf<Fold, Lanes>;
  constexpr std::size_t width = Lanes::width;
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

// Output columns `xs` of each unit. Rows are folded down into a buffer that is padded with the identity, then across.
// They go in batches, since reading a row straight after writing it would stall.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void pool_columns(Source<Lanes> source, Target<Lanes> target, Interval units, Interval xs,
                                    const PoolGeometry geometry) {
  using Arch = typename Lanes::Arch;
  using Vector = TermsOf<Fold, Lanes>;
  using T = typename Vector::value_type;
  using F = Floats<Arch>;
  constexpr std::size_t width = Lanes::width, most_rows = 32;
  const WindowAxis rows = geometry.window.rows, columns = geometry.window.columns;
  const std::size_t start = xs.first * columns.stride, pitch = geometry.pitch(xs.size(), width);
  const Interval inputs = columns.inputs_among(start, columns.reach(xs.size()));
  const std::size_t lead = inputs.first + columns.before - start;
  const std::size_t batch = std::min({geometry.buffer_size / pitch, units.size(), most_rows});

  alignas(cache_line) T buffer[geometry.buffer_size + width];
  std::fill_n(buffer, batch * pitch, Fold::template identity<T>());
  float row_shares[most_rows], column_shares[geometry.buffer_size];
  for (std::size_t i = 0; Summing<Fold> && i < round_up(xs.size(), width); ++i) {
    column_shares[i] = 1 / static_cast<float>(geometry.divisor(columns, std::min(xs.first + i, xs.last - 1)));
  }

  std::size_t plane = units.first / rows.output, y = units.first % rows.output;
  for (std::size_t first = units.first; first < units.last; first += batch) {
    const std::size_t size = std::min(batch, units.last - first);
    for (std::size_t r = 0; r < size; ++r) {
      const Interval ys = geometry.inputs(rows, y);
      if constexpr (Summing<Fold>) row_shares[r] = 1 / static_cast<float>(geometry.divisor(rows, y));
      fold_down<Fold>(source + ((plane * rows.input + ys.first) * columns.input + inputs.first), ys.size(),
                      columns.input, inputs.size(), buffer + r * pitch + lead);
      if (++y < rows.output) continue;
      y = 0;
      ++plane;
    }
    const auto fold_across = [&](auto stride) LANEWISE_INLINE_LAMBDA {
      for (std::size_t r = 0; r < size; ++r) {
        // A last vector may run on into the next row, which overwrites it.
        const std::size_t padded = round_up(xs.size(), width);
        const bool runs_on = xs.size() == columns.output && padded <= (units.last - first - r) * columns.output;
        for_each_vector<width>(runs_on ? padded : xs.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
          const T* const left = buffer + r * pitch + i * stride;
          Vector total[] = {load_strided<Arch>(left, stride)};
          for (std::size_t x = 1; x < columns.taps; ++x)
            total[0] = Fold::combine(total[0], load_strided<Arch>(left + x, stride));
          const F share = Summing<Fold> ? F(row_shares[r]) * load<Arch>(column_shares + i) : F(1.0F);
          store_pooled<Fold>(source.lanes, target + ((first + r) * columns.output + xs.first + i), total, share, count);
        });
      }
    };
    if (columns.stride == 2) fold_across(Fixed<2>{});
    else fold_across(columns.stride);
  }
}

template <class Fold, class Lanes>
void pool_units(Source<Lanes> source, Target<Lanes> target, Interval units, const PoolGeometry& geometry) {
  constexpr std::size_t width = Lanes::width;
  if (!geometry.along_rows(width)) return pool_pixels<Fold>(source, target, units, geometry);
  const WindowAxis& columns = geometry.window.columns;
  const Chunks strips{columns.output, (geometry.buffer_size - columns.taps) / (columns.stride * width) * width};
  for (std::size_t i = 0; i < strips.count(); ++i) pool_columns<Fold>(source, target, units, strips[i], geometry);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
