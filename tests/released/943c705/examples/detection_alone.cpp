// An accelerator has run a detector, and left bytes. This turns them into boxes.
#include <array>
#include <cstdint>
#include <cstdio>

#include "lanewise/ops/detection.hpp"

namespace lw = lanewise;

int main() try {
  // Three anchors, of which the first two nearly coincide. Each row of scores starts with the background's.
  const std::array<std::uint8_t, 12> encodings{128, 128, 128, 128, 130, 126, 128, 128, 128, 128, 140, 128};
  const std::array<std::uint8_t, 9> scores{0, 230, 10, 0, 200, 20, 0, 30, 180};
  const std::array anchors{0.3F, 0.3F, 0.2F, 0.2F, 0.3F, 0.31F, 0.2F, 0.2F, 0.7F, 0.7F, 0.3F, 0.3F};

  using Bytes = lw::TensorInfo<lw::QASYMM8>;
  const lw::Detections found = lw::detection_post_process(
      lw::view(Bytes({1, 3, 4}, {.scale = 0.1F, .zero_point = 128}), encodings),
      lw::view(Bytes({1, 3, 3}, {.scale = 1.0F / 256}), scores), lw::view(lw::TensorInfo<lw::F32>({3, 4}), anchors),
      {.num_classes = 2, .score_threshold = 0.5F});
  for (const auto& [box, number, score] : found.list())
    std::printf("class %d, score %.2f: (%.2f, %.2f) to (%.2f, %.2f)\n", number, score, box.xmin, box.ymin, box.xmax,
                box.ymax);
  return found.list().size() == 2 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
