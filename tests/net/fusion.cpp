// The passes that fold constants into weights, and those that make steps and tables.
#include <cstddef>
#include <sstream>
#include <string>

#include "lanewise/ops/fused_fully_connected.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/quantise_linear.hpp"
#include "lanewise/spec/scaled_fully_connected.hpp"
#include "sketch.hpp"

namespace test {
namespace {

using A = lw::ActivationKind;
using E = lw::ElementwiseKind;
using lw::Operation;

template <class Build>
std::string fused(Build build) {
  return after_passes(build, {});
}

// On NHWC data.
template <class Spec>
Value layer(Sketch& s, const Value& x, const lw::Constant& filters, const typename Spec::Options& options = {}) {
  const lw::Constant bias = s.weights({filters.shape()[0]});
  const auto operation = Operation::of<Spec>(options, {filters.as_weights(lw::WeightOrder::ohwi), bias});
  return s.builder.add(operation, {x}, {.layout = lw::NHWC::name})[0];
}

Value conv(Sketch& s, const Value& x, const lw::Conv2dOptions& options = {.padding = lw::Padding::same()}) {
  return layer<lw::Conv2dSpec>(s, x, s.weights({6, 3, 3, x.shape()[3] / lw::detail::to_size(options.groups)}), options);
}

Value rounded(Sketch& s, const Value& x, float scale) {
  return s.builder.convert(x, lw::TensorInfo<lw::QASYMM8>({}, {scale, 120}));
}
Value real(Sketch& s, const Value& x) { return s.builder.convert(x, lw::TensorInfo<lw::F32>()); }

// The operators that are left, once it is checked that steps and tables change no bit.
std::string exactly_fused(Sketch& s, const lw::Values& outputs) {
  s.finish(outputs);
  lw::Passes exact = without_steps();
  exact.fuse_scaled_products = exact.tabulate_bytes = exact.fuse_into_layers = exact.fuse_chains = true;
  CHECK(s.run(exact) == s.run(without_steps()));
  return s.operators(exact);
}

TEST_CASE("passes: arithmetic with constants goes into the layer before it") {
  CHECK(fused([](Sketch& s) {
          const Value y = s.div(s.sub(s.constant({6}), conv(s, s.input({1, 4, 5, 3}))), s.constant({6}));
          return s.apply(A::relu, s.add(s.mul(s.number(-2), y), s.constant({1, 1, 6})));
        }) == "conv2d");
  CHECK(fused([](Sketch& s) { return s.div(s.constant({4}), s.dense(s.input({3, 5}, 9, 9.1), 4)); }) ==
        "fused_fully_connected");
  CHECK(fused([](Sketch& s) {
          return s.mul(s.apply(A::relu, s.dense(s.input({3, 5}), 4)), s.constant({4}, -2, -1));
        }) == "fused_fully_connected");
  const auto with_byte_weights = [](double least) {
    return fused([&](Sketch& s) {
      const lw::Constant filters(lw::convert<lw::QASYMM8>(random_floats({6, 1, 1, 3}, s.random), {0.01F, 110}));
      return s.mul(layer<lw::Conv2dSpec>(s, s.input({1, 4, 5, 3}), filters), s.constant({6}, least, least + 1));
    });
  };
  CHECK(with_byte_weights(0.5) == "conv2d");
  CHECK(with_byte_weights(-2) == "fused_conv2d");
}

TEST_CASE("passes: a scale goes into the layer after it, and an offset does not") {
  const auto normalised = [](Sketch& s, double mean = 0.5) {
    return s.div(s.sub(s.input({2, 4, 5, 4}, mean - 1, mean + 1), s.constant({4}, mean, mean + 0.5)), s.constant({4}));
  };
  CHECK(fused([&](Sketch& s) { return conv(s, normalised(s), {}); }) == "elementwise conv2d");
  CHECK(fused([&](Sketch& s) { return conv(s, normalised(s), {.groups = 2}); }) == "elementwise conv2d");
  CHECK(fused([&](Sketch& s) { return layer<lw::DepthwiseConv2dSpec>(s, normalised(s), s.weights({8, 3, 3, 1})); }) ==
        "elementwise depthwise_conv2d");
  CHECK(fused([&](Sketch& s) { return s.dense(normalised(s), 3); }) == "elementwise fully_connected");
  CHECK(fused([&](Sketch& s) {
          const lw::Constant weights = s.weights({80, 3}).as_weights(lw::WeightOrder::io);
          return s.builder.add(Operation::of<lw::FullyConnectedSpec>({}, {weights}), {normalised(s)})[0];
        }) == "elementwise fully_connected");
  CHECK(fused([&](Sketch& s) { return conv(s, normalised(s)); }) == "elementwise conv2d");
  CHECK(fused([](Sketch& s) { return conv(s, s.div(s.input({2, 4, 5, 4}), s.constant({4}))); }) == "conv2d");
  CHECK(fused([&](Sketch& s) { return conv(s, normalised(s, 10000), {}); }) == "elementwise conv2d");
}

TEST_CASE("passes: what follows a layer becomes its steps") {
  Sketch s;
  const Value x = s.input({2, 7, 8, 6}), wide = s.apply(A::silu, conv(s, x));
  const Value spread = layer<lw::DepthwiseConv2dSpec>(s, wide, s.weights({6, 1, 1, 1}));
  const Value branch = conv(s, s.binary(E::prelu, spread, s.constant({6}))), sum = s.add(branch, conv(s, x));
  const Value rows = s.reshape(s.dense(s.reshape(s.apply(A::relu, sum), {112, 6}), 6), {2, 7, 8, 6});
  CHECK(exactly_fused(s, {s.sub(x, s.apply(A::gelu, rows))}) ==
        "fused_conv2d fused_depthwise_conv2d conv2d fused_conv2d fused_fully_connected");
}

TEST_CASE("passes: a tensor that is read twice is not fused away") {
  Sketch s;
  const Value y = s.dense(s.input({3, 5}), 4), z = s.dense(s.apply(A::tanh, y), 4);
  CHECK(exactly_fused(s, {y, s.mul(z, z)}) == "fully_connected activation fully_connected elementwise");
}

TEST_CASE("passes: element-wise nodes become chains of a bounded length") {
  Sketch s;
  const Value x = s.input({3, 300});
  Value y = x;
  for (int i = 0; i < 10; ++i) y = s.apply(A::tanh, s.add(i % 2 == 0 ? x : s.input({3, 1}), y));
  CHECK(exactly_fused(s, {y}) == "chain chain");
}

TEST_CASE("passes: functions of one 8-bit tensor become a table, and an 8-bit residual rounds as its node did") {
  Sketch s;
  const lw::Constant filters(lw::convert<lw::QASYMM8_SIGNED>(random_floats({6, 1, 1, 6}, s.random), {0.01F, 0}));
  const Value x = rounded(s, s.input({1, 9, 9, 6}), 0.02F);
  const Value y = rounded(s, layer<lw::Conv2dSpec>(s, real(s, x), filters), 0.04F);
  const Value gate = rounded(s, s.apply(A::sigmoid, real(s, y)), 0.008F);
  const Value swish = rounded(s, s.mul(real(s, y), real(s, gate)), 0.03F);
  const Value sum = rounded(s, s.add(real(s, swish), real(s, x)), 0.05F);
  const Value curve = rounded(s, s.apply(lw::UnaryKind::sin, s.mul(real(s, sum), s.number(3))), 0.01F);
  CHECK(exactly_fused(s, {real(s, curve)}) == "convert fused_conv2d convert");
}

TEST_CASE("passes: a dynamically quantised layer is one node") {
  Sketch s;
  const Value x = s.input({2, 3, 5});
  const lw::Values bytes = s.builder.add(Operation::of<lw::DynamicQuantiseSpec>(), {x});
  const auto stored = [&](const lw::Shape& shape) {
    return lw::Constant(lw::convert<lw::QASYMM8_SIGNED>(random_floats(shape, s.random), {0.01F, 0}));
  };
  const auto product =
      Operation::of<lw::IntegerFullyConnectedSpec>({}, {stored({5, 5}).as_weights(lw::WeightOrder::io)});
  const Value sums = s.builder.add(product, {bytes[0], bytes[2], s.builder.constant(stored({5}))})[0];
  const Value reals = s.builder.add<lw::CastSpec>({sums}, {}, {.to = &lw::dtype_info<lw::F32>});
  const Value y = s.add(s.constant({5}), s.mul(reals, s.mul(bytes[1], s.constant({5}))));
  CHECK(exactly_fused(s, {s.add(y, x)}) == "dynamic_quantise elementwise scaled_fully_connected");
}

TEST_CASE("fused layers: the typed forms agree, and options print as they are written") {
  using Tensor = lw::Tensor<lw::F32>;
  using Op = lw::FusedFullyConnected<lw::F32>;
  const Tensor x = Tensor::of({1, 2}, {1, 2}), w = Tensor::of({2, 2}, {1, 1, -1, -1}), skip = Tensor::of({2}, {10, 20});
  const Op::Arguments arguments{.weights = {w, lw::WeightOrder::oi},
                                .options = {.layer = {.last_axis = true},
                                            .steps = {{.activation = {.kind = A::leaky_relu, .slope = 0.5}},
                                                      {.kind = lw::StepKind::elementwise, .operand = 1}}}};
  CHECK(values_of(lw::fused_fully_connected(x, {skip}, arguments)) == Floats{13, 18.5});
  const Op op(x.info(), {skip.info()}, x.info(), arguments);
  Tensor y = x;
  check_throws([&] { op.run(x, {}, y); }, "got 0 operands");
  check_throws([&] { op.run(y, {skip}, y); }, "cannot run in place");
  CHECK(!Op::validate(x.info(), std::vector(20, skip.info()), x.info(), arguments));

  lw::Network network;
  network.add_input("x", x.info());
  network.add_constant("skip", skip);
  network.add<Op>("layer", {"x", "skip"}, arguments);
  network.add_output("y", "layer");
  CHECK(run_network(network, {x})[0] == Floats{13, 18.5});
  std::ostringstream text;
  text << network;
  CHECK(text.str().find("layer={.last_axis = true}, steps={{.activation = {.kind = ActivationKind::leaky_relu, .slope "
                        "= 0.5}}, {.kind = StepKind::elementwise, .operand = 1}}") != std::string::npos);
}

}  // namespace
}  // namespace test
