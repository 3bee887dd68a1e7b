// A float layer run in 8 bits: choose parameters from ranges, and let planning quantise the weights.
#include <cstdio>

#include "lanewise/ops/conv2d.hpp"
#include "lanewise/ops/convert.hpp"

namespace lw = lanewise;

int main() try {
  const auto ramp = lw::Tensor<lw::F32, lw::NHWC>::of({1, 1, 5, 1}, {0, 0.1F, 0.3F, 0.6F, 1});
  const auto edge = lw::Tensor<lw::F32>::of({1, 1, 1, 2}, {-1, 1});
  const lw::Weights weights(edge, lw::WeightOrder::oihw);

  const auto exact = lw::conv2d(ramp, weights);
  const auto bytes = lw::convert<lw::QASYMM8>(ramp, lw::choose_params<lw::QASYMM8>(0, 1));
  const auto rough = lw::convert<lw::F32>(lw::conv2d(bytes, weights, {}, {}, lw::choose_params<lw::QASYMM8>(0, 0.5F)));
  for (std::size_t i = 0; i < exact.values().size(); ++i) {
    std::printf("F32 %.4f  QASYMM8 %.4f\n", static_cast<double>(exact.values()[i]),
                static_cast<double>(rough.values()[i]));
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
