// The plans and the passes that model files need.
#pragma once

#include "lanewise/catalogue/parts.hpp"
#include "lanewise/passes/table.hpp"

namespace lanewise {
namespace detail::inline LANEWISE_ISA {

// It is a template so that it can be compiled apart, as the parts are.
template <class = void>
void register_passes(Registry& registry) {
  registry.run_passes = run_passes<true>;
}

#if defined(LANEWISE_COMPILED_REGISTRY)
extern template void register_passes<>(Registry&);
#endif

}  // namespace detail::inline LANEWISE_ISA

inline namespace LANEWISE_ISA {

/// Every operator in F32, and the common ones in 8 bits.
inline const Registry& reader_registry() {
  static const Registry registry = [] {
    using enum detail::Part;
    Registry all;
    detail::register_parts<activations, byte_layers, detection, float_layers, functions, indexing, integers, logic,
                           movers, norms, products, reductions>(all);
    detail::register_passes(all);
    return all;
  }();
  return registry;
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
