// A plan with its type erased, and the arguments to make one from.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "lanewise/core/weights.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise {

/// A typed operator, such as `Conv2d<F32, NHWC>`.
template <class Op>
concept NodeOperator = OperatorSpec<typename Op::Spec> && PlanFor<typename Op::Plan, ArgumentsOf<typename Op::Spec>>;

namespace detail {

class Plan {
 public:
  virtual ~Plan() = default;
  virtual std::size_t workspace_size(std::size_t threads) const = 0;
  // Returns whether every index among the inputs was in range.
  virtual bool run(const Buffers& buffers, const Context& context) const = 0;
};

template <class P>
class ErasedPlan final : public Plan {
 public:
  template <class Arguments>
  ErasedPlan(const Signature& tensors, const Arguments& arguments) : plan_(tensors, arguments) {}
  LANEWISE_COLD ~ErasedPlan() override = default;

  std::size_t workspace_size(std::size_t threads) const override { return workspace_of(plan_, threads); }

  bool run(const Buffers& buffers, const Context& context) const override {
    if constexpr (std::is_void_v<decltype(plan_.run(buffers, context))>) return plan_.run(buffers, context), true;
    else return plan_.run(buffers, context);
  }

 private:
  P plan_;
};

template <class S>
inline constexpr bool has_weights = !std::same_as<ArgumentsOf<S>, typename S::Options>;

// Hands out an operator's weights, in the order in which its spec visits them. If the spec visits more than `count`,
// the rest are left absent.
class WeightsSupply {
 public:
  // weights_at(k, weights) must set `weights` to the operator's k-th weights.
  WeightsSupply(std::size_t count, Callback<std::size_t, Weights&> weights_at)
      : count_(count), weights_at_(weights_at) {}

  LANEWISE_COLD void give(Weights& weights) {
    if (next_ < count_) weights_at_(next_++, weights);
  }

  void give(ChannelValues& values) { give(values.stored); }

  LANEWISE_COLD void give(Bias& bias) {
    Weights given;
    give(given);
    bias.type = given.type;
    bias.shape = given.shape;
    bias.data = given.data;
    bias.size = given.size;
  }

 private:
  std::size_t count_, next_ = 0;
  Callback<std::size_t, Weights&> weights_at_;
};

// The arguments of a spec that has weights.
template <OperatorSpec S>
LANEWISE_COLD ArgumentsOf<S> with_weights(const typename S::Options& options, WeightsSupply supply) {
  ArgumentsOf<S> all{};
  all.options = options;
  S::weights(all, [&](const char*, auto& member) { supply.give(member); });
  return all;
}

}  // namespace detail
}  // namespace lanewise
