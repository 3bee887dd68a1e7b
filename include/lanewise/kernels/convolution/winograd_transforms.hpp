// The transforms of Winograd's F(m x m, 3x3), for a vector of channels at a time.
//
// Each tile d of (m + 2) x (m + 2) inputs becomes B'dB and each filter g becomes GgG'. Their products are summed over
// the input channels, position by position, and A'sA turns those sums s into m x m outputs.
#pragma once

#include <array>
#include <cstddef>

#include "lanewise/core/clamp.hpp"
#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The one-dimensional transforms: `inputs`, `filter` and `outputs` multiply one row or column by B', G and A'.
template <std::size_t Side, class Arch>
struct WinogradLine;

// F(2, 3), which interpolates at the points 0, 1, -1 and infinity. With the additions in this order, no output depends
// on an input outside its window.
template <class Arch>
struct WinogradLine<2, Arch> {
  using F = Floats<Arch>;
  using Line = std::array<F, 4>;

  LANEWISE_INLINE static Line inputs(const Line& d) {
    return {opaque(d[0] - d[2]), opaque(d[1] + d[2]), opaque(d[2] - d[1]), opaque(d[1] - d[3])};
  }
  LANEWISE_INLINE static Line filter(F first, F middle, F last) {
    const F even = multiply_add(first, F(0.5F), last * F(0.5F)), odd = middle * F(0.5F);
    return {first, even + odd, even - odd, last};
  }
  LANEWISE_INLINE static std::array<F, 2> outputs(const Line& s) {
    return {opaque(s[0] + s[1]) + s[2], opaque(s[1] - s[2]) - s[3]};
  }
};

// F(4, 3), which interpolates at the points 0, a, -a, b, -b and infinity. These values of a and b magnify rounding
// errors far less than the textbook's 1 and 2, and floats hold their powers exactly.
template <class Arch>
struct WinogradLine<4, Arch> {
  using F = Floats<Arch>;
  using Line = std::array<F, 6>;
  static constexpr float a = 0.625F, b = 1.5F, aa = a * a, bb = b * b;

  LANEWISE_INLINE static F plus(F x, float factor, F y) { return multiply_add(F(factor), y, x); }

  LANEWISE_INLINE static Line inputs(const Line& d) {
    const F even_a = plus(d[4], -bb, d[2]), odd_a = plus(d[3], -bb, d[1]);
    const F even_b = plus(d[4], -aa, d[2]), odd_b = plus(d[3], -aa, d[1]);
    const auto end = [&](std::size_t i)
                         LANEWISE_INLINE_LAMBDA { return plus(plus(d[i + 4], -aa - bb, d[i + 2]), aa * bb, d[i]); };
    return {end(0), plus(even_a, a, odd_a), plus(even_a, -a, odd_a), plus(even_b, b, odd_b), plus(even_b, -b, odd_b),
            end(1)};
  }
  LANEWISE_INLINE static Line filter(F first, F middle, F last) {
    const auto at = [&](float point, float divisor) LANEWISE_INLINE_LAMBDA {
      return plus(plus(first * F(1 / divisor), point / divisor, middle), point * point / divisor, last);
    };
    constexpr float over_a = 2 * aa * (aa - bb), over_b = 2 * bb * (bb - aa);
    return {first * F(1 / (aa * bb)), at(a, over_a), at(-a, over_a), at(b, over_b), at(-b, over_b), last};
  }
  LANEWISE_INLINE static std::array<F, 4> outputs(const Line& s) {
    const F even_a = s[1] + s[2], odd_a = s[1] - s[2], even_b = s[3] + s[4], odd_b = s[3] - s[4];
    return {opaque(s[0] + even_a) + even_b, plus(odd_a * F(a), b, odd_b), plus(even_a * F(aa), bb, even_b),
            plus(plus(s[5], aa * a, odd_a), bb * b, odd_b)};
  }
};

// `count` tiles side by side in an image, starting at `corner`. Adjacent pixels are `across` floats apart, and adjacent
// rows are `down` floats apart.
struct TileRun {
  float* corner;
  std::size_t count, down, across;
};

// Transformed tiles. Position p of tile t starts at first + t * pitch + p * plane.
struct TilePlanes {
  float* first;
  std::size_t pitch, plane;
};

// How many rows, columns and channels of a run of tiles are stored, since the run may extend past the image, and the
// biases and clamp to apply to them.
struct TileOutputs {
  std::size_t rows, columns, channels;
  const float* biases;
  Clamp limits;
};

template <std::size_t Side, class Arch>
struct WinogradTile {
  using F = Floats<Arch>;
  using Transform = WinogradLine<Side, Arch>;
  using Line = typename Transform::Line;
  static constexpr std::size_t width = F::size, span = Side + 2;

  // Transforms filters. `taps` holds `count` vectors for each of the nine taps. `target` receives `count` vectors for
  // each position, and positions are `plane` floats apart.
  LANEWISE_NOINLINE static void filters(const float* taps, std::size_t count, float* target, std::size_t plane) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto tap = [&](std::size_t number) { return load<Arch>(taps + (number * count + i) * width); };
      Line rows[3];
      for (std::size_t y = 0; y < 3; ++y) rows[y] = Transform::filter(tap(3 * y), tap(3 * y + 1), tap(3 * y + 2));
      for (std::size_t x = 0; x < span; ++x)
        store_line(target + x * plane + i * width, span * plane, Transform::filter(rows[0][x], rows[1][x], rows[2][x]));
    }
  }

  // Transforms a run of input tiles. It reads and writes whole vectors, and so may go past the last channel.
  LANEWISE_NOINLINE static void inputs(TileRun from, TilePlanes to) {
    for (; from.count > 0; --from.count, from.corner += Side * from.across, to.first += to.pitch) {
      for (std::size_t c = 0; c < from.across; c += width) {
        Line rows[span];
        LANEWISE_UNROLL
        for (std::size_t y = 0, at = c; y < span; ++y, at = opaque(at + from.down))
          rows[y] = Transform::inputs(load_line(from.corner + at, from.across));
        LANEWISE_UNROLL
        for (std::size_t x = 0, at = c; x < span; ++x, at = opaque(at + to.plane))
          store_line(to.first + at, span * to.plane, Transform::inputs(column(rows, x)));
      }
    }
  }

  LANEWISE_NOINLINE static void outputs(const TilePlanes from, const TileRun to, const TileOutputs stored) {
    const F low(stored.limits.min), high(stored.limits.max);
    for (std::size_t tile = 0, left = 0; tile < to.count; ++tile, left += Side) {
      for_each_vector<width>(stored.channels, [&](std::size_t c, auto count) LANEWISE_INLINE_LAMBDA {
        std::array<F, Side> columns[span];
        LANEWISE_UNROLL
        for (std::size_t x = 0, at = tile * from.pitch + c; x < span; ++x, at = opaque(at + from.plane))
          columns[x] = Transform::outputs(load_line(from.first + at, span * from.plane));
        const F bias = load<Arch>(stored.biases + c);
        LANEWISE_UNROLL
        for (std::size_t y = 0, at = left * to.across + c; y < Side; ++y, at = opaque(at + to.down)) {
          if (y == stored.rows) break;
          const std::array<F, Side> row = Transform::outputs(column(columns, y));
          LANEWISE_UNROLL
          for (std::size_t x = 0; x < Side; ++x) {
            if (x == 0 || left + x < stored.columns)
              detail::store(to.corner + at + x * to.across, clamp(row[x] + bias, low, high), count);
          }
        }
      });
    }
  }

 private:
  LANEWISE_INLINE static Line load_line(const float* source, std::size_t step) {
    Line line;
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < span; ++i) line[i] = load<Arch>(source + i * step);
    return line;
  }

  LANEWISE_INLINE static void store_line(float* target, std::size_t step, const Line& line) {
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < span; ++i) detail::store(target + i * step, line[i]);
  }

  template <class Row>
  LANEWISE_INLINE static Line column(const Row (&rows)[span], std::size_t x) {
    Line line;
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < span; ++i) line[i] = rows[i][x];
    return line;
  }
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
