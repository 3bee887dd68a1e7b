// Applies Winograd's transforms to the rows and then the columns of square tiles.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/simd/vector.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// `count` tiles side by side in an image, starting at `corner`. Adjacent pixels are `across` elements apart, and
// adjacent rows are `down` elements apart.
template <class T>
struct TileRun {
  T* corner;
  std::size_t count, down, across;
};

// Transformed tiles. Position p of tile t starts at first + t * pitch + p * plane.
template <class T>
struct TilePlanes {
  T* first;
  std::size_t pitch, plane;
};

// The size of a plane of at least `elements`. An odd number of cache lines keeps the planes out of the same cache sets.
template <class T>
constexpr std::size_t odd_lines(std::size_t elements) {
  constexpr std::size_t line = cache_line / sizeof(T);
  return round_up(elements, line) | line;
}

// How many rows and columns of a run of tiles are stored, since the run may extend past the image, and which channels.
struct TileOutputs {
  std::size_t rows, columns;
  Interval channels;
};

// Transform is one of those in winograd_transforms.hpp.
template <class Transform, class Arch>
struct WinogradTile {
  static constexpr std::size_t span = std::tuple_size_v<typename Transform::Line>, side = span - 2;

  // Transforms a run of input tiles. It reads and writes whole vectors, and so may go past the last channel.
  template <class T>
  LANEWISE_NOINLINE static void inputs(TileRun<T> from, TilePlanes<T> to) {
    for (; from.count > 0; --from.count, from.corner += side * from.across, to.first += to.pitch) {
      for (std::size_t c = 0; c < from.across; c += xsimd::batch<T, Arch>::size) {
        typename Transform::Line rows[span];
        LANEWISE_UNROLL
        for (std::size_t y = 0, at = c; y < span; ++y, at = opaque(at + from.down))
          rows[y] = Transform::inputs(load_line(from.corner + at, from.across));
        LANEWISE_UNROLL
        for (std::size_t x = 0, at = c; x < span; ++x, at = opaque(at + to.plane))
          store_line(to.first + at, span * to.plane, Transform::inputs(column(rows, x)));
      }
    }
  }

  // Transforms the sums of a run of tiles. finisher(channel, count) must return a function write(target, outputs),
  // which stores `count` lanes of a vector of outputs that starts at that channel.
  template <class Sum, class T, class Finisher>
  LANEWISE_INLINE static void outputs(const TilePlanes<Sum> from, const TileRun<T> to, const TileOutputs stored,
                                      Finisher finisher) {
    using Outputs = std::array<xsimd::batch<Sum, Arch>, side>;
    for (std::size_t tile = 0, left = 0; tile < to.count; ++tile, left += side) {
      for_each_vector<lane_count<Arch>>(stored.channels.size(), [&](std::size_t c, auto count) LANEWISE_INLINE_LAMBDA {
        Outputs columns[span];
        LANEWISE_UNROLL
        for (std::size_t x = 0, at = tile * from.pitch + c; x < span; ++x, at = opaque(at + from.plane))
          columns[x] = Transform::outputs(load_line(from.first + at, span * from.plane));
        const auto write = finisher(stored.channels.first + c, count);
        LANEWISE_UNROLL
        for (std::size_t y = 0, at = left * to.across + c; y < side; ++y, at = opaque(at + to.down)) {
          if (y == stored.rows) break;
          const Outputs row = Transform::outputs(column(columns, y));
          LANEWISE_UNROLL
          for (std::size_t x = 0; x < side; ++x) {
            if (x == 0 || left + x < stored.columns) write(to.corner + at + x * to.across, row[x]);
          }
        }
      });
    }
  }

  template <class T>
  LANEWISE_INLINE static void store_line(T* target, std::size_t step, const typename Transform::Line& line) {
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < span; ++i) detail::store(target + i * step, line[i]);
  }

 private:
  template <class T>
  LANEWISE_INLINE static auto load_line(const T* source, std::size_t step) {
    std::array<xsimd::batch<T, Arch>, span> line;
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < span; ++i) line[i] = load<Arch>(source + i * step);
    return line;
  }

  template <class Row>
  LANEWISE_INLINE static auto column(const Row (&rows)[span], std::size_t x) {
    std::array<typename Row::value_type, span> line;
    LANEWISE_UNROLL
    for (std::size_t i = 0; i < span; ++i) line[i] = rows[i][x];
    return line;
  }
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
