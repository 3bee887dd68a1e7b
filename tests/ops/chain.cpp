// Chains and fused layers must give the bits that their operators give, one after another.
#include <cstddef>
#include <cstdint>
#include <vector>

#include "harness/check.hpp"
#include "harness/layer.hpp"
#include "lanewise/spec/scaled_fully_connected.hpp"

namespace test {
namespace {

using E = lw::ElementwiseKind;
using Kind = lw::StepKind;

constexpr auto& chain = planner<lw::ChainSpec>;

Dtype chain_dtype(Random& random) {
  return random.pick({Dtype::f32, Dtype::f32, Dtype::qasymm8, Dtype::qasymm8_signed, Dtype::qs8});
}

// Random steps, run as operators of their own.
struct Steps {
  Steps(std::vector<Data> first_inputs, Data start, int count, Random& random)
      : inputs(std::move(first_inputs)), value(std::move(start)) {
    for (; count > 0; --count) {
      lw::ChainStep& step = list.emplace_back();
      step.params = value.affine;
      const Desc result{value.shape, value.layout, value.dtype, random.params(value.dtype)};
      value = random.one_in(2)    ? arithmetic(step, result, random)
              : value.quantised() ? table(step, result, random)
                                  : function(step, random);
    }
  }

  void check(const Planner& fused, bool in_place = false) const {
    const bool same_bits = run({fused, inputs, in_place}, {value})[0].encode() == value.encode();
    REQUIRE(same_bits);
  }

  std::vector<Data> inputs;
  Data value;
  std::vector<lw::ChainStep> list;

 private:
  Data arithmetic(lw::ChainStep& step, const Desc& result, Random& random) {
    step.kind = Kind::elementwise;
    step.elementwise = {random.pick({E::add, E::add, E::subtract, E::multiply, E::maximum, E::prelu}),
                        random.pick<lw::Clamp>({{}, {}, lw::Clamp::relu()})};
    step.reversed = random.one_in(3);
    if (inputs[0].shape != value.shape || inputs[0].dtype != value.dtype || !random.one_in(3)) {
      // It lacks some leading axes, and one run of the others.
      lw::Shape shape;
      const int rank = static_cast<int>(value.shape.rank()), first = random.one_in(2) ? 0 : random.between(0, rank);
      const int gap = random.between(0, rank), end = random.one_in(3) ? gap : random.between(gap, rank);
      for (int axis = first; axis < rank; ++axis)
        shape.push_back(axis >= gap && axis < end ? 1 : value.shape[static_cast<std::size_t>(axis)]);
      step.operand = inputs.size();
      inputs.push_back(random.data(shape, Layout::plain, value.dtype));
    }
    const Data& other = inputs[step.operand];
    const std::vector<Data> pair{step.reversed ? other : value, step.reversed ? value : other};
    return run({planner<lw::ElementwiseSpec>(step.elementwise), pair}, {result})[0];
  }

  Data function(lw::ChainStep& step, Random& random) const {
    using enum lw::ActivationKind;
    step.kind = random.one_in(4) ? Kind::unary : Kind::activation;
    step.unary.kind = random.pick({lw::UnaryKind::abs, lw::UnaryKind::erf});
    step.activation.kind = random.pick({silu, gelu, hard_swish, sigmoid, leaky_relu, relu6});
    const Planner plan =
        step.kind == Kind::unary ? planner<lw::UnarySpec>(step.unary) : planner<lw::ActivationSpec>(step.activation);
    return run({plan, {value}}, {value})[0];
  }

  Data table(lw::ChainStep& step, const Desc& result, Random& random) const {
    step.kind = Kind::table;
    for (int i = 0; i < 256; ++i) step.table.push_back(static_cast<std::uint8_t>(random.between(0, 255)));
    std::vector<std::byte> bytes = value.encode();
    for (std::byte& byte : bytes) byte = std::byte{step.table[static_cast<std::size_t>(byte)]};
    return Data::decode(result, bytes);
  }
};

TEST_CASE("chain: steps run in order, and an operand may come first or be the input") {
  const Data x(plain({2, 2}), {1, -2, 3, -4}), row(plain({2}), {10, 20});
  const lw::ChainStep relu{},
      from_row{.kind = Kind::elementwise, .elementwise = {E::subtract}, .operand = 1, .reversed = true},
      times_input{.kind = Kind::elementwise, .elementwise = {E::multiply}};
  check({chain({{relu, from_row, times_input}}), {x, row}, true}, Expected(x, {9, -40, 21, -80}).exactly());
}

TEST_CASE("chain: sweep") {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    CAPTURE(trial);
    const lw::Shape shape = trial % 10 == 0 ? lw::Shape{2, 3, random.size(5, 20), random.pick({3, 100, 150})}
                                            : random.shape(random.between(1, 4));
    const Data x = random.data(shape, Layout::plain, chain_dtype(random));
    const Steps steps({x}, x, random.between(1, 4), random);
    steps.check(chain({steps.list}), true);
  }
}

// Runs the layer alone, with parameters that suit its result, and then with random steps.
template <class Spec>
void check_fused(const Data& x, Layer& layer, const lw::Weights& weights, const typename Spec::Layer::Options& options,
                 const Desc& output, Random& random) {
  const Data between = run({layer_planner<typename Spec::Layer>(weights, layer.bias(), options), {x}}, {output})[0];
  const Steps steps({x}, between, random.between(0, 3), random);
  steps.check(layer_planner<Spec>(weights, layer.bias(), {options, steps.list}));
}

void check_convolution(const lw::Shape& input, const lw::Shape& filter, const Sliding& o, bool depthwise, Dtype dtype,
                       Random& random) {
  const Data planar = random.data(input, Layout::nchw, dtype);
  Layer layer(planar, filter, random);
  Sliding sliding = o;
  if (depthwise) sliding.groups = static_cast<int>(input[1]);
  const std::optional<Expected> exact = convolve(planar, layer, sliding);
  if (!exact) return;
  const Data result(random.fit(*exact), std::vector<double>(exact->values.size()));
  const lw::Weights weights = layer.weights_in(lw::WeightOrder::oihw, {0, 1, 2, 3});
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    const Data x = planar.in_layout(layout), y = result.in_layout(layout);
    if (depthwise)
      check_fused<lw::FusedDepthwiseConv2dSpec>(x, layer, weights, {o.stride, o.dilation, o.padding, o.clamp}, y,
                                                random);
    else
      check_fused<lw::FusedConv2dSpec>(x, layer, weights, {o.stride, o.dilation, o.padding, o.groups, o.clamp}, y,
                                       random);
  }
}

TEST_CASE("fused convolutions: sweep") {
  Random random(2);
  for (int trial = 0; trial < 80; ++trial) {
    CAPTURE(trial);
    const bool depthwise = trial % 2 == 0;
    Sliding sliding = draw_sliding(random);
    sliding.groups = random.pick({1, 1, 2});
    const std::size_t inputs = random.size(1, 20), groups = static_cast<std::size_t>(sliding.groups);
    const lw::Shape input{random.size(1, 2), inputs * groups, random.size(3, 9), random.size(3, 9)};
    const lw::Shape filter{groups * (depthwise ? inputs * random.size(1, 2) : random.size(1, 40)),
                           depthwise ? 1 : inputs, random.size(1, 3), random.size(1, 3)};
    check_convolution(input, filter, sliding, depthwise, chain_dtype(random), random);
  }
}

TEST_CASE("fused convolutions: each element is finished once, however the kernel cuts the output up") {
  Random random(3);
  const Sliding same{.padding = lw::Padding::same()};
  for (const Dtype dtype : {Dtype::f32, Dtype::f32, Dtype::qasymm8}) {
    check_convolution({2, 17, 11, 13}, {35, 17, 3, 3}, same, false, dtype, random);
    check_convolution({1, 16, 25, 26}, {16, 16, 3, 3}, same, false, dtype, random);
    check_convolution({1, 4, 30, 31}, {70, 4, 1, 1}, {}, false, dtype, random);
    check_convolution({1, 40, 30, 29}, {40, 1, 3, 3}, same, true, dtype, random);
    for (const auto& [input, sliding] : extreme_slidings()) {
      check_convolution(input, {3, input[1], 3, 3}, sliding, false, dtype, random);
      check_convolution(input, {input[1], 1, 3, 3}, sliding, true, dtype, random);
    }
  }
}

TEST_CASE("fused_fully_connected: sweep") {
  Random random(4);
  for (int trial = 0; trial < 40; ++trial) {
    CAPTURE(trial);
    const std::size_t rows = random.pick<std::size_t>({1, 2, 7, 61}), depth = random.size(1, 12);
    const std::size_t outputs = trial % 8 == 0 ? 1100 : random.size(1, 70);
    const Data x = random.data({rows, depth}, Layout::plain, chain_dtype(random));
    Layer layer(x, {outputs, depth}, random);
    check_fused<lw::FusedFullyConnectedSpec>(x, layer, layer.weights_in(lw::WeightOrder::oi, {0, 1}), {},
                                             plain({rows, outputs}, x.dtype, random.params(x.dtype)), random);
  }
}

TEST_CASE("scaled_fully_connected: sweep") {
  Random random(5);
  const auto bytes = [&](const lw::Shape& shape, Dtype dtype) { return random.data(plain(shape, dtype)); };
  for (int trial = 0; trial < 40; ++trial) {
    CAPTURE(trial);
    const std::size_t rows = random.pick<std::size_t>({1, 5, 70}), depth = random.size(1, 20);
    const std::size_t columns = trial % 8 == 0 ? 300 : random.size(1, 70);
    const auto one_or_each = [&] { return random.one_in(2) ? lw::Shape{} : lw::Shape{columns}; };
    const Data x = bytes({2, rows, depth}, random.pick({Dtype::qasymm8, Dtype::qasymm8_signed}));
    const Data stored = bytes({depth, columns}, random.pick({Dtype::qasymm8, Dtype::qasymm8_signed}));
    const Constant owner(stored);
    const lw::Weights weights = owner.weights(lw::WeightOrder::io);
    std::vector<Data> inputs{x, bytes({}, x.dtype), bytes(one_or_each(), stored.dtype)};
    const Desc y = plain({2, rows, columns});
    Data reals(
        y, run({planner<lw::IntegerFullyConnectedSpec>({weights}), inputs}, {plain(y.shape, Dtype::i32)})[0].stored);

    const Data scales = random.data(plain(one_or_each()), 1e-4, 1e-3), biases = random.data(plain({columns}), -1, 1);
    const std::vector<float> bias(biases.stored.begin(), biases.stored.end());
    const bool biased = !random.one_in(4);
    reals = run({planner<lw::ElementwiseSpec>({E::multiply}), {reals, scales}}, {y})[0];
    if (biased) reals = run({planner<lw::ElementwiseSpec>({E::add}), {reals, biases}}, {y})[0];
    inputs.push_back(scales);
    const Steps steps(inputs, reals, random.between(0, 2), random);
    steps.check(
        layer_planner<lw::ScaledFullyConnectedSpec>(weights, biased ? lw::Bias(bias) : lw::Bias(), {{}, steps.list}));
  }
}

TEST_CASE("chain: bad arguments") {
  const Desc x = plain({2, 3, 4, 5}), bytes = plain({4}, Dtype::qasymm8), wide = plain({4}, Dtype::qs16);
  const lw::ChainStep relu{}, add{.kind = Kind::elementwise, .operand = 1};
  const lw::ChainStep table{.kind = Kind::table, .table = std::vector<std::uint8_t>(256)};
  check_refused(chain({}), {x}, {x}, "there are no steps");
  check_refused(chain({{add}}), {x}, {x}, "operand is 1; expected below 1");
  check_refused(chain({{add}}), {x, plain({4})}, {x}, "input 1 has shape [4]");
  check_refused(chain({{add}}), {bytes, bytes.with_shape({2, 4})}, {bytes}, "input 1 has shape [2, 4]");
  check_refused(chain({{add}}), {x, plain({2, 1, 4, 1})}, {x}, "at most one run of axes");
  check_refused(chain({{relu}}), Descs(9, x), {x}, "too many inputs");
  check_refused(chain({{relu}}), {bytes}, {bytes}, "expected a table");
  check_refused(chain({{table}}), {x}, {x}, "a step is a table");
  check_refused(chain({{table}}), {wide}, {wide}, "expected F32 or an 8-bit");
  check_refused(chain({{{.kind = Kind::table, .table = {1, 2}}}}), {bytes}, {bytes}, "table has 2 entries");
  check_refused(chain({{table}}), {plain({4}, Dtype::qasymm8, {2, 0})}, {bytes}, "expected the input's 2 and 0");
  check_refused(chain({{table, {.kind = Kind::elementwise, .params = {0, 0}}}}), {bytes}, {bytes}, "scale is 0");
  check_refused(chain({{{.activation = {.alpha = 2}}}}), {x}, {x}, "alpha is 2");

  const Desc one = plain({}, Dtype::qasymm8), y = plain({3});
  const Constant weights(Data(plain({4, 3}, Dtype::qasymm8), std::vector(12, 0.0)));
  const auto scaled = [&](const std::vector<lw::ChainStep>& steps) {
    return layer_planner<lw::ScaledFullyConnectedSpec>(weights.weights(lw::WeightOrder::io), {}, {{}, steps});
  };
  check_refused(scaled({}), {bytes, one, one, plain({4})}, {y}, "scale shape is [4]");
  check_refused(scaled({}), {bytes, one, one, one}, {y}, "scale is QASYMM8");
  check_refused(scaled({add}), {bytes, one, one, y}, {y}, "input 1 is QASYMM8; expected F32");
}

}  // namespace
}  // namespace test
