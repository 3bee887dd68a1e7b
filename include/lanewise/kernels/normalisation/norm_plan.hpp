// The plan that layer, RMS, group, instance and Lp norms share. Its kernels are compiled once, in floats.
#pragma once

#include <cstddef>

#include "lanewise/core/room.hpp"
#include "lanewise/kernels/normalisation/norm_columns.hpp"
#include "lanewise/kernels/precise/norms.hpp"
#include "lanewise/spec/norm.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// `Columns` says whether the operator's sets may be columns. If not, that kernel is not compiled.
template <class Lanes, bool Columns>
class NormPlan {
  using Arch = typename Lanes::Arch;

 public:
  // Packing depends on one number: how many zeros follow the copy of the weights that is kept as doubles. Only
  // quantised data can need that copy, and 0 means that it is not made.
  template <class Options>
  static std::size_t method(const Signature& /*tensors*/, const NormArguments<Options>& /*arguments*/) {
    return QuantisedLanes<Lanes> ? Lanes::width : 0;
  }

  template <class Options>
  static NormWeights pack(std::size_t padding, const NormArguments<Options>& arguments, PlanMemory memory) {
    return {arguments.scale, arguments.bias, padding, memory};
  }

  template <class Options>
  static std::size_t bytes(const Signature& /*tensors*/, const NormArguments<Options>& arguments) {
    const std::size_t count = 2 * NormWeights::count(arguments.scale, arguments.bias);
    return count * sizeof(float) + (QuantisedLanes<Lanes> ? (count + Lanes::width) * sizeof(double) : 0);
  }

  std::size_t workspace_size(std::size_t threads) const { return precise_.work_or(work_).workspace_size(threads); }

  // Without weights, a smaller tensor may have smaller groups, which fill a strip differently.
  Room room(std::size_t threads) const {
    if (!Columns || workspace_size(1) == 0) return {};
    const std::size_t bytes = precise_.taken() ? PreciseNorm<Arch>::most_scratch_bytes(problem_.channels)
                                               : NormStrips::most_scratch_bytes(problem_);
    return {0, Work{problem_.outer * problem_.groups, 1, bytes}.workspace_size(threads)};
  }

  void run(const Buffers& buffers, const Context& context) const {
    if (precise_.taken()) return precise_.run(name_, buffers, context);
    share_out(name_, work_, context, [&](std::size_t first, std::size_t last, [[maybe_unused]] std::byte* scratch) {
      FloatTiles tiles(lanes_, buffers);
      if constexpr (Columns) {
        if (!planar_) return ColumnNorm<Arch>(problem_, tiles, scratch).run({first, last});
      }
      RowNorm<Arch>::run(problem_, tiles, {first, last});
    });
  }

 protected:
  NormPlan(const char* name, const Signature& tensors, const NormProblem& problem, bool planar,
           const NormWeights& weights = {})
      : name_(name),
        lanes_(tensors),
        problem_(problem),
        planar_(planar || problem.positions == 1 || problem.groups * problem.channels == 1) {
    problem_.statistic = problem.statistic.in_steps(lanes_.input.step());
    if (tensors.inputs[0].shape.elements() == 0) return;
    precise_ = PrecisePath<Lanes, PreciseNorm<Arch>>(tensors, problem_, planar_, weights);
    if (precise_.taken()) return;
    if (weights.floats.size() != 0) {
      problem_.scale = weights.floats.data();
      problem_.bias = weights.floats.data() + weights.floats.size() / 2;
    }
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

  Work work_;
  PrecisePath<Lanes, PreciseNorm<Arch>> precise_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
