// Every plan of the library. part.hpp says how to compile them in several files.
#pragma once

#include "lanewise/net/registry/readers.hpp"

#if !defined(LANEWISE_COMPILED_REGISTRY)
#include "lanewise/net/registry/rare.hpp"
#include "lanewise/net/registry/wide.hpp"
#endif

namespace lanewise::inline LANEWISE_ISA {

void register_rare(Registry& registry);
void register_wide(Registry& registry);

/// Every operator in every built-in dtype that it has.
inline const Registry& full_registry() {
  static const Registry registry = [] {
    Registry all = reader_registry();
    register_rare(all);
    register_wide(all);
    return all;
  }();
  return registry;
}

}  // namespace lanewise::inline LANEWISE_ISA
