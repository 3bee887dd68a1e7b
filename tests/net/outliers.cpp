// The passes must keep each element of a result, whatever else the input holds: NaN, infinity, huge values or zeros.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <vector>

#include "lanewise/spec/compare.hpp"
#include "lanewise/spec/conv_transpose2d.hpp"
#include "lanewise/spec/logic.hpp"
#include "sketch.hpp"

namespace test {
namespace {

constexpr float float_infinity = std::numeric_limits<float>::infinity();
constexpr float float_nan = std::numeric_limits<float>::quiet_NaN();

// NaN and infinities must lie in the same places. An element's size is that of the largest in its row, which is the
// channels of its pixel or token, plus the median of those that are not 0, since planted zeros say nothing of the size
// of the terms elsewhere. So an outlier at another position excuses nothing.
void check_each_element(const Sketch& s, std::size_t row_length) {
  const Floats plain = s.run(lw::Passes::none())[0], result = s.run({})[0];
  Floats sizes(plain.size() / row_length);
  for (std::size_t i = 0; i < plain.size(); ++i) {
    if (std::isfinite(plain[i])) sizes[i / row_length] = std::max(sizes[i / row_length], std::abs(plain[i]));
  }
  Floats sorted = sizes;
  std::erase(sorted, 0.0F);
  std::ranges::sort(sorted);
  const float median = sorted.empty() ? 0 : sorted[sorted.size() / 2];
  for (std::size_t i = 0; i < plain.size(); ++i) {
    if (result[i] == plain[i] || (std::isnan(result[i]) && std::isnan(plain[i]))) continue;
    if (std::abs(result[i] - plain[i]) <= 2e-5F * (sizes[i / row_length] + median)) continue;
    FAIL("element " << i << " is " << result[i] << "; expected " << plain[i] << ", after " << s.operators());
  }
}

// Plants each kind of outlier in turn, at a random place in each input.
void check_with_outliers(Sketch& s, std::size_t row_length) {
  for (Floats& input : s.inputs) {
    const Floats clean = input;
    for (const float outlier : {float_nan, float_infinity, -float_infinity, 1e9F, -1e9F, 0.0F}) {
      const std::size_t count = outlier == 0 ? input.size() / 3 : 1;
      const std::size_t first = s.random.size(0, static_cast<int>(input.size() - count));
      CAPTURE(outlier, first);
      std::fill_n(&input[first], count, outlier);
      check_each_element(s, row_length);
      input = clean;
    }
  }
}

// x times a gate, as exporters spell SiLU, Mish, GELU and hard swish.
Value spelt_activation(Sketch& s, const Value& x) {
  using enum lw::ActivationKind;
  const auto half_of_one_plus = [&](const Value& y) { return s.mul(s.add(y, s.number(1)), s.number(0.5)); };
  switch (s.random.between(0, 4)) {
    case 0: return s.mul(x, s.apply(sigmoid, x));
    case 1: return s.mul(x, s.apply(tanh, s.apply(softplus, x)));
    case 2: return s.mul(x, half_of_one_plus(s.apply(lw::UnaryKind::erf, s.div(x, s.number(std::numbers::sqrt2)))));
    case 3: {
      const Value cubic = s.add(x, s.mul(s.pow(x, 3), s.number(0.044715)));
      return s.mul(x, half_of_one_plus(s.apply(tanh, s.mul(cubic, s.number(0.7978845608)))));
    }
    default: return s.mul(x, s.div(s.apply(relu6, s.add(x, s.number(3))), s.number(6)));
  }
}

// Something that a pass folds or recovers, on data whose channels are last.
Value around_a_layer(Sketch& s, const Value& x) {
  const lw::Shape channels{x.shape()[x.rank() - 1]};
  const auto over_spread = [&](const Value& d) {
    return s.div(d, s.apply(lw::UnaryKind::sqrt, s.add(s.mean(s.mul(d, d), {-1}), s.number(1e-3))));
  };
  switch (s.random.between(0, 7)) {
    case 0: return s.apply(lw::ActivationKind::relu, s.add(x, s.constant(channels)));
    case 1: return s.div(s.sub(x, s.constant(channels)), s.constant(channels));
    case 2: return s.mul(x, s.constant(channels, -2, 2));
    case 3: return channels[0] < 8 ? x : over_spread(s.sub(x, s.mean(x, {-1})));
    case 4: return s.mul(over_spread(x), s.constant(channels));
    case 5: return x;
    default: return spelt_activation(s, x);
  }
}

Value any_layer(Sketch& s, const Value& x, std::size_t outputs) {
  const std::size_t inputs = x.shape()[x.rank() - 1];
  if (s.random.one_in(6)) return s.dense(x, outputs);
  if (x.rank() == 3) {
    const lw::Constant taps = s.weights({outputs, 7, inputs}).as_weights(lw::WeightOrder::owi);
    return s.builder.add(lw::Operation::of<lw::Conv1dSpec>({.padding = lw::Padding1d::causal()}, {taps}), {x})[0];
  }
  Value y = s.conv(s.transpose(x, {0, 3, 1, 2}), outputs);
  if (s.random.one_in(3)) {
    const std::vector statistics{s.weights({outputs}), s.weights({outputs}, 0.5, 2)};
    y = lw::add_planar(s.builder, lw::Operation::of<lw::BatchNormSpec>({}, statistics), {y});
  }
  return s.transpose(y, {0, 2, 3, 1});
}

TEST_CASE("outliers: the passes keep each element of random layers, and of what is around them") {
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    Sketch s(seed);
    // Wide layers get Winograd's large tiles, and narrow ones get blocks.
    const bool wide = s.random.one_in(2);
    const std::size_t inputs = wide ? s.random.size(16, 19) : s.random.size(1, 9);
    const std::size_t outputs = wide ? s.random.size(16, 19) : s.random.size(1, 3);
    const Value x = s.input(!wide && s.random.one_in(2) ? lw::Shape{1, s.random.size(256, 300), inputs}
                                                        : lw::Shape{1, 20, s.random.size(16, 21), inputs});
    s.finish({around_a_layer(s, any_layer(s, around_a_layer(s, x), outputs))});
    check_with_outliers(s, outputs);
  }
}

TEST_CASE("outliers: a channel with a scale of its own hides nothing in the others") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    Sketch s(seed);
    Floats scales(16, 1);
    scales[seed] = 1e-9F;
    const Value x = s.mul(s.input({1, 20, 20, 16}), lw::constant_from<lw::F32>(s.builder, {16}, scales));
    s.finish({s.transpose(s.conv(s.transpose(x, {0, 3, 1, 2}), 16), {0, 2, 3, 1})});
    for (std::size_t i = seed; i < s.inputs[0].size(); i += 16) s.inputs[0][i] = 1e9F;
    check_with_outliers(s, 16);
  }
}

TEST_CASE("outliers: a filter that reads only a mask gives exactly 0 where the mask is 0") {
  constexpr std::size_t side = 20;
  for (const std::size_t taps : {9U, 4U}) {
    Sketch s;
    auto filters = random_floats({16, 16, 3, 3}, s.random, 0.1, 1);
    std::ranges::fill(filters.values().subspan(taps, 16 * 9 - taps), 0.0F);
    s.finish({s.conv(s.input({1, 16, side, side}, 0.5, 1), lw::Constant(filters))});
    std::fill_n(&s.inputs[0][6 * side], 7 * side, 0.0F);
    const Floats result = s.run({})[0];
    CHECK(std::all_of(&result[7 * side], &result[12 * side], [](float value) { return value == 0; }));
  }
}

TEST_CASE("outliers: a norm with no epsilon still divides 0 by 0") {
  Sketch s;
  const Value x = s.input({12, 8});
  s.finish({s.div(x, s.apply(lw::UnaryKind::sqrt, s.add(s.mean(s.mul(x, x), {1}), s.number(0))))});
  check_with_outliers(s, 8);
}

// A convolution of any kind, on channels that fill no whole number of vectors.
Value any_convolution(Sketch& s) {
  const std::size_t groups = s.random.pick({1U, 1U, 2U, 5U, 19U}), taps = s.random.pick({2U, 3U, 3U, 5U, 7U});
  const std::size_t inputs = groups > 2 ? 1 : s.random.size(1, 3), outputs = groups * s.random.size(1, 3);
  const int count = static_cast<int>(groups), stride = s.random.pick({1, 1, 2, 3}), dilation = s.random.pick({1, 1, 2});
  const int kind = s.random.between(0, 2);
  if (kind == 0) {
    const lw::Constant filters = s.weights({outputs, taps, inputs}, 0.5, 1).as_weights(lw::WeightOrder::owi);
    const lw::Conv1dOptions options{stride, dilation, lw::Padding1d::causal(), count};
    return s.builder.add(lw::Operation::of<lw::Conv1dSpec>(options, {filters}),
                         {s.input({1, 800, groups * inputs})})[0];
  }
  const std::vector filters{s.weights({outputs, taps, taps, inputs}, 0.5, 1).as_weights(lw::WeightOrder::ohwi)};
  const lw::Size2d strides = lw::Size2d::square(stride), dilations = lw::Size2d::square(dilation);
  const lw::Padding same = lw::Padding::same();
  const lw::Operation layer = kind == 1 ? lw::Operation::of<lw::ConvTranspose2dSpec>(
                                              {.stride = strides, .dilation = dilations, .groups = count}, filters)
                              : groups > 2
                                  ? lw::Operation::of<lw::DepthwiseConv2dSpec>({strides, dilations, same}, filters)
                                  : lw::Operation::of<lw::Conv2dSpec>({strides, dilations, same, count}, filters);
  return lw::add_planar(s.builder, layer, {s.input({1, groups * inputs, 17, 18})});
}

TEST_CASE("outliers: in every kind of convolution, a NaN reaches just the outputs that read it") {
  for (unsigned seed = 0; seed < 90; ++seed) {
    CAPTURE(seed);
    Sketch s(seed);
    s.finish({any_convolution(s)});
    Floats& input = s.inputs[0];
    std::ranges::fill(input, 0.0F);
    float& planted = input[s.random.size(0, static_cast<int>(input.size()) - 1)];
    planted = 1;
    const Floats reached = s.run(lw::Passes::none())[0];
    planted = float_nan;
    const auto agrees = [](float reach, float result) { return reach > 0 ? std::isnan(result) : result == 0; };
    CHECK(std::ranges::equal(reached, s.run({})[0], agrees));
  }
}

enum class Masking : std::uint8_t { none, added, keeps, fills };

// A third of the keys are masked at random, and all of them for the first query.
Value masked(Sketch& s, const Value& scores, Masking masking, float low) {
  if (masking == Masking::none) return scores;
  const lw::Shape shape{scores.shape()[2], scores.shape()[3]};
  Floats terms(shape.elements());
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = i < shape[1] || s.random.one_in(3) ? low : 0;
  const Value mask = lw::constant_from<lw::F32>(s.builder, shape, terms);
  if (masking == Masking::added) return s.add(scores, mask);
  const auto is = [&](double value) {
    return s.builder.add<lw::CompareSpec>({mask, s.number(value)}, {lw::CompareKind::equal});
  };
  return masking == Masking::keeps ? s.builder.add<lw::WhereSpec>({is(0), scores, s.number(low)})
                                   : s.builder.add<lw::WhereSpec>({is(low), s.number(low), scores});
}

TEST_CASE("outliers: recovered attention keeps each element, with any mask, with and without a guard against NaN") {
  unsigned seed = 0;
  for (const Masking masking : {Masking::none, Masking::added, Masking::keeps, Masking::fills}) {
    for (const float low : {-float_infinity, std::numeric_limits<float>::lowest(), -1e9F, -3.0F}) {
      for (const bool guarded : {false, true}) {
        CAPTURE(masking, low, guarded);
        Sketch s(++seed);
        const std::size_t keys = seed % 3 == 0 ? 700 : 9, depth = 8;  // The longer has three blocks of keys.
        const Value q = s.input({1, 2, 4, depth}), k = s.input({1, 2, depth, keys}), v = s.input({1, 2, keys, depth});
        Value p = s.builder.add<lw::SoftmaxSpec>({masked(s, s.mul(s.matmul(q, k), s.number(0.25)), masking, low)});
        if (guarded) {
          const Value undefined = s.builder.add<lw::ClassifySpec>({p}, {lw::ClassifyKind::nan});
          p = s.builder.add<lw::WhereSpec>({undefined, s.number(0), p});
        }
        s.finish({s.matmul(p, v)});
        CHECK(s.operators() == "transpose attention");
        check_with_outliers(s, depth);
      }
    }
  }
}

// For data near `centre`, the passes must change no bit.
template <class Build>
void check_unchanged(double centre, Build build) {
  Sketch s;
  s.finish({build(s, s.input({1, 6, 6, 6}, centre - 4, centre + 4))});
  INFO(s.operators());
  CHECK(s.run({}) == s.run(lw::Passes::none()));
}

TEST_CASE("passes: what would cancel is not folded") {
  using X = const Value&;
  for (const double c : {0x1.8p23, 1000.0, 48.0}) {
    CAPTURE(c);
    const auto round_off = [c](Sketch& s, X y) { return s.sub(s.add(y, s.number(c)), s.number(c)); };
    check_unchanged(0, [&](Sketch& s, X x) { return round_off(s, s.dense(x, 4)); });
    check_unchanged(0, [&](Sketch& s, X x) { return s.add(s.sub(s.conv(x, 4), s.number(c)), s.number(c)); });
    check_unchanged(0, [&](Sketch& s, X x) { return s.dense(round_off(s, x), 4); });
    const auto raised = [](Sketch& s, X x, double offset) { return s.add(s.dense(x, 4), s.number(offset)); };
    check_unchanged(0, [&](Sketch& s, X x) { return s.sub(s.reshape(raised(s, x, c), {144}), s.number(c)); });
    check_unchanged(
        0, [&](Sketch& s, X x) { return s.sub(s.apply(lw::ActivationKind::relu, raised(s, x, c)), s.number(c)); });
    check_unchanged(0, [&](Sketch& s, X x) { return s.sub(s.add(raised(s, x, c / 2), s.number(c / 2)), s.number(c)); });
    check_unchanged(0, [&](Sketch& s, X x) { return s.sub(s.number(2 * c), s.mul(raised(s, x, c), s.number(2))); });
    check_unchanged(0, [&](Sketch& s, X x) { return s.mul(x, s.apply(lw::ActivationKind::sigmoid, round_off(s, x))); });
    check_unchanged(0, [&](Sketch& s, X x) { return s.mul(round_off(s, x), s.apply(lw::ActivationKind::sigmoid, x)); });
    check_unchanged(
        0, [&](Sketch& s, X x) { return s.matmul(s.builder.add<lw::SoftmaxSpec>({round_off(s, s.matmul(x, x))}), x); });
  }
  // The scale is a power of two, so folding it is exact.
  check_unchanged(101325,
                  [](Sketch& s, X x) { return s.dense(s.div(s.sub(x, s.number(101325)), s.number(65536)), 4); });
  check_unchanged(101325, [](Sketch& s, X x) { return s.dense(s.sub(s.div(x, s.number(65536)), s.number(1.546)), 4); });
  check_unchanged(101325, [](Sketch& s, X x) { return s.sub(s.dense(x, 4), s.number(101325)); });
  check_unchanged(101325, [](Sketch& s, X x) { return s.sub(s.mul(s.dense(x, 4), s.number(0.01)), s.number(1013)); });
  check_unchanged(101325, [](Sketch& s, X x) { return s.sub(s.dense(s.mul(x, s.number(0.01)), 4), s.number(1013)); });
  check_unchanged(0, [](Sketch& s, X x) {
    const std::vector statistics{s.weights({4}), s.weights({4}, 0.5, 2)};
    const Value y = lw::add_planar(s.builder, lw::Operation::of<lw::BatchNormSpec>({}, statistics), {s.conv(x, 4)});
    return s.sub(y, s.number(1013));
  });
  check_unchanged(101325, [](Sketch& s, X x) {
    const std::vector statistics{s.weights({4}, 1e5, 1.1e5), s.weights({4}, 50, 100)};
    return lw::add_planar(s.builder, lw::Operation::of<lw::BatchNormSpec>({}, statistics), {s.conv(x, 4)});
  });
}

TEST_CASE("passes: a scale is not folded where it would make the bias large") {
  Sketch s;
  s.finish({s.mul(s.sub(s.dense(s.input({8, 4}), 4), s.number(48.5)), s.number(100))});
  CHECK(s.operators({.fuse_into_layers = false}) == "fully_connected elementwise");
}

TEST_CASE("passes: a layer's large bias is added after its sum") {
  for (const bool convolves : {false, true}) {
    const auto results = [&](bool own_bias) {
      Sketch s;
      const Value x = s.input({1, 6, 6, 6});
      const lw::Constant bias = s.weights({4}, 101325, 101325);
      std::vector constants{convolves ? s.weights({4, 6, 3, 3}).as_weights(lw::WeightOrder::oihw) : s.weights({4, 6})};
      if (own_bias) constants.push_back(bias);
      Value y = convolves
                    ? lw::add_planar(s.builder, lw::Operation::of<lw::Conv2dSpec>({}, constants), {x})
                    : s.builder.add(lw::Operation::of<lw::FullyConnectedSpec>({.last_axis = true}, constants), {x})[0];
      if (!own_bias) y = s.add(y, s.number(101325));
      s.finish({y, s.sub(y, s.number(101325))});
      return s.run(own_bias ? lw::Passes{} : lw::Passes::none());
    };
    CHECK(results(true) == results(false));
  }
}

TEST_CASE("passes: nothing is folded into a layer that counts") {
  using X = const Value&;
  const auto whole = [](Sketch& s, X x) { return s.apply(lw::UnaryKind::floor, x); };
  check_unchanged(
      0, [&](Sketch& s, X x) { return s.div(s.conv(whole(s, x), s.weights({2, 6, 3, 3}, 1, 1)), s.number(54)); });
  check_unchanged(
      0, [&](Sketch& s, X x) { return s.conv(s.div(whole(s, x), s.number(3)), s.weights({2, 6, 3, 3}, 5, 5)); });
  // The differences of large numbers, plus a fraction that they would round away.
  check_unchanged(1e7, [](Sketch& s, X x) {
    const lw::Constant differences(lw::Tensor<lw::F32>::of({1, 6, 1, 1}, {1, -1, 1, -1, 1, -1}));
    return s.add(s.conv(x, differences), s.number(0.3));
  });
}

}  // namespace
}  // namespace test
