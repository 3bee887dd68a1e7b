// Comparisons, logic, where and cast.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/cast.hpp"
#include "lanewise/ops/compare.hpp"
#include "lanewise/ops/logic.hpp"
#include "lanewise/ops/where.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_logic(Registry& registry) {
  const auto add = [&]<class... D>(D...) { (registry.add<Compare<D>, Where<D>>(), ...); };
  add(F32{}, F64{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{}, I32{}, I64{}, Bool{});
  registry.add<Classify<>, Logic<>, LogicalNot<>>();
  registry.add<CastSpec, detail::AnyCastPlan<DefaultArch>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
