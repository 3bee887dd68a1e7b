// A plan with its type erased, and how one is made.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "lanewise/core/room.hpp"
#include "lanewise/core/weights_view.hpp"
#include "lanewise/run/weight_cache.hpp"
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
  virtual Room room(std::size_t threads) const = 0;
  // Returns false if an input tensor of indices, such as a gather's, holds one that is out of range.
  virtual bool run(const Buffers& buffers, const Context& context) const = 0;
};

template <class P>
class ErasedPlan final : public Plan {
 public:
  template <class Arguments>
  LANEWISE_COLD ErasedPlan(const Signature& tensors, const Arguments& arguments, const PackedWeights& weights)
      : weights_(weights), plan_(shape_stage<P>(tensors, arguments, weights)) {}

  LANEWISE_COLD ~ErasedPlan() override = default;

  std::size_t workspace_size(std::size_t threads) const override { return workspace_of(plan_, threads); }
  Room room(std::size_t threads) const override { return room_of(plan_, threads); }

  bool run(const Buffers& buffers, const Context& context) const override {
    if constexpr (std::is_void_v<decltype(plan_.run(buffers, context))>) return plan_.run(buffers, context), true;
    else return plan_.run(buffers, context);
  }

 private:
  PackedWeights weights_;
  P plan_;
};

// Copies one tensor to another, which may be the very same memory.
class ByteCopy final : public Plan {
 public:
  explicit ByteCopy(std::size_t bytes) : bytes_(bytes) {}
  std::size_t workspace_size(std::size_t /*threads*/) const override { return 0; }
  Room room(std::size_t /*threads*/) const override { return {}; }

  bool run(const Buffers& buffers, const Context& /*context*/) const override {
    if (bytes_ != 0) std::memmove(buffers.outputs[0], buffers.inputs[0], bytes_);
    return true;
  }

 private:
  std::size_t bytes_;
};

// The address of type_tag<T> identifies the type T. The tag is not const, so that no linker merges two tags.
template <class T>
inline char type_tag = 0;

template <class P>
const void* packer_tag() {
  if constexpr (requires { typename P::Packer; }) return &type_tag<typename P::Packer>;
  else return &type_tag<P>;
}

// The pack stage. With `sharing`, weights that have already been packed by the same method are not packed again.
template <class P, class Arguments>
LANEWISE_COLD PackedWeights pack_once(const Signature& tensors, const Arguments& arguments,
                                      [[maybe_unused]] const WeightSharing* sharing) {
  if constexpr (PacksWeights<P, Arguments>) {
    if (sharing != nullptr) {
      const auto method = P::method(tensors, arguments);
      for (PackedWeights& known : sharing->find(packer_tag<P>())) {
        if (static_cast<const PackingOf<P, Arguments>*>(known.get())->method == method) return std::move(known);
      }
      return sharing->keep(packer_tag<P>(), pack_stage<P>(sharing->with_memory(tensors), arguments));
    }
  }
  return pack_stage<P>(tensors, arguments);
}

template <class S>
inline constexpr bool has_weights = !std::same_as<ArgumentsOf<S>, typename S::Options>;

// The arguments of a spec that has weights. weights_at(k) gives the k-th weights in the order in which the spec visits
// them. If it visits more than `count`, the rest are left absent.
template <OperatorSpec S, class WeightsAt>
LANEWISE_COLD ArgumentsOf<S> with_weights(const typename S::Options& options, std::size_t count, WeightsAt weights_at) {
  ArgumentsOf<S> all{};
  all.options = options;
  std::size_t next = 0;
  S::weights(all, [&](const char*, auto& member) {
    if (next < count) weights_at(next++).assign_to(member);
  });
  return all;
}

}  // namespace detail
}  // namespace lanewise
