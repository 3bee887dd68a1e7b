// Pooling and reductions.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/arg_reduce.hpp"
#include "lanewise/ops/pool2d.hpp"
#include "lanewise/ops/reduce.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_reductions(Registry& registry) {
  const auto add = [&]<class... D>(D...) { (registry.add<ArgReduce<D>, Pool2d<D, NHWC>, Reduce<D>>(), ...); };
  add(F32{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{});
}

}  // namespace lanewise::inline LANEWISE_ISA
