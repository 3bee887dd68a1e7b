#include "lanewise/spec/conv_transpose2d.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "harness/check.hpp"
#include "harness/layer.hpp"

namespace test {
namespace {

using Options = lw::ConvTranspose2dOptions;
using Order = lw::WeightOrder;

// A layer's weights are OIHW, with one group's inputs.
Planner plan(Layer& layer, const Options& options, Order order = Order::iohw) {
  const auto planner = layer_planner<lw::ConvTranspose2dSpec>;
  if (order == Order::ohwi) return planner(layer.weights_in(order, {0, 2, 3, 1}), layer.bias(), options);
  const lw::Shape filter = layer.weights.shape;
  const auto groups = static_cast<std::size_t>(options.groups);
  Layer stacked = layer;
  stacked.weights.shape = {groups, filter[0] / groups, filter[1], filter[2] * filter[3]};
  stacked.weights = stacked.weights.transposed({0, 2, 1, 3});
  stacked.weights.shape = {groups * filter[1], filter[0] / groups, filter[2], filter[3]};
  return planner(stacked.weights_in(order, order == Order::iohw ? lw::Index{0, 1, 2, 3} : lw::Index{2, 3, 1, 0}),
                 stacked.bias(), options);
}

struct Axis {
  Axis(std::size_t input, std::size_t taps, int stride, int dilation, int cut_before, int cut_after, int extra,
       const lw::Padding& rule)
      : before(cut_before), stride_(stride), dilation_(dilation) {
    const int whole = (static_cast<int>(input) - 1) * stride + (static_cast<int>(taps) - 1) * dilation + 1 + extra;
    size = rule.automatic ? static_cast<int>(input) * stride : whole - before - cut_after;
    if (rule.automatic) before = std::max(0, (whole - size + (rule.lower ? 1 : 0)) / 2);
    if (input == 0 || stride < 1 || dilation < 1) size = 0;
  }

  // The output that a tap of an input lands on, or -1.
  int landing(std::size_t input, std::size_t tap) const {
    const int at = static_cast<int>(input) * stride_ + static_cast<int>(tap) * dilation_ - before;
    return at >= 0 && at < size ? at : -1;
  }

  int before, size = 0;

 private:
  int stride_, dilation_;
};

// Each input adds its filters to the output.
std::optional<Expected> reference(const Data& x, const Layer& layer, const Options& options) {
  const lw::Shape& filter = layer.weights.shape;
  const auto& [stride, dilation, pad, extra, groups, clamp] = options;
  const Axis rows(x.shape[2], filter[2], stride.height, dilation.height, pad.top, pad.bottom, extra.height, pad);
  const Axis columns(x.shape[3], filter[3], stride.width, dilation.width, pad.left, pad.right, extra.width, pad);
  if (rows.size < 1 || columns.size < 1) return std::nullopt;

  Expected y(x.with_shape({x.shape[0], filter[0], rows.size, columns.size}));
  for (std::size_t i = 0, count = y.shape.elements(); i < count; ++i)
    y.add(layer.real_bias(x, i / (y.shape[2] * y.shape[3]) % filter[0]));
  const std::vector<double> weights = layer.real_weights(x);
  for (std::size_t w = 0; w < weights.size(); ++w) {
    const lw::Index tap = index_of(w, filter);
    const std::size_t channel = tap[0] / (filter[0] / static_cast<std::size_t>(groups)) * filter[1] + tap[1];
    for (std::size_t i = 0; i < x.shape[0] * x.shape[2]; ++i) {
      const std::size_t image = i / x.shape[2], from = i % x.shape[2];
      const int row = rows.landing(from, tap[2]);
      for (std::size_t j = 0; row >= 0 && j < x.shape[3]; ++j) {
        const int column = columns.landing(j, tap[3]);
        if (column < 0) continue;
        const std::size_t at = (image * filter[0] + tap[0]) * y.shape[2] * y.shape[3] +
                               static_cast<std::size_t>(row * columns.size + column);
        const double term = weights[w] * x.real(image, channel, from, j);
        y.values[at] += term;
        y.sizes[at] += std::abs(term);
      }
    }
  }
  return y.clamp(clamp.min, clamp.max);
}

bool check_random(const lw::Shape& input, const lw::Shape& filter, const Options& options, Dtype dtype,
                  Random& random) {
  const Data x = random.data(input, Layout::nchw, dtype);
  Layer layer(x, filter, random);
  INFO("weights: " << layer.weights.describe());
  return check_or_refused({plan(layer, options, random.pick({Order::iohw, Order::ohwi, Order::hwoi})), {x}},
                          reference(x, layer, options), random);
}

TEST_CASE("conv_transpose2d: padding cuts the result, or extends it with the bias") {
  Layer layer(Data(plain({1, 1, 1, 3}), {1, 10, 100}));
  layer.float_bias = {0.5};
  const Data x(image({1, 1, 1, 2}), {1, 2});
  const auto gives = [&](const lw::Padding& padding, int extra, std::vector<double> values) {
    for (double& value : values) value += 0.5;
    check({plan(layer, {.stride = {1, 2}, .padding = padding, .output_padding = {0, extra}}), {x}},
          Expected(image({1, 1, 1, values.size()}), values).exactly());
  };
  gives({}, 0, {1, 10, 102, 20, 200});
  gives({.left = 1, .right = 1}, 1, {10, 102, 20, 200});
  gives({.left = -1, .right = 2}, 0, {0, 1, 10, 102});
  gives(lw::Padding::same(), 0, {1, 10, 102, 20});
  gives(lw::Padding::same_lower(), 0, {10, 102, 20, 200});
}

TEST_CASE("conv_transpose2d: several bands and slices") {
  Random random(1);
  const Options doubling{.stride = {2, 2}, .padding = lw::Padding::all(1)};
  for (const Dtype dtype : {Dtype::f32, Dtype::qs16, Dtype::qasymm8, Dtype::qasymm8_signed}) {
    CHECK(check_random({1, 3, 37, 30}, {2, 3, 4, 4}, doubling, dtype, random));
    CHECK(check_random({2, 5, 3, 4}, {70, 5, 3, 3}, doubling, dtype, random));
    CHECK(check_random({2, 6, 5, 15}, {37, 6, 2, 2}, {.stride = {2, 2}}, dtype, random));
    CHECK(check_random({1, 6, 2, 3}, {3, 6, 2, 4}, {.stride = {3, 4}}, dtype, random));
    CHECK(check_random({1, 2, 1, 700}, {3, 2, 1, 7}, {.stride = {1, 3}}, dtype, random));
    CHECK(check_random({1, 3, 30, 20}, {3, 1, 4, 4}, {.stride = {2, 2}, .groups = 3}, dtype, random));
    CHECK(check_random({1, 10, 2, 3}, {135, 2, 2, 1}, {.stride = {3, 2}, .groups = 5}, dtype, random));
  }
}

TEST_CASE("conv_transpose2d: sweep") {
  Random random(2);
  int accepted = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const Sliding sliding = draw_sliding(random);
    const bool depthwise = random.one_in(5);
    const std::size_t groups = depthwise ? random.size(2, 20) : random.pick({1U, 1U, 1U, 2U, 3U});
    Options options{random.one_in(2) ? lw::Size2d{random.between(1, 4), random.between(1, 4)} : sliding.stride,
                    sliding.dilation,
                    sliding.padding,
                    {random.pick({0, 0, 1, 3}), random.pick({0, 0, 1})},
                    static_cast<int>(groups),
                    sliding.clamp};
    if (random.one_in(4))
      options.padding = {random.between(-4, 2), random.between(-2, 2), random.between(-4, 2), random.between(-2, 2)};
    lw::Shape filter{1, 1, random.size(1, 4), random.size(1, 5)};
    if (!depthwise) filter[0] = random.size(1, 3), filter[1] = random.size(1, 3);
    if (!depthwise && random.one_in(2)) filter[random.size(0, 1)] = random.length();
    const lw::Shape input{random.one_in(30) ? 0 : random.size(1, 2), filter[1] * groups, random.size(1, 3),
                          random.size(1, random.one_in(6) ? 17 : 4)};
    filter[0] *= groups;
    CAPTURE(trial);
    if (check_random(input, filter, options, random.dtype(), random)) ++accepted;
  }
  CHECK(accepted > 220);
}

TEST_CASE("conv_transpose2d: long float sums do not drift") {
  const Data x(image({1, 16384, 2, 2}), std::vector(65536, 0.1));
  Layer layer(Data(plain({1, 16384, 2, 2}), std::vector(65536, 1.0)));
  Expected y = *reference(x, layer, {});
  y.tolerance = 2e-5;
  check({plan(layer, {}, Order::ohwi), {x}}, y);
}

TEST_CASE("conv_transpose2d: bad arguments") {
  Layer layer(Data(plain({2, 1, 1, 2}), {1, 2, 3, 4}));
  const Desc x = image({1, 1, 4, 4}), y = image({1, 2, 4, 5});
  check_refused(plan(layer, {}), {x}, {x}, "conv_transpose2d: output shape is [1, 1, 4, 4]; expected [1, 2, 4, 5]");
  check_refused(plan(layer, {}), {image({1, 3, 4, 4})}, {y}, "in order iohw have 1 input channels; expected 3");
  check_refused(plan(layer, {.padding = lw::Padding::all(2)}), {x}, {y}, "padding cuts 4 off an output height of 4");
  check_refused(plan(layer, {.output_padding = {0, -1}}), {x}, {y}, "output_padding width is -1");
  check_refused(plan(layer, {.stride = lw::Size2d::square(2147483647)}), {x}, {y}, "overflows");
  check_refused(plan(layer, {.padding = {-2147483647, 2147483647, -2147483647, 2147483647}}), {x}, {y}, "overflows");
}

}  // namespace
}  // namespace test
