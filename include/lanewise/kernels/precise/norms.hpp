// Layer, RMS, group, instance and Lp norms of quantised values, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>

#include "lanewise/kernels/normalisation/norm_problem.hpp"
#include "lanewise/kernels/precise/path.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The problem's statistic must be in steps of the input (see NormStatistic::in_steps), and its sets must not be empty.
template <class Arch>
class PreciseNorm {
  using D = DoubleLanes<Arch>;

 public:
  // Two things may cancel the rest of the result: the bias, and the mean, whose terms have a magnitude of about 1 once
  // normalised. The float statistics are sums of up to `most_plain_terms` terms, and the variance may lose two more
  // bits.
  static double float_error(const Signature& /*tensors*/, const NormProblem& problem, bool /*planar*/,
                            const NormWeights& weights) {
    const double terms = problem.statistic.kind() == NormKind::standard ? weights.largest_sum : weights.largest_bias;
    return 256 * float_rounding * terms;
  }

  PreciseNorm(const Signature& /*tensors*/, const NormProblem& problem, bool planar, const NormWeights& weights)
      : problem_(problem),
        planar_(planar),
        strips_{problem.groups, planar ? 1 : divide_up(4 * D::size, problem.channels)},
        weights_(weights.doubles) {}

  // A unit is one set if sets are contiguous, and otherwise a strip of groups. Scratch holds a sum and a factor for
  // each column of the strip.
  Work work() const {
    return {problem_.outer * strips_.count(), saturating_product(size(), 8 * strips_.chunk),
            planar_ ? 0 : 2 * pitch() * sizeof(double)};
  }

  // The most scratch memory for columns in groups of at most this many channels.
  static std::size_t most_scratch_bytes(std::size_t channels) {
    return 2 * round_up(4 * D::size - 1 + channels, D::size) * sizeof(double);
  }

  void run(const PreciseTensors& tensors, Interval units, double* scratch) const {
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      if (planar_) normalise_row(tensors, unit);
      else normalise_columns(tensors, unit / strips_.count(), strips_[unit % strips_.count()], scratch);
    }
  }

 private:
  std::size_t size() const { return problem_.channels * problem_.positions; }
  std::size_t pitch() const { return round_up(strips_.chunk * problem_.channels, D::size); }
  NormKind kind() const { return problem_.statistic.kind(); }

  // size() * (x - mean), which is a whole number and so exact. `sum` is 0 for norms that do not subtract the mean.
  D deviation(const D& x, const D& sum) const { return x * static_cast<double>(size()) - sum; }

  D power(const D& deviations) const {
    return kind() == NormKind::l1 ? deviations.magnitude() : deviations * deviations;
  }

  // The factor that turns deviations into normalised values. `powers` is the sum of power(deviation) over the set.
  double factor_of(double powers) const {
    const auto count = static_cast<double>(size());
    const double epsilon = problem_.statistic.epsilon();
    const double divisor = kind() >= NormKind::l2
                               ? std::max(kind() == NormKind::l2 ? std::sqrt(powers) : powers, epsilon * count)
                               : std::sqrt(powers / count + epsilon * count * count);
    return divisor == 0 ? 0 : 1 / divisor;
  }

  // Applies the scale and the bias of one channel, or with `adjacent`, of a channel in each lane.
  D weighted(const D& y, std::size_t channel, bool adjacent) const {
    if (weights_.empty()) return y;
    const double *const scale = &weights_[channel], *const bias = scale + problem_.groups * problem_.channels;
    return adjacent ? y * D::load(scale) + D::load(bias) : y * *scale + D(*bias);
  }

  void normalise_row(const PreciseTensors& tensors, std::size_t set) const {
    const std::size_t start = set * size(), end = start + size();
    D sums, powers;
    for (std::size_t i = start; kind() == NormKind::standard && i < end; i += D::size)
      sums = sums + tensors.load_steps<Arch>(i, end);
    const D sum(sums.sum());
    for (std::size_t i = start; i < end; i += D::size)
      powers = powers + power(deviation(tensors.load_steps<Arch>(i, end), sum).first(end - i));
    const double factor = factor_of(powers.sum());

    // A run is one channel's positions, or all the channels if each has only one.
    const bool adjacent = problem_.positions == 1;
    const std::size_t length = adjacent ? size() : problem_.positions;
    for (std::size_t at = start, channel = set % problem_.groups * problem_.channels; at < end;
         at += length, ++channel) {
      for (std::size_t i = 0; i < length; i += D::size) {
        const D y = deviation(tensors.load_steps<Arch>(at + i, at + length), sum) * factor;
        tensors.store(at + i, at + length, weighted(y, adjacent ? channel + i : channel, adjacent));
      }
    }
  }

  void normalise_columns(const PreciseTensors& tensors, std::size_t outer, Interval groups, double* scratch) const {
    const std::size_t channels = problem_.channels, pixel = problem_.groups * channels;
    const std::size_t first = groups.first * channels, columns = groups.size() * channels;
    double *const sums = scratch, *const factors = scratch + pitch();
    // Calls visit(column, element, the end of its row, values) for each vector of the strip.
    const auto for_each = [&](auto visit) {
      for (std::size_t p = 0; p < problem_.positions; ++p) {
        const std::size_t row = (outer * problem_.positions + p) * pixel + first;
        for (std::size_t i = 0; i < columns; i += D::size)
          visit(i, row + i, row + columns, tensors.load_steps<Arch>(row + i, row + columns));
      }
    };
    // Sets each column to finish(the total of its group's columns).
    const auto join_groups = [&](double* totals, auto finish) {
      for (double* group = totals; group != totals + columns; group += channels)
        std::fill_n(group, channels, finish(std::accumulate(group, group + channels, 0.0)));
    };

    std::fill_n(scratch, 2 * pitch(), 0.0);
    if (kind() == NormKind::standard) {
      for_each([&](std::size_t i, std::size_t, std::size_t, const D& x) { (D::load(sums + i) + x).store(sums + i); });
      join_groups(sums, [](double sum) { return sum; });
    }
    for_each([&](std::size_t i, std::size_t, std::size_t, const D& x) {
      (D::load(factors + i) + power(deviation(x, D::load(sums + i)))).store(factors + i);
    });
    join_groups(factors, [&](double powers) { return factor_of(powers); });
    for_each([&](std::size_t i, std::size_t at, std::size_t end, const D& x) {
      tensors.store(at, end, weighted(deviation(x, D::load(sums + i)) * D::load(factors + i), first + i, true));
    });
  }

  NormProblem problem_;
  bool planar_;
  Chunks strips_;
  std::span<const double> weights_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
