#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32, lw::NCHW> x({1, 3, 8, 8});
const auto interleaved = lw::convert<lw::NHWC>(x);
const auto bytes = lw::convert<lw::QASYMM8, lw::NHWC>(x, lw::choose_params<lw::QASYMM8>(-1, 1));
}
