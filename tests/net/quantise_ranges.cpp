// Quantising a network whose extents vary, or depend on data.
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "lanewise/graph/drawing.hpp"
#include "lanewise/graph/streaming.hpp"
#include "lanewise/net/quantise.hpp"
#include "sketch.hpp"

namespace test {
namespace {

using Signals = std::vector<lw::Tensor<lw::F32>>;

// A graph on one input, [1, steps, 8].
struct SignalSketch : Sketch {
  explicit SignalSketch(std::size_t most_steps = 40) {
    const lw::VaryingExtent axes[] = {{"", 1, 1}, {"steps", 1, most_steps}, {"", 8, 8}};
    x = builder.input(builder.claim_name("x"), lw::TensorInfo<lw::F32>(), axes);
  }

  Value layer(const Value& from, const char* name, std::size_t outputs = 8) {
    builder.begin("test", "test", name);
    const lw::Constant matrix = weights({outputs, from.dims().back().largest()}, -0.5, 0.5);
    const Value y = builder.add(lw::Operation::of<lw::FullyConnectedSpec>({.last_axis = true}, {matrix}), {from})[0];
    builder.begin("test", "test", "node");
    return y;
  }

  // The steps of `from` whose first channel is above the threshold.
  Value steps_above(const Value& from, double threshold) {
    const Value first = reshape(lw::detail::slice_of(builder, from, 2, 0, 1), {-1});
    const Value mask = builder.add<lw::CompareSpec>({first, number(threshold)}, {lw::CompareKind::greater});
    return builder.add<lw::GatherSpec>({from, reshape(lw::detail::non_zero_of(builder, mask), {-1})}, {.axis = 1});
  }

  Signals signals(std::size_t count = 16) {
    Signals all;
    for (std::size_t k = 0; k < count; ++k) all.push_back(random_floats({1, 1 + k * 13 % 40, 8}, random));
    return all;
  }

  Value x;
};

// The first output for each signal in turn, end to end.
Floats joined_outputs(const lw::Network& network, const Signals& signals) {
  const lw::CompiledNetwork compiled = lw::compile(network).value();
  lw::Runner runner(compiled);
  Floats all, room(compiled.output(0).outputs[0].shape.elements());
  for (const auto& signal : signals) {
    runner.run({signal}, {room});
    all.insert(all.end(), room.begin(), room.begin() + static_cast<std::ptrdiff_t>(runner.output_shape(0).elements()));
  }
  return all;
}

double error_over(const Signals& signals, const lw::Network& quantised, const lw::Network& floats) {
  const Floats rounded = joined_outputs(quantised, signals), exact = joined_outputs(floats, signals);
  REQUIRE(rounded.size() == exact.size());
  return relative_error(rounded, exact);
}

bool gives_bytes(const lw::Network& network, const std::string& name) {
  REQUIRE(network.find(name) != nullptr);
  return network.find(name)->outputs[0].is<lw::QASYMM8_SIGNED>();
}

TEST_CASE("quantise: samples of mixed sizes give a network with the same ranges") {
  SignalSketch s;
  // The last axis of the scores varies.
  const Value scores = s.matmul(s.layer(s.x, "queries"), s.transpose(s.layer(s.x, "keys"), {0, 2, 1}));
  s.finish({s.layer(s.matmul(s.apply(lw::ActivationKind::tanh, scores), s.x), "last")});
  Signals samples = s.signals();
  const lw::QuantisedNetwork result = lw::quantise(s.network, samples).value();
  CHECK(result.quantised_share == 1);
  const lw::CompiledNetwork compiled = lw::compile(result.network).value();
  REQUIRE(compiled.extents().size() == 1);
  CHECK(compiled.extents()[0].name == "steps");
  CHECK(compiled.extents()[0].most == 40);
  CHECK(error_over(s.signals(40), result.network, s.network) < 0.05);

  const lw::Network bytes =
      lw::quantise(s.network, samples, {.float_inputs = false, .float_outputs = false}).value().network;
  CHECK(gives_bytes(bytes, "x"));
  CHECK(lw::compile(bytes).value().output(0).varies(0, 1));

  samples[3] = random_floats({1, 41, 8}, s.random);
  check_holds(lw::quantise(s.network, samples).message(),
              "sample 3: network: the extent 'steps' is 41; expected 1 to 40");
  samples[3] = random_floats({1, 5, 7}, s.random);
  check_holds(lw::quantise(s.network, samples).message(), "input 'x' needs F32 [1, 1..40, 8]");
}

TEST_CASE("quantise: a convolution that quantises each pixel as it runs takes any size") {
  SignalSketch s;
  const lw::Constant filters = s.weights({8, 1, 1, 8}).as_weights(lw::WeightOrder::ohwi);
  s.finish(s.builder.add(lw::Operation::of<lw::Conv2dSpec>({}, {filters}),
                         {lw::with_axis(s.builder, s.x, 1, lw::NHWC::name)}));
  Signals samples = s.signals();
  for (float& value : samples[0].values()) value *= 30;
  const lw::QuantisedNetwork result = lw::quantise(s.network, samples, {.max_error = 0.02F}).value();
  CHECK(result.nodes.at(0).precision == lw::NodePrecision::per_row);
  CHECK(error_over(s.signals(40), result.network, s.network) < 0.02);
}

TEST_CASE("quantise: a selection is judged by what it selects from") {
  SignalSketch s;
  s.finish({s.steps_above(s.layer(s.x, "scores"), 0)});
  const Signals samples = s.signals(40);
  const lw::QuantisedNetwork result = lw::quantise(s.network, samples).value();
  CHECK(gives_bytes(result.network, "scores"));
  CHECK(result.outputs.at(0).name == "scores");
  const auto count = [&](const lw::Network& network) {
    return static_cast<double>(joined_outputs(network, samples).size());
  };
  CHECK(std::abs(count(result.network) / count(s.network) - 1) < 0.05);
}

TEST_CASE("quantise: a layer after a selection is judged too, and may have no rows") {
  SignalSketch s;
  s.finish({s.layer(s.steps_above(s.layer(s.x, "scores"), 0.2), "last")});
  const Signals samples = s.signals(7);  // So few that all of them judge the result.
  const lw::QuantisedNetwork result = lw::quantise(s.network, samples).value();
  CHECK(gives_bytes(result.network, "last"));
  CHECK(result.outputs.at(0).error < 0.1);
  CHECK(joined_outputs(result.network, {lw::Tensor<lw::F32>({1, 3, 8})}).empty());
}

TEST_CASE("quantise: a length from data is computed in F32, and keeps its bound") {
  SignalSketch s;
  s.builder.bound = 100;
  const Value levels = s.layer(s.x, "levels");
  s.builder.begin("test", "test", "sizes");
  const Value sizes = s.apply(lw::UnaryKind::abs, levels);
  const Value total = s.builder.add<lw::ReduceSpec>({sizes}, {}, {.suffix = "/total"});
  const Value length = s.builder.add<lw::CastSpec>({total}, {}, {.to = &lw::dtype_info<lw::I64>, .suffix = "/whole"});
  const Value mean = s.mean(s.layer(sizes, "last"), {1});
  s.finish({lw::detail::tile_of(s.builder, mean, {1, s.builder.numbers_of(length, "a length")[0], 1})});
  const Signals samples{random_floats({1, 9, 8}, s.random), random_floats({1, 20, 8}, s.random)};
  const lw::Network made = lw::quantise(s.network, samples, {.max_error = 0.3F}).value().network;
  CHECK(gives_bytes(made, "levels"));
  CHECK(!gives_bytes(made, "sizes"));
  CHECK(lw::compile(made).value().output(0).outputs[0].shape == lw::Shape{1, 100, 8});
  check_holds(lw::quantise(s.network, Signals{random_floats({1, 40, 8}, s.random, -9, 9)}).message(),
              "beyond its bound");
}

TEST_CASE("quantise: values that one result lacks count as 0") {
  const Floats longer{3, 4}, shorter{3};
  CHECK(lw::detail::TensorError(false, false).add(longer, shorter) == 0.8);
  CHECK(std::abs(lw::detail::TensorError(false, false).add(shorter, longer) - 4.0 / 3) < 1e-12);
}

TEST_CASE("quantise: a stream's convolutions keep their histories as bytes") {
  SignalSketch s(lw::detail::whole_signal);
  s.builder.charges_tensors = false;
  const lw::Builder::Setup setup = s.builder.setup();
  // All the padding comes first, so the second layer's history starts as the first one's bias.
  Value y = lw::detail::pad_of(s.builder, s.x, {0, 6, 0}, {0, 0, 0});
  for (const int dilation : {1, 2}) {
    s.builder.begin("test", "test", "conv" + std::to_string(dilation));
    const lw::Constant taps = s.weights({8, 3, 8}, -0.3, 0.3).as_weights(lw::WeightOrder::owi);
    y = s.builder.add(lw::Operation::of<lw::Conv1dSpec>({.dilation = dilation}, {taps, s.weights({8})}), {y})[0];
  }
  s.finish({y});
  const lw::Network stream = lw::detail::streamed(s.network, {"steps", 1, 40}, setup).value();
  const lw::QuantisedNetwork result = lw::quantise(stream, s.signals()).value();
  CHECK(result.quantised_share == 1);
  CHECK(result.nodes.size() == 2);
  CHECK(gives_bytes(result.network, "conv1/history"));
  CHECK(gives_bytes(result.network, "conv2/history"));
  CHECK(error_over(s.signals(1), result.network, stream) < 0.03);
  CHECK(error_over(s.signals(40), result.network, stream) < 0.03);
}

TEST_CASE("quantise: a state keeps its initial value, and its range covers that") {
  SignalSketch s;
  const lw::Constant first = s.weights({1, 1, 8}, 4, 5);
  const Value state = s.builder.state(s.builder.claim_name("mean"), first.info(), {}, first);
  s.builder.feed_back(s.builder.claim_name("next"), s.mean(s.x, {1}), state);
  s.finish({s.layer(s.add(s.layer(state, "remembered"), s.x), "last")});
  const Signals samples = s.signals();
  const lw::Network made = lw::quantise(s.network, samples, {.ranges = lw::RangeRule::min_max}).value().network;
  CHECK(gives_bytes(made, "remembered"));
  CHECK(error_over({samples[0]}, made, s.network) < 0.02);
}

TEST_CASE("quantise: both networks draw the same noise, so it is no error") {
  SignalSketch s;
  s.finish(
      {s.layer(s.add(s.x, lw::detail::drawn_numbers(s.builder, {lw::RandomKind::normal}, s.x.dims(), 0)), "last")});
  const lw::QuantisedNetwork result = lw::quantise(s.network, s.signals()).value();
  CHECK(gives_bytes(result.network, "last"));
  CHECK(result.outputs.at(0).error < 0.03);
  CHECK(error_over(s.signals(), result.network, s.network) < 0.03);
}

}  // namespace
}  // namespace test
