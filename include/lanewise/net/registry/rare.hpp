// Forms that models seldom need. The readers run these in F32, between conversions.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/batch_norm.hpp"
#include "lanewise/ops/convert.hpp"
#include "lanewise/ops/lcn.hpp"
#include "lanewise/ops/lrn.hpp"
#include "lanewise/ops/lstm.hpp"
#include "lanewise/ops/pool2d.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_rare(Registry& registry) {
  const auto add = [&]<class... D>(D...) {
    (registry.add<BatchNorm<D, NHWC>, Lcn<D, NHWC>, Lrn<D, NHWC>, Lstm<D>>(), ...);
    (registry.add<Convert<D, QASYMM8>, Convert<D, QASYMM8_SIGNED>, Convert<D, QS8>, Convert<D, QS16>>(), ...);
  };
  add(QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{});
  registry.add<Lcn<F32, NHWC>, Pool2d<QASYMM8, NCHW>, Pool2d<QASYMM8_SIGNED, NCHW>, Pool2d<QS8, NCHW>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
