// Chooses between an operator's plan for real values and its plan for integers and truth values.
#pragma once

#include "lanewise/core/held_kinds.hpp"
#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class D>
concept Discrete = kind_of<D> == DtypeKind::integer || kind_of<D> == DtypeKind::boolean;

template <class D, class Arch, template <class...> class RealPlan, template <class, class> class IntegerPlan>
constexpr auto choose_plan() {
  if constexpr (Discrete<D>) return std::type_identity<IntegerPlan<typename D::Storage, Arch>>{};
  else return std::type_identity<RealPlan<LanesFor<Arch, D>>>{};
}

template <class D, class Arch, template <class...> class RealPlan, template <class, class> class IntegerPlan>
using PlanByKind = typename decltype(choose_plan<D, Arch, RealPlan, IntegerPlan>())::type;

template <class D, class Arch, template <class...> class RealPlan, auto... Kinds>
struct NarrowedPlan {
  static_assert(!Discrete<D>, "lanewise: Only is for dtypes of real values");
  using Type = RealPlan<LanesFor<Arch, D>, HeldKinds<Kinds...>>;
};

// The plan for real values, with the kernels of these kinds alone.
template <class D, class Arch, template <class...> class RealPlan, auto... Kinds>
using PlanOfKinds = typename NarrowedPlan<D, Arch, RealPlan, Kinds...>::Type;

}  // namespace lanewise::detail::inline LANEWISE_ISA
