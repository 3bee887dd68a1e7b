// Each pass that recovers an operator, on the forms that exporters write and on near misses that it must leave alone.
#include <cstdint>
#include <limits>
#include <numbers>

#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/compare.hpp"
#include "lanewise/spec/logic.hpp"
#include "lanewise/spec/scatter.hpp"
#include "sketch.hpp"

namespace test {
namespace {

using A = lw::ActivationKind;
using U = lw::UnaryKind;
using std::numbers::sqrt2;

template <class Build>
std::optional<A> recovered_activation(Build build) {
  Sketch s;
  s.finish({build(s, s.input({2, 37}, -5, 5))});
  s.check_against_no_passes();
  if (s.operators() != "activation") return std::nullopt;
  return lw::optimise(s.network).value().nodes()[1].options<lw::ActivationOptions>()->kind;
}

Value erf_gelu(Sketch& s, const Value& x, double divisor, double half) {
  return s.mul(s.mul(x, s.add(s.apply(U::erf, s.div(x, s.number(divisor))), s.number(1))), s.number(half));
}

Value tanh_gelu(Sketch& s, const Value& x, const Value& cube, double factor) {
  const Value inner = s.mul(s.number(0.7978845608), s.add(x, s.mul(cube, s.number(factor))));
  return s.mul(s.mul(s.number(0.5), x), s.add(s.number(1), s.apply(A::tanh, inner)));
}

TEST_CASE("passes: activations are recovered from their arithmetic") {
  using X = const Value&;
  CHECK(recovered_activation([](Sketch& s, X x) { return s.mul(s.apply(A::sigmoid, x), x); }) == A::silu);
  CHECK(recovered_activation([](Sketch& s, X x) { return s.mul(x, s.apply(A::sigmoid, s.mul(x, s.number(1.702)))); }) ==
        A::silu);
  CHECK(recovered_activation([](Sketch& s, X x) { return erf_gelu(s, x, sqrt2, 0.5); }) == A::gelu);
  CHECK(recovered_activation([](Sketch& s, X x) { return tanh_gelu(s, x, s.pow(x, 3), 0.044715); }) == A::gelu_tanh);
  CHECK(recovered_activation([](Sketch& s, X x) { return tanh_gelu(s, x, s.mul(s.mul(x, x), x), 0.044715); }) ==
        A::gelu_tanh);
  CHECK(recovered_activation([](Sketch& s, X x) { return s.mul(x, s.apply(A::tanh, s.apply(A::softplus, x))); }) ==
        A::mish);
  CHECK(recovered_activation([](Sketch& s, X x) {
          return s.div(s.mul(x, s.apply(A::relu6, s.add(x, s.number(3)))), s.number(6));
        }) == A::hard_swish);
  CHECK(recovered_activation([](Sketch& s, X x) {
          const Value gate = s.builder.add<lw::ElementwiseSpec>({x, s.number(3)}, {.clamp = lw::Clamp::relu6()});
          return s.mul(x, s.mul(gate, s.number(1.0 / 6)));
        }) == A::hard_swish);
  CHECK(recovered_activation([](Sketch& s, X x) {
          return s.mul(x, s.builder.add<lw::ActivationSpec>({x}, {.kind = A::hard_sigmoid, .alpha = 1.0F / 6}));
        }) == A::hard_swish);

  CHECK(!recovered_activation([](Sketch& s, X x) { return erf_gelu(s, x, 1.41, 0.5); }));
  CHECK(!recovered_activation([](Sketch& s, X x) { return erf_gelu(s, x, sqrt2, 0.6); }));
  CHECK(!recovered_activation([](Sketch& s, X x) { return tanh_gelu(s, x, s.pow(x, 2), 0.044715); }));
  CHECK(!recovered_activation([](Sketch& s, X x) { return s.mul(x, s.apply(A::hard_sigmoid, x)); }));
  CHECK(!recovered_activation([](Sketch& s, X x) { return s.mul(x, s.apply(A::sigmoid, s.input({2, 37}))); }));
}

Value torch_norm(Sketch& s, const Value& x, const lw::Axes& mean_axes, const lw::Axes& variance_axes) {
  const Value d = s.sub(x, s.mean(x, mean_axes));
  return s.div(d, s.apply(U::sqrt, s.add(s.mean(s.pow(d, 2), variance_axes), s.number(1e-3))));
}

Value keras_norm(Sketch& s, const Value& x, const lw::Axes& axes, const lw::Shape& weights, bool negates = true) {
  const Value mean = s.mean(x, axes), variance = s.mean(s.apply(U::square, s.sub(x, mean)), axes);
  const Value gain = s.mul(s.apply(U::rsqrt, s.add(variance, s.number(1e-3))), s.constant(weights));
  return s.add(s.mul(x, gain), s.add(s.mul(negates ? s.apply(U::neg, mean) : mean, gain), s.constant(weights)));
}

TEST_CASE("passes: norms are recovered, with their scale and bias") {
  CHECK(after_passes([](Sketch& s) {
          return s.add(s.mul(torch_norm(s, s.input({2, 3, 9}), {-1}, {2}), s.constant({9})), s.constant({9}));
        }) == "layer_norm");
  CHECK(after_passes([](Sketch& s) { return keras_norm(s, s.input({2, 3, 9}), {2}, {1, 1, 9}); }) == "layer_norm");
  CHECK(after_passes([](Sketch& s) { return keras_norm(s, s.input({2, 3, 4, 5}), {1, 2}, {5}); }) == "instance_norm");
  CHECK(after_passes([](Sketch& s) {
          const Value groups = s.reshape(s.input({2, 3, 4, 6}), {2, 3, 4, 2, 3});
          return s.reshape(keras_norm(s, groups, {1, 2, 4}, {1, 1, 1, 2, 3}), {2, 3, 4, 6});
        }) == "group_norm");
  CHECK(after_passes([](Sketch& s) {
          const Value x = s.input({5, 8});
          return s.mul(
              s.constant({8}),
              s.mul(x, s.apply(U::reciprocal, s.apply(U::sqrt, s.add(s.mean(s.mul(x, x), {1}), s.number(1e-6))))));
        }) == "rms_norm");
  CHECK(after_passes([](Sketch& s) {
          const Value y = s.mul(torch_norm(s, s.conv(s.input({1, 2, 4, 5}), 6), {1}, {1}), s.constant({6, 1, 1}));
          return s.conv(y, 3);
        }) == "transpose conv2d layer_norm conv2d transpose");
  CHECK(after_passes([](Sketch& s) {
          const Value groups = s.reshape(s.conv(s.input({2, 2, 4, 5}), 6), {2, 3, 40, 1});
          const auto norm = lw::Operation::of<lw::InstanceNormSpec>({}, {s.weights({3}), s.weights({3})});
          return s.conv(
              s.add(s.reshape(lw::add_planar(s.builder, norm, {groups}), {2, 6, 4, 5}), s.constant({6, 1, 1})), 3);
        }) == "transpose conv2d group_norm conv2d transpose");
}

TEST_CASE("passes: what only looks like a norm keeps its results") {
  const auto has_layer_norm = [](const std::string& operators) {
    return operators.find("layer_norm") != std::string::npos;
  };
  CHECK(!has_layer_norm(after_passes([](Sketch& s) { return torch_norm(s, s.input({4, 4}), {0}, {1}); })));
  CHECK(!has_layer_norm(after_passes([](Sketch& s) { return keras_norm(s, s.input({4, 4}), {1}, {4}, false); })));
  // Without keep_dims, the mean of each row is taken from a column.
  CHECK(!has_layer_norm(after_passes([](Sketch& s) {
    const Value x = s.input({4, 4}), d = s.sub(x, s.mean(x, {1}, false));
    return s.div(d, s.apply(U::sqrt, s.add(s.mean(s.pow(d, 2), {1}), s.number(1e-3))));
  })));
  CHECK(after_passes([](Sketch& s) { return s.mul(torch_norm(s, s.input({4, 4}), {1}, {1}), s.constant({4, 1})); }) ==
        "layer_norm elementwise");
}

TEST_CASE("passes: a constant for each channel becomes a layer's bias") {
  const auto dense = [](Sketch& s, lw::Clamp clamp) {
    const lw::Constant weights = s.weights({4, 6}).as_weights(lw::WeightOrder::oi);
    const auto layer = lw::Operation::of<lw::FullyConnectedSpec>({.clamp = clamp, .last_axis = true}, {weights});
    return s.builder.add(layer, {s.input({2, 4, 6})})[0];
  };
  CHECK(after_passes([&](Sketch& s) { return s.apply(A::relu, s.add(s.constant({4}), dense(s, {}))); }) ==
        "fully_connected");
  CHECK(after_passes([&](Sketch& s) { return s.add(dense(s, {}), s.constant({4, 1})); }) ==
        "fully_connected elementwise");
  CHECK(after_passes([&](Sketch& s) { return s.add(dense(s, {0, 1}), s.constant({4})); }) ==
        "fully_connected elementwise");
  CHECK(after_passes([](Sketch& s) { return s.add(s.conv(s.input({1, 2, 4, 4}), 4), s.constant({4, 1, 1})); }) ==
        "transpose conv2d transpose");
}

// `mask` takes the scores.
template <class Mask>
Value attention(Sketch& s, Mask mask, int axis = -1) {
  const auto heads = [&](const lw::Axes& order) {
    return s.transpose(s.reshape(s.input({2, 5, 12}), {2, 5, 3, 4}), order);
  };
  const Value q = heads({0, 2, 1, 3}), k = s.mul(heads({0, 2, 3, 1}), s.number(0.7)), v = heads({0, 2, 1, 3});
  const Value weights = s.builder.add<lw::SoftmaxSpec>({mask(s.div(s.matmul(q, k), s.number(2)))}, {.axis = axis});
  return s.reshape(s.transpose(s.matmul(weights, v), {0, 2, 1, 3}), {2, 5, 12});
}

TEST_CASE("passes: attention is recovered, and reads its heads with no copy") {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  CHECK(after_passes([](Sketch& s) { return attention(s, std::identity()); }) == "attention");
  // The second sequence is all padding, so its weights are equal.
  CHECK(after_passes([](Sketch& s) {
          const Floats padding{0, 0, 0, lowest, lowest, lowest, lowest, lowest, lowest, lowest};
          return attention(s, [&](const Value& x) {
            return s.add(lw::constant_from<lw::F32>(s.builder, {2, 1, 1, 5}, padding), x);
          });
        }) == "attention");
  const auto replacing = [](float filler) {
    return after_passes([&](Sketch& s) {
      const Value hidden = s.builder.add<lw::CompareSpec>({s.input({5, 5}), s.number(1)}, {lw::CompareKind::less});
      return attention(s, [&](const Value& x) { return s.builder.add<lw::WhereSpec>({hidden, s.number(filler), x}); });
    });
  };
  CHECK(replacing(lowest) == "compare logical_not attention");
  CHECK(replacing(-3) == "compare logical_not attention");
  CHECK(after_passes([](Sketch& s) { return attention(s, std::identity(), 2); }) ==
        "elementwise matmul elementwise softmax matmul");
}

Value through_bytes(Sketch& s, const Value& x, float scale) {
  const Value bytes = s.builder.convert(x, lw::TensorInfo<lw::QASYMM8>({}, {scale, 128}));
  return s.builder.convert(bytes, lw::TensorInfo<lw::F32>());
}

TEST_CASE("passes: float nodes between conversions run on 8-bit values") {
  for (const bool stored : {true, false}) {
    Sketch s;
    const auto reals = random_floats({4, 4, 3, 3}, s.random, -0.3, 0.3);
    const lw::Constant filters =
        stored ? lw::Constant(lw::convert<lw::QASYMM8_SIGNED>(reals, {0.01F, 0})) : lw::Constant(reals);
    const Value x = through_bytes(s, s.input({1, 4, 5, 6}), 0.02F);
    const Value y = through_bytes(s, s.apply(A::relu, s.conv(x, filters)), 0.03F);
    s.finish({through_bytes(s, s.reshape(s.add(x, y), {4, 30}), 0.05F)});
    s.check_against_no_passes({}, 0.05F / 2);  // One step, as a share of a largest value of at least 2.
    const lw::Network optimised = lw::optimise(s.network, without_steps()).value();
    std::string quantised;
    for (const lw::Node& node : optimised.nodes()) {
      if ((node.type() == "conv2d" || node.type() == "elementwise") && node.outputs[0].is<lw::QASYMM8>())
        quantised.append(node.type()).append(" ");
    }
    CHECK(quantised == (stored ? "conv2d elementwise " : "elementwise "));
  }
}

Value indices(Sketch& s, const lw::Shape& shape, const lw::Integers& values) {
  return lw::constant_from<lw::I64>(s.builder, shape, values);
}

TEST_CASE("passes: a gather whose indices rise evenly is a slice") {
  const auto gather = [](const lw::Shape& shape, const lw::Integers& values, lw::GatherOptions options = {1}) {
    return after_passes([&](Sketch& s) {
      return s.apply(U::abs, s.builder.add<lw::GatherSpec>({s.input({2, 6, 3}), indices(s, shape, values)}, options));
    });
  };
  CHECK(gather({}, {-2}) == "slice unary");
  CHECK(gather({3}, {1, 3, -1}) == "slice unary");
  CHECK(gather({2, 2}, {2, 3, 4, 5}) == "slice unary");
  CHECK(gather({2, 3}, {0, 1, 2, 3, 4, 5}) == "unary");
  CHECK(gather({3}, {1, 2, 4}) == "gather unary");
  CHECK(gather({2}, {3, 3}) == "gather unary");
  CHECK(gather({2}, {3, 2}) == "gather unary");
  CHECK(gather({2, 1}, {0, 1}, {.axis = 1, .batch_dims = 1}) == "gather unary");

  Sketch outside;
  outside.finish({outside.builder.add<lw::GatherSpec>({outside.input({2, 3}), indices(outside, {2}, {1, 2})})});
  CHECK(outside.operators() == "gather");

  // As timm splits one product into queries, keys and values.
  CHECK(after_passes([](Sketch& s) {
          const Value all = s.transpose(s.input({2, 5, 3, 2, 4}), {2, 0, 3, 1, 4});
          const auto part = [&](int k) { return s.builder.add<lw::GatherSpec>({all, indices(s, {}, {k})}); };
          const Value queries = part(0), keys = s.transpose(part(1), {0, 1, 3, 2});
          const Value weights = s.builder.add<lw::SoftmaxSpec>({s.matmul(queries, keys)});
          return s.transpose(s.matmul(weights, part(2)), {0, 2, 1, 3});
        }) == "slice slice slice attention");
}

TEST_CASE("passes: a scatter that fills a box is a concat") {
  const auto scatter = [](const lw::Shape& shape, const lw::Integers& values, const lw::Shape& updates,
                          lw::ScatterNdOptions options = {}) {
    return after_passes([&](Sketch& s) {
      const Value x = s.input({3, 4, 2});
      return s.builder.add<lw::ScatterNdSpec>({x, indices(s, shape, values), s.input(updates)}, options);
    });
  };
  CHECK(scatter({1}, {-1}, {4, 2}) == "slice concat");
  CHECK(scatter({2, 2, 2}, {0, 1, 0, 2, 1, 1, 1, -2}, {2, 2, 2}) == "slice slice slice concat");
  CHECK(scatter({2, 3}, {1, 1, 1, 1, 2, 1}, {2}) == "slice slice slice slice slice concat");
  CHECK(scatter({3, 1}, {0, 1, 2}, {3, 4, 2}).empty());
  CHECK(scatter({4, 2}, {0, 1, 1, 1, 0, 2, 1, 2}, {4, 2}) == "scatter_nd");
  CHECK(scatter({2, 1}, {0, 2}, {2, 4, 2}) == "scatter_nd");
  CHECK(scatter({2, 1}, {1, 1}, {2, 4, 2}) == "scatter_nd");
  CHECK(scatter({1}, {1}, {4, 2}, {lw::ScatterReduction::add}) == "scatter_nd");
}

TEST_CASE("passes: a layer on one-hot rows is a gather, whatever the labels") {
  const auto layer = [](const lw::Integers& classes, lw::CompareKind kind) {
    return after_passes([&](Sketch& s) {
      const Value labels =
          s.builder.add<lw::CastSpec>({s.input({2, 40, 1}, -7, 7)}, {}, {.to = &lw::dtype_info<lw::I64>});
      const Value hot = s.builder.add<lw::CompareSpec>({labels, indices(s, {4}, classes)}, {kind});
      const Value y = s.dense(s.builder.add<lw::CastSpec>({hot}, {}, {.to = &lw::dtype_info<lw::F32>}), 5);
      return s.apply(A::relu, s.add(y, s.constant({5}, -0.2, 0.4)));
    });
  };
  CHECK(layer({0, 1, 2, 3}, lw::CompareKind::equal) == "cast activation gather");
  CHECK(layer({0, 1, 3, 3}, lw::CompareKind::equal) == "cast compare cast fully_connected");
  CHECK(layer({0, 1, 2, 3}, lw::CompareKind::less) == "cast compare cast fully_connected");
}

TEST_CASE("passes: the equal pieces of a shuffle are stacked") {
  const auto joined_shape = [](std::size_t first, std::size_t second) {
    Sketch s;
    const Value a = s.input({4, 5, first}), b = s.input({4, 5, second});
    s.finish({s.transpose(s.reshape(s.builder.add<lw::ConcatSpec>({a, b}, {.axis = -1}), {20, 2, 3}), {0, 2, 1})});
    s.check_against_no_passes();
    const lw::Network optimised = lw::optimise(s.network).value();
    return std::ranges::find(optimised.nodes(), "concat", &lw::Node::type)->outputs[0].shape;
  };
  CHECK(joined_shape(3, 3) == lw::Shape{2, 20, 3});
  CHECK(joined_shape(2, 4) == lw::Shape{4, 5, 6});
}

// The output channels of a graph's one convolution once it is in blocks, which must change no result.
std::size_t blocked_channels(const Sketch& s) {
  CHECK(s.run({}) == s.run({.block_narrow_layers = false}));
  const lw::Network optimised = lw::optimise(s.network).value();
  const auto layer = std::ranges::find_if(
      optimised.nodes(), [](const lw::Node& node) { return node.type() == "conv2d" || node.type() == "conv1d"; });
  return layer->outputs[0].shape[layer->outputs[0].rank() - 1];
}

TEST_CASE("passes: convolutions with few channels compute blocks of pixels") {
  const auto image = [](const lw::Shape& shape, const lw::Shape& filter, const lw::Conv2dOptions& options) {
    Sketch s;
    const std::vector constants{s.weights(filter).as_weights(lw::WeightOrder::oihw), s.weights({filter[0]})};
    s.finish({lw::add_planar(s.builder, lw::Operation::of<lw::Conv2dSpec>(options, constants), {s.input(shape)})});
    return blocked_channels(s) / filter[0];
  };
  const lw::Padding same = lw::Padding::same();
  CHECK(image({2, 8, 23, 29}, {1, 8, 5, 5}, {.padding = same, .clamp = {-1, 2}}) > 1);
  CHECK(image({1, 3, 48, 50}, {2, 3, 7, 7}, {.stride = {2, 1}, .padding = {0, 5, 3, 1}}) > 1);
  CHECK(image({1, 1, 1, 999}, {1, 1, 1, 64}, {.stride = {1, 2}}) > 1);
  CHECK(image({1, 4, 20, 40}, {3, 4, 3, 15}, {.dilation = {2, 1}, .padding = same}) > 1);
  CHECK(image({1, 2, 8, 40}, {8, 2, 3, 39}, {.padding = same}) == 2);
  CHECK(image({1, 8, 20, 20}, {8, 8, 3, 3}, {.padding = same}) == 1);
  CHECK(image({1, 8, 20, 20}, {1, 8, 1, 1}, {}) == 1);
  CHECK(image({1, 8, 30, 30}, {1, 8, 5, 5}, {.dilation = {2, 2}}) == 1);
  CHECK(image({1, 8, 30, 30}, {2, 4, 5, 5}, {.groups = 2}) == 1);

  Sketch sequence;
  const lw::Constant taps = sequence.weights({9, 6, 1}).as_weights(lw::WeightOrder::wio);
  const auto causal = lw::Operation::of<lw::Conv1dSpec>({.padding = lw::Padding1d::causal()}, {taps});
  sequence.finish(sequence.builder.add(causal, {sequence.input({2, 301, 6})}));
  CHECK(blocked_channels(sequence) > 1);

  for (const bool by_channel : {true, false}) {
    Sketch s;
    const auto reals = random_floats({2, 4, 5, 5}, s.random, -0.3, 0.3);
    const lw::Constant filters =
        by_channel ? lw::Constant(lw::convert<lw::QASYMM8_SIGNED>(reals, {0.01F, 0}))
                         .as_weights(lw::WeightOrder::oihw, {0.01F, 0.02F})
                   : lw::Constant(lw::convert<lw::QASYMM8>(reals, {0.01F, 100})).as_weights(lw::WeightOrder::oihw);
    const Value x = through_bytes(s, s.input({1, 4, 21, 22}), 0.02F);
    s.finish(
        {through_bytes(s, lw::add_planar(s.builder, lw::Operation::of<lw::Conv2dSpec>({}, {filters}), {x}), 0.05F)});
    CHECK(blocked_channels(s) > 2);
  }
}

}  // namespace
}  // namespace test
