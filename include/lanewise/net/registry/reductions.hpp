// Pooling and reductions.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/arg_reduce.hpp"
#include "lanewise/ops/pool2d.hpp"
#include "lanewise/ops/reduce.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_reductions(Registry& registry) {
  const auto add = [&]<class... D>(D...) { (registry.add<ArgReduce<D>, Reduce<D>>(), ...); };
  add(F32{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{});
  registry.add<Pool2d<F32, NCHW>, Pool2d<QASYMM8, NHWC>, Pool2d<QASYMM8_SIGNED, NHWC>, Pool2d<QS8, NHWC>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
