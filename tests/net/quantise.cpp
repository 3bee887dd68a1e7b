// Quantising a float network from samples.
#include "lanewise/net/quantise.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "helpers.hpp"

namespace test {
namespace {

using Picture = lw::Tensor<lw::F32, lw::NHWC>;

// Two branches, of which one is ten times the other, joined and pooled. One output channel is far smaller than the
// rest.
lw::Network two_branches() {
  using lw::F32, lw::NHWC;
  Random random(1);
  const auto filters = [&](const lw::Shape& shape, double most) {
    return lw::Weights(random_floats(shape, random, -most, most), lw::WeightOrder::ohwi);
  };
  auto last = random_floats({10, 1, 1, 20}, random, -0.2, 0.2);
  for (float& weight : last.values().first(20)) weight /= 10;
  lw::Network network;
  network.add_input("x", lw::TensorInfo<F32, NHWC>({1, 8, 8, 3}));
  network.add<lw::Conv2d<F32, NHWC>>("small", {"x"}, {filters({10, 3, 3, 3}, 0.1)});
  network.add<lw::Conv2d<F32, NHWC>>("large", {"x"}, {filters({10, 3, 3, 3}, 1)});
  network.add<lw::Concat<F32, NHWC>>("joined", {"small", "large"}, {.axis = 3});
  network.add<lw::Pool2d<F32, NHWC>>("pool", {"joined"}, {.window = {2, 2}});
  network.add<lw::Conv2d<F32, NHWC>>("last", {"pool"}, {{last, lw::WeightOrder::ohwi}});
  network.add<lw::Softmax<F32, NHWC>>("softmax", {"last"});
  network.add_output("y", "softmax");
  return network;
}

std::vector<Picture> pictures(std::size_t count) {
  Random random(2);
  std::vector all(count, Picture({1, 8, 8, 3}));
  for (Picture& picture : all) picture = random_floats<lw::NHWC>({1, 8, 8, 3}, random);
  return all;
}

const lw::Description& info_of(const lw::Network& network, const char* name) {
  REQUIRE(network.find(name) != nullptr);
  return network.find(name)->outputs[0];
}

TEST_CASE("quantise: layers and what lies between them take the dtype, and the report gives the true error") {
  const lw::Network network = two_branches();
  const std::vector<Picture> samples = pictures(1);
  const Floats exact = run_network(network, {samples[0]})[0];
  for (const auto& [dtype, most] : {std::pair{&lw::dtype_info<lw::QASYMM8>, 0.02},
                                    {&lw::dtype_info<lw::QASYMM8_SIGNED>, 0.02},
                                    {&lw::dtype_info<lw::QS8>, 0.04},
                                    {&lw::dtype_info<lw::QS16>, 0.0002}}) {
    const lw::QuantisedNetwork result = lw::quantise(network, samples, {.dtype = dtype}).value();
    const lw::Network& made = result.network;
    for (const char* name : {"x", "softmax", "y"}) CHECK(info_of(made, name).is<lw::F32>());
    for (const char* name : {"small", "large", "joined", "pool", "last"}) CHECK(info_of(made, name).type == dtype);
    for (const char* name : {"small", "large", "pool"})
      CHECK(info_of(made, name).params == info_of(made, "joined").params);
    // The small channel's weights reach the highest stored value too.
    const double largest =
        made.find("last")->recipe.operation.constants[0].view().with_elements([](const auto* stored) {
          const auto [least, greatest] = std::minmax_element(stored, stored + 20);
          return std::max<double>(-*least, *greatest);
        });
    CHECK(largest == (dtype->size == 1 ? 127 : 32767));

    const double error = relative_error(run_network(made, {samples[0]})[0], exact);
    CHECK(error < most);
    CHECK(std::abs(result.outputs.at(0).error / error - 1) < 1e-3);
    REQUIRE(result.nodes.size() == 3);
    CHECK(result.nodes[0].name == "small");  // It shares a range ten times its own.
    CHECK(std::ranges::is_sorted(result.nodes, std::greater(), &lw::NodeError::error));
  }
}

TEST_CASE("quantise: named nodes and operators stay in F32") {
  const std::vector<Picture> samples = pictures(2);
  const lw::Network one = lw::quantise(two_branches(), samples, {.keep_float = {"small"}}).value().network;
  CHECK(info_of(one, "small").is<lw::F32>());
  CHECK(info_of(one, "joined").is<lw::F32>());
  CHECK(info_of(one, "large").is<lw::QASYMM8_SIGNED>());
  CHECK(one.find("small")->recipe.operation.constants[0].info().is<lw::F32>());
  check_holds(lw::quantise(two_branches(), samples, {.keep_float = {"conv2d"}}).message(), "nothing can be quantised");
}

TEST_CASE("quantise: inputs and outputs are quantised if asked") {
  const std::vector<Picture> samples = pictures(1);
  const lw::Network made =
      lw::quantise(two_branches(), samples, {.float_inputs = false, .float_outputs = false}).value().network;
  CHECK(std::ranges::none_of(made.nodes(), [](const lw::Node& node) { return node.type() == "convert"; }));
  const auto input = lw::convert<lw::QASYMM8_SIGNED>(samples[0], info_of(made, "x").affine());
  const std::vector<std::int8_t> stored = run_network<std::int8_t>(made, {input})[0];
  Floats reals(stored.size());
  for (std::size_t i = 0; i < reals.size(); ++i)
    reals[i] = lw::dequantise<lw::QASYMM8_SIGNED>(stored[i], info_of(made, "y").affine());
  CHECK(relative_error(reals, run_network(two_branches(), {samples[0]})[0]) < 0.03);
}

lw::Network one_layer(std::size_t rows, float weight) {
  lw::Network network;
  network.add_input("x", lw::TensorInfo<lw::F32>({rows, 1}));
  network.add<lw::FullyConnected<lw::F32>>("layer", {"x"},
                                           {{lw::Tensor<lw::F32>::of({1, 1}, {weight}), lw::WeightOrder::oi}});
  network.add_output("y", "layer");
  return network;
}

TEST_CASE("quantise: each rule gives its range") {
  constexpr std::size_t count = 1'000'000;
  Random random(3);
  std::vector samples{random_floats({count, 1}, random, 0, 1)};
  samples[0].values()[5] = 10;
  const auto top = [&](lw::RangeRule rule, float percentile) {
    const lw::QuantiseOptions options{.ranges = rule, .percentile = percentile, .max_error = 1};
    const lw::Network made = lw::quantise(one_layer(count, 1), samples, options).value().network;
    return 255 * info_of(made, "layer").affine().scale;
  };
  CHECK(std::abs(top(lw::RangeRule::min_max, 90) - 10) < 1e-5);
  CHECK(std::abs(top(lw::RangeRule::percentile, 90) - 0.9) < 0.01);
  CHECK(std::abs(top(lw::RangeRule::percentile, 100) - 10) < 1e-5);
  // count * (t / 255)^2 / 12 + (10 - t)^2 is least at 4.38.
  CHECK(std::abs(top(lw::RangeRule::least_error, 90) - 4.38) < 0.2);
}

TEST_CASE("quantise: a range that rests on few values leaves room for larger ones") {
  Random random(5);
  const std::vector samples{random_floats({100, 1}, random)};
  const lw::Network made = lw::quantise(one_layer(100, 1), samples).value().network;
  const auto larger = random_floats({100, 1}, random, -1.5, 1.5);
  CHECK(relative_error(run_network(made, {larger})[0], values_of(larger)) < 0.02);
}

TEST_CASE("quantise: a layer whose values the dtype cannot hold gives F32, and zeros are no trouble") {
  const std::vector samples{lw::Tensor<lw::F32>::of({2, 1}, {1, -2})};
  for (const auto& [weight, quantised] : {std::pair{60.0F, true}, {70.0F, false}, {0.0F, true}}) {
    const lw::Network made =
        lw::quantise(one_layer(2, weight), samples, {.dtype = &lw::dtype_info<lw::QS8>}).value().network;
    CHECK(info_of(made, "layer").is<lw::QS8>() == quantised);
    const Floats y = run_network(made, {samples[0]})[0], exact{weight, -2 * weight};
    if (quantised) CHECK(y == exact);
    else CHECK(relative_error(y, exact) < 1e-6);
  }
}

TEST_CASE("quantise: a state's range is that of the values fed back to it") {
  lw::Network network;
  network.add_input("x", lw::TensorInfo<lw::F32>({1, 1}));
  network.add_state("sum", {1, 1});
  network.add<lw::FullyConnected<lw::F32>>("kept", {"sum"},
                                           {{lw::Tensor<lw::F32>::of({1, 1}, {1}), lw::WeightOrder::oi}});
  network.add<lw::Elementwise<lw::F32>>("next", {"kept", "x"});
  network.feed_back("next", "sum");
  network.add_output("y", "next");
  std::vector samples(5, lw::Tensor<lw::F32>::of({1, 1}, {1}));
  samples[0].values()[0] = 0.5F;
  samples[1].values()[0] = 1.5F;
  const lw::Network made = lw::quantise(network, samples, {.ranges = lw::RangeRule::min_max}).value().network;
  CHECK(info_of(made, "sum/quantised").affine() == lw::choose_params<lw::QASYMM8_SIGNED>(0, 5));
  lw::Runner runner(lw::compile(made).value());
  Floats y(1);
  for (const auto& sample : samples) runner.run({sample}, {y});
  CHECK(std::abs(y[0] - 5) < 0.05);
}

TEST_CASE("quantise: a grouped transposed convolution gets a scale for each of its outputs") {
  Random random(4);
  auto weights = random_floats({4, 3, 2, 2}, random);
  for (float& weight : weights.values().last(24)) weight /= 10;
  lw::Network network;
  const std::vector samples{random_floats<lw::NHWC>({1, 5, 5, 4}, random)};
  network.add_input("x", samples[0].info());
  network.add<lw::ConvTranspose2d<lw::F32, lw::NHWC>>(
      "grow", {"x"}, {{weights, lw::WeightOrder::iohw}, {}, {.stride = {2, 2}, .groups = 2}});
  network.add_output("y", "grow");
  const lw::Network made = lw::quantise(network, samples).value().network;
  CHECK(info_of(made, "grow").is<lw::QASYMM8_SIGNED>());
  const Floats rounded = run_network(made, {samples[0]})[0], exact = run_network(network, {samples[0]})[0];
  for (std::size_t channel = 0; channel < 6; ++channel)
    CHECK(relative_error(every(6, channel, rounded), every(6, channel, exact)) < 0.02);
}

TEST_CASE("quantise: a bad sample or option is named") {
  const auto refuses = [](const lw::Samples& samples, const lw::QuantiseOptions& options, const std::string& words) {
    const std::string message = lw::quantise(two_branches(), samples, options).message();
    INFO(message);
    CHECK(message.find(words) != std::string::npos);
  };
  std::vector<Picture> samples = pictures(3);
  refuses(pictures(0), {}, "there are no samples");
  refuses(samples, {.dtype = &lw::dtype_info<lw::I32>}, "dtype is I32");
  refuses(samples, {.percentile = 101}, "percentile is 101");
  refuses(samples, {.max_error = 0}, "max_error is 0");
  refuses(samples, {.max_error = 1e-9F}, "nothing can be quantised");
  refuses(std::vector(3, Picture({1, 8, 8, 3})), {}, "every sample is constant");
  for (const float factor : {255.0F, 1 / 255.0F}) {
    std::vector<Picture> mixed = pictures(5);
    for (float& value : mixed[3].values()) value *= factor;
    refuses(mixed, {}, "sample 3: its scale is far from the other samples'");
  }
  std::vector<Picture> two_unscaled = pictures(16);
  for (const std::size_t k : {4U, 9U}) {
    for (float& value : two_unscaled[k].values()) value *= 255;
  }
  refuses(two_unscaled, {}, "its scale is far from the other samples'");
  refuses(samples, {.keep_float = {"lrage"}}, "no node or operator 'lrage'");
  refuses({1, [](std::size_t) { return lw::Sample{.name = "empty"}; }}, {},
          "sample 'empty': it has 0 inputs; expected 1");
  refuses({1, [](std::size_t) { return lw::Error{"the disk is gone"}; }}, {}, "sample 0: the disk is gone");
  samples[2].values()[7] = -std::numeric_limits<float>::infinity();
  refuses(samples, {}, "sample 2: it holds -infinity, which reaches layer");
  samples[2].values()[7] = std::numeric_limits<float>::quiet_NaN();
  refuses(samples, {}, "sample 2: element 7 for input 'x' is NaN");
  samples[1] = Picture({1, 8, 7, 3});
  refuses(samples, {}, "sample 1: it is F32 [1, 8, 7, 3]");
}

}  // namespace
}  // namespace test
