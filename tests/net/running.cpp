#include <cmath>
#include <thread>
#include <utility>

#include "harness/memory.hpp"
#include "helpers.hpp"

namespace test {
namespace {

using lw::F32;

// Ten doublings of 1,024 floats, which then feed two outputs.
lw::CompiledNetwork chain() {
  lw::Network network;
  network.add_input("0", lw::TensorInfo<F32>({1024}));
  for (int i = 0; i < 10; ++i)
    network.add<lw::Elementwise<F32>>(std::to_string(i + 1), {std::to_string(i), std::to_string(i)});
  network.add<lw::Split<F32>>("halves", {"10"}, {.parts = 2});
  network.add<lw::Concat<F32>>("whole", {{"halves", 1}, "halves"});
  network.add_output("a", "whole");
  network.add_output("b", "whole");
  return lw::compile(network).value();
}

TEST_CASE("runner: reuses the caller's arena, stays inside it, and allocates nothing") {
  const lw::CompiledNetwork network = chain();
  CHECK(network.peak_tensor_bytes() == 4096);
  CHECK(network.arena_size() < 4500);
  for (const Placement placement : {Placement::before_guard, Placement::after_guard, Placement::odd_offset}) {
    const GuardedBuffer arena(network.arena_size(), 1, placement, std::byte{0xff});
    lw::Runner runner(network, arena.bytes());
    const Floats x(1024, 1);
    Floats a(1024), b(1024), shared(1024);
    const std::size_t before = allocations();
    runner.run({x}, {a, b});
    runner.run({x}, {shared, shared});
    CHECK(allocations() == before);
    CHECK((a == Floats(1024, 1024) && b == a && shared == a));
    CHECK(arena.surroundings_untouched());
  }
}

TEST_CASE("runner: reports each node") {
  const Floats x(1024, 1);
  Floats y(1024), firsts;
  lw::Runner(chain()).run({x}, {y, y}, {}, [&](const lw::NodeReport& report) {
    CHECK(report.time.count() >= 0);
    if (report.node.type() == "elementwise") firsts.push_back(report.output<F32>().values()[0]);
    check_throws([&] { report.output<lw::QS8>(); }, "it is F32; expected QS8");
  });
  CHECK(firsts == Floats{2, 4, 8, 16, 32, 64, 128, 256, 512, 1024});
}

TEST_CASE("runner: refuses buffers that do not match, and writes nothing") {
  const lw::CompiledNetwork network = chain();
  lw::Runner runner(network);
  Floats x(1024, 1), y(1024, 7), few(1023), longer(1025);
  std::vector<int> integers(1024);
  lw::Tensor<F32> matrix({16, 64});
  std::vector<std::byte> small(100);
  check_throws([&] { runner.run({x}, {y}); }, "got 1 input and 1 output buffers; expected 1 and 2");
  check_throws([&] { runner.run({x}, {y, few}); }, "output 'b' has 1023 elements");
  check_throws([&] { runner.run({integers}, {y, y}); }, "input '0' holds other elements");
  check_throws([&] { runner.run({matrix}, {y, y}); }, "input '0' has shape [16, 64]");
  check_throws([&] { runner.run({std::span(longer).first(1024)}, {y, std::span(longer).last(1024)}); },
               "output 'b' overlaps input '0'");
  check_throws([&] { lw::Runner(network, small); }, "arena has 100 bytes");
  CHECK(y == Floats(1024, 7));
}

// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
TEST_CASE("runner: one that has been moved from raises an error, as does a compiled network") {
  lw::CompiledNetwork network = chain();
  lw::Runner runner(network), other = std::move(runner);
  const Floats x(1024, 1);
  Floats y(1024, 7);
  check_throws([&] { runner.run({x}, {y, y}); }, "runner: this object has been moved from");
  check_throws([&] { runner.reset_state(); }, "moved from");
  check_throws([&] { runner.state("s"); }, "moved from");
  check_throws([&] { runner.index_fault(); }, "moved from");
  CHECK(y == Floats(1024, 7));
  runner = std::move(other);
  runner.run({x}, {y, y});
  CHECK(y == Floats(1024, 1024));

  const lw::CompiledNetwork taken = std::move(network);
  check_throws([&] { const lw::Runner late(network); }, "network: this object has been moved from");
  check_throws([&] { network.nodes(); }, "moved from");
  check_throws([&] { network.input(0); }, "moved from");
  CHECK(taken.input_count() == 1);
}
// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

TEST_CASE("runner: each has an LSTM state of its own, which can be reset") {
  const auto half = lw::Tensor<F32>::of({1, 1}, {0.5F});
  const Floats zero{0};
  const lw::LstmGate gate{{half, lw::WeightOrder::oi}, {half, lw::WeightOrder::oi}, zero};
  lw::Network network;
  network.add_input("x", half.info());
  network.add_state("hidden", {1, 1});
  network.add_state("cell", {1, 1});
  network.add<lw::Lstm<F32>>("lstm", {"x", "hidden", "cell"}, {{gate, gate, gate, gate}});
  network.add_output("y", "lstm");
  const lw::CompiledNetwork compiled = lw::compile(network).value();

  const auto steps = [&](const Floats& inputs, Floats& outputs) {
    lw::Runner runner(compiled);
    for (int repeat = 0; repeat < 100; ++repeat) {
      runner.reset_state();
      for (std::size_t t = 0; t < 2; ++t) runner.run({std::span(&inputs[t], 1)}, {std::span(&outputs[t], 1)});
    }
  };
  Floats first(2), second(2);
  std::thread other([&] { steps({1, 2}, first); });
  steps({-1, 0.5F}, second);
  other.join();
  CHECK(std::abs(first[0] - 0.1742697F) + std::abs(first[1] - 0.5008594F) < 1e-6F);
  CHECK(std::abs(second[0] + 0.0652085F) + std::abs(second[1] - 0.0121476F) < 1e-6F);

  network.add<lw::Lstm<F32>>("stateless", {"x", "x", "cell"}, {{gate, gate, gate, gate}});
  check_error(network, "node 'stateless': input 1 is 'x'; expected a state");
}

}  // namespace
}  // namespace test
