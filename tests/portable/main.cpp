// For a processor whose vector unit xsimd knows and lanewise does not test: the lanes are emulated, and keep NaN.
#include <cmath>
#include <cstdio>
#include <limits>

#include "lanewise/ops/activation.hpp"
#include "lanewise/ops/pool2d.hpp"

namespace lw = lanewise;

int main() {
  const auto x = lw::Tensor<lw::F32, lw::NHWC>::of({1, 1, 3, 1}, {2, std::numeric_limits<float>::quiet_NaN(), 1});
  const auto pooled = lw::pool2d(x, {.window = {1, 3}});
  const auto rectified = lw::activation(x, {.kind = lw::ActivationKind::relu});
  std::printf("%s lanes for lanewise, %s for the program: max pool %g, relu %g %g %g\n", lw::DefaultArch::name(),
              xsimd::default_arch::name(), std::fabs(pooled.values()[0]), rectified.values()[0],
              std::fabs(rectified.values()[1]), rectified.values()[2]);
}
