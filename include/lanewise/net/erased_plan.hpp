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

// The options, with the first `count` of the weights in the order in which the spec visits them.
template <OperatorSpec S, std::invocable<std::size_t> WeightsAt>
decltype(auto) arguments_of(const typename S::Options& options, [[maybe_unused]] std::size_t count,
                            [[maybe_unused]] WeightsAt weights_at) {
  if constexpr (has_weights<S>) {
    ArgumentsOf<S> all{};
    all.options = options;
    std::size_t k = 0;
    S::weights(all, [&]<class T>(const char*, T& member) {
      if (k == count) return;
      const Weights given = weights_at(k++);
      if constexpr (std::same_as<T, Weights>) member = given;
      else if constexpr (std::same_as<T, Bias>)
        member = with_data(BiasInfo{given.type, given.shape}, given.data, given.size);
      else member.stored = given;
    });
    return all;
  } else {
    return options;
  }
}

}  // namespace detail
}  // namespace lanewise
