#include "lanewise/spec/conv2d.hpp"

#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <utility>
#include <vector>

#include "harness/check.hpp"
#include "harness/layer.hpp"

namespace test {
namespace {

constexpr auto& conv2d = layer_planner<lw::Conv2dSpec>;

using Order = lw::WeightOrder;

Planner plan(Layer& layer, const Sliding& options, Order order = Order::oihw) {
  const lw::Index axes = order == Order::oihw   ? lw::Index{0, 1, 2, 3}
                         : order == Order::ohwi ? lw::Index{0, 2, 3, 1}
                                                : lw::Index{2, 3, 1, 0};
  return conv2d(layer.weights_in(order, axes), layer.bias(),
                {options.stride, options.dilation, options.padding, options.groups, options.clamp});
}

bool check_random(const lw::Shape& input, const lw::Shape& filter, const Sliding& options, Dtype dtype,
                  Random& random) {
  const Data x = random.data(input, Layout::nchw, dtype);
  Layer layer(x, filter, random);
  INFO("weights: " << layer.weights.describe());
  return check_or_refused({plan(layer, options, random.pick({Order::oihw, Order::ohwi, Order::hwio})), {x}},
                          convolve(x, layer, options), random);
}

TEST_CASE("conv2d: SAME puts the odd column on the right, and the kernel is not flipped") {
  Layer layer(Data(plain({1, 1, 1, 3}), {100, 10, 1}));
  const Data x(image({1, 1, 1, 6}), {1, 2, 3, 4, 5, 6});
  const Desc y = image({1, 1, 1, 3});
  check({plan(layer, {.stride = {1, 2}, .padding = lw::Padding::same()}), {x}}, Expected(y, {123, 345, 560}).exactly());
  check({plan(layer, {.stride = {1, 2}, .padding = lw::Padding::same_lower()}), {x}},
        Expected(y, {12, 234, 456}).exactly());
  check({plan(layer, {.stride = {1, 2}, .padding = {.left = 1, .right = 1}}), {x}},
        Expected(y, {12, 234, 456}).exactly());
}

TEST_CASE("conv2d: padding is real 0, whatever the zero points") {
  Layer layer(Data(plain({1, 1, 1, 3}, Dtype::qasymm8, {1, 200}), {255, 0, 201}));
  const Data x(image({1, 1, 1, 1}, Dtype::qasymm8, {1, 77}), {76});
  check({plan(layer, {.padding = lw::Padding::same()}), {x}},
        Expected(image({1, 1, 1, 1}, Dtype::qasymm8), {200}).exactly());
}

TEST_CASE("conv2d: layers of several bands") {
  Random random(1);
  for (const Dtype dtype : {Dtype::f32, Dtype::qs16, Dtype::qasymm8, Dtype::qasymm8_signed}) {
    CHECK(
        check_random({2, 3, 70, 65}, {3, 3, 3, 3}, {.stride = {2, 1}, .padding = lw::Padding::same()}, dtype, random));
    CHECK(check_random({1, 8, 45, 47}, {18, 8, 1, 1}, {}, dtype, random));
    CHECK(check_random({1, 70, 3, 5}, {20, 70, 3, 3}, {.padding = lw::Padding::all(1)}, dtype, random));
  }
}

TEST_CASE("conv2d: huge dilations, strides, paddings and rows need little memory") {
  Random random(5);
  for (const Dtype dtype : {Dtype::f32, Dtype::qs16, Dtype::qasymm8_signed}) {
    for (const auto& [input, options] : extreme_slidings()) {
      const Data x = random.data(input, Layout::nchw, dtype);
      Layer layer(x, {2, input[1], 3, 3}, random);
      const Expected y = random.fit(*convolve(x, layer, options));
      CHECK(plan(layer, options)({x}, {y}).workspace_size(1) < 1 << 20);
      check({plan(layer, options), {x}}, y);
    }
  }
}

TEST_CASE("conv2d: the workspace does not grow with a very wide row") {
  Layer layer(Data(plain({1, 1, 1, 2}, Dtype::qasymm8_signed), {1, 2}));
  const Desc x = image({1, 1, 1, 100000000}, Dtype::qasymm8_signed);
  CHECK(plan(layer, {.padding = lw::Padding::same()})({x}, {x}).workspace_size(1) < 1 << 16);
}

TEST_CASE("conv2d: a huge window over no channels gives the bias") {
  Layer layer(Data(plain({1, 0, 8000, 8000}), {}));
  layer.float_bias = {3};
  check({plan(layer, {.dilation = {1, 2}, .padding = lw::Padding::same()}), {Data(image({1, 0, 1, 2}), {})}},
        Expected(image({1, 1, 1, 2}), {3, 3}).exactly());
}

TEST_CASE("conv2d: layers that suit Winograd") {
  Random random(3);
  for (int trial = 0; trial < 24; ++trial) {
    const std::size_t inputs = random.size(16, 35), longer = random.size(8, trial % 4 == 0 ? 120 : 14),
                      shorter = random.size(8, 11);
    const Sliding options{
        .padding = {random.between(0, 3), random.between(0, 2), random.between(0, 3), random.between(0, 2)},
        .clamp = trial % 2 == 0 ? lw::Clamp{} : lw::Clamp::relu6()};
    const lw::Shape input =
        trial % 8 == 0 ? lw::Shape{1, inputs, longer, shorter} : lw::Shape{random.size(1, 2), inputs, shorter, longer};
    CHECK(check_random(input, {random.size(16, longer > 14 ? 20 : 140), inputs, 3, 3}, options, Dtype::f32, random));
  }
}

// Checks an 8-bit layer, and that it gives the same bytes without Winograd's method.
void check_same_as_direct(Layer& layer, const Data& x, const Sliding& options, Random& random) {
  const Expected y = random.fit(*convolve(x, layer, options));
  check({plan(layer, options), {x}}, y);
  const Data quick = run({plan(layer, options), {x}}, {y})[0];
  const Planner direct = conv2d(layer.weights_in(Order::oihw, {0, 1, 2, 3}), layer.bias(),
                                {.padding = options.padding, .clamp = options.clamp, .winograd = false});
  const bool same = quick.stored == run({direct, {x}}, {y})[0].stored;
  CHECK(same);
}

TEST_CASE("conv2d: Winograd in integers gives the direct method's bytes") {
  Random random(13);
  for (const auto& [input, outputs] : {std::pair<lw::Shape, std::size_t>{{2, 33, 12, 13}, 35},
                                       {{1, 48, 4, 6}, 40},
                                       {{1, 65, 7, 8}, 17},
                                       {{1, 32, 50, 11}, 16},
                                       {{1, 64, 20, 20}, 32},
                                       {{1, 24, 4, 310}, 18}}) {
    for (const Dtype dtype : {Dtype::qasymm8, random.pick({Dtype::qasymm8_signed, Dtype::qs8})}) {
      const Data x = random.data(input, Layout::nchw, dtype);
      Layer layer(x, {outputs, input[1], 3, 3}, random);
      check_same_as_direct(layer, x,
                           {.padding = {1, 1, random.between(0, 3), random.between(0, 1)},
                            .clamp = random.one_in(3) ? lw::Clamp::relu() : lw::Clamp{}},
                           random);
    }
  }
}

TEST_CASE("conv2d: Winograd in integers holds with every value at its extreme") {
  Random random(14);
  // With weights of 255, sums over 114 channels just fit large tiles, and those over 1,827 just fit small ones.
  for (const std::size_t channels : {114U, 115U, 1827U, 1828U}) {
    for (const int zero : {0, 255}) {
      const std::size_t side = channels < 1000 ? 8 : 6;
      Data x = random.data(image({1, channels, side, side}, Dtype::qasymm8, {1, 255 - zero}), zero, zero);
      Layer layer(random.data(plain({8, channels, 3, 3}, Dtype::qasymm8, {1, zero}), 255 - zero, 255 - zero));
      CAPTURE(channels, zero);
      check_same_as_direct(layer, x, {.padding = lw::Padding::same()}, random);
      // Each transformed input is largest for some pattern of the two extremes.
      for (std::size_t i = 0; channels < 1000 && i < x.stored.size(); ++i)
        x.stored[i] = ((i / (side * side) >> i % 4) + (i / (side * side) >> (3 + i / side % 4))) % 2 == 0 ? 0 : 255;
      if (channels < 1000) check_same_as_direct(layer, x, {.padding = lw::Padding::same()}, random);
    }
  }
}

Planner plan_large_tiles(Layer& layer, const Sliding& options) {
  return conv2d(
      layer.weights_in(Order::oihw, {0, 1, 2, 3}), layer.bias(),
      {.dilation = options.dilation, .padding = options.padding, .clamp = options.clamp, .large_tiles = true});
}

TEST_CASE("conv2d: large tiles keep the usual bound where neighbouring values are of like size") {
  Random random(6);
  for (const auto& [input, outputs] : {std::pair<lw::Shape, std::size_t>{{1, 16, 20, 16}, 16},
                                       {{2, 19, 20, 21}, 17},
                                       {{1, 17, 19, 22}, 69},
                                       {{1, 67, 20, 19}, 16},
                                       {{1, 16, 90, 15}, 20},
                                       {{1, 16, 8, 300}, 16}}) {
    const Data x = random.data(image(input), -8, 8);
    Layer layer(x, {outputs, input[1], 3, 3}, random);
    const Sliding options{.padding = {1, random.between(0, 1), 1, 1},
                          .clamp = random.one_in(2) ? lw::Clamp{} : lw::Clamp::relu()};
    check({plan_large_tiles(layer, options), {x}}, *convolve(x, layer, options));
  }
}

TEST_CASE("conv2d: Winograd along a row or a column") {
  Random random(15);
  for (const std::size_t taps : {3U, 4U, 5U, 7U}) {
    for (const bool upright : {false, true}) {
      const Data x = random.data(image({1, 64 + taps % 2 * 3, random.size(8, 9), random.size(8, 9)}), -8, 8);
      Layer layer(random.data(plain({64 + taps % 3, x.shape[1], upright ? taps : 1, upright ? 1 : taps}), -1, 1));
      const Sliding options{.dilation = lw::Size2d::square(taps == 4 ? 2 : 1), .padding = lw::Padding::same()};
      check({plan_large_tiles(layer, options), {x}}, *convolve(x, layer, options));
    }
  }
}

// Plants each outlier at every place in a tile, and at the image's corners. Each output has the usual bound.
void check_outliers(std::initializer_list<double> outliers) {
  constexpr std::size_t channels = 17, height = 19, width = 18;
  const Sliding options{.padding = lw::Padding::same()};
  Random random(7);
  Layer layer(random.data(plain({channels, channels, 3, 3}), -1, 1));
  for (std::size_t i = 0; i < layer.weights.stored.size(); i += 4) layer.weights.stored[i] = 0;
  for (const double outlier : outliers) {
    for (std::size_t place = 0; place < 4; ++place) {
      Data x = random.data(image({1, channels, height, width}), -2, 2);
      const std::size_t pixels[] = {0, (4 + place) * width + 4, 9 * width + 10 + place, height * width - 1};
      for (const std::size_t pixel : pixels) x.stored[random.size(0, channels - 1) * height * width + pixel] = outlier;
      CAPTURE(outlier, place);
      const Expected y = *convolve(x, layer, options);
      check({plan(layer, options), {x}}, y);
      check({plan_large_tiles(layer, options), {x}}, y);
    }
  }
}

TEST_CASE("conv2d: Winograd keeps a huge value from the outputs that give it no weight") {
  check_outliers({-1e9, 3e38});
}

TEST_CASE("conv2d: Winograd keeps NaN and infinity as they are, in their own windows", "[nonfinite]") {
  check_outliers({not_a_number, infinity});
}

TEST_CASE("conv2d: Winograd does not overflow where the sums do not") {
  Random random(8);
  Layer layer(random.data(plain({16, 16, 3, 3}), -1e-3, 1e-3));
  const Data x = random.data(image({1, 16, 20, 20}), 2e38, 3e38);
  check({plan(layer, {}), {x}}, *convolve(x, layer, {}));
  check({plan_large_tiles(layer, {}), {x}}, *convolve(x, layer, {}));
}

TEST_CASE("conv2d: with Winograd, a window of zeros gives exactly the bias") {
  Random random(9);
  Layer layer(random.data(plain({70, 16, 3, 3}), -1, 1));
  Data x = random.data(image({1, 16, 21, 22}), -2, 2);
  for (std::size_t i = 0; i < x.stored.size(); ++i) {
    if (i % 22 >= 6 && i % 22 < 17 && i / 22 % 21 >= 5 && i / 22 % 21 < 8) x.stored[i] = 0;
  }
  // With no bias, the terms of such a window have a size of 0, and so no tolerance.
  for (const int padding : {1, 2, 3}) {
    const Sliding options{.padding = lw::Padding::all(padding)};
    const Expected y = *convolve(x, layer, options);
    check({plan(layer, options), {x}}, y);
    check({plan_large_tiles(layer, options), {x}}, y);
  }
}

// Each output has the usual bound, so one whose terms are all 0 must be exactly 0.
void check_both_tiles(Layer& layer, const Data& x) {
  const Sliding options{.padding = lw::Padding::same()};
  const Expected y = *convolve(x, layer, options);
  check({plan(layer, options), {x}}, y);
  check({plan_large_tiles(layer, options), {x}}, y);
}

TEST_CASE("conv2d: with Winograd, a channel of large values and small weights hides nothing in the others") {
  constexpr std::size_t channels = 17, side = 20;
  Random random(11);
  for (const double weight : {0.0, 0x1p-30}) {
    for (const std::size_t large : {0U, 16U}) {
      Layer layer(random.data(plain({16, channels, 3, 3}), -1, 1));
      for (std::size_t i = 0; i < layer.weights.stored.size(); ++i) {
        if (i / 9 % channels == large) layer.weights.stored[i] *= weight;
      }
      Data x = random.data(image({1, channels, side, side}), -2, 2);
      for (std::size_t i = 0; i < x.stored.size(); ++i) {
        if (i / (side * side) == large) x.stored[i] = 0x1p30;
        else if (i % side >= 13 && i % side < 17) x.stored[i] = 0;
      }
      x.stored[(3 * side + 10) * side + 6] = -0x1p30;
      CAPTURE(weight, large);
      check_both_tiles(layer, x);
      // The transforms would overflow on these, whatever their weights.
      std::fill_n(&x.stored[large * side * side], side * side, 0x1p127);
      check_both_tiles(layer, x);
    }
  }
}

TEST_CASE("conv2d: a filter that reads only zeros gives exactly 0, whatever the other filters read") {
  constexpr std::size_t channels = 16, side = 20;
  Random random(12);
  // The first channels are masks with a hole. The first filter keeps only the weights that `reads` names.
  const auto check_filter = [&](std::size_t masks, auto reads) {
    Layer layer(random.data(plain({16, channels, 3, 3}), 0.1, 1));
    for (std::size_t i = 0; i < 9 * channels; ++i) {
      if (!reads(i / 9, i % 9)) layer.weights.stored[i] = 0;
    }
    Data x = random.data(image({1, channels, side, side}), 0.5, 1);
    for (std::size_t i = 0; i < masks * side * side; ++i) {
      if (i % side >= 7 && i % side < 14 && i / side % side >= 5 && i / side % side < 11) x.stored[i] = 0;
    }
    CAPTURE(masks);
    check_both_tiles(layer, x);
  };
  check_filter(1, [](std::size_t channel, std::size_t) { return channel == 0; });
  check_filter(15, [](std::size_t channel, std::size_t) { return channel < 15; });
  check_filter(4, [](std::size_t channel, std::size_t tap) { return channel < 4 && tap != channel; });
  // At the image's first pixel, a causal filter reads only padding.
  check_filter(0, [](std::size_t, std::size_t tap) { return tap < 4; });
}

TEST_CASE("conv2d: filters of equal or whole-number weights count exactly") {
  Random random(10);
  Data x = random.data(image({1, 16, 20, 20}), 900, 1000);
  for (double& value : x.stored) value = std::floor(value);
  for (const int kind : {0, 1, 2}) {
    Layer layer(random.data(plain({16, 16, 3, 3}), -100, 100));
    for (double& weight : layer.weights.stored)
      weight = kind == 0 ? 1 : kind == 1 ? std::floor(weight) : random.pick({1, 2, 4}) / 16.0;
    check({plan_large_tiles(layer, {}), {x}}, convolve(x, layer, {})->exactly());
  }
}

TEST_CASE("conv2d: the zeros of a block spread no NaN, but a pixel's own zeros do", "[nonfinite]") {
  // The filter {1, 0, 2} for two adjacent pixels.
  Layer layer(Data(plain({2, 1, 1, 4}), {1, 0, 2, 0, 0, 1, 0, 2}));
  const auto blocked = [&](lw::Size2d block) {
    return conv2d(layer.weights_in(Order::oihw, {0, 1, 2, 3}), {}, {.stride = {1, 2}, .block = block});
  };
  const Data x(image({1, 1, 1, 8}), {1, 2, 3, infinity, 5, 6, 7, 8});
  const Desc y = image({1, 2, 1, 3});
  check({blocked({1, 2}), {x}}, Expected(y, {7, not_a_number, 19, infinity, infinity, 22}));
  check_refused(blocked({2, 1}), {x}, {y}, "block is 2; expected a divisor of the stride");
  check_refused(blocked({1, 0}), {x}, {y}, "block is 0");
}

TEST_CASE("conv2d: without Winograd, a large value under a weight of 0 does not disturb its neighbours") {
  Layer layer(Data(plain({16, 16, 3, 3}), std::vector<double>(std::size_t{16} * 16 * 9)));
  for (std::size_t channel = 0; channel < 16; ++channel) layer.weights.stored[channel * 17 * 9 + 4] = 1;
  Random random(4);
  Data x = random.data(image({1, 16, 8, 8}));
  x.stored[27] = 0x1p100;
  const Planner exact =
      conv2d(layer.weights_in(Order::oihw, {0, 1, 2, 3}), {}, {.padding = lw::Padding::same(), .winograd = false});
  check({exact, {x}}, Expected(x, x.stored).exactly());
}

TEST_CASE("conv2d: sweep") {
  Random random(2);
  int accepted = 0;
  for (int trial = 0; trial < 400; ++trial) {
    Sliding options = draw_sliding(random);
    const std::size_t groups = random.pick({1U, 1U, 1U, 2U, 3U});
    options.groups = static_cast<int>(groups) + (random.one_in(30) ? random.pick({-1, 1}) : 0);
    lw::Shape input{random.one_in(30) ? 0 : random.size(1, 2), random.size(1, 4), random.size(1, 6), random.size(1, 6)};
    lw::Shape filter{random.size(1, 3), 0, random.size(1, 3), random.size(1, 3)};
    if (random.one_in(4)) filter[2] = filter[3] = 1;
    if (random.one_in(2)) filter[0] = random.length();
    else input[random.size(1, 3)] = random.length();
    filter[0] *= groups;
    filter[1] = input[1];
    input[1] *= groups;
    if (input[1] == 0) options.groups = static_cast<int>(groups);
    CAPTURE(trial);
    if (check_random(input, filter, options, random.dtype(), random)) ++accepted;
  }
  CHECK(accepted > 250);
}

TEST_CASE("conv2d: bad arguments") {
  Layer layer(Data(plain({2, 1, 1, 2}), {1, 2, 3, 4}));
  const Desc x = image({1, 1, 4, 4}), y = image({1, 2, 4, 3});
  check_refused(plan(layer, {}), {x}, {x}, "conv2d: output shape is [1, 1, 4, 4]; expected [1, 2, 4, 3]");
  check_refused(plan(layer, {}), {image({1, 3, 4, 4})}, {y}, "in order oihw have 1 input channels; expected 3");
  check_refused(plan(layer, {.dilation = {1, 4}}), {x}, {y}, "window width spans 5");
  check_refused(plan(layer, {.padding = lw::Padding::all(2147483647)}), {x}, {y}, "overflows");
  check_refused(conv2d({}, {}, {}), {x}, {y}, "weights are missing");
  layer.float_bias = {1, 2, 3};
  check_refused(plan(layer, {}), {x}, {y}, "bias shape is [3]; expected [2]");
}

}  // namespace
}  // namespace test
