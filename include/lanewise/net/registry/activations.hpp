// Functions of one or two elements, whose kernels the steps of fused layers share.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/activation.hpp"
#include "lanewise/ops/elementwise.hpp"
#include "lanewise/ops/unary.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_activations(Registry& registry) {
  const auto add = [&]<class... D>(D...) { (registry.add<Activation<D>, Unary<D>>(), ...); };
  add(F32{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{});
  registry.add<Elementwise<F32>, Elementwise<QASYMM8>, Elementwise<QASYMM8_SIGNED>, Elementwise<QS8>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
