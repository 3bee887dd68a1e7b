// Norms whose sets of elements are contiguous: layer and RMS norm, group norm in NCHW, and Lp norms on the last axis.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/kernels/copy/float_tiles.hpp"
#include "lanewise/kernels/normalisation/moments.hpp"
#include "lanewise/simd/fold_each.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The tensor is [outer, groups * channels, positions] if it is planar, and otherwise [outer, positions, groups *
// channels]. A set is one group of one outer index. Each channel has a scale and a bias, unless both are null.
struct NormProblem {
  std::size_t outer, groups, channels, positions;
  NormStatistic statistic;
  const float *scale = nullptr, *bias = nullptr;
};

template <class Arch>
class RowNorm {
  using F = Floats<Arch>;
  static constexpr std::size_t width = F::size;

 public:
  // Each set is measured before the one before it is written, so that the latency of its root and quotient is hidden.
  LANEWISE_NOINLINE static void run(const NormProblem& problem, FloatTiles& tiles, Interval sets) {
    const std::size_t length = problem.channels * problem.positions;
    std::size_t group = sets.first % problem.groups;
    NormMap map{};
    for (std::size_t set = sets.first; set <= sets.last; ++set) {
      const NormMap next = set < sets.last ? find_map(problem.statistic, tiles, set * length, length) : map;
      if (set > sets.first) {
        write_set(problem, tiles, (set - 1) * length, group * problem.channels, map);
        if (++group == problem.groups) group = 0;
      }
      map = next;
    }
  }

 private:
  LANEWISE_INLINE static NormMap find_map(const NormStatistic& statistic, FloatTiles& tiles, std::size_t offset,
                                          std::size_t length) {
    constexpr std::size_t block = std::min(128 * width, FloatTiles::capacity);
    NormFrame frame;
    for (int pass = 1;; ++pass) {
      Moments moments;
      for (std::size_t i = 0; i < length; i += block) {
        const TensorTile tile{offset + i, std::min(block, length - i)};
        add_moments(tiles.read(tile).source, tile.columns, frame, statistic.summed_bits(), moments);
      }
      if (pass == NormStatistic::most_passes || !statistic.refine(frame, moments)) return statistic.map(frame, moments);
    }
  }

  LANEWISE_INLINE static void add_moments(const float* source, std::size_t length, NormFrame frame, Ints<Arch> bits,
                                          Moments& moments) {
    LaneMoments<Arch> parts[4];
    for_each_group<width, 4>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v) {
        const F d = in_frame(load<Arch>(source + i + v * width, count), F(frame.gain), F(frame.pivot));
        parts[v].add(fill_unused(d, count, F(0.0F)), bits);
      }
    });
    // The even lanes fold the sums, and the odd ones the squares.
    const F sum = (parts[0].sum + parts[1].sum) + (parts[2].sum + parts[3].sum);
    const F squares = (parts[0].squares + parts[1].squares) + (parts[2].squares + parts[3].squares);
    const F both = select_by_bit<1>(squares, sum) + swap_partners<1>(select_by_bit<1>(sum, squares));
    float totals[width];
    detail::store(totals, fold_lanes<2>(both, [](F a, F b) LANEWISE_INLINE_LAMBDA { return a + b; }));
    moments.sum += static_cast<double>(totals[0]);
    moments.squares += static_cast<double>(totals[1]);
  }

  LANEWISE_INLINE static void write_set(const NormProblem& problem, FloatTiles& tiles, std::size_t offset,
                                        std::size_t channel, NormMap map) {
    if (problem.scale != nullptr && problem.positions == 1) {
      const float *const scale = problem.scale + channel, *const bias = problem.bias + channel;
      return write_run(tiles, offset, problem.channels, map,
                       [=](F y, std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
                         return multiply_add(y, load<Arch>(scale + i, count), load<Arch>(bias + i, count));
                       });
    }
    const bool weighted = problem.scale != nullptr;
    const std::size_t runs = weighted ? problem.channels : 1,
                      length = (weighted ? 1 : problem.channels) * problem.positions;
    for (std::size_t k = 0; k < runs; ++k) {
      write_run(tiles, offset + k * length, length,
                weighted ? map.then(problem.scale[channel + k], problem.bias[channel + k]) : map,
                [](F y, std::size_t, auto) LANEWISE_INLINE_LAMBDA { return y; });
    }
  }

  // Writes finish(y, i, count) for each vector of normalised values.
  template <class Finish>
  LANEWISE_INLINE static void write_run(FloatTiles& tiles, std::size_t offset, std::size_t length, NormMap map,
                                        Finish finish) {
    for (std::size_t first = 0; first < length; first += FloatTiles::capacity) {
      const TensorTile tile{offset + first, std::min(FloatTiles::capacity, length - first)};
      const FloatTiles::Reals reals = tiles.read(tile);
      for_each_vector<width>(tile.columns, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
        const F d = in_frame(load<Arch>(reals.source + i, count), F(map.frame.gain), F(map.frame.pivot));
        store(reals.target + i, finish(multiply_add(d, F(map.factor), F(map.shift)), first + i, count), count);
      });
      tiles.write(tile);
    }
  }
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
