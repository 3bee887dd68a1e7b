#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32> tokens({16, 384});
const std::vector<float> scale(384, 1.0F), bias(384, 0.0F);
const auto normalised = lw::layer_norm(tokens, {scale, bias, {.epsilon = 1e-12F}});
const auto unit_rows = lw::lp_norm(tokens);
const lw::Tensor<lw::F32, lw::NHWC> image({1, 8, 8, 64});
const auto grouped = lw::group_norm(image, {.options = {.groups = 8}});
}
