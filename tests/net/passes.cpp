#include <cmath>
#include <cstdint>

#include "helpers.hpp"

namespace test {
namespace {

using lw::F32;
using lw::NCHW;
using lw::NHWC;

void check_reduce(const lw::Tensor<F32>& x, const lw::ReduceOptions& options, const lw::Shape& shape,
                  const Floats& sums, const Names& chain) {
  lw::Network network;
  network.add_input("in", x.info());
  network.add<lw::Reduce<F32>>("sum", {"in"}, options);
  network.add_output("first", "sum");
  network.add_output("second", "sum");
  CHECK(names_after(network) == Names{"in", "sum", "first", "second"});
  CHECK(names_after(network, {.split_reductions = true}) == chain);
  for (const bool split : {false, true}) {
    CHECK(run_network(network, {x}, {.split_reductions = split}) == std::vector{sums, sums});
    const lw::Network optimised = lw::optimise(network, {.split_reductions = split}).value();
    const lw::Node& last = optimised.nodes()[optimised.nodes().size() - 3];
    CHECK(last.outputs[0] == lw::PortInfo(lw::TensorInfo<F32>(shape)));
    for (const char* name : {"first", "second"}) {
      CHECK(optimised.find(name)->inputs[0] == lw::Port(last.name));
      CHECK(optimised.find(name)->outputs == last.outputs);
    }
  }
}

TEST_CASE("network: a reduce over several axes, as one node and as a chain") {
  const auto a = lw::Tensor<F32>::of(
      {1, 3, 2, 4}, {1, 2, 3, 4, 5, 6, 7, 8, 10, 20, 30, 40, 50, 60, 70, 80, 100, 200, 300, 400, 500, 600, 700, 800});
  const auto b = lw::Tensor<F32>::of({2, 2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8, 10, 20, 30, 40, 50, 60, 70, 80});
  const Names two{"in", "sum_0", "sum_1", "first", "second"}, three{"in", "sum_0", "sum_1", "sum_2", "first", "second"};
  check_reduce(a, {.axes = {1, 2}, .keep_dims = true}, {1, 1, 1, 4}, {666, 888, 1110, 1332}, two);
  check_reduce(a, {.axes = {1, 2}}, {1, 4}, {666, 888, 1110, 1332}, two);
  check_reduce(b, {.axes = {0, 2, 3}, .keep_dims = true}, {1, 2, 1, 1}, {110, 286}, three);
  check_reduce(b, {.axes = {0, 2, 3}}, {2}, {110, 286}, three);
  check_reduce(b, {.axes = {-1, 2, 0, 2}}, {2}, {110, 286}, three);
}

TEST_CASE("network: a quantised reduce is never split") {
  lw::Network network;
  network.add_input("in", lw::TensorInfo<lw::QS8>({2, 2}));
  network.add<lw::Reduce<lw::QS8>>("mean", {"in"}, {.kind = lw::ReduceKind::mean});
  network.add_output("out", "mean");
  CHECK(names_after(network, {.split_reductions = true}) == Names{"in", "mean", "out"});
}

template <class L>
void check_block() {
  Random random(1);
  const auto x = random_floats<L>(lw::image_shape<L>({2, 3, 6, 7}), random);
  const auto dense = random_floats({5, 3, 3, 2}, random), depthwise = random_floats({5, 1, 3, 3}, random);
  const auto bias = random_floats({5}, random), variance = random_floats({5}, random, 0.5, 2);
  lw::Network network;
  network.add_input("in", x.info());
  network.add<lw::Pad<F32, L>>("pad", {"in"}, {lw::image_shape<L>({0, 0, 1, 2}), lw::image_shape<L>({0, 0, 3, 0})});
  network.add<lw::Conv2d<F32, L>>(
      "conv", {"pad"}, {{dense, lw::WeightOrder::oihw}, bias, {.stride = {2, 2}, .padding = lw::Padding::same()}});
  network.add<lw::BatchNorm<F32, L>>("norm", {"conv"}, {{bias, variance, variance, bias}});
  network.add<lw::Activation<F32, L>>("relu", {"norm"});
  network.add<lw::Activation<F32, L>>("clamp", {"relu"}, {lw::ActivationKind::clamp, {-1, 1.5F}});
  network.add<lw::DepthwiseConv2d<F32, L>>("depthwise", {"clamp"}, {{depthwise, lw::WeightOrder::oihw}});
  network.add<lw::BatchNorm<F32, L>>("norm2", {"depthwise"}, {{bias, variance}, {.clamp = {-2, 2}}});
  network.add<lw::Activation<F32, L>>("unused", {"in"});
  network.add<lw::Reshape<F32, L, lw::Plain>>("flat", {"norm2"}, {{2, -1}});
  network.add_output("out", "flat");

  CHECK(names_after(network) == Names{"in", "conv", "depthwise", "flat", "out"});
  CHECK(names_after(network, lw::Passes::none()).size() == 11);
  CHECK(lw::optimise(network).value().find("flat")->aliases_input);
  const Floats plain = run_network(network, {x}, lw::Passes::none())[0];
  using P = lw::Passes;
  for (bool P::* const pass :
       {&P::drop_dead_nodes, &P::fold_pads, &P::fold_batch_norm, &P::fuse_activations, &P::free_reshapes}) {
    P alone = P::none(), others;
    alone.*pass = true;
    others.*pass = false;
    CHECK((names_after(network, alone).size() < 11) == (pass != &P::free_reshapes));
    for (const P& passes : {alone, others, P{}}) {
      const Floats result = run_network(network, {x}, passes)[0];
      for (std::size_t i = 0; i < plain.size(); ++i) CHECK(std::abs(result[i] - plain[i]) <= 1e-5F);
    }
  }
}

TEST_CASE("network: each pass keeps the results, alone and with the others") {
  check_block<NCHW>();
  check_block<NHWC>();
}

TEST_CASE("network: passes leave alone what they would change") {
  const auto x = lw::Tensor<F32, NHWC>::of({1, 1, 2, 1}, {-1, 2});
  const auto one = lw::Tensor<F32>::of({1, 1, 1, 1}, {1});
  const Floats unit{1};
  lw::Network network;
  network.add_input("in", x.info());
  network.add<lw::Pad<F32, NHWC>>("pad", {"in"}, {.before = {0, 0, 1, 0}, .value = 5});
  network.add<lw::Conv2d<F32, NHWC>>("clamped", {"pad"},
                                     {{one, lw::WeightOrder::ohwi}, {}, {.clamp = lw::Clamp::relu()}});
  network.add<lw::BatchNorm<F32, NHWC>>("norm", {"clamped"}, {{unit, unit}, {.epsilon = 0}});
  network.add<lw::Activation<F32, NHWC>>("relu", {"norm"});
  network.add_output("after", "relu");
  network.add_output("before", "norm");
  CHECK(names_after(network).size() == 7);
  CHECK(run_network(network, {x}) == std::vector<Floats>{{4, 0, 1}, {4, -1, 1}});
}

TEST_CASE("network: a quantised activation is fused unless it requantises") {
  using Q = lw::QASYMM8;
  const auto x = lw::Tensor<Q>::of({3}, {0, 101, 255}, {1, 100});
  for (const float scale : {4.0F, 1.0F}) {
    lw::Network network;
    network.add_input("in", x.info());
    network.add<lw::Elementwise<Q>>("twice", {"in", "in"}).with_params(lw::Affine{4, 100});
    network.add<lw::Activation<Q>>("relu6", {"twice"}, {lw::ActivationKind::relu6}).with_params(lw::Affine{scale, 100});
    network.add_output("out", "relu6");
    CHECK(names_after(network).size() == (scale == 4 ? 3U : 4U));
    CHECK(run_network<std::uint8_t>(network, {x}) == run_network<std::uint8_t>(network, {x}, lw::Passes::none()));
  }
}

}  // namespace
}  // namespace test
