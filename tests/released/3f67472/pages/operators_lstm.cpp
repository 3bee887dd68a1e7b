#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32> weight_ih({4 * 32, 10}), weight_hh({4 * 32, 32}), bias_ih({4 * 32}), bias_hh({4 * 32});
const lw::UnstackedGates weights({{weight_ih, lw::WeightOrder::oi}, {weight_hh, lw::WeightOrder::oi}, bias_ih, bias_hh});
const auto y = lw::lstm(lw::Tensor<lw::F32>({1, 50, 10}), weights);
}
