// y = x / (k + alpha * S)^beta, where S sums the squares in a rectangle of rows and columns around x.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/layout.hpp"
#include "lanewise/simd/exponential.hpp"
#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

struct LrnGeometry {
  Planes planes;
  std::size_t vertical_radius, horizontal_radius;
  float k, alpha, beta;

  std::size_t row_length() const { return planes.width * planes.depth; }
  std::size_t margin() const { return horizontal_radius * planes.depth; }
  // With no neighbours to the side, long rows go in strips, so that those above and below stay in the nearest cache.
  Chunks strips() const {
    return {row_length(), margin() == 0 && row_length() > 1024 ? 768 : std::max<std::size_t>(row_length(), 1)};
  }
  // A row of sums and the zeros after it, which are also the zeros before the next.
  std::size_t pitch() const { return round_up(strips().chunk + margin(), cache_line / sizeof(float)); }
  // Short rows go in batches, since reading a row's sums straight after writing them would stall.
  std::size_t batch_rows() const { return std::max<std::size_t>(1024 / std::max<std::size_t>(pitch(), 1), 1); }
  std::size_t lead() const { return round_up(margin(), cache_line / sizeof(float)); }
  std::size_t scratch_floats() const { return lead() + batch_rows() * pitch() + cache_line / sizeof(float); }

  Work work() const {
    const std::size_t rows = row_length() == 0 ? 0 : planes.count * planes.height;
    return {rows, row_length() * (4 + vertical_radius + horizontal_radius), scratch_floats() * sizeof(float)};
  }
};

// Makes each x into x / t^(Quarters / 4), for 2 or 3 quarters and a normal t. An estimate u of t^(-1/2) or t^(-1/4) is
// corrected by the series of (1 - e)^-beta. The vectors take each step together, since one alone is a long chain.
template <int Quarters, class F, std::size_t Vectors>
LANEWISE_INLINE void over_root(F (&x)[Vectors], F (&t)[Vectors]) {
  constexpr float beta = Quarters / 4.0F;
  const auto each = [](auto step) LANEWISE_INLINE_LAMBDA {
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) step(v);
  };
  F u[Vectors], e[Vectors];
  each([&](std::size_t v) LANEWISE_INLINE_LAMBDA {
    t[v] = xsimd::min(t[v], F(std::numeric_limits<float>::max()));
    u[v] = opaque(estimate_inverse_root(t[v]));
  });
  if constexpr (Quarters == 3) {
    each([&](std::size_t v) LANEWISE_INLINE_LAMBDA { u[v] = opaque(estimate_inverse_root(t[v] * u[v])); });
    each([&](std::size_t v) LANEWISE_INLINE_LAMBDA {
      x[v] = opaque(x[v] * u[v]);
      u[v] = opaque(u[v] * u[v]);
    });
  }
  each([&](std::size_t v) LANEWISE_INLINE_LAMBDA { e[v] = opaque(multiply_add(opaque(t[v] * u[v]), -u[v], F(1.0F))); });
  each([&](std::size_t v) LANEWISE_INLINE_LAMBDA {
    x[v] = opaque(x[v] * u[v]) * multiply_add(e[v], multiply_add(e[v], F(beta * (beta + 1) / 2), F(beta)), F(1.0F));
  });
}

// Without noexcept, GCC 12 for ARMv7 crashes on the caller.
template <class Arch>
LANEWISE_NOINLINE Floats<Arch> over_power(Floats<Arch> x, Floats<Arch> t, float beta) noexcept {
  return divide(x, bounded_exp(Floats<Arch>(beta) * logarithm(t)));
}

// Sums the squares above and below each element of `rows`.
template <class Lanes>
LANEWISE_NOINLINE void sum_squares_down(Source<Lanes> source, float* sums, Interval rows, std::size_t columns,
                                        const LrnGeometry& geometry) {
  using F = Floats<typename Lanes::Arch>;
  const std::size_t length = geometry.row_length(), pitch = geometry.pitch();
  const std::size_t height = geometry.planes.height, radius = geometry.vertical_radius;
  for (std::size_t row = rows.first, y = row % height; row < rows.last; ++row, sums += pitch) {
    const std::size_t above = std::min(y, radius), taps = above + 1 + std::min(height - 1 - y, radius);
    const Source<Lanes> top = source + (row - above) * length;
    for_each_group<Lanes::width, 4>(columns, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
      F totals[vectors];
      const auto value = [&](std::size_t at, std::size_t v)
                             LANEWISE_INLINE_LAMBDA { return opaque(top.load(at + v * Lanes::width, count)); };
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v) {
        const F x = value(i, v);
        totals[v] = x * x;
      }
      for (std::size_t tap = 1; tap < taps; ++tap) {
        LANEWISE_UNROLL
        for (std::size_t v = 0; v < vectors.value; ++v) {
          const F x = value(tap * length + i, v);
          totals[v] = multiply_add(x, x, opaque(totals[v]));
        }
      }
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v)
        detail::store(sums + i + v * Lanes::width, fill_unused(totals[v], count, F(0.0F)));
    });
    if (++y == height) y = 0;
  }
}

// Adds the sums to the left and right, and scales the elements of `rows`.
template <class Lanes, class Scale>
LANEWISE_NOINLINE void scale_by_sums(Source<Lanes> source, Target<Lanes> target, const float* sums, Interval rows,
                                     std::size_t columns, const LrnGeometry& geometry, Scale scale) {
  using Arch = typename Lanes::Arch;
  const std::size_t length = geometry.row_length(), pitch = geometry.pitch();
  const std::size_t margin = geometry.margin(), step = geometry.planes.depth;
  const Floats<Arch> k(geometry.k), alpha(geometry.alpha);
  for (std::size_t row = rows.first; row < rows.last; ++row, sums += pitch) {
    for_each_group<Lanes::width, 4>(columns, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
      constexpr std::size_t width = Lanes::width;
      Floats<Arch> values[vectors];
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v) values[v] = load<Arch>(sums + i + v * width);
      for (std::size_t away = step; away <= margin; away += step) {
        LANEWISE_UNROLL
        for (std::size_t v = 0; v < vectors.value; ++v)
          values[v] += load<Arch>(sums + i + v * width - away) + load<Arch>(sums + i + v * width + away);
      }
      const std::size_t at = row * length + i;
      Floats<Arch> x[vectors];
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v) {
        x[v] = source.load(at + v * width, count);
        values[v] = multiply_add(alpha, values[v], k);
      }
      scale(x, values);
      target.lanes.store(target.data + at, x, count);
    });
  }
}

template <class Lanes>
void normalise_strip(Source<Lanes> source, Target<Lanes> target, Interval rows, std::size_t columns,
                     const LrnGeometry& geometry, float* sums) {
  const float beta = geometry.beta;
  const bool normal = geometry.k >= std::numeric_limits<float>::min();
  const std::size_t batch_rows = geometry.batch_rows();
  for (std::size_t row = rows.first; row < rows.last; row += batch_rows) {
    const Interval batch{row, std::min(row + batch_rows, rows.last)};
    sum_squares_down(source, sums, batch, columns, geometry);
    const auto finish = [&](auto scale) { scale_by_sums(source, target, sums, batch, columns, geometry, scale); };
    if (normal && beta == 0.75F) {
      finish([](auto& x, auto& t) LANEWISE_INLINE_LAMBDA { over_root<3>(x, t); });
    } else if (normal && beta == 0.5F) {
      finish([](auto& x, auto& t) LANEWISE_INLINE_LAMBDA { over_root<2>(x, t); });
    } else {
      finish([beta](auto& x, auto& t) LANEWISE_INLINE_LAMBDA {
        for (std::size_t v = 0; beta != 0 && v < std::size(x); ++v)
          x[v] = beta == 1 ? divide(x[v], t[v]) : over_power(x[v], t[v], beta);
      });
    }
  }
}

template <class Lanes>
void normalise_locally(Source<Lanes> source, Target<Lanes> target, Interval rows, const LrnGeometry& geometry,
                       float* scratch) {
  std::fill_n(scratch, geometry.scratch_floats(), 0.0F);
  const Chunks strips = geometry.strips();
  for (std::size_t i = 0; i < strips.count(); ++i)
    normalise_strip(source + strips[i].first, target + strips[i].first, rows, strips[i].size(), geometry,
                    scratch + geometry.lead());
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
