// The one-call form works out the output's shape and allocates it.
#include <cstdio>

#include "lanewise/ops/pool2d.hpp"
#include "lanewise/ops/softmax.hpp"

namespace lw = lanewise;

int main() try {
  const auto image = lw::Tensor<lw::F32, lw::NCHW>::of({1, 2, 2, 2}, {1, 2, 3, 4, 0, 1, 0, 1});
  const auto means = lw::pool2d(image, {.kind = lw::PoolKind::average, .global = true});
  const auto shares = lw::softmax(means, {.axis = lw::NCHW::axes.channels});
  for (const float share : shares.values()) std::printf("%.3f\n", static_cast<double>(share));
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
