#include "lanewise/spec/depthwise_conv2d.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "harness/check.hpp"
#include "harness/layer.hpp"

namespace test {
namespace {

constexpr auto& depthwise_conv2d = layer_planner<lw::DepthwiseConv2dSpec>;

Planner plan(Layer& layer, const Sliding& options, bool tflite_order = false) {
  const lw::Weights weights = tflite_order ? layer.weights_in(lw::WeightOrder::ihwo, {1, 2, 3, 0})
                                           : layer.weights_in(lw::WeightOrder::oihw, {0, 1, 2, 3});
  return depthwise_conv2d(weights, layer.bias(), {options.stride, options.dilation, options.padding, options.clamp});
}

bool check_random(const lw::Shape& input, const lw::Shape& filter, Sliding options, Dtype dtype, Random& random) {
  const Data x = random.data(input, Layout::nchw, dtype);
  Layer layer(x, filter, random);
  options.groups = static_cast<int>(input[1]);
  INFO("weights: " << layer.weights.describe());
  return check_or_refused({plan(layer, options, random.one_in(2)), {x}}, convolve(x, layer, options), random);
}

TEST_CASE("depthwise_conv2d: output channel c * m + j reads input channel c") {
  Layer layer(Data(plain({4, 1, 1, 1}), {1, 2, 3, 4}));
  check({plan(layer, {}, true), {Data(image({1, 2, 1, 1}), {1, 10})}},
        Expected(image({1, 4, 1, 1}), {1, 2, 30, 40}).exactly());
}

TEST_CASE("depthwise_conv2d: QS16 sums do not wrap, and cancel exactly") {
  for (const int weight : {-32768, 32767}) {
    Layer layer(Data(plain({1, 1, 31, 31}, Dtype::qs16), std::vector<double>(961, weight)));
    layer.int64_bias = {std::int64_t{961} * 32768 * weight + 7};
    const Data x(image({1, 1, 31, 31}, Dtype::qs16), std::vector(961, -32768.0));
    check({plan(layer, {}), {x}}, Expected(x.with_shape({1, 1, 1, 1}), {7}).exactly());
  }
}

TEST_CASE("depthwise_conv2d: layers of several bands, and of no channels") {
  Random random(1);
  CHECK(check_random({1, 17, 21, 130}, {34, 1, 3, 3}, {.stride = {2, 2}, .padding = lw::Padding::same()}, Dtype::f32,
                     random));
  for (const Dtype dtype : {Dtype::f32, Dtype::qs16, Dtype::qasymm8}) {
    CHECK(check_random({2, 67, 5, 29}, {134, 1, 3, 3}, {.padding = lw::Padding::same()}, dtype, random));
    CHECK(check_random({1, 131, 4, 9}, {131, 1, 5, 5}, {.padding = lw::Padding::same()}, dtype, random));
  }
  Layer none(Data(plain({0, 1, 1, 1}), {}));
  check({plan(none, {}), {Data(image({1, 0, 2, 2}), {})}}, Expected(image({1, 0, 2, 2})));
}

TEST_CASE("depthwise_conv2d: square windows") {
  Random random(5);
  for (const Dtype dtype : {Dtype::f32, Dtype::qasymm8, Dtype::qasymm8_signed}) {
    for (int trial = 0; trial < 48; ++trial) {
      const int taps = 3 + trial % 3 * 2, stride = 1 + trial % 2;
      const auto pad = [&] { return random.pick({0, 1, taps / 2, taps / 2, taps + 1}); };
      const lw::Padding padding{pad(), pad(), pad(), pad()};
      const lw::Shape input{random.size(1, 2), random.pick({1, 3, 8, 12, 16, 17, 32, 40}),
                            random.size(std::max(taps - padding.top - padding.bottom, 1), 9),
                            random.size(std::max(taps - padding.left - padding.right, 1), 11)};
      const lw::Clamp clamp = random.one_in(3) ? lw::Clamp{-30, 55.5F} : lw::Clamp{};
      CAPTURE(trial);
      CHECK(check_random(input, {input[1] * random.pick({1U, 1U, 1U, 2U}), 1, taps, taps},
                         {.stride = lw::Size2d::square(stride), .padding = padding, .clamp = clamp}, dtype, random));
    }
    // Threads share out the channels of small images.
    CHECK(check_random({1, 176, 7, 7}, {176, 1, 3, 3}, {.padding = lw::Padding::same()}, dtype, random));
    CHECK(check_random({2, 128, 3, 4}, {128, 1, 5, 5}, {.padding = lw::Padding::same()}, dtype, random));
  }
}

TEST_CASE("depthwise_conv2d: a large window of one value does not drift") {
  Layer layer(Data(plain({2, 1, 63, 63}), std::vector(2 * 63 * 63, 0.3)));
  const Data x(image({1, 2, 63, 64}), std::vector(2 * 63 * 64, 0.1));
  check({plan(layer, {}), {x}}, *convolve(x, layer, {.groups = 2}));
  Random random(3);
  CHECK(check_random({1, 19, 12, 20}, {19, 1, 13, 13}, {.padding = lw::Padding::same()}, Dtype::f32, random));
}

TEST_CASE("depthwise_conv2d: huge dilations, strides and multipliers need little memory") {
  Random random(4);
  for (const Dtype dtype : {Dtype::f32, Dtype::qasymm8}) {
    for (auto [input, options] : extreme_slidings()) {
      const Data x = random.data(input, Layout::nchw, dtype);
      Layer layer(x, {input[1] * (input[2] > 100 ? 40 : 1), 1, 3, 3}, random);
      options.groups = static_cast<int>(input[1]);
      const Expected y = random.fit(*convolve(x, layer, options));
      CHECK(plan(layer, options)({x}, {y}).workspace_size(1) < 1 << 20);
      check({plan(layer, options), {x}}, y);
    }
  }
}

TEST_CASE("depthwise_conv2d: sweep") {
  Random random(2);
  int accepted = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const lw::Shape input{random.one_in(30) ? 0 : random.size(1, 2),
                          random.one_in(2) ? random.size(1, 5) : random.size(15, 35), random.size(1, 5),
                          random.size(0, random.one_in(3) ? 70 : 17)};
    const lw::Shape filter{input[1] * random.pick({1U, 1U, 1U, 2U, 3U}), 1, random.size(1, 3),
                           random.pick({1, 2, 3, 3, 3, 5})};
    CAPTURE(trial);
    const Sliding options = draw_sliding(random);
    if (check_random(input, filter, options, random.dtype(), random)) ++accepted;
  }
  CHECK(accepted > 180);
}

TEST_CASE("depthwise_conv2d: bad arguments") {
  Layer layer(Data(plain({3, 1, 1, 1}), {1, 2, 3})), dense(Data(plain({1, 2, 1, 1}), {1, 2}));
  const Desc x = image({1, 2, 4, 4});
  check_refused(plan(layer, {}), {x}, {x},
                "depthwise_conv2d: weights have 3 output channels; expected a multiple of the input's 2");
  check_refused(plan(dense, {}), {x}, {x}, "have 2 input channels; expected 1");
}

}  // namespace
}  // namespace test
