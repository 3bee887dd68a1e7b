// Networks that one range for each tensor would ruin, and what the quantiser does to stay within its budget.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "lanewise/net/quantise.hpp"
#include "sketch.hpp"

namespace test {
namespace {

using Input = lw::Tensor<lw::F32>;

// A network of one input, quantised on some inputs and compared with itself on others.
struct Calibration {
  // Each input starts uniform in [-1, 1], and `shape_values` may change it.
  void draw(const lw::Shape& shape, const std::function<void(std::span<float>)>& shape_values = {},
            std::size_t count = 32) {
    for (std::size_t k = 0; k < count + 8; ++k) {
      Input input = random_floats(shape, s.random);
      if (shape_values) shape_values(input.values());
      (k < count ? samples : fresh).push_back(input);
    }
    x = s.input(shape);
  }

  // The error of every `stride`-th element of an output, from `first`.
  double fresh_error(std::size_t output = 0, std::size_t first = 0, std::size_t stride = 1, float centre = 0) const {
    Floats exact, rounded;
    for (const Input& input : fresh) {
      for (const float y : every(stride, first, run_network(s.network, {input})[output])) exact.push_back(y - centre);
      for (const float y : every(stride, first, run_network(result.network, {input})[output]))
        rounded.push_back(y - centre);
    }
    return relative_error(rounded, exact);
  }

  void quantise(const lw::QuantiseOptions& options = {}) { result = lw::quantise(s.network, samples, options).value(); }

  auto count(lw::NodePrecision precision) const {
    return std::ranges::count(result.nodes, precision, &lw::NodeError::precision);
  }

  Value listed(const Floats& values) {
    return s.builder.constant(lw::Constant(lw::view(lw::TensorInfo<lw::F32>({values.size()}), values)));
  }

  // Random weights of this shape, each times gain(output, position among that output's weights).
  lw::Constant weights(const lw::Shape& shape, const std::function<double(std::size_t, std::size_t)>& gain) {
    Input all = random_floats(shape, s.random);
    const std::size_t depth = shape.elements() / shape[0];
    for (std::size_t i = 0; i < shape.elements(); ++i)
      all.values()[i] *= static_cast<float>(gain(i / depth, i % depth));
    return lw::Constant(all);
  }

  Value dense(const Value& input, const lw::Constant& matrix) {
    return s.builder.add(lw::Operation::of<lw::FullyConnectedSpec>({.last_axis = true}, {matrix}), {input})[0];
  }

  Value depthwise(const Value& input, const lw::Constant& filters) {
    const lw::DepthwiseConv2dOptions options{.padding = lw::Padding::same()};
    return lw::add_planar(
        s.builder, lw::Operation::of<lw::DepthwiseConv2dSpec>(options, {filters.as_weights(lw::WeightOrder::oihw)}),
        {input});
  }

  Sketch s;
  Value x;
  std::vector<Input> samples, fresh;
  lw::QuantisedNetwork result;
};

TEST_CASE("quantise: channels of very different sizes around a depthwise layer get their own scales") {
  using enum lw::ActivationKind;
  for (const lw::ActivationKind kind : {relu, relu6, leaky_relu, silu}) {
    Calibration c;
    c.draw({1, 4, 8, 8});
    const auto size = [](std::size_t channel) { return channel == 0 ? 3 : 0.06; };
    const Value wide = c.s.conv(c.x, c.weights({16, 4, 1, 1}, [&](std::size_t o, std::size_t) { return size(o); }));
    const Value mixed = c.depthwise(
        c.s.apply(kind, wide), c.weights({16, 1, 3, 3}, [&](std::size_t o, std::size_t) { return 0.1 / size(o); }));
    c.s.finish({c.s.conv(c.s.apply(relu, mixed), c.s.weights({4, 16, 1, 1}))});
    c.quantise();
    INFO(static_cast<int>(kind));
    CHECK(c.result.equalised_layers >= 2);
    CHECK(c.result.quantised_share == 1);
    CHECK(c.result.kept_float.size() == (kind == silu ? 1 : 0));  // Factors cannot pass through a quantised SiLU.
    CHECK(c.fresh_error() < 0.04);
  }
}

TEST_CASE("quantise: factors pass through a residual sum, a gate, a pool and a mean") {
  Calibration c;
  c.draw({1, 4, 8, 8});
  Sketch& s = c.s;
  const auto size = [](std::size_t channel) { return channel == 0 ? 1 : 0.02; };
  const auto uneven = [&](const Value& x) {
    return s.conv(x, c.weights({8, 4, 1, 1}, [&](std::size_t o, std::size_t) { return size(o); }));
  };
  const auto evening = [&](const Value& x) {
    return s.conv(x, c.weights({8, 8, 1, 1}, [&](std::size_t, std::size_t i) { return 1 / size(i); }));
  };
  const Value sum = s.apply(lw::ActivationKind::relu, s.add(uneven(c.x), uneven(c.x)));
  const Value gated = s.mul(sum, s.apply(lw::ActivationKind::sigmoid, evening(s.mean(sum, {2, 3}))));
  s.finish({evening(lw::add_planar(s.builder, lw::Operation::of<lw::Pool2dSpec>({.window = {2, 2}}), {gated}))});
  c.quantise({.max_error = 1});
  CHECK(c.result.equalised_layers == 4);
  CHECK(c.result.quantised_share == 1);
  CHECK(c.fresh_error() < 0.05);
}

TEST_CASE("quantise: the bias makes up for the mean of the weights' rounding") {
  // Beside a weight of 127, weights of 0.4 are all rounded to 0.
  Calibration c;
  c.draw({1, 256}, [](std::span<float> values) {
    for (float& value : values) value = 1 + value / 4;
  });
  Input row({1, 256});
  std::ranges::fill(row.values(), 0.4F);
  row.values()[0] = 127;
  c.s.finish({c.dense(c.x, lw::Constant(row))});
  c.quantise();
  CHECK(c.count(lw::NodePrecision::quantised) == 1);
  CHECK(c.fresh_error() < 0.02);
}

TEST_CASE("quantise: rows are quantised as they run where one token is huge") {
  Calibration c;
  c.draw({1, 8, 16}, [](std::span<float> values) {
    for (float& value : values.first(16)) value *= 300;
  });
  const Value y = c.s.dense(c.x, 16);
  c.s.finish({c.s.div(y, c.s.apply(lw::UnaryKind::sqrt, c.s.mean(c.s.mul(y, y), {2})))});
  c.quantise();
  CHECK(c.count(lw::NodePrecision::per_row) == 1);
  CHECK(c.result.quantised_share == 1);
  CHECK(c.fresh_error() < 0.02);
}

TEST_CASE("quantise: a 1x1 convolution can go by rows, and keeps its layout") {
  Random random(6);
  std::vector<lw::Tensor<lw::F32, lw::NHWC>> samples;
  samples.push_back(random_floats<lw::NHWC>({1, 3, 3, 5}, random, -300, 300));
  for (const auto& [shape, order] :
       {std::pair{lw::Shape{7, 1, 1, 5}, lw::WeightOrder::ohwi}, {{1, 1, 5, 7}, lw::WeightOrder::hwio}}) {
    lw::Network network;
    network.add_input("x", samples[0].info());
    network.add<lw::Conv2d<lw::F32, lw::NHWC>>(
        "layer", {"x"}, {{random_floats(shape, random), order}, {}, {.clamp = lw::Clamp::relu()}});
    network.add_output("y", "layer");
    const lw::Network made = lw::quantise(network, samples, {.dtype = &lw::dtype_info<lw::QS8>}).value().network;
    CHECK(made.find("layer")->type() == "dynamic_fully_connected");
    CHECK(lw::compile(made).value().output(0).outputs[0].layout == lw::NHWC::name);
    CHECK(relative_error(run_network(made, {samples[0]})[0], run_network(network, {samples[0]})[0]) < 0.02);
  }
}

TEST_CASE("quantise: a tighter budget keeps more in F32, with 8-bit weights while it allows") {
  Calibration c;
  c.draw({1, 8, 6, 6});
  Value y = c.x;
  for (int layer = 0; layer < 6; ++layer) y = c.s.apply(lw::ActivationKind::relu, c.s.conv(y, 8));
  c.s.finish({y});
  std::vector<double> shares;
  c.quantise();
  const auto unaided = static_cast<float>(c.result.outputs.at(0).error);
  for (const float budget : {0.1F, 0.9F * unaided, 0.5F * unaided}) {
    c.quantise({.max_error = budget});
    CHECK(c.result.held_out_samples == 8);
    CHECK(c.result.outputs.at(0).error <= budget);
    CHECK(c.fresh_error() <= budget);
    shares.push_back(c.result.quantised_share);
  }
  CHECK(shares[0] == 1);
  CHECK(shares[2] < shares[1]);
  CHECK(shares[1] < 1);
  CHECK(c.count(lw::NodePrecision::weights) > 0);
}

TEST_CASE("quantise: the error is that of samples which gave no range") {
  Calibration c;
  c.draw({1, 4096}, {}, 8);
  for (float& value : c.samples[2].values()) value *= 8;  // Samples 2 and 6 are held out.
  c.s.finish({c.s.dense(c.x, 16)});
  c.quantise({.max_error = 1});
  CHECK(c.result.outputs.at(0).error > 0.5);
  c.quantise();
  CHECK(c.count(lw::NodePrecision::per_row) == 1);
}

TEST_CASE("quantise: a mask's constant does not set the range of the scores") {
  enum class Form : std::uint8_t { added, filled, in_bias };
  for (const float low : {-1e4F, -1e9F, -std::numeric_limits<float>::infinity()}) {
    for (const Form form : {Form::added, Form::filled, Form::in_bias}) {
      Calibration c;
      Sketch& s = c.s;
      c.draw({1, 4, 6});
      const Value mask = c.listed({0, low, 0, 0});
      Value scores =
          form == Form::in_bias ? s.dense(c.x, 4) : s.matmul(s.dense(c.x, 6), s.transpose(s.dense(c.x, 6), {0, 2, 1}));
      const Value open = s.builder.add<lw::CompareSpec>({mask, s.number(0)}, {lw::CompareKind::equal});
      scores = form == Form::filled ? s.builder.add<lw::WhereSpec>({open, scores, s.number(low)}) : s.add(scores, mask);
      const Value weights = s.builder.add<lw::SoftmaxSpec>({scores});
      s.finish({s.dense(s.matmul(weights, s.dense(c.x, 6)), 3), weights});
      c.quantise({.max_error = 1});  // The budget is no help here.
      INFO(low << " " << static_cast<int>(form));
      CHECK(c.fresh_error(0) < 0.05);
      CHECK(c.fresh_error(1) < 0.05);
    }
  }
}

TEST_CASE("quantise: a mask input may hold -infinity") {
  Sketch s;
  const Value x = s.input({4, 6}), mask = s.input({4, 4});
  s.finish({s.dense(s.builder.add<lw::SoftmaxSpec>({s.add(s.dense(x, 4), mask)}), 3)});
  std::vector<lw::Sample> samples;
  for (std::size_t k = 0; k < 8; ++k) {
    Input hidden({4, 4});
    hidden.values()[k] = -std::numeric_limits<float>::infinity();
    samples.push_back({{s.weights({4, 6}), lw::Constant(hidden)}});
  }
  const auto result = lw::quantise(s.network, {samples.size(), [&](std::size_t k) { return samples[k]; }}).value();
  CHECK(result.quantised_share == 1);
  CHECK(result.outputs.at(0).error < 0.05);
}

TEST_CASE("quantise: features and results in their own units keep their precision") {
  const Floats means{50000, 0.5F, 40, 3}, deviations{20000, 0.2F, 12, 1};
  const auto in_units = [&](std::span<float> values) {
    for (std::size_t i = 0; i < 4; ++i) values[i] = means[i] + deviations[i] * values[i];
  };
  SECTION("standardised by the model, and restored to a pressure and a humidity") {
    Calibration c;
    c.draw({1, 4}, in_units);
    const Value hidden = c.s.dense(c.s.div(c.s.sub(c.x, c.listed(means)), c.listed(deviations)), 16);
    const Value y = c.s.dense(c.s.apply(lw::ActivationKind::relu, hidden), 2);
    c.s.finish({c.s.add(c.s.mul(y, c.listed({500, 0.1F})), c.listed({101325, 0.5F}))});
    c.quantise({.max_error = 1});
    CHECK(c.count(lw::NodePrecision::quantised) == 2);
    CHECK(c.fresh_error(0, 0, 2, 101325) < 0.05);
    CHECK(c.fresh_error(0, 1, 2, 0.5F) < 0.05);
  }
  SECTION("with the units in the weights") {
    Calibration c;
    c.draw({1, 4}, in_units, 24);
    const Value hidden = c.dense(c.x, c.weights({16, 4}, [&](std::size_t, std::size_t i) { return 1 / means[i]; }));
    c.s.finish({c.dense(hidden, c.weights({2, 16}, [](std::size_t o, std::size_t) { return o == 0 ? 1e4 : 0.1; }))});
    c.quantise({.max_error = 1});
    CHECK(c.fresh_error(0, 0, 2) < 0.05);
    CHECK(c.fresh_error(0, 1, 2) < 0.05);
  }
  SECTION("with a large mean in the last bias") {
    Calibration c;
    c.draw({1, 4});
    c.s.finish({c.s.add(c.s.dense(c.x, 1), c.listed({1013}))});
    c.quantise();
    CHECK(c.fresh_error(0, 0, 1, 1013) < 0.05);
  }
}

TEST_CASE("quantise: a class number is judged by the scores that it comes from, without their common offset") {
  std::vector<double> errors;
  for (const float offset : {0.0F, 20.0F}) {
    Calibration c;
    c.draw({1, 8});
    const Value scores = c.s.add(c.s.dense(c.x, 5), c.listed(Floats(5, offset)));
    c.s.finish({c.s.builder.add<lw::ArgReduceSpec>({scores}, {.axis = 1})});
    c.quantise({.max_error = 1});
    REQUIRE(c.result.outputs.size() == 1);
    CHECK(c.result.outputs[0].type == "source of an output");
    errors.push_back(c.result.outputs[0].error);
  }
  CHECK(errors[0] > 0);
  CHECK(errors[1] > 2 * errors[0]);
}

TEST_CASE("quantise: loud samples do not hide the error of the others") {
  Calibration c;
  c.draw({1, 64});
  for (std::size_t k = 0; k < c.samples.size(); k += 3) {
    for (float& value : c.samples[k].values()) value *= 255;
  }
  c.s.finish({c.s.dense(c.x, 16)});
  c.quantise();
  CHECK(c.fresh_error() < 0.1);
}

TEST_CASE("quantise: a state is brought up to the samples that judge it") {
  lw::Network network;
  network.add_input("x", lw::TensorInfo<lw::F32>({1, 1}));
  network.add_state("sum", {1, 1});
  network.add<lw::FullyConnected<lw::F32>>("kept", {"sum"}, {{Input::of({1, 1}, {1}), lw::WeightOrder::oi}});
  network.add<lw::Elementwise<lw::F32>>("next", {"kept", "x"});
  network.feed_back("next", "sum");
  network.add_output("y", "next");
  Random random(7);
  std::vector<Input> samples(40, Input({1, 1}));
  for (Input& sample : samples) sample = random_floats({1, 1}, random, 0.5, 1);
  // The sum grows past any range that the first samples give.
  const lw::QuantisedNetwork result =
      lw::quantise(network, samples, {.ranges = lw::RangeRule::min_max, .max_error = 0.05F}).value();
  CHECK(result.nodes.at(0).precision == lw::NodePrecision::per_row);
}

TEST_CASE("quantise: a network with no layer is refused, and progress ends at its total") {
  Calibration c;
  c.draw({1, 8});
  c.s.finish({c.s.apply(lw::ActivationKind::tanh, c.x)});
  check_holds(lw::quantise(c.s.network, c.samples).message(), "nothing can be quantised");

  Calibration layered;
  layered.draw({1, 8});
  layered.s.finish({layered.s.dense(layered.s.dense(layered.x, 8), 8)});
  std::size_t last = 0, ends = 0;
  const auto follow = [&](std::size_t done, std::size_t total) {
    CHECK((done > std::exchange(last, done) && done <= total));
    ends += done == total ? 1 : 0;
  };
  layered.quantise({.on_progress = follow, .max_error = 0.01F});
  CHECK(ends == 1);
}

}  // namespace
}  // namespace test
