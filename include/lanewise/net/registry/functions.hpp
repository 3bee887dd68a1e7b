// Softmax, resizing and the local normalisations.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/batch_norm.hpp"
#include "lanewise/ops/lrn.hpp"
#include "lanewise/ops/resize.hpp"
#include "lanewise/ops/softmax.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_functions(Registry& registry) {
  const auto add = [&]<class... D>(D...) { (registry.add<Resize<D, NHWC>, Softmax<D>>(), ...); };
  add(F32{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{});
  registry.add<BatchNorm<F32, NHWC>, Lrn<F32, NHWC>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
