// Norms whose sets of elements are contiguous: layer and RMS norm, group norm in NCHW, and Lp norms on the last axis.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/kernels/copy/float_tiles.hpp"
#include "lanewise/kernels/normalisation/norm_problem.hpp"
#include "lanewise/simd/fold_each.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
class RowNorm {
  using F = Floats<Arch>;
  static constexpr std::size_t width = F::size;
  static constexpr std::size_t block = std::min(128 * width, FloatTiles::capacity);  // The most terms in a float sum.

 public:
  LANEWISE_NOINLINE static void run(const NormProblem& problem, FloatTiles& tiles, Interval sets) {
    const std::size_t length = problem.channels * problem.positions;
    if (length <= block && (problem.scale == nullptr || problem.groups * problem.positions == 1)) {
      const std::size_t batch = std::min(FloatTiles::capacity / length, width);
      for (std::size_t first = sets.first; first < sets.last; first += batch)
        run_short(problem, tiles, first * length, std::min(batch, sets.last - first));
      return;
    }
    for (std::size_t set = sets.first; set < sets.last; ++set) {
      write_set(problem, tiles, set * length, set % problem.groups * problem.channels,
                find_map(problem.statistic, tiles, set * length, length));
    }
  }

 private:
  struct Sum {
    LANEWISE_INLINE static F combine(F a, F b) { return opaque(a + b); }
  };

  // Lane k is the sum of the lanes of parts[k]. It is out of line because its shuffles are slow to compile.
  LANEWISE_NOINLINE static F sum_each(F (&parts)[width]) { return fold_each<Sum>(parts); }

  // Normalises up to `width` sets that share their weights and together fit in one tile. Each set takes one lane, so
  // the sums across lanes, the square root and the division are done once for all the sets.
  LANEWISE_NOINLINE static void run_short(const NormProblem& problem, FloatTiles& tiles, std::size_t offset,
                                          std::size_t sets) {
    const std::size_t length = problem.channels * problem.positions;
    const TensorTile tile{offset, sets * length};
    const FloatTiles::Reals reals = tiles.read(tile);
    const Ints<Arch> bits(problem.statistic.summed_bits());
    F sums[width], squares[width];
    const auto measure_set = [&](std::size_t k) LANEWISE_INLINE_LAMBDA {
      if (k >= sets) return LaneMoments<Arch>{};
      // Without `opaque`, GCC loads each vector twice.
      return measure(reals.source + k * length, length, bits, [](F x) LANEWISE_INLINE_LAMBDA { return opaque(x); });
    };
    F sum(0.0F);
    if (problem.statistic.needs_sum()) {
      for (std::size_t k = 0; k < width; ++k) {
        const LaneMoments<Arch> lanes = measure_set(k);
        sums[k] = lanes.sum;
        squares[k] = lanes.squares;
      }
      sum = sum_each(sums);
    } else {
      for (std::size_t k = 0; k < width; ++k) squares[k] = measure_set(k).squares;
    }
    float factors[width], shifts[width];
    problem.statistic.map_each(LaneMoments<Arch>{sum, sum_each(squares)}, factors, shifts);
    const float *const scale = problem.scale, *const bias = problem.bias;
    if (std::find(factors, factors + sets, 0.0F) == factors + sets) [[likely]] {
      for (std::size_t k = 0; k < sets; ++k)
        write_row<false>(reals.source + k * length, reals.target + k * length, length, {{}, factors[k], shifts[k]},
                         scale, bias);
      return tiles.write(tile);
    }
    for (std::size_t k = 0; k < sets; ++k, offset += length) {
      write_run(
          tiles, offset, length,
          factors[k] != 0 ? NormMap{{}, factors[k], shifts[k]} : find_map(problem.statistic, tiles, offset, length),
          scale, bias);
    }
  }

  // Measures one set and returns its map. Unlike run_short, this handles any length and any values.
  LANEWISE_NOINLINE static NormMap find_map(const NormStatistic& statistic, FloatTiles& tiles, std::size_t offset,
                                            std::size_t length) {
    NormFrame frame;
    for (int pass = 1;; ++pass) {
      Moments moments;
      for (std::size_t i = 0; i < length; i += block) {
        const TensorTile tile{offset + i, std::min(block, length - i)};
        const LaneMoments<Arch> lanes =
            measure(tiles.read(tile).source, tile.columns, statistic.summed_bits(),
                    [frame](F x) LANEWISE_INLINE_LAMBDA { return in_frame(x, F(frame.gain), F(frame.pivot)); });
        moments.sum += static_cast<double>(fold_all<Sum>(lanes.sum).get(0));
        moments.squares += static_cast<double>(fold_all<Sum>(lanes.squares).get(0));
      }
      if (pass == NormStatistic::most_passes || !statistic.refine(frame, moments)) return statistic.map(frame, moments);
    }
  }

  // The moments of d = framed(x) over a row. `bits` is the mask from NormStatistic::summed_bits.
  template <class Framed>
  LANEWISE_INLINE static LaneMoments<Arch> measure(const float* source, std::size_t length, Ints<Arch> bits,
                                                   Framed framed) {
    LaneMoments<Arch> parts[4] = {{}, {}, {}, {}};
    for_each_group<width, 4>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v)
        parts[v].add(fill_unused(framed(load<Arch>(source + i + v * width, count)), count, F(0.0F)), bits);
    });
    return {(parts[0].sum + parts[1].sum) + (parts[2].sum + parts[3].sum),
            (parts[0].squares + parts[1].squares) + (parts[2].squares + parts[3].squares)};
  }

  static void write_set(const NormProblem& problem, FloatTiles& tiles, std::size_t offset, std::size_t channel,
                        NormMap map) {
    const float *const scale = problem.scale, *const bias = problem.bias;
    if (scale == nullptr) return write_run(tiles, offset, problem.channels * problem.positions, map);
    if (problem.positions == 1) return write_run(tiles, offset, problem.channels, map, scale + channel, bias + channel);
    for (std::size_t k = 0; k < problem.channels; ++k)
      write_run(tiles, offset + k * problem.positions, problem.positions,
                map.then(scale[channel + k], bias[channel + k]));
  }

  LANEWISE_NOINLINE static void write_run(FloatTiles& tiles, std::size_t offset, std::size_t length, NormMap map,
                                          const float* scale = nullptr, const float* bias = nullptr) {
    for (std::size_t i = 0; i < length; i += FloatTiles::capacity) {
      const TensorTile tile{offset + i, std::min(FloatTiles::capacity, length - i)};
      const FloatTiles::Reals reals = tiles.read(tile);
      const std::size_t skip = scale == nullptr ? 0 : i;
      write_row<true>(reals.source, reals.target, tile.columns, map, scale + skip, bias + skip);
      tiles.write(tile);
    }
  }

  // Applies `map` to a row, and then a scale and a bias for each element unless those are null. It also prefetches
  // later input and output.
  template <bool Framed>
  LANEWISE_INLINE static void write_row(const float* source, float* target, std::size_t length, NormMap map,
                                        const float* scale, const float* bias) {
    const F gain(map.frame.gain), pivot(map.frame.pivot), factor(map.factor), shift(map.shift);
    for_each_vector<width>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      prefetch(source + i, FloatTiles::capacity * sizeof(float));
      prefetch(target + i, 1024);
      const F x = load<Arch>(source + i, count);
      F y = multiply_add(Framed ? in_frame(x, gain, pivot) : x, factor, shift);
      if (scale != nullptr) y = multiply_add(y, load<Arch>(scale + i, count), load<Arch>(bias + i, count));
      store(target + i, y, count);
    });
  }
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
