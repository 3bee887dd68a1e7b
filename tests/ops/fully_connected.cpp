#include "lanewise/spec/fully_connected.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/check.hpp"
#include "harness/layer.hpp"

namespace test {
namespace {

constexpr auto& fully_connected = layer_planner<lw::FullyConnectedSpec>;

Planner plan(Layer& layer, const lw::FullyConnectedOptions& options = {}, bool transposed = false) {
  return fully_connected(
      transposed ? layer.weights_in(lw::WeightOrder::io, {1, 0}) : layer.weights_in(lw::WeightOrder::oi, {0, 1}),
      layer.bias(), options);
}

// A pointwise convolution of one pixel.
Expected reference(Data x, Layer layer, lw::Clamp clamp = {}) {
  const std::size_t rows = x.shape[0], outputs = layer.weights.shape[0], depth = layer.weights.shape[1];
  x.shape = {rows, depth, 1, 1};
  layer.weights.shape = {outputs, depth, 1, 1};
  Expected y = convolve(x, layer, {.clamp = clamp}).value();
  y.shape = {rows, outputs};
  y.layout = Layout::plain;
  return y;
}

// One dot product, stored with `output`'s parameters.
double dot(const Data& x, Layer& layer, lw::Affine output) {
  return run({plan(layer), {x}}, {plain({1, 1}, x.dtype, output)})[0].stored[0];
}

Data filled(std::size_t depth, Dtype dtype, double value) {
  return {plain({1, depth}, dtype), std::vector(depth, value)};
}

TEST_CASE("fully_connected: byte products do not saturate") {
  Layer layer(filled(64, Dtype::qasymm8_signed, 127));
  layer.int32_bias = {-2072640 + 7};
  CHECK(dot(filled(64, Dtype::qasymm8, 255), layer, {}) == 7);
}

TEST_CASE("fully_connected: QS16 sums do not wrap, and cancel exactly") {
  Layer layer(filled(3, Dtype::qs16, 32767));
  CHECK(dot(filled(3, Dtype::qs16, 32767), layer, {}) == 32767);
  layer.int64_bias = {-3221028867 + 7};
  CHECK(dot(filled(3, Dtype::qs16, 32767), layer, {}) == 7);
  for (const int weight : {-32768, 32767, -128, 32640}) {
    Layer deep(filled(5001, Dtype::qs16, weight));
    deep.int64_bias = {std::int64_t{5001} * 32768 * weight - 7};
    CHECK(dot(filled(5001, Dtype::qs16, -32768), deep, {}) == -7);
  }
}

TEST_CASE("fully_connected: both zero points have the right sign") {
  Layer layer(Data(plain({1, 2}, Dtype::qasymm8, {1, 10}), {15, 7}));
  CHECK(dot(Data(plain({1, 2}, Dtype::qasymm8, {1, 128}), {130, 120}), layer, {}) == 34);
}

TEST_CASE("fully_connected: the deepest 8-bit sum is right, and a deeper one is refused") {
  Layer layer(filled(33025, Dtype::qasymm8, 255));
  CHECK(dot(filled(33025, Dtype::qasymm8, 255), layer, {1e7F, 0}) == 215);
  layer.int32_bias = {52549375};  // It takes the sum beyond int32.
  CHECK(dot(filled(33025, Dtype::qasymm8, 255), layer, {1e7F, 0}) == 220);
  Layer deeper(filled(33026, Dtype::qasymm8, 255));
  check_refused(plan(deeper), {plain({1, 33026}, Dtype::qasymm8)}, {plain({1, 1}, Dtype::qasymm8)},
                "expected at most 33025");
}

TEST_CASE("fully_connected: a float bias beyond int32's reach still counts") {
  Layer layer(Data(plain({1, 1}, Dtype::qasymm8_signed, {1e-6F, 0}), {1}));
  layer.float_bias = {50};
  CHECK(dot(Data(plain({1, 1}, Dtype::qasymm8, {1e-6F, 0}), {1}), layer, {}) == 50);
}

TEST_CASE("fully_connected: weights flattened from either layout serve both") {
  Random random(1);
  for (const Dtype dtype : all_dtypes) {
    const Data x = random.data({2, 3, 4, 5}, Layout::nchw, dtype);
    Layer layer(x, {7, 60}, random);
    check_fitted({plan(layer, {lw::FlattenedFrom::nchw}), {x}}, reference(x, layer), random);
    check_fitted({plan(layer, {lw::FlattenedFrom::nhwc}, true), {x}}, reference(x.in_layout(Layout::nhwc), layer),
                 random);
  }
}

TEST_CASE("fully_connected: a deep float sum keeps to the bound for its depth") {
  for (const std::size_t depth : {160U, 1000U, 5120U, 5121U, 25088U, 1U << 20}) {
    Layer layer(filled(depth, Dtype::f32, 0.3));
    const Data x = filled(depth, Dtype::f32, 0.1);
    Expected y = reference(x, layer);
    y.tolerance = product_tolerance(depth);
    check({plan(layer), {x}}, y);
  }
}

TEST_CASE("fully_connected: 65,536 terms of 0.1 do not drift") {
  Layer layer(filled(65536, Dtype::f32, 1));
  CHECK(std::abs(dot(filled(65536, Dtype::f32, 0.1), layer, {}) - 6553.6) < 0.15);
}

TEST_CASE("fully_connected: a sum in parts has one bias, is clamped once, and is the same in every tile") {
  Random random(5);
  const std::size_t rows = 67, depth = 5200, outputs = 21;
  const Data x = random.data(plain({rows, depth}), -1, 1);
  Layer layer(random.data(plain({outputs, depth}), -1, 1));
  for (std::size_t i = 0; i < outputs; ++i) layer.float_bias.push_back(random.uniform(-20, 20));
  const Planner clamped = plan(layer, {.clamp = {-10, 30}});
  const Expected y = reference(x, layer, {-10, 30});
  check({clamped, {x}}, y);
  const Data last(plain({1, depth}), {x.stored.end() - depth, x.stored.end()});
  const std::vector<double> together = run({clamped, {x}}, {y})[0].stored;
  CHECK(run({clamped, {last}}, {plain({1, outputs})})[0].stored ==
        std::vector<double>(together.end() - outputs, together.end()));
}

TEST_CASE("fully_connected: an infinity in one part of a sum stays infinite", "[nonfinite]") {
  Layer layer(filled(6000, Dtype::f32, 1));
  Data x = filled(6000, Dtype::f32, 1);
  x.stored[7] = -infinity;
  CHECK(dot(x, layer, {}) == -infinity);
}

TEST_CASE("fully_connected: a bias cancels the deepest 8-bit sum exactly") {
  Layer layer(filled(33025, Dtype::qasymm8, 255));
  layer.int32_bias = {-33025 * 255 * 255 + 7};
  CHECK(dot(filled(33025, Dtype::qasymm8, 255), layer, {}) == 7);
}

TEST_CASE("fully_connected: sweep") {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const std::size_t rows = random.one_in(3) ? 1 : random.size(0, 16), depth = random.length(),
                      outputs = random.length() + (random.one_in(8) ? 64 : 0);
    const Data x = random.data(depth % 2 == 0 ? lw::Shape{rows, 2, depth / 2} : lw::Shape{rows, depth}, Layout::plain,
                               random.dtype());
    Layer layer(x, {outputs, depth}, random);
    const lw::Clamp clamp = random.one_in(3) ? lw::Clamp::relu() : lw::Clamp{};
    CAPTURE(trial, layer.weights.describe());
    check_fitted({plan(layer, {.clamp = clamp}, random.one_in(2)), {x}}, reference(x, layer, clamp), random);
  }
}

TEST_CASE("fully_connected: bad arguments") {
  Constant wrong(Data(plain({1, 1, 5, 3}), std::vector(15, 0.0)));
  check_refused(fully_connected(wrong.weights(lw::WeightOrder::io), {}, {}), {plain({2, 5, 1, 1})},
                {plain({2, 3, 1, 1})}, "fully_connected: weights shape [1, 1, 5, 3] has rank 4; expected 2");
  Layer layer(Data(plain({3, 5}), std::vector(15, 0.0)));
  layer.float_bias = {1, 2, 3};
  CHECK(plan(layer, {}, true)({plain({2, 5, 1, 1})}, {plain({2, 3})}).refusal.empty());
  check_refused(plan(layer), {plain({2, 5, 1, 1})}, {plain({2, 3, 1, 1})}, "expected [2, 3]");
  check_refused(plan(layer), {plain({5})}, {plain({3})}, "expected at least 2");
  check_refused(plan(layer), {plain({2, 4})}, {plain({2, 3})}, "have 5 inputs; expected 4");
  check_refused(plan(layer, {lw::FlattenedFrom::nchw}), {plain({2, 5})}, {plain({2, 3})}, "is not an image");
  layer.float_bias.clear();
  layer.int32_bias = {1, 2, 3};
  check_refused(plan(layer), {plain({2, 5})}, {plain({2, 3})}, "bias is int32; expected float32");
  layer.int32_bias.clear();
  layer.weights.stored[3] = not_a_number;
  check_throws([&] { plan(layer)({plain({2, 5}, Dtype::qasymm8)}, {plain({2, 3}, Dtype::qasymm8)}); },
               "a weight to be quantised is");
}

TEST_CASE("fully_connected: the last axis of any rank") {
  Random random(3);
  for (const lw::Shape& shape : {lw::Shape{5}, lw::Shape{2, 3, 5}, lw::Shape{2, 1, 2, 3, 5}}) {
    const Data x = random.data(plain(shape));
    Layer layer(x, {7, 5}, random);
    Expected y = reference({plain({shape.elements() / 5, 5}), x.stored}, layer);
    y.shape = shape;
    y.shape[shape.rank() - 1] = 7;
    check({plan(layer, {.last_axis = true}), {x}}, y);
    check_refused(plan(layer, {.last_axis = true}), {plain({})}, {y}, "expected at least 1");
    check_refused(plan(layer, {lw::FlattenedFrom::nchw, {}, true}), {x}, {y}, "are both set");
  }
}

Planner dynamic_plan(Layer& layer, lw::Clamp clamp = {}) {
  return layer_planner<lw::DynamicFullyConnectedSpec>(layer.weights_in(lw::WeightOrder::io, {1, 0}), layer.bias(),
                                                      {.clamp = clamp, .last_axis = true});
}

TEST_CASE("dynamic_fully_connected: each input moves by at most half a step, and not at all if it is on one") {
  Random random(4);
  for (int trial = 0; trial < 100; ++trial) {
    const std::size_t rows = trial < 2 ? 125 : random.size(0, 14), outputs = trial < 2 ? 270 : random.length();
    const std::size_t depth = trial < 2 ? 6 : random.length();
    Layer layer(random.weights({outputs, depth}, random.pick({Dtype::qasymm8, Dtype::qasymm8_signed})));
    for (std::size_t o = 0; trial % 3 != 0 && o < outputs; ++o) {
      layer.scales.push_back(random.uniform(0.01, 0.1));
      layer.float_bias.push_back(random.uniform(-9, 9));
    }
    const bool on_steps = trial % 2 == 0 && depth >= 2;
    Data x = random.data(plain({rows, depth}), 0, 255);
    std::vector<double> steps(rows);
    for (std::size_t r = 0; r < rows; ++r) {
      const std::span<double> row = std::span(x.stored).subspan(r * depth, depth);
      const double unit = random.pick({0.0, 0x1p-20, 0.125, 64.0}), zero = random.pick({0, 3, 128, 255});
      double low = 0, high = 0;
      for (std::size_t k = 0; k < depth; ++k) {
        if (on_steps) row[k] = k < 2 ? 255.0 * static_cast<double>(k) : std::round(row[k]);
        row[k] = static_cast<float>((row[k] - zero) * unit);
        low = std::min(low, row[k]);
        high = std::max(high, row[k]);
      }
      steps[r] = on_steps ? 0 : (high - low) / 255;
    }
    const lw::Clamp clamp = random.one_in(3) ? lw::Clamp::relu() : lw::Clamp{};
    Expected y = reference(x, layer, clamp);
    const std::vector<double> weights = layer.real_weights(x);
    for (std::size_t i = 0; i < rows * outputs * depth; ++i)
      y.sizes[i / depth] += 0.501 * steps[i / weights.size()] * std::abs(weights[i % weights.size()]) / y.tolerance;
    CAPTURE(trial);
    check({dynamic_plan(layer, clamp), {x}}, y);
  }
}

TEST_CASE("dynamic_fully_connected: a row that is not finite gives NaN, and spoils no other", "[nonfinite]") {
  Layer layer(filled(2, Dtype::qasymm8_signed, 2));
  check({dynamic_plan(layer), {Data(plain({3, 2}), {1, not_a_number, 255, 1, -infinity, 0})}},
        Expected(plain({3, 1}), {not_a_number, 512, not_a_number}));
}

TEST_CASE("dynamic_fully_connected: bad arguments") {
  Layer floats(filled(2, Dtype::f32, 2)), bytes(filled(2, Dtype::qasymm8, 2));
  check_refused(dynamic_plan(floats), {plain({2})}, {plain({1})}, "weights are not 8-bit");
  check_refused(dynamic_plan(bytes), {plain({2}, Dtype::qasymm8)}, {plain({1})}, "input is QASYMM8; expected F32");
}

}  // namespace
}  // namespace test
