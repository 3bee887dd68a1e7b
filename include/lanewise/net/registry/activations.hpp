// Functions of one element. Each dtype adds little, since all share the row functions.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/activation.hpp"
#include "lanewise/ops/unary.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_activations(Registry& registry) {
  const auto add = [&]<class... D>(D...) { (registry.add<Activation<D>, Unary<D>>(), ...); };
  add(F32{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{});
}

}  // namespace lanewise::inline LANEWISE_ISA
