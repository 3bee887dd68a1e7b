// first.cpp
#include <cstdio>
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

int main() {
  const auto image = lw::Tensor<lw::F32, lw::NHWC>::of({1, 2, 2, 1}, {1, 2, 3, 4});
  const auto pooled = lw::pool2d(image, {.kind = lw::PoolKind::average, .window = lw::Size2d::square(2)});
  std::printf("%g on %s\n", pooled.values()[0], lw::instruction_set);
}
