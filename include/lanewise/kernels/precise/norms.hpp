// Layer, RMS, group, instance and Lp norms of quantised values, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "lanewise/kernels/normalisation/norm_problem.hpp"
#include "lanewise/kernels/precise/path.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The problem's statistic counts in steps of the input, and its sets are not empty.
class PreciseNorm {
 public:
  // The mean, whose terms have a normalised size of 1, and the bias may each cancel the rest. The float statistics are
  // sums of up to `most_plain_terms`, and the variance may lose two bits of those.
  static double float_error(const Signature& /*tensors*/, const NormProblem& problem, bool /*planar*/,
                            const ChannelValues& scale, const ChannelValues& bias) {
    const double mean = problem.statistic.kind() == NormKind::standard ? 1 : 0;
    const std::size_t channels = std::max<std::size_t>(norm_weight_count(scale, bias) / 2, 1);
    double terms = 0;
    for (std::size_t c = 0; c < channels; ++c)
      terms = std::max(terms, mean * std::abs(value_or(scale, c, 1)) + std::abs(value_or(bias, c, 0)));
    return 256 * float_rounding * terms;
  }

  PreciseNorm(const Signature& tensors, const NormProblem& problem, bool planar, const ChannelValues& scale,
              const ChannelValues& bias)
      : problem_(problem), planar_(planar), weights_(norm_weights<double>(scale, bias, tensors.memory)) {}

  // A unit is a set.
  Work work() const { return {problem_.outer * problem_.groups, saturating_product(size(), 32)}; }

  void run(const PreciseTensors& tensors, Interval sets, double* /*scratch*/) const {
    const NormKind kind = problem_.statistic.kind();
    const auto count = static_cast<double>(size());
    for (std::size_t set = sets.first; set < sets.last; ++set) {
      double sum = 0, powers = 0;
      if (kind == NormKind::standard) for_each(set, [&](std::size_t i, std::size_t) { sum += tensors.steps(i); });
      // The count times x - mean, which is a whole number and so exact.
      const auto deviation = [&](std::size_t i) { return count * tensors.steps(i) - sum; };
      for_each(set, [&](std::size_t i, std::size_t) {
        const double d = deviation(i);
        powers += kind == NormKind::l1 ? std::abs(d) : d * d;
      });
      const double divisor = count * divisor_of(powers / (kind == NormKind::l1 ? count : count * count));
      const double factor = divisor == 0 ? 0 : 1 / divisor;
      for_each(set, [&](std::size_t i, std::size_t channel) {
        const double y = deviation(i) * factor;
        tensors.store(i, weights_.size() == 0 ? y : y * weights_[channel] + weights_[weights_.size() / 2 + channel]);
      });
    }
  }

 private:
  std::size_t size() const { return problem_.channels * problem_.positions; }

  // From the sum of the deviations' squares, or of their magnitudes for the L1 norm.
  double divisor_of(double powers) const {
    const NormKind kind = problem_.statistic.kind();
    const double epsilon = problem_.statistic.epsilon();
    if (kind >= NormKind::l2) return std::max(kind == NormKind::l2 ? std::sqrt(powers) : powers, epsilon);
    return std::sqrt(powers / static_cast<double>(size()) + epsilon);
  }

  // Calls visit(element, channel) for each element of a set.
  template <class Visit>
  void for_each(std::size_t set, Visit visit) const {
    const std::size_t channels = problem_.channels, positions = problem_.positions, pixel = problem_.groups * channels;
    const std::size_t first = set % problem_.groups * channels, start = set / problem_.groups * pixel * positions;
    for (std::size_t c = first; c < first + channels; ++c) {
      for (std::size_t p = 0; p < positions; ++p) visit(start + (planar_ ? c * positions + p : p * pixel + c), c);
    }
  }

  NormProblem problem_;
  bool planar_;
  Buffer<double> weights_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
