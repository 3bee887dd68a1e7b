// The C++ blocks of docs/operators/layers.md.

#include <cstdio>
#include <vector>

#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

int main() {
  const lw::Tensor<lw::F32, lw::NHWC> x({1, 32, 32, 3});
  const lw::Tensor<lw::F32> filters({16, 3, 3, 3});
  const std::vector<float> bias(16);
  const auto y = lw::conv2d(x, {filters, lw::WeightOrder::oihw}, bias, {.padding = lw::Padding::same()});
}
