// The plans that model files need. part.hpp says how to compile them in several files.
#pragma once

#include "lanewise/net/registry/part.hpp"

#if !defined(LANEWISE_COMPILED_REGISTRY)
#include "lanewise/net/registry/activations.hpp"
#include "lanewise/net/registry/byte_layers.hpp"
#include "lanewise/net/registry/detection.hpp"
#include "lanewise/net/registry/float_layers.hpp"
#include "lanewise/net/registry/functions.hpp"
#include "lanewise/net/registry/indexing.hpp"
#include "lanewise/net/registry/integers.hpp"
#include "lanewise/net/registry/logic.hpp"
#include "lanewise/net/registry/movers.hpp"
#include "lanewise/net/registry/norms.hpp"
#include "lanewise/net/registry/passes.hpp"
#include "lanewise/net/registry/products.hpp"
#include "lanewise/net/registry/reductions.hpp"
#endif

namespace lanewise::inline LANEWISE_ISA {

void register_activations(Registry& registry);
void register_byte_layers(Registry& registry);
void register_detection(Registry& registry);
void register_float_layers(Registry& registry);
void register_functions(Registry& registry);
void register_indexing(Registry& registry);
void register_integers(Registry& registry);
void register_logic(Registry& registry);
void register_movers(Registry& registry);
void register_norms(Registry& registry);
void register_passes(Registry& registry);
void register_products(Registry& registry);
void register_reductions(Registry& registry);

/// Every operator in F32, and the common ones in 8 bits.
inline const Registry& reader_registry() {
  static const Registry registry = [] {
    Registry all;
    register_activations(all);
    register_byte_layers(all);
    register_detection(all);
    register_float_layers(all);
    register_functions(all);
    register_indexing(all);
    register_integers(all);
    register_logic(all);
    register_movers(all);
    register_norms(all);
    register_passes(all);
    register_products(all);
    register_reductions(all);
    return all;
  }();
  return registry;
}

}  // namespace lanewise::inline LANEWISE_ISA
