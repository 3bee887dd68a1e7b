// An RGB frame with padded rows becomes the normalised NCHW tensor that a PyTorch model expects.
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "lanewise/ops/batch_norm.hpp"
#include "lanewise/ops/convert.hpp"

namespace lw = lanewise;

int main() try {
  constexpr std::size_t height = 120, width = 150, row_bytes = 512;
  const std::vector<std::uint8_t> frame(height * row_bytes, 200);

  // With this scale, the bytes mean 0 to 1. The strides skip the padding.
  const lw::TensorInfo<lw::QASYMM8, lw::NHWC> pixels({1, height, width, 3}, {.scale = 1.0F / 255});
  auto tensor = lw::convert<lw::F32, lw::NCHW>(lw::view(pixels, frame, {0, row_bytes, 3, 1}));

  const std::array mean{0.485F, 0.456F, 0.406F}, variance{0.229F * 0.229F, 0.224F * 0.224F, 0.225F * 0.225F};
  const lw::BatchNorm<lw::F32, lw::NCHW> normalise(tensor.info(), tensor.info(), {mean, variance}, {.epsilon = 0});
  normalise.run(tensor, tensor);
  for (int channel = 0; channel < 3; ++channel)
    std::printf("%.3f\n", static_cast<double>(tensor.at({0, channel, 0, 0})));
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
