// Finds the code that plans an operation for its dtypes and layouts.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "lanewise/net/operation.hpp"

namespace lanewise {

struct Passes;

namespace detail {

class Graph;

// One way to plan one operator.
struct Implementation {
  bool serves(const Operation& operation, const Signature& tensors) const {
    return name == operation.name() &&
           (data == nullptr || data->name == tensors.inputs[operation.traits().first_data()].dtype) &&
           (output == nullptr || output->name == tensors.outputs[0].dtype) && accepts(operation, tensors);
  }

  std::string_view name;
  const DtypeInfo *data, *output;  // The dtypes of the data and of the first output. Null stands for any.
  bool (*accepts)(const Operation&, const Signature&);
  std::size_t (*bytes)(const Operation&, const Signature&);
  std::unique_ptr<const Plan> (*plan)(const Operation&, const Signature&);
};

inline std::size_t no_bytes(const Operation& /*operation*/, const Signature& /*tensors*/) { return 0; }

template <OperatorSpec S>
bool accepts_all(const Operation& operation, const Signature& /*tensors*/) {
  return operation.is<S>();
}

// Makes the Implementation of a plan. A registry holds hundreds, so `accepts` and `bytes` are instantiated only for a
// plan that defines `serves` or `bytes`. Other plans share default functions.
template <OperatorSpec S, PlanFor<ArgumentsOf<S>> P>
class Planner {
 public:
  static constexpr Implementation implementation(const DtypeInfo* data = nullptr, const DtypeInfo* output = nullptr) {
    Implementation made{S::name, data, output, accepts_all<S>, no_bytes, make};
    if constexpr (requires(Signature tensors, ArgumentsOf<S> arguments) { P::serves(tensors, arguments); })
      made.accepts = accepts;
    if constexpr (requires(Signature tensors, ArgumentsOf<S> arguments) { P::bytes(tensors, arguments); })
      made.bytes = bytes;
    return made;
  }

 private:
  LANEWISE_COLD static bool accepts(const Operation& operation, const Signature& tensors) {
    return operation.is<S>() && P::serves(tensors, operation.arguments<S>());
  }

  LANEWISE_COLD static std::size_t bytes(const Operation& operation, const Signature& tensors) {
    return P::bytes(tensors, operation.arguments<S>());
  }

  LANEWISE_COLD static std::unique_ptr<const Plan> make(const Operation& operation, const Signature& tensors) {
    return std::unique_ptr<const Plan>(new ErasedPlan<P>(tensors, operation.arguments<S>()));
  }
};

// The dtype of a typed operator's data, or null if it has none.
template <class Op>
constexpr const DtypeInfo* data_dtype() {
  if constexpr (Op::Spec::traits.data != 0) return &dtype_info<typename Op::Input::Dtype>;
  else return nullptr;
}

template <NodeOperator Op>
inline constexpr Implementation implementation_of = Planner<typename Op::Spec, typename Op::Plan>::implementation(
    data_dtype<Op>(), &dtype_info<typename Op::Output::Dtype>);

template <class S, class P>
inline constexpr Implementation implementation_for = Planner<S, P>::implementation();

}  // namespace detail

/// A set of plans. A program compiles those that it adds, and no others. Where several serve, the first added wins.
class Registry {
 public:
  /// Adds the plans of typed operators, each for its own dtypes. A plan for NCHW serves NHWC too.
  template <NodeOperator... Ops>
  void add() {
    for (const detail::Implementation* each : {&detail::implementation_of<Ops>...}) add(*each);
  }

  /// A plan that serves any dtype, unless its `serves` says otherwise.
  template <OperatorSpec S, PlanFor<ArgumentsOf<S>> P>
  void add() {
    add(detail::implementation_for<S, P>);
  }

  LANEWISE_NOINLINE void add(const detail::Implementation& implementation) { entries_.push_back(&implementation); }

  /// Null if no plan serves.
  const detail::Implementation* find(const Operation& operation, const Signature& tensors) const {
    const std::string_view name = operation.name();
    for (const detail::Implementation* entry : entries_) {
      if (entry->name == name && entry->serves(operation, tensors)) return entry;
    }
    return nullptr;
  }

  /// Runs the passes that make new kinds of node. They are reached through this pointer so that a program without such
  /// a registry does not compile them.
  void (*restructure)(detail::Graph&, const Passes&) = nullptr;

 private:
  std::vector<const detail::Implementation*> entries_;
};

}  // namespace lanewise
