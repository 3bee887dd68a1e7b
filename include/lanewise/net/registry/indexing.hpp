// The operators that choose and rearrange elements. Most have one plan for every dtype.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/depth_to_space.hpp"
#include "lanewise/ops/gather.hpp"
#include "lanewise/ops/one_hot.hpp"
#include "lanewise/ops/scatter.hpp"
#include "lanewise/ops/slice.hpp"
#include "lanewise/ops/tile.hpp"
#include "lanewise/ops/top_k.hpp"
#include "lanewise/ops/triangle.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_indexing(Registry& registry) {
  registry.add<GatherSpec, detail::GatherPlan<DefaultArch>>();
  registry.add<GatherElementsSpec, detail::GatherPlan<DefaultArch>>();
  registry.add<GatherNdSpec, detail::GatherPlan<DefaultArch>>();
  registry.add<OneHotSpec, detail::OneHotPlan<DefaultArch>>();
  registry.add<SliceSpec, detail::SlicePlan<DefaultArch>>();
  registry.add<TileSpec, detail::TilePlan<DefaultArch>>();
  registry.add<BroadcastSpec, detail::TilePlan<DefaultArch>>();
  registry.add<TriangleSpec, detail::TrianglePlan<DefaultArch>>();
  const auto add = [&]<class... D>(D...) {
    (registry.add<DepthToSpace<D, NCHW>, SpaceToDepth<D, NCHW>, ScatterElements<D>, ScatterNd<D>, TopK<D>>(), ...);
  };
  add(F32{}, F64{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{}, I32{}, I64{}, Bool{});
}

}  // namespace lanewise::inline LANEWISE_ISA
