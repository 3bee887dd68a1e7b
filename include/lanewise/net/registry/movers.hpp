// The operators that move or convert values.
#pragma once

#include "lanewise/core/qsymm16.hpp"
#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/concat.hpp"
#include "lanewise/ops/convert.hpp"
#include "lanewise/ops/copy.hpp"
#include "lanewise/ops/pad.hpp"
#include "lanewise/ops/reshape.hpp"
#include "lanewise/ops/split.hpp"
#include "lanewise/ops/transpose.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_movers(Registry& registry) {
  const auto add = [&]<class... D>(D...) {
    (registry.add<Concat<D>, Copy<D>, Convert<D, D>, Pad<D>, Split<D>, Transpose<D>>(), ...);
  };
  add(F32{}, F64{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{}, I32{}, I64{}, Bool{});
  const auto add_floats = [&]<class... D>(D...) { (registry.add<Convert<F32, D>, Convert<D, F32>>(), ...); };
  add_floats(QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{}, QSYMM16{});
  registry.add<Convert<QASYMM8, QASYMM8_SIGNED>, Convert<QASYMM8_SIGNED, QASYMM8>>();
  registry.add<ReshapeSpec, detail::ReshapePlan>();
}

}  // namespace lanewise::inline LANEWISE_ISA
