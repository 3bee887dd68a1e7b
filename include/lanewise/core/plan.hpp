// What a plan is given: descriptions when it is made, and memory when it runs.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include "lanewise/core/description.hpp"
#include "lanewise/core/executor.hpp"
#include "lanewise/core/plan_memory.hpp"

namespace lanewise {

/// The tensors that a plan is made for. The operator's spec has already accepted them. The descriptions stay valid only
/// until the plan's constructor returns.
struct Signature {
  Descriptions inputs{}, outputs{};
  PlanMemory memory{};  ///< The source of any memory that the plan allocates.
};

/// The elements of each tensor of the Signature, for one run.
struct Buffers {
  template <class T>
  const T* input(std::size_t index = 0) const {
    return static_cast<const T*>(inputs[index]);
  }

  template <class T>
  T* output(std::size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }

  /// A writable pointer to a state: an input that the plan updates, as declared by the spec's `Traits::first_state`.
  template <class T>
  T* state(std::size_t index) const {
    return const_cast<T*>(input<T>(index));
  }

  std::span<const void* const> inputs;
  std::span<void* const> outputs;
};

/// How an operator is computed, for fixed shapes and arguments. `run` allocates nothing. If the inputs hold indices,
/// `run` returns whether all the indices were in range. These members are optional:
///
///   size_t workspace_size(size_t threads) const              the bytes of scratch memory that a run needs
///   static size_t bytes(const Signature&, const Arguments&)  the peak bytes that the constructor allocates
///   static bool serves(const Signature&, const Arguments&)   false for a case that is left to another plan
template <class P, class Arguments>
concept PlanFor =
    std::constructible_from<P, const Signature&, const Arguments&> &&
    requires(const P& plan, const Buffers& buffers, const Context& context) { plan.run(buffers, context); };

namespace detail {

template <class P>
std::size_t workspace_of(const P& plan, [[maybe_unused]] std::size_t threads) {
  if constexpr (requires { plan.workspace_size(threads); }) return plan.workspace_size(threads);
  else return 0;
}

}  // namespace detail
}  // namespace lanewise
