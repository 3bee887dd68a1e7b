#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/ops/chain.hpp>
#include <lanewise/ops/fused_conv2d.hpp>
void page() {


const lw::Tensor<lw::F32> x({4, 8}), gain({8});
const lw::ChainStep times_gain{.kind = lw::StepKind::elementwise, .elementwise = {lw::ElementwiseKind::multiply}, .operand = 1};
const lw::ChainStep silu{.activation = {lw::ActivationKind::silu}};
const auto y = lw::chain(x, {gain}, {.steps = {times_gain, silu}});
{


const lw::Tensor<lw::F32, lw::NHWC> image({1, 14, 14, 8});
const lw::Tensor<lw::F32> filters({8, 3, 3, 8});
const lw::ChainStep residual{.kind = lw::StepKind::elementwise, .elementwise = {.clamp = lw::Clamp::relu()}, .operand = 0};
const auto block = lw::fused_conv2d(image, {}, {.weights = {filters, lw::WeightOrder::ohwi},
                                                .options = {.layer = {.padding = lw::Padding::same()}, .steps = {residual}}});
}}
