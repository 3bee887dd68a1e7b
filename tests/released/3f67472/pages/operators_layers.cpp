#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/net/net.hpp>
void page() {
const lw::Tensor<lw::F32, lw::NHWC> x({1, 32, 32, 3});
const lw::Tensor<lw::F32> filters({16, 3, 3, 3});
const std::vector<float> bias(16);
const auto y = lw::conv2d(x, {filters, lw::WeightOrder::oihw}, bias, {.padding = lw::Padding::same()});
{


const lw::Tensor<lw::F32> taps({16, 8, 3});
const lw::Conv1dOptions options{.dilation = 4, .padding = lw::Padding1d::causal(), .streaming = true};
lw::Network network;
network.add_input("block", lw::TensorInfo<lw::F32>({1, 64, 8}));
network.add_state("history", lw::TensorInfo<lw::F32>({1, 2 * 4, 8}));
network.add<lw::Conv1d<lw::F32>>("conv", {"block", "history"}, {{taps, lw::WeightOrder::oiw}, {}, options});
}}
