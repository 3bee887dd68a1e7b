// The plan that layer, RMS, group, instance and Lp norms share. Its kernels are compiled once, in floats.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>

#include "lanewise/kernels/normalisation/norm_columns.hpp"
#include "lanewise/spec/norm.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The bytes that a plan keeps: a scale and a bias for each channel, if either is given.
inline std::size_t norm_weight_bytes(const ChannelValues& scale, const ChannelValues& bias) {
  const auto count = [](const ChannelValues& values) { return values.present() ? values.stored.shape.elements() : 0; };
  return 2 * std::max(count(scale), count(bias)) * sizeof(float);
}

LANEWISE_NOINLINE inline Buffer<float> norm_weights(const ChannelValues& scale, const ChannelValues& bias,
                                                    std::pmr::memory_resource* memory) {
  Buffer<float> weights(norm_weight_bytes(scale, bias) / sizeof(float), memory);
  for (std::size_t channel = 0, channels = weights.size() / 2; channel < channels; ++channel) {
    weights[channel] = static_cast<float>(value_or(scale, channel, 1));
    weights[channels + channel] = static_cast<float>(value_or(bias, channel, 0));
  }
  return weights;
}

// `Columns` says whether the operator's sets may be columns. If not, that kernel is not compiled.
template <class Lanes, bool Columns>
class NormPlan {
  using Arch = typename Lanes::Arch;

 public:
  template <class Options>
  static std::size_t bytes(const Signature& /*tensors*/, const NormArguments<Options>& arguments) {
    return norm_weight_bytes(arguments.scale, arguments.bias);
  }

  std::size_t workspace_size(std::size_t threads) const { return work_.workspace_size(threads); }

  void run(const Buffers& buffers, const Context& context) const {
    NormProblem problem = problem_;
    if (weights_.size() != 0) {
      problem.scale = weights_.data();
      problem.bias = weights_.data() + weights_.size() / 2;
    }
    share_out(name_, work_, context, [&](std::size_t first, std::size_t last, [[maybe_unused]] std::byte* scratch) {
      FloatTiles tiles(lanes_, buffers);
      if constexpr (Columns) {
        if (!planar_) return ColumnNorm<Arch>(problem, tiles, scratch).run({first, last});
      }
      RowNorm<Arch>::run(problem, tiles, {first, last});
    });
  }

 protected:
  NormPlan(const char* name, const Signature& tensors, const NormProblem& problem, bool planar,
           const ChannelValues& scale = {}, const ChannelValues& bias = {})
      : name_(name),
        lanes_(tensors),
        problem_(problem),
        planar_(planar || problem.positions == 1 || problem.groups * problem.channels == 1),
        weights_(norm_weights(scale, bias, tensors.memory)) {
    if (tensors.inputs[0].shape.elements() == 0) return;
    const std::size_t cost = 3 * problem.channels * problem.positions;
    const NormStrips strips(problem);
    if (planar_) work_ = {problem.outer * problem.groups, cost};
    else
      work_ = {problem.outer * strips.unit.count(), saturating_product(strips.unit.chunk, cost),
               strips.scratch_bytes()};
  }

 private:
  const char* name_;
  PlanLanes<Lanes> lanes_;
  NormProblem problem_;
  bool planar_;
  Buffer<float> weights_;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
