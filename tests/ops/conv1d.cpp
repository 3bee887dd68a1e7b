#include "lanewise/spec/conv1d.hpp"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <vector>

#include "harness/check.hpp"
#include "harness/layer.hpp"

namespace test {
namespace {

using Options = lw::Conv1dOptions;
using Order = lw::WeightOrder;
using Padding = lw::Padding1d;

// A layer's weights are OIW, and a signal is [batch, channels, steps] until it is `arranged`.
Planner plan(Layer& layer, const Options& options, Order order = Order::oiw) {
  const lw::Index axes = order == Order::oiw   ? lw::Index{0, 1, 2}
                         : order == Order::owi ? lw::Index{0, 2, 1}
                                               : lw::Index{2, 1, 0};
  return layer_planner<lw::Conv1dSpec>(layer.weights_in(order, axes), layer.bias(), options);
}

Data arranged(const Data& x, const Options& options) { return options.channels_first ? x : x.transposed({0, 2, 1}); }

// The convolution of an image of one row.
std::optional<Expected> reference(Data x, Layer layer, const Options& options) {
  const lw::Shape filter = layer.weights.shape;
  const bool causal = options.padding == Padding::causal();
  lw::Padding padding{.left = causal ? (static_cast<int>(filter[2]) - 1) * options.dilation : options.padding.before,
                      .right = options.padding.after};
  if (options.padding == Padding::same()) padding = lw::Padding::same();
  if (options.padding == Padding::same_lower()) padding = lw::Padding::same_lower();
  x.shape = {x.shape[0], x.shape[1], 1, x.shape[2]};
  layer.weights.shape = {filter[0], filter[1], 1, filter[2]};
  auto y = convolve(x, layer, {{1, options.stride}, {1, options.dilation}, padding, options.groups, options.clamp});
  if (!y) return y;
  const Desc desc = plain({y->shape[0], y->shape[1], y->shape[3]});
  const Data values = arranged({desc, y->values}, options);
  y->shape = values.shape;
  y->values = values.stored;
  y->sizes = arranged({desc, y->sizes}, options).stored;
  return y;
}

bool check_random(const lw::Shape& input, const lw::Shape& filter, const Options& options, Dtype dtype,
                  Random& random) {
  const Data x = random.data(input, Layout::plain, dtype);
  Layer layer(x, filter, random);
  INFO("weights: " << layer.weights.describe());
  return check_or_refused(
      {plan(layer, options, random.pick({Order::oiw, Order::owi, Order::wio})), {arranged(x, options)}},
      reference(x, layer, options), random);
}

Data steps_of(const Data& x, std::size_t first, std::size_t count) {
  std::vector<double> values(x.shape[0] * x.shape[1] * count);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = x.stored[i / count * x.shape[2] + first + i % count];
  return {x.with_shape({x.shape[0], x.shape[1], count}), values};
}

TEST_CASE("conv1d: each rule of padding") {
  Layer layer(Data(plain({1, 1, 2}), {1, 10}));
  const Data x(plain({1, 3, 1}), {1, 2, 3});
  check({plan(layer, {.padding = Padding::same()}), {x}}, Expected(x, {21, 32, 3}).exactly());
  check({plan(layer, {.padding = Padding::same_lower()}), {x}}, Expected(x, {10, 21, 32}).exactly());
  check({plan(layer, {.dilation = 2, .padding = Padding::causal()}), {x}}, Expected(x, {10, 20, 31}).exactly());
}

TEST_CASE("conv1d: several bands and slices") {
  Random random(1);
  for (const Dtype dtype : {Dtype::f32, Dtype::qs16, Dtype::qasymm8, Dtype::qasymm8_signed}) {
    const bool first = random.one_in(2);
    CHECK(check_random({2, 3, 1700}, {2, 3, 3}, {.padding = Padding::all(1)}, dtype, random));
    CHECK(check_random({1, 2, 1300}, {3, 2, 2},
                       {.dilation = 600, .padding = Padding::causal(), .channels_first = first}, dtype, random));
    CHECK(check_random({1, 35, 400}, {35, 1, 3}, {.padding = Padding::same(), .groups = 35}, dtype, random));
    CHECK(check_random({2, 4, 9}, {150, 4, 2}, {.channels_first = first}, dtype, random));
    CHECK(check_random({1, 10, 9}, {200, 2, 2}, {.groups = 5, .channels_first = !first}, dtype, random));
  }
}

TEST_CASE("conv1d: Winograd's method, for each length of window") {
  Random random(7);
  for (const std::size_t taps : {3U, 4U, 5U, 7U, 11U, 15U}) {
    const std::size_t steps = taps == 3 ? 530 : random.size(60, 75), outputs = taps == 4 ? 131 : 64;
    const Data x = random.data(plain({taps == 5 ? 2 : 1, 64 + taps % 4, steps}), -8, 8);
    Layer layer(random.data(plain({outputs, x.shape[1], taps}), -1, 1));
    layer.float_bias.assign(outputs, 0.5F);
    Options options{.dilation = taps < 11 ? random.between(1, 5) : 1,
                    .padding = taps == 4 ? Padding{} : Padding::same(),
                    .clamp = taps == 7 ? lw::Clamp::relu() : lw::Clamp{},
                    .channels_first = taps == 5,
                    .winograd = true};
    const Expected y = *reference(x, layer, options);
    CAPTURE(taps);
    check({plan(layer, options), {arranged(x, options)}}, y);
    // The rounding shows that the method was used.
    const Data quick = run({plan(layer, options), {arranged(x, options)}}, {y})[0];
    options.winograd = false;
    const bool same = quick.stored == run({plan(layer, options), {arranged(x, options)}}, {y})[0].stored;
    CHECK(!same);
  }
}

// Each output has the usual bound, so one whose terms are all 0 must be exactly 0.
void check_winograd_beside(std::initializer_list<double> values) {
  constexpr std::size_t channels = 64, steps = 60;
  const Options options{.padding = Padding::same(), .winograd = true};
  Random random(8);
  for (const std::size_t taps : {5U, 7U}) {
    Layer layer(random.data(plain({channels, channels, taps}), -1, 1));
    for (std::size_t i = 0; i < layer.weights.stored.size(); i += 4) layer.weights.stored[i] = 0;
    for (const double value : values) {
      Data x = random.data(plain({1, channels, steps}), -2, 2);
      for (std::size_t i = 0; i < x.stored.size(); ++i) {
        if (i % steps >= 10 && i % steps < 10 + taps + 1) x.stored[i] = 0;
        if (i % steps >= 31 && i % steps < 31 + taps + 1) x.stored[i] = 0;
      }
      x.stored[5 * steps + 50] = value;
      CAPTURE(taps, value);
      check({plan(layer, options), {arranged(x, options)}}, *reference(x, layer, options));
    }
  }
}

TEST_CASE("conv1d: with Winograd, an output depends on its own window alone") {
  check_winograd_beside({1, -1e9, 3e38});
}

TEST_CASE("conv1d: Winograd keeps NaN and infinity as they are", "[nonfinite]") {
  check_winograd_beside({not_a_number, infinity});
}

TEST_CASE("conv1d: sweep") {
  Random random(2);
  int accepted = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const Sliding sliding = draw_sliding(random);
    const bool depthwise = random.one_in(3);
    const std::size_t groups =
        depthwise ? std::max<std::size_t>(random.length(), 1) : random.pick({1U, 1U, 1U, 2U, 3U});
    const Options options{sliding.stride.width,
                          sliding.dilation.width * random.pick({1, 1, 1, 7}),
                          random.pick({Padding{sliding.padding.left, sliding.padding.right}, Padding::same(),
                                       Padding::same_lower(), Padding::causal()}),
                          static_cast<int>(groups),
                          sliding.clamp,
                          random.one_in(2)};
    lw::Shape filter{random.pick({1U, 1U, 2U, 3U}), depthwise ? 1 : random.size(1, 4), random.size(1, 5)};
    if (!depthwise) filter[random.size(0, 1)] = random.length();
    const lw::Shape input{random.one_in(30) ? 0 : random.size(1, 2), filter[1] * groups, random.size(1, 24)};
    filter[0] *= groups;
    CAPTURE(trial);
    if (check_random(input, filter, options, random.dtype(), random)) ++accepted;
  }
  CHECK(accepted > 300);
}

TEST_CASE("conv1d: a stream cut into blocks gives the same bits as the whole signal") {
  Random random(3);
  for (int trial = 0; trial < 120; ++trial) {
    const std::size_t channels = random.size(1, 19), stride = random.pick({1U, 1U, 2U}), taps = random.size(1, 5);
    const std::size_t groups = random.one_in(3) ? channels : 1, batch = random.size(1, 2), steps = 16 * stride;
    Options options{
        static_cast<int>(stride), random.pick({1, 1, 2, 9}), Padding::causal(), static_cast<int>(groups), {},
        random.one_in(2)};
    const Data x = random.data({batch, channels, steps}, Layout::plain, random.dtype());
    Layer layer(x, {groups == 1 ? random.size(1, 70) : channels, channels / groups, taps}, random);
    const Desc y = random.fit(reference(x, layer, options).value_or(Expected(x)));
    const Data whole = arranged(run({plan(layer, options), {arranged(x, options)}}, {y})[0], options);

    options.streaming = true;
    const Desc kept = x.with_shape({batch, (taps - 1) * static_cast<std::size_t>(options.dilation), channels});
    std::vector<Data> states{Data::from_reals(kept, std::vector<double>(kept.shape.elements()))};
    // A ring of zeros may start anywhere.
    if (trial % 3 != 0)
      states.emplace_back(plain({1}, Dtype::i64), std::vector{random.pick({0.0, 0.0, 5.0, -7.0, 0x1p62, -0x1p63})});
    for (std::size_t first = 0, count = 0; first < steps; first += count) {
      count = std::min(steps - first, stride * random.pick({0U, 1U, 1U, 2U, 3U, 9U}));
      const Data wanted = arranged(steps_of(whole, first / stride, count / stride), options);
      Case block{plan(layer, options), {arranged(steps_of(x, first, count), options)}};
      block.inputs.insert(block.inputs.end(), states.begin(), states.end());
      Descs outputs{wanted};
      outputs.insert(outputs.end(), states.begin(), states.end());
      const auto results = run(block, outputs);
      CAPTURE(trial, first);
      REQUIRE(results[0].stored == wanted.stored);
      states.assign(results.begin() + 1, results.end());
    }
  }
}

TEST_CASE("conv1d: a ring takes the new steps in place of its oldest") {
  Layer layer(Data(plain({1, 1, 2}), {100, 1}));
  const Data x(plain({1, 2, 1}), {5, 6}), history(plain({1, 4, 1}), {2, 3, 4, 1}),
      position(plain({1}, Dtype::i64), {7});
  check({plan(layer, {.dilation = 4, .padding = Padding::causal(), .streaming = true}), {x, history, position}},
        {Expected(x, {105, 206}).exactly(), Expected(history, {6, 3, 4, 5}).exactly(),
         Expected(position, {1}).exactly()});
}

TEST_CASE("conv1d: long float sums do not drift, whether their terms are adjacent or not") {
  for (const auto& [channels, taps, dilation] : {std::array{1, 65536, 1}, {1, 30000, 2}, {3000, 11, 3}}) {
    const auto size = [](int count) { return static_cast<std::size_t>(count); };
    const lw::Shape input{1, size(channels), size((taps - 1) * dilation + 2)}, filter{2, size(channels), size(taps)};
    const Data x(plain(input), std::vector(input.elements(), 0.1));
    Layer layer(Data(plain(filter), std::vector(filter.elements(), 1.0)));
    const Options options{.dilation = dilation};
    Expected y = *reference(x, layer, options);
    y.tolerance = 2e-5;
    check({plan(layer, options, Order::oiw), {arranged(x, options)}}, y);
  }
}

TEST_CASE("conv1d: bad arguments") {
  Layer layer(Data(plain({1, 1, 3}), {1, 2, 3}));
  const Desc x = plain({1, 5, 1}), history = plain({1, 2, 1});
  const Options stream{.padding = Padding::causal(), .streaming = true};
  check_refused(plan(layer, {}), {plain({5, 1})}, {x}, "conv1d: input shape [5, 1] has rank 2; expected 3");
  check_refused(plan(layer, {.channels_first = true}), {x}, {x}, "have 1 input channels; expected 5");
  check_refused(plan(layer, {.dilation = 3}), {x}, {x}, "window length spans 7");
  check_refused(plan(layer, {.padding = {-1, 0}}), {x}, {x}, "padding before is -1");
  check_refused(plan(layer, {.padding = {1, 0, Padding::Rule::same}}), {x}, {x}, "a rule and amounts too");
  check_refused(plan(layer, {.streaming = true}), {x, history}, {x}, "streaming needs Padding1d::causal()");
  check_refused(plan(layer, stream), {x}, {x}, "history is missing");
  check_refused(plan(layer, {}), {x, history}, {x}, "history is given without streaming");
  check_refused(plan(layer, stream), {x, x}, {x}, "history shape is [1, 5, 1]; expected [1, 2, 1]");
  check_refused(plan(layer, stream), {x, history, plain({1})}, {x}, "position is F32; expected I64");
  check_refused(plan(layer, stream), {x, history, plain({2}, Dtype::i64)}, {x}, "position shape is [2]; expected [1]");
  check_refused(plan(layer, {.stride = 2, .padding = Padding::causal(), .streaming = true}), {x, history}, {x},
                "input has 5 steps; streaming needs a multiple of the stride, 2");
  const Desc bytes = plain(x.shape, Dtype::qasymm8, {1, 5});
  check_refused(plan(layer, stream), {bytes, plain(history.shape, Dtype::qasymm8, {1, 6})}, {bytes},
                "parameters differ");
}

}  // namespace
}  // namespace test
