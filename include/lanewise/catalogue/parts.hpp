// Adds the catalogue's plans to a registry, a part at a time.
//
// A part is compiled wherever it is used. If LANEWISE_COMPILED_REGISTRY is defined, it is compiled only in the source
// file that includes its header from net/registry/.
#pragma once

#include "lanewise/catalogue/operators.hpp"
#include "lanewise/graph/registry.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <Part Wanted, class S, Part P, class... Ops>
void add_plans([[maybe_unused]] Registry& registry, Plans<P, Ops...> /*plans*/) {
  if constexpr (P == Wanted) registry.add<Ops...>();
}

template <Part Wanted, class S, Part P, class Plan>
void add_plans([[maybe_unused]] Registry& registry, OnePlan<P, Plan> /*plan*/) {
  if constexpr (P == Wanted) registry.add<S, Plan>();
}

template <Part P>
void register_part(Registry& registry) {
  for_each_operator([&]<class S>(Entry<S>, auto... lists) { (detail::add_plans<P, S>(registry, lists), ...); });
}

#if defined(LANEWISE_COMPILED_REGISTRY)
extern template void register_part<Part::activations>(Registry&);
extern template void register_part<Part::byte_layers>(Registry&);
extern template void register_part<Part::detection>(Registry&);
extern template void register_part<Part::float_layers>(Registry&);
extern template void register_part<Part::functions>(Registry&);
extern template void register_part<Part::indexing>(Registry&);
extern template void register_part<Part::integers>(Registry&);
extern template void register_part<Part::logic>(Registry&);
extern template void register_part<Part::movers>(Registry&);
extern template void register_part<Part::norms>(Registry&);
extern template void register_part<Part::products>(Registry&);
extern template void register_part<Part::reductions>(Registry&);
extern template void register_part<Part::rare>(Registry&);
extern template void register_part<Part::wide>(Registry&);
#endif

template <Part... P>
void register_parts(Registry& registry) {
  (register_part<P>(registry), ...);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
