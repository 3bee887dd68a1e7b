#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32, lw::NHWC> x({1, 7, 7, 64});
const lw::Tensor<lw::F32> gains({64});
const auto scaled = lw::multiply(x, gains);
const auto means = lw::reduce(scaled, {.kind = lw::ReduceKind::mean, .axes = {1, 2}});
const auto best = lw::argmax(means);
}
