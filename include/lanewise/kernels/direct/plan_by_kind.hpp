// Chooses between an operator's plan that computes in float lanes, and its direct plan, which computes in the stored
// type: integers, truth values and doubles.
#pragma once

#include "lanewise/core/held_kinds.hpp"
#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class D, class Arch, template <class...> class RealPlan, template <class, class> class DirectPlan>
constexpr auto choose_plan() {
  if constexpr (Direct<D>) return std::type_identity<DirectPlan<typename D::Storage, Arch>>{};
  else return std::type_identity<RealPlan<LanesFor<Arch, D>>>{};
}

template <class D, class Arch, template <class...> class RealPlan, template <class, class> class DirectPlan>
using PlanByKind = typename decltype(choose_plan<D, Arch, RealPlan, DirectPlan>())::type;

template <class D, class Arch, template <class...> class RealPlan, auto... Kinds>
struct NarrowedPlan {
  static_assert(!Direct<D>, "lanewise: Only is for dtypes that are computed in floats");
  using Type = RealPlan<LanesFor<Arch, D>, HeldKinds<Kinds...>>;
};

// The plan that computes in float lanes, compiled with only the kernels for `Kinds`.
template <class D, class Arch, template <class...> class RealPlan, auto... Kinds>
using PlanOfKinds = typename NarrowedPlan<D, Arch, RealPlan, Kinds...>::Type;

}  // namespace lanewise::detail::inline LANEWISE_ISA
