// The operators that take statistics from their input, and quantising with parameters that are tensors.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/group_norm.hpp"
#include "lanewise/ops/layer_norm.hpp"
#include "lanewise/ops/lp_norm.hpp"
#include "lanewise/ops/quantise_linear.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_norms(Registry& registry) {
  const auto add = [&]<class... D>(D...) {
    (registry.add<GroupNorm<D, NHWC>, InstanceNorm<D, NHWC>, LayerNorm<D>, LpNorm<D>, RmsNorm<D>>(), ...);
  };
  add(F32{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{});
  const auto add_bytes = [&]<class... D>(D...) {
    (registry.add<DequantiseLinear<D>, DynamicQuantise<D>, QuantiseLinear<D>>(), ...);
  };
  add_bytes(QASYMM8{}, QASYMM8_SIGNED{});
  registry.add<DequantiseLinear<I32>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
