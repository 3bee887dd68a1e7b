// The operators on bounding boxes.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/decode_boxes.hpp"
#include "lanewise/ops/detection.hpp"
#include "lanewise/ops/nms.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_detection(Registry& registry) {
  registry.add<DecodeBoxes<>, DetectionPostProcess<>, Nms<>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
