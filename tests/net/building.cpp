// The builder, state, printing, and networks that are large or broken.
#include <cstdint>

#include "harness/memory.hpp"
#include "sketch.hpp"

namespace test {
namespace {

using lw::F32;

TEST_CASE("builder: a node on constants is run at once, within the limit") {
  for (const std::size_t limit : {std::size_t{1000}, std::size_t{1}}) {
    Sketch s;
    s.builder = lw::Builder(lw::reader_registry(), {.folding = limit});
    const Value six = s.mul(s.number(2), s.number(3));
    CHECK(six.is_constant() == (limit > 1));
    s.finish({s.add(s.input({}, 1, 1), six)});
    CHECK(s.run({}) == std::vector<Floats>{{7}});
  }
}

TEST_CASE("builder: what has no plan for its dtype runs in F32") {
  Sketch s;
  const Value wide = s.builder.convert(s.input({2, 2}, 1.5, 1.5), lw::TensorInfo<lw::QS16>({}, {8}));
  const Value product = s.builder.add<lw::MatMulSpec>({wide, wide}, {}, {.params = {lw::FixedPoint{4}}});
  CHECK(product.info() == lw::PortInfo(lw::TensorInfo<lw::QS16>({2, 2}, {4})));
  s.finish({s.builder.convert(product, lw::TensorInfo<F32>())});
  CHECK(s.run({}) == std::vector<Floats>{Floats(4, 4.5F)});
}

TEST_CASE("builder: a refusal lists causes, and not what follows from them") {
  Sketch s;
  s.builder.begin("first", "Odd", "a");
  s.builder.supports(false);
  s.builder.begin("second", "Add", "b");
  s.add(Value(), s.number(1));
  s.builder.begin("third", "Pad", "c");
  s.builder.supports(false, {"mode ", 9});
  CHECK(std::move(s.builder).finish().message() ==
        "the model uses what lanewise does not support: Odd; Pad with mode 9");
}

TEST_CASE("state: an output is fed back, and can be read, set and reset") {
  using Q = lw::QASYMM8;
  const lw::TensorInfo<Q> info({2}, {1, 100});
  lw::Network network;
  network.add_input("in", info);
  network.add_state("total", info);
  network.add_state("earlier", info);
  network.add<lw::Elementwise<Q>>("sum", {"in", "total"}).with_params(info.params);
  network.feed_back("sum", "total");
  network.feed_back("total", "earlier");
  network.add_output("now", "sum");
  network.add_output("two ago", "earlier");
  lw::Runner runner(lw::compile(network).value());
  using Bytes = std::vector<std::uint8_t>;
  const auto step = [&, in = Bytes{101, 98}] {
    Bytes now(2), old(2);
    runner.run({in}, {now, old});
    return Bytes{now[0], now[1], old[0], old[1]};
  };
  CHECK(step() == Bytes{101, 98, 100, 100});
  CHECK(step() == Bytes{102, 96, 100, 100});
  CHECK(step() == Bytes{103, 94, 101, 98});
  CHECK(values_of(runner.state<Q>("total")) == Bytes{103, 94});
  runner.state<Q>("total").values()[0] = 50;
  CHECK(step() == Bytes{51, 92, 102, 96});
  runner.reset_state();
  CHECK(step() == Bytes{101, 98, 100, 100});
  check_throws([&] { runner.state<F32>("total"); }, "it is QASYMM8; expected F32");
  check_throws([&] { runner.state<Q>("sum"); }, "no state 'sum'");
}

TEST_CASE("state: a node writes the next value where the next run reads it") {
  lw::Network network;
  network.add_state("count", {3});
  network.add_constant("one", lw::Tensor<F32>::of({}, {1}));
  network.add<lw::Elementwise<F32>>("next", {"count", "one"});
  network.feed_back("next", "count");
  network.add_output("out", "count");
  lw::Runner runner(lw::compile(network).value());
  Floats out(3);
  for (const float expected : {0.0F, 1.0F, 2.0F}) {
    const void* written = nullptr;
    runner.run({}, {out}, {}, [&](const lw::NodeReport& report) { written = report.outputs[0].data(); });
    CHECK(out == Floats(3, expected));
    CHECK(runner.state("count").data() == written);
  }
  const auto with_feedback = [&](const char* source, const char* state) {
    lw::Network other = network;
    other.add_state("scalar", lw::Shape{});
    other.feed_back(source, state);
    return other;
  };
  check_error(with_feedback("next", "scalar"), "its input is F32 [3]; state 'scalar' is F32 []");
  check_error(with_feedback("next", "one"), "'one' is not a state");
  check_error(with_feedback("count", "count"), "count/next");
}

lw::Network small_network(const std::string& name) {
  lw::Network network;
  network.add_input("in", lw::TensorInfo<F32>({1, 2}));
  network.add<lw::FullyConnected<F32>>(name, {"in"},
                                       {{lw::Tensor<F32>({3, 2}), lw::WeightOrder::oi}, {}, {.clamp = {0, 6}}});
  network.add_output("out", name);
  return network;
}

TEST_CASE("network: it prints as text and as Graphviz, and names stay text") {
  const lw::Network network = small_network("a\"]\n\\&");
  std::ostringstream text, drawing;
  text << network;
  CHECK(text.str() == R"("in" = input() -> F32 [1, 2]
"a\"]\012\\&" = fully_connected("in"; clamp={0, 6}, weights F32 [3, 2]) -> F32 [1, 3]
"out" = output("a\"]\012\\&") -> F32 [1, 3]
)");
  lw::write_graphviz(drawing, lw::compile(network).value());
  CHECK(drawing.str().find(R"(n1 [label="a\\\"]\\012\\\\&amp;\nfully_connected\nclamp={0, 6}\n"];)") !=
        std::string::npos);
  CHECK(drawing.str().find(R"(n0 -> n1 [label="F32 [1, 2]\n"];)") != std::string::npos);
}

TEST_CASE("network: nodes that were put together by hand are refused, and never crash") {
  const lw::Network sound = small_network("dense");
  const lw::CompiledNetwork compiled = lw::compile(sound).value();
  check_error(lw::Network({compiled.nodes().begin(), compiled.nodes().end()}),
              "start from the network that was compiled");
  const auto check_changed = [&](std::size_t position, const lw::Node& node, const char* words) {
    std::vector<lw::Node> nodes(sound.nodes().begin(), sound.nodes().end());
    nodes[position] = node;
    check_error(lw::Network(nodes), words);
    std::ostringstream() << lw::Network(nodes);
  };
  check_changed(1, {.name = "dense", .inputs = {"in"}}, "node 'dense': it has no operator");
  check_changed(0, {.name = "in", .kind = lw::NodeKind::input}, "it has 0 descriptions");
  check_changed(0, {.name = "in", .kind = lw::NodeKind::constant, .outputs = sound.nodes()[0].outputs},
                "its buffer has 0 bytes");
  check_changed(2, {.name = "out", .kind = lw::NodeKind::output}, "it has 0 inputs");
  check_changed(2, {.name = "out", .kind = lw::NodeKind::feedback, .inputs = {"dense"}}, "it has 1 inputs; expected 2");
}

TEST_CASE("network: a chain runs in place, and a wide fan keeps its branches apart") {
  constexpr std::size_t count = 600;
  lw::Network chain, fan;
  std::vector<lw::Port> branches;
  for (lw::Network* network : {&chain, &fan}) network->add_input("0", lw::TensorInfo<F32>({16}));
  for (std::size_t k = 1; k <= count; ++k) {
    const std::string name = std::to_string(k);
    chain.add<lw::Elementwise<F32>>(name, {std::to_string(k - 1), "0"});
    fan.add<lw::Activation<F32>>(name, {"0"}, {.kind = lw::ActivationKind::leaky_relu, .slope = static_cast<float>(k)});
    branches.emplace_back(name);
  }
  chain.add<lw::Reduce<F32>>("end", {std::to_string(count)});
  fan.add<lw::Concat<F32>>("end", branches, {.axis = 0});
  for (lw::Network* network : {&chain, &fan}) network->add_output("out", "end");
  const Floats x(16, -1);
  CHECK(lw::compile(chain).value().peak_tensor_bytes() == 64);
  CHECK(run_network(chain, {x})[0] == Floats{-16.0F * (count + 1)});
  Floats expected;
  for (std::size_t k = 1; k <= count; ++k) expected.insert(expected.end(), 16, -static_cast<float>(k));
  CHECK(run_network(fan, {x})[0] == expected);
}

}  // namespace
}  // namespace test
