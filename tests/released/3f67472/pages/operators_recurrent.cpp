#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/net/net.hpp>
void page() {
const lw::Tensor<lw::F32> weight_ih({3 * 32, 10}), weight_hh({3 * 32, 32}), bias_ih({3 * 32}), bias_hh({3 * 32});
const lw::RecurrentWeights weights{{weight_ih, lw::WeightOrder::oi}, {weight_hh, lw::WeightOrder::oi}, bias_ih, bias_hh};
const auto y = lw::gru(lw::Tensor<lw::F32>({1, 50, 10}), weights);  // [1, 50, 32]
{


lw::Network network;
network.add_input("x", lw::TensorInfo<lw::F32>({1, 8, 10}));
network.add_state("hidden", {1, 1, 32});
network.add<lw::Gru<lw::F32>>("gru", {"x", "hidden"}, {weights});
network.feed_back({"gru", 1}, "hidden");
}}
