#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32, lw::NHWC> x({1, 8, 8, 6});
const auto thirds = lw::split(x, {.axis = 3, .parts = 3});
const auto joined = lw::concat(thirds, {.axis = 1});
const auto framed = lw::pad(x, {.before = {0, 1, 1, 0}, .after = {0, 1, 1, 0}});
const auto rows = lw::reshape(x, {-1, 6});
}
