// The passes that make nodes of other kinds.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/net/restructure.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_passes(Registry& registry) { registry.restructure = detail::restructure; }

}  // namespace lanewise::inline LANEWISE_ISA
