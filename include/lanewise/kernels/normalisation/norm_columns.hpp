// Norms whose sets of elements are columns: group norm in NHWC, and Lp norms on any axis but the last.
//
// Each column has its own sums, in a lane, and those of a group are added afterwards. So a group's result does not
// depend on which other groups are in its strip.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "lanewise/kernels/normalisation/norm_rows.hpp"
#include "lanewise/simd/long_sum.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// How the groups are divided up. `unit` cuts them into units of work: with under 16 channels in a group, a unit has
// enough groups to fill whole cache lines, and otherwise it has one. A strip is up to `most_groups` adjacent groups
// that are normalised together.
struct NormStrips {
  static constexpr std::size_t strip_columns = 2048;

  explicit NormStrips(const NormProblem& problem)
      : unit{problem.groups, problem.channels < 16 ? 16 / std::gcd(problem.channels, std::size_t{16}) : 1},
        most_groups(std::min(problem.groups, divide_up(strip_columns, std::max<std::size_t>(problem.channels, 1)))),
        pitch(round_up(most_groups * problem.channels, 16)) {}

  // The scratch memory is six arrays of `pitch` floats, with a value for each column.
  std::size_t scratch_bytes() const { return 6 * pitch * sizeof(float); }

  // The most of that for groups that are no more, and no larger, than those of `problem`.
  static std::size_t most_scratch_bytes(const NormProblem& problem) {
    const std::size_t columns = std::min(problem.groups * problem.channels, strip_columns - 1 + problem.channels);
    return NormStrips({1, 1, columns, 1, problem.statistic}).scratch_bytes();
  }

  Chunks unit;
  std::size_t most_groups, pitch;
};

template <class Arch>
class ColumnNorm {
  using F = Floats<Arch>;
  static constexpr std::size_t width = F::size, tile_rows = 16;

 public:
  ColumnNorm(const NormProblem& problem, FloatTiles& tiles, std::byte* scratch)
      : problem_(problem),
        strips_(problem),
        tiles_(tiles),
        gains_(reinterpret_cast<float*>(scratch)),
        pivots_(gains_ + strips_.pitch),
        sums_(pivots_ + strips_.pitch),
        squares_(sums_ + 2 * strips_.pitch) {}

  LANEWISE_NOINLINE void run(Interval units) {
    const std::size_t across = strips_.unit.count();
    for (std::size_t outer = units.first / across; outer * across < units.last; ++outer) {
      const Interval groups = strips_.unit.elements(saturating_sub(units.first, outer * across),
                                                    std::min(units.last - outer * across, across));
      for (std::size_t first = groups.first; first < groups.last; first += strips_.most_groups) {
        columns_ = std::min(strips_.most_groups, groups.last - first) * problem_.channels;
        offset_ = (outer * problem_.positions * problem_.groups + first) * problem_.channels;
        std::fill_n(gains_, strips_.pitch, 1.0F);
        std::fill_n(pivots_, strips_.pitch, 0.0F);
        for (int pass = 1; pass <= NormStatistic::most_passes; ++pass) {
          measure();
          if (pass == NormStatistic::most_passes || !refine()) break;
        }
        find_maps(first * problem_.channels);
        write();
      }
    }
  }

 private:
  // Calls body(tile, its first column) for each tile of the strip.
  template <class Body>
  LANEWISE_INLINE void for_each_tile(std::size_t height, Body body) const {
    const std::size_t stride = problem_.groups * problem_.channels, breadth = FloatTiles::capacity / height;
    for (std::size_t top = 0; top < problem_.positions; top += height) {
      for (std::size_t left = 0; left < columns_; left += breadth) {
        body(TensorTile{offset_ + top * stride + left, std::min(breadth, columns_ - left),
                        std::min(height, problem_.positions - top), stride},
             left);
      }
    }
  }

  // Adds `part` to a vector of Kahan sums. Their compensation terms are in the next scratch array, at sums + pitch.
  LANEWISE_INLINE void accumulate(float* sums, F part) const {
    LongSum<F> total{load<Arch>(sums), load<Arch>(sums + strips_.pitch)};
    total.add(part);
    detail::store(sums, total.sum);
    detail::store(sums + strips_.pitch, total.excess);
  }

  void measure() {
    std::fill_n(sums_, 4 * strips_.pitch, 0.0F);
    const Ints<Arch> bits(problem_.statistic.summed_bits());
    for_each_tile(tile_rows, [&](const TensorTile& tile, std::size_t left) LANEWISE_INLINE_LAMBDA {
      const FloatTiles::Reals reals = tiles_.read(tile);
      for_each_group<width, 4>(tile.columns, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
        LaneMoments<Arch> parts[vectors];
        for (std::size_t row = 0; row < tile.rows; ++row) {
          LANEWISE_UNROLL
          for (std::size_t v = 0; v < vectors.value; ++v) {
            const F x = load<Arch>(reals.source + row * reals.stride + i + v * width, count);
            parts[v].add(framed(x, left + i + v * width), bits);
          }
        }
        LANEWISE_UNROLL
        for (std::size_t v = 0; v < vectors.value; ++v) {
          accumulate(sums_ + left + i + v * width, parts[v].sum);
          accumulate(squares_ + left + i + v * width, parts[v].squares);
        }
      });
    });
  }

  LANEWISE_INLINE F framed(F x, std::size_t column) const {
    return in_frame(x, load<Arch>(gains_ + column), load<Arch>(pivots_ + column));
  }

  Moments moments_of_group(std::size_t first) const {
    Moments moments;
    for (std::size_t column = first; column < first + problem_.channels; ++column) {
      moments.sum += static_cast<double>(sums_[column]);
      moments.squares += static_cast<double>(squares_[column]);
    }
    return moments;
  }

  // Returns whether any group's frame has changed.
  bool refine() {
    bool changed = false;
    for (std::size_t first = 0; first < columns_; first += problem_.channels) {
      NormFrame frame{gains_[first], pivots_[first]};
      if (!problem_.statistic.refine(frame, moments_of_group(first))) continue;
      changed = true;
      std::fill_n(gains_ + first, problem_.channels, frame.gain);
      std::fill_n(pivots_ + first, problem_.channels, frame.pivot);
    }
    return changed;
  }

  // Overwrites each column's entry in `sums_` with its factor, and its entry in `squares_` with its shift.
  void find_maps(std::size_t channel) {
    for (std::size_t first = 0; first < columns_; first += problem_.channels) {
      const NormMap map = problem_.statistic.map({gains_[first], pivots_[first]}, moments_of_group(first));
      for (std::size_t column = first; column < first + problem_.channels; ++column) {
        const NormMap own = problem_.scale == nullptr
                                ? map
                                : map.then(problem_.scale[channel + column], problem_.bias[channel + column]);
        sums_[column] = own.factor;
        squares_[column] = own.shift;
      }
    }
  }

  void write() {
    for_each_tile(4, [&](const TensorTile& tile, std::size_t left) LANEWISE_INLINE_LAMBDA {
      const FloatTiles::Reals reals = tiles_.read(tile);
      for_each_vector<width>(tile.columns, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
        const F gain = load<Arch>(gains_ + left + i), pivot = load<Arch>(pivots_ + left + i);
        const F factor = load<Arch>(sums_ + left + i), shift = load<Arch>(squares_ + left + i);
        for (std::size_t row = 0, at = i; row < tile.rows; ++row, at += reals.stride) {
          const F d = in_frame(load<Arch>(reals.source + at, count), gain, pivot);
          store(reals.target + at, multiply_add(d, factor, shift), count);
        }
      });
      tiles_.write(tile);
    });
  }

  const NormProblem& problem_;
  NormStrips strips_;
  FloatTiles& tiles_;
  float *gains_, *pivots_, *sums_, *squares_;
  std::size_t offset_ = 0, columns_ = 0;  // The current strip's first element, and its number of columns.
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
