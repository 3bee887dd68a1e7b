// A stream cut into blocks gives the same samples as the whole signal.
#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "harness/memory.hpp"
#include "helpers.hpp"

namespace test {
namespace {

using lw::F32;

constexpr std::size_t length = 48, channels = 5;

// Runs `signal` through a network that takes `steps` at a time, twice, with a reset in between.
template <class T>
void check_stream(const lw::Network& network, std::size_t steps, const std::vector<T>& signal,
                  const std::vector<T>& whole) {
  CAPTURE(steps);
  const lw::CompiledNetwork compiled = lw::compile(network).value();
  lw::Runner runner(compiled);
  const std::size_t blocks = length / steps, in = signal.size() / blocks, out = whole.size() / blocks;
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<T> pieces(whole.size());
    const std::size_t before = allocations();
    for (std::size_t i = 0; i < blocks; ++i)
      runner.run({std::span(signal).subspan(i * in, in)}, {std::span(pieces).subspan(i * out, out)});
    CHECK(allocations() == before);
    CHECK(pieces == whole);
    runner.reset_state();
  }
}

// Two causal layers. The history of the first is a ring, and the second halves the rate.
template <class D>
void check_convolutions(const typename D::Params& params) {
  using Info = lw::TensorInfo<D>;
  Random random(1);
  const auto first = random_floats({channels, channels, 3}, random), second = random_floats({2, channels, 4}, random);
  const auto signal = lw::convert<D>(random_floats({1, length, channels}, random), params);
  lw::Conv1dOptions dilated{.dilation = 5, .padding = lw::Padding1d::causal()};
  lw::Conv1dOptions strided{.stride = 2, .padding = lw::Padding1d::causal()};
  const auto hidden = lw::conv1d(signal, {first, lw::WeightOrder::oiw}, {}, dilated, params);
  const auto whole = lw::conv1d(hidden, {second, lw::WeightOrder::oiw}, {}, strided, params);

  dilated.streaming = strided.streaming = true;
  for (const std::size_t steps : {2U, 6U, 16U, 48U}) {
    lw::Network network;
    network.add_input("x", Info({1, steps, channels}, params));
    network.add_state("past x", Info({1, 10, channels}, params));
    network.add_state("position", lw::TensorInfo<lw::I64>({1}));
    network.add_state("past hidden", Info({1, 3, channels}, params));
    network.add<lw::Conv1d<D>>("hidden", {"x", "past x", "position"}, {{first, lw::WeightOrder::oiw}, {}, dilated})
        .with_params(params);
    network.add<lw::Conv1d<D>>("half", {"hidden", "past hidden"}, {{second, lw::WeightOrder::oiw}, {}, strided})
        .with_params(params);
    network.add_output("y", "half");
    check_stream(network, steps, values_of(signal), values_of(whole));
  }
}

TEST_CASE("streaming: conv1d keeps its history in a network's state") {
  check_convolutions<F32>({});
  check_convolutions<lw::QASYMM8>({0.05F, 100});
}

TEST_CASE("streaming: states are saved and restored by name") {
  lw::Network network;
  network.add_input("x", lw::TensorInfo<F32>({2}));
  for (const std::string name : {"sum", "product"}) {
    const auto kind = name == "sum" ? lw::ElementwiseKind::add : lw::ElementwiseKind::multiply;
    network.add_state(name, {2});
    network.add<lw::Elementwise<F32>>("next " + name, {name, "x"}, {kind});
    network.feed_back("next " + name, name);
  }
  network.add_output("y", "next sum");
  const lw::CompiledNetwork compiled = lw::compile(network).value();
  lw::Runner runner(compiled), other(compiled);
  const Floats x{2, 3};
  Floats y(2);
  std::ranges::fill(runner.state("product").values(), 1.0F);
  runner.run({x}, {y});
  lw::SavedState saved = runner.save_state();
  runner.run({x}, {y});

  const std::size_t before = allocations();
  other.restore_state(saved);
  CHECK(allocations() == before);
  other.run({x}, {y});
  CHECK(y == Floats{4, 6});
  CHECK(values_of(other.state("product")) == Floats{4, 9});

  saved["sum"].pop_back();
  check_throws([&] { other.restore_state(saved); }, "the saved state 'sum' has 7 bytes; expected 8");
  CHECK(values_of(other.state("product")) == Floats{4, 9});
  saved.erase("sum");
  other.restore_state(saved);
  CHECK(values_of(other.state("product")) == x);
  CHECK(values_of(other.state("sum")) == y);
  check_throws([&] { other.restore_state({{"total", {}}}); }, "no state 'total'");
}

TEST_CASE("streaming: a state is restored by its name, even if that is another's alias") {
  lw::Network network;
  for (const std::string name : {"a", "b"}) {
    network.add_state(name, lw::TensorInfo<lw::F32>({1}));
    network.add_output(name + " out", name);
  }
  std::vector<lw::Node> nodes(network.nodes().begin(), network.nodes().end());
  nodes[0].alias = "b";
  nodes[2].alias = "c";
  lw::Runner runner(lw::compile(lw::Network(nodes)).value());
  runner.state("a").values()[0] = 1;
  runner.state("c").values()[0] = 2;
  const lw::SavedState saved = runner.save_state();
  runner.reset_state();
  runner.restore_state(saved);
  CHECK(values_of(runner.state("a")) == Floats{1});
  CHECK(values_of(runner.state("c")) == Floats{2});
}

TEST_CASE("streaming: a GRU's final state is fed back") {
  Random random(2);
  const auto input = random_floats({3 * 7, channels}, random), recurrent = random_floats({3 * 7, 7}, random);
  const lw::RecurrentWeights weights{{input, lw::WeightOrder::oi}, {recurrent, lw::WeightOrder::oi}};
  const auto signal = random_floats({1, length, channels}, random);
  for (const std::size_t steps : {1U, 3U, 16U}) {
    lw::Network network;
    network.add_input("x", lw::TensorInfo<F32>({1, steps, channels}));
    network.add_state("hidden", {1, 1, 7});
    network.add<lw::Gru<F32>>("gru", {"x", "hidden"}, {weights});
    network.feed_back({"gru", 1}, "hidden");
    network.add_output("y", "gru");
    check_stream(network, steps, values_of(signal), values_of(lw::gru(signal, weights)));
  }
}

}  // namespace
}  // namespace test
