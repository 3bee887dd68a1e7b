// A causal network that is rewritten as a stream gives, block by block, what it gives for the whole signal.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/graph/streaming.hpp"
#include "varying.hpp"

namespace test {
namespace {

// Signals are [1, steps, features], so that the blocks of one lie end to end in memory.
constexpr std::size_t signal_steps = 144, signal_features = 4;

// Layers from one signal to another.
struct Signal {
  Dim steps() const { return extent_of(x, 1); }
  Signal with(const Value& other) const { return {s, other}; }
  Signal plus(const Signal& other) const { return with(s.add(x, other.x)); }
  Signal tanh() const { return with(s.apply(lw::ActivationKind::tanh, x)); }
  Signal part(const Dim& start, const Dim& stop) const {
    return with(lw::detail::slice_of(s.builder, x, 1, start, stop));
  }

  Signal pad(int before, int after = 0, float value = 0, lw::PadMode mode = lw::PadMode::constant) const {
    return with(lw::detail::pad_of(s.builder, x, {0, before, 0}, {0, after, 0}, value, mode));
  }

  lw::NodeTypes types() const { return {.params = {x.info().params}}; }

  Signal conv(std::size_t taps, const lw::Conv1dOptions& options = {}) const {
    const lw::Constant weights =
        s.weights({signal_features, signal_features, taps}, -0.4, 0.4).as_weights(lw::WeightOrder::oiw);
    return with(s.builder.add(lw::Operation::of<lw::Conv1dSpec>(options, {weights, s.weights({signal_features})}), {x},
                              types())[0]);
  }

  // Applies a layer to the signal as an NCHW image of two channels, whose height is the steps and whose width is 2.
  Signal as_image(const lw::Operation& layer) const {
    const Value image = s.transpose(lw::detail::reshape_dims(s.builder, x, {1, steps(), 2, 2}), {0, 3, 1, 2});
    const Value y = s.transpose(lw::add_planar(s.builder, layer, {image}, types()), {0, 2, 3, 1});
    return with(lw::detail::reshape_dims(s.builder, y, {1, extent_of(y, 1), signal_features}));
  }

  Signal conv2d(std::size_t taps, int stride, int before, int after = 0) const {
    const lw::Constant weights = s.weights({2, 2, taps, 3}, -0.4, 0.4).as_weights(lw::WeightOrder::oihw);
    return as_image(lw::Operation::of<lw::Conv2dSpec>({{stride, 1}, {}, {before, after, 1, 1}}, {weights}));
  }

  Signal pool(lw::PoolKind kind, int taps, int stride, int before, bool ceil = false, bool count_padding = true) const {
    return as_image(lw::Operation::of<lw::Pool2dSpec>(
        {kind, {taps, 1}, {stride, 1}, {before}, ceil, count_padding && kind != lw::PoolKind::max}));
  }

  Signal transposed(std::size_t taps, int stride, int before, int after) const {
    const lw::Constant weights = s.weights({2, 2, taps, 1}).as_weights(lw::WeightOrder::iohw);
    return as_image(
        lw::Operation::of<lw::ConvTranspose2dSpec>({{stride, 1}, {}, {before, after}}, {weights, s.weights({2})}));
  }

  std::vector<lw::Constant> gates(std::size_t count) const {
    const lw::Shape shape{1, count * signal_features, signal_features};
    return {s.weights(shape, -0.5, 0.5), s.weights(shape, -0.5, 0.5), s.weights({1, count * signal_features})};
  }

  // The outputs, and the last state.
  lw::Values gru(lw::Direction direction = lw::Direction::forward) const {
    return s.builder.add(lw::Operation::of<lw::GruSpec>({direction}, gates(3)), {x});
  }

  Sketch& s;
  Value x;
};

using SignalLayer = std::function<Signal(const Signal&)>;

NetworkWriter signal_writer(const SignalLayer& layer) {
  return [layer](Sketch& s, const lw::Values& in) { return lw::Values{layer({s, in[0]}).x}; };
}

lw::Result<lw::Network> stream_of(const SignalLayer& layer, std::size_t least = 1, std::size_t most = 40) {
  Sketch s;
  const lw::Builder::Setup setup = s.builder.setup();
  s.builder.charges_tensors = false;
  const RangedShape shape{just(1), lw::detail::whole_signals("steps"), just(signal_features)};
  return lw::detail::streamed(written(s, {shape}, signal_writer(layer)).value(), {"steps", least, most}, setup);
}

// Runs a signal in blocks of random lengths, twice, with a reset in between.
void check_blocks(const SignalLayer& layer, unsigned seed, std::size_t least = 1) {
  Random random(seed);
  const Floats signal = values_of(random_floats({signal_steps, signal_features}, random));
  Sketch s;
  const lw::Network whole =
      written(s, {{just(1), just(signal_steps), just(signal_features)}}, signal_writer(layer)).value();
  const Floats expected = run_network(whole, {signal}, lw::Passes::none())[0];

  const lw::Passes passes = random.one_in(4) ? lw::Passes::none() : lw::Passes();
  const lw::CompiledNetwork stream = lw::compile(stream_of(layer, least).value(), {.passes = passes}).value();
  const lw::VaryingExtent block = stream.extents()[0];
  const GuardedBuffer arena(stream.arena_size(), 1, Placement::before_guard, std::byte{0xff});
  lw::Runner runner(stream, arena.bytes());
  for (int pass = 0; pass < 2; ++pass) {
    Floats blocks(expected.size());
    std::size_t filled = 0;
    const std::size_t before = allocations();
    for (std::span rest(signal); !rest.empty();) {
      const std::size_t any = random.size(1, static_cast<int>(block.most / block.multiple)) * block.multiple;
      const std::size_t size = std::min(random.pick({block.least, any}) * signal_features, rest.size());
      runner.run({rest.first(size)}, {std::span(blocks).subspan(filled)});
      rest = rest.subspan(size);
      filled += runner.output_shape(0).elements();
    }
    CHECK(allocations() == before);
    CHECK(filled == expected.size());
    check_alike(blocks, expected);
    runner.reset_state();
  }
}

// Each keeps the rate, halves it or takes a third of it, or raises it.
std::vector<SignalLayer> causal_layers() {
  using enum lw::PoolKind;
  constexpr lw::Padding1d causal = lw::Padding1d::causal();
  return {
      [=](const Signal& x) { return x.conv(3, {.dilation = 7, .padding = causal}).tanh().plus(x); },
      [=](const Signal& x) { return x.conv(4, {.stride = 2, .padding = causal}); },
      [](const Signal& x) { return x.conv(3, {.dilation = 2, .padding = lw::Padding1d::all(4)}).part(0, -4); },
      [](const Signal& x) { return x.conv(2, {.padding = lw::Padding1d::all(1)}).part(0, x.steps()).plus(x); },
      [](const Signal& x) { return x.pad(2, 0, 0.5F).conv(4, {.stride = 2}); },
      [](const Signal& x) { return x.conv(1, {.stride = 3}); },
      [](const Signal& x) {  // Padded once, with a skip connection that is cut to fit.
        const Signal padded = x.pad(6), y = padded.conv(3).tanh().conv(3, {.dilation = 2});
        return y.plus(padded.part(6, padded.steps()));
      },
      [](const Signal& x) { return x.pad(7).conv(2, {.stride = 2}).conv(4); },
      [](const Signal& x) { return x.pad(5).conv(3).part(-x.steps(), x.steps() + 3); },
      [](const Signal& x) { return x.pad(3, 0, 1).part(0, -3).plus(x); },
      [](const Signal& x) { return x.pad(1, -1).plus(x.pad(9).part(0, x.steps())); },
      [](const Signal& x) {
        return x.with(x.s.builder.add<lw::ConcatSpec>({x.s.constant({1, 2, signal_features}), x.x}, {1})).conv(3);
      },
      [](const Signal& x) { return x.conv2d(3, 1, 2); },
      [](const Signal& x) { return x.conv2d(3, 2, 1, 1); },
      [](const Signal& x) { return x.conv2d(1, 2, 1).part(0, -1); },
      [](const Signal& x) { return x.pool(max, 3, 1, 2); },
      [](const Signal& x) { return x.pool(max, 2, 2, 0, true); },
      [](const Signal& x) { return x.pool(max, 3, 2, 2, true).part(0, -1); },
      [](const Signal& x) { return x.pool(average, 5, 3, 2); },
      [](const Signal& x) { return x.transposed(2, 2, 0, 0); },
      [](const Signal& x) { return x.transposed(7, 3, 0, 0).part(0, -4); },
      [](const Signal& x) { return x.pool(average, 2, 2, 0).transposed(4, 2, 0, 2).plus(x); },
      [](const Signal& x) { return x.with(x.gru()[0]); },
      [](const Signal& x) {
        const lw::Values inputs{x.x, x.s.constant({1, 1, signal_features}), x.s.constant({1, 1, signal_features})};
        return x.with(x.s.builder.add(lw::Operation::of<lw::SequenceLstmSpec>({}, x.gates(4)), inputs)[0]);
      },
      [](const Signal& x) { return x.with(x.s.builder.add<lw::CumulativeSumSpec>({x.x}, {1})); },
      [](const Signal& x) {
        return x.with(x.s.builder.add<lw::CumulativeSumSpec>({x.pad(2, 0, 1).x}, {1, true})).part(0, -2);
      },
      [](const Signal& x) { return x.with(x.s.sub(x.s.builder.add<lw::SoftmaxSpec>({x.x}), x.s.mean(x.x, {2}))); },
  };
}

TEST_CASE("each causal layer streams") {
  unsigned number = 0;
  for (const SignalLayer& layer : causal_layers()) {
    CAPTURE(number);
    check_blocks(layer, number++);
  }
}

TEST_CASE("causal layers stream in series") {
  const std::vector<SignalLayer> layers = causal_layers();
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const int last = static_cast<int>(layers.size()) - 1;
    const SignalLayer &first = layers[random.size(0, last)], &second = layers[random.size(0, last)];
    check_blocks([&](const Signal& x) { return second(first(x).tanh()); }, seed);
  }
}

TEST_CASE("bytes stream from a history that holds their zero point") {
  check_blocks(
      [](const Signal& x) {
        const Signal bytes = x.with(x.s.builder.convert(x.x, lw::TensorInfo<lw::QASYMM8_SIGNED>({}, {0.02F, 30})));
        const Signal y = bytes.conv(3, {.dilation = 2, .padding = lw::Padding1d::causal()})
                             .conv2d(2, 1, 1)
                             .pool(lw::PoolKind::max, 2, 1, 1);
        return x.with(x.s.builder.convert(y.x, lw::TensorInfo<lw::F32>()));
      },
      1);
}

TEST_CASE("a stream's blocks are multiples of its strides") {
  const auto strided = [](const Signal& x) { return x.conv(2, {.stride = 2}).conv(3, {.stride = 3}); };
  const lw::CompiledNetwork stream = lw::compile(stream_of(strided).value()).value();
  const lw::VaryingExtent block = stream.extents()[0];
  CHECK((block.least == 6 && block.most == 36 && block.multiple == 6));
  const Floats x(8 * signal_features);
  Floats y(x.size());
  check_holds(lw::Runner(stream).try_run({}, {x}, {y}).message(), "is 8; the stream's strides need a multiple of 6");
  check_holds(stream_of(strided, 1, 5).message(), "its strides need a multiple of 6");
}

void check_not_streamed(const SignalLayer& layer, const std::string& type, const std::string& words) {
  const std::string message = stream_of(layer).message();
  check_holds(message, " " + type + " '");
  check_holds(message, words);
}

TEST_CASE("what looks ahead is not streamed") {
  using enum lw::PoolKind;
  check_not_streamed([](const Signal& x) { return x.conv(5, {.padding = lw::Padding1d::same()}); }, "conv1d",
                     "looks 2 steps ahead");
  check_not_streamed([](const Signal& x) { return x.pad(3).conv(3).conv(3); }, "conv1d", "looks 1 step ahead");
  check_not_streamed([](const Signal& x) { return x.pool(max, 3, 2, 0); }, "pool2d", "looks 1 step ahead");
  check_not_streamed([](const Signal& x) { return x.pad(0, 1).part(1, x.steps() + 1); }, "slice", "drops the first");
  check_not_streamed([](const Signal& x) { return x.part(-5, x.steps()); }, "slice", "drops the first");
  check_not_streamed([](const Signal& x) { return x.part(0, -1).tanh(); }, "slice", "drops the last");
  check_not_streamed([](const Signal& x) { return x.part(0, -1).pad(0, 1); }, "slice", "drops the last");
  check_not_streamed([](const Signal& x) { return x.pad(2); }, "output", "2 more steps");
  check_not_streamed([](const Signal& x) { return x.transposed(4, 2, 1, 1); }, "conv_transpose2d", "looks ahead");
  check_not_streamed([](const Signal& x) { return x.with(x.gru(lw::Direction::reverse)[0]); }, "gru", "backwards");
  check_not_streamed([](const Signal& x) { return x.plus(x.with(x.gru()[1])); }, "elementwise", "after the last step");
  check_not_streamed([](const Signal& x) { return x.pad(2, 0, 0, lw::PadMode::reflect).conv(3); }, "pad",
                     "constant steps");
  check_not_streamed([](const Signal& x) { return x.pool(average, 3, 1, 2, false, false); }, "pool2d",
                     "does not count as 0");
}

TEST_CASE("what mixes steps is not streamed") {
  const auto mixes = [](const char* type, const std::function<Value(Sketch&, const Value&)>& layer,
                        const char* words = "mixes the steps") {
    check_not_streamed([&](const Signal& x) { return x.with(layer(x.s, x.x)); }, type, words);
  };
  mixes("reduce", [](Sketch& s, const Value& x) { return s.sub(x, s.mean(x, {1})); });
  mixes("softmax", [](Sketch& s, const Value& x) { return s.builder.add<lw::SoftmaxSpec>({x}, {.axis = 1}); });
  mixes("matmul", [](Sketch& s, const Value& x) { return s.matmul(x, s.transpose(x, {0, 2, 1})); });
  mixes("concat", [](Sketch& s, const Value& x) { return s.builder.add<lw::ConcatSpec>({x, x}, {1}); });
  mixes("reshape", [](Sketch& s, const Value& x) { return s.reshape(x, {1, signal_features, -1}); });
  mixes("cumulative_sum",
        [](Sketch& s, const Value& x) { return s.builder.add<lw::CumulativeSumSpec>({x}, {1, false, true}); });
  mixes(
      "slice",
      [](Sketch& s, const Value& x) {
        return lw::detail::slice_of(s.builder, x, {0, -1, 0}, {1, -(1 << 30), 4}, {1, -1, 1});
      },
      "reverses");
  mixes(
      "range", [](Sketch& s, const Value& x) { return s.div(x, as_floats(s, s.builder.vector_of({extent_of(x, 1)}))); },
      "length of the signal");
  check_not_streamed([](const Signal& x) { return x.as_image(lw::Operation::of<lw::InstanceNormSpec>({}, {})); },
                     "instance_norm", "mixes the steps");
}

TEST_CASE("a slice that only reverses the features streams") {
  check_blocks([](const Signal& x) { return x.with(x.s.builder.add<lw::SliceSpec>({x.x}, {.step = {1, 1, -1}})); }, 1);
}

TEST_CASE("a stream gives a last state only if it has seen every step") {
  const SignalLayer last = [](const Signal& x) { return x.with(x.gru()[1]); };
  Random random(1);
  const Floats signal = values_of(random_floats({9, signal_features}, random));
  Floats state(signal_features);
  lw::Runner runner(lw::compile(stream_of(last).value()).value());
  runner.run({std::span(signal).first(2 * signal_features)}, {state});
  runner.run({std::span(signal).last(7 * signal_features)}, {state});
  Sketch s;
  const lw::Network whole = written(s, {{just(1), just(9), just(signal_features)}}, signal_writer(last)).value();
  check_alike(state, run_network(whole, {signal})[0]);

  check_not_streamed([&](const Signal& x) { return last(x.pad(2)); }, "gru", "padded or cut");
  check_not_streamed([&](const Signal& x) { return last(x.pad(0, 2)); }, "gru", "padded or cut");
  check_blocks([](const Signal& x) { return x.with(x.pad(2).gru()[0]).part(0, -2); }, 1);
}

TEST_CASE("a delay that cuts before it pads streams") {
  check_blocks([](const Signal& x) { return x.part(0, -3).tanh().pad(3).plus(x); }, 1);
  check_blocks([](const Signal& x) { return x.part(0, -1).conv(2, {.padding = {2, 0}}); }, 2);
  check_not_streamed([](const Signal& x) { return x.part(0, -3).pad(2); }, "slice", "drops the last");
  check_not_streamed([](const Signal& x) { return x.plus(x.part(0, 1)); }, "slice", "drops the last");
  check_not_streamed([](const Signal& x) { return x.with(x.part(0, -1).gru()[1]); }, "gru", "padded or cut");
}

TEST_CASE("a stream takes empty blocks if its range starts at 0") {
  unsigned number = 0;
  for (const SignalLayer& layer : causal_layers()) {
    CAPTURE(number);
    check_blocks(layer, number++, 0);
  }
}

TEST_CASE("the last steps of a strided signal are cut out of a longer one") {
  check_blocks(
      [](const Signal& x) {
        const Signal half = x.conv(2, {.stride = 2});
        return half.pad(2).tanh().part(-half.steps(), half.steps() + 2);
      },
      1);
}

}  // namespace
}  // namespace test
