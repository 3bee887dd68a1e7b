// Running a network whose extents vary: how they are given, and what a run does if they do not suit.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "varying.hpp"

namespace test {
namespace {

lw::Values doubled(Sketch& s, const lw::Values& in) { return {s.add(in[0], in[0])}; }

TEST_CASE("a run's extents are named, or follow from sizes or from views") {
  const lw::CompiledNetwork network = compiled_for({{{"rows", 1, 4}, {"columns", 2, 5}}}, doubled);
  REQUIRE(network.extents().size() == 2);
  CHECK((network.extents()[1].name == "columns" && network.extents()[1].least == 2 && network.extents()[1].most == 5));
  lw::Runner runner(network);
  CHECK(runner.output_shape(0) == lw::Shape{4, 5});

  const Floats x{1, 2, 3, 4, 5, 6};
  Floats y(8, 77);
  runner.run({{"rows", 2}, {"columns", 3}}, {x}, {y});
  CHECK(y == Floats{2, 4, 6, 8, 10, 12, 77, 77});
  CHECK(runner.output_shape(0) == lw::Shape{2, 3});
  runner.run({{"columns", 2}}, {x}, {y});
  CHECK(runner.output_shape(0) == lw::Shape{3, 2});
  runner.run({lw::view(lw::TensorInfo<lw::F32>({2, 3}), x)}, {y});
  CHECK(runner.output_shape(0) == lw::Shape{2, 3});

  // With all its extents named, an input may lie at the start of a buffer for its largest shape.
  const Floats roomy(20, 4);
  runner.run({{"rows", 1}, {"columns", 2}}, {roomy}, {y});
  CHECK(y == Floats{8, 8, 6, 8, 10, 12, 77, 77});
}

TEST_CASE("one input's size settles an extent of another") {
  const lw::VaryingExtent side{"side", 1, 6}, count{"count", 1, 3};
  const auto sum = [](Sketch& s, const lw::Values& in) { return lw::Values{s.add(in[0], in[1])}; };
  lw::Runner runner(compiled_for({{count, side, side}, {side, side}}, sum));
  const Floats stack(50, 1), square(25, 2);
  Floats y(50);
  runner.run({stack, square}, {y});
  CHECK(runner.output_shape(0) == lw::Shape{2, 5, 5});
  CHECK(y == Floats(50, 3));
}

TEST_CASE("extents that do not suit are errors that change nothing") {
  const auto pairs = [](Sketch& s, const lw::Values& in) {
    count_runs(s);
    return lw::Values{s.reshape(doubled(s, in)[0], {-1, 2})};
  };
  lw::Runner runner(compiled_for({{{"rows", 1, 4}, {"columns", 2, 5}}}, pairs));
  const Floats x{1, 2, 3, 4, 5, 6}, odd(9, 1);
  Floats y(10), small(5, 77);
  runner.run({{"rows", 2}}, {x}, {y});
  y.assign(10, 77);

  const auto refuses = [&](lw::ListOf<lw::NamedExtent> extents, const lw::InputBuffer& input, const char* words) {
    const std::size_t before = allocations();
    const lw::Status status = runner.try_run(extents, {input}, {y});
    CHECK(allocations() == before);
    check_holds(status.message(), words);
    check_holds(raised_by([&] { runner.run(extents, {input}, {y}); }), words);
  };
  refuses({}, x, "do not settle the extent 'rows'");
  refuses({{"rows", 6}}, x, "the extent 'rows' is 6; expected 1 to 4");
  refuses({{"rows", 1}}, x, "the extent 'columns' is 6; expected 2 to 5");
  refuses({{"rows", 2}, {"columns", 2}}, x, "has 6 elements; shape [2, 2] needs 4");
  refuses({{"rows", 2}}, odd, "has 9 elements; shape [2, 4] needs 8");
  refuses({{"rows", 3}}, lw::view(lw::TensorInfo<lw::F32>({2, 3}), x), "'rows' is given as 3 and as 2");
  refuses({{"rows", 3}}, odd, "do not suit node");
  check_holds(runner.try_run({{"rows", 2}}, {x}, {small}).message(), "has 5 elements; shape [3, 2] needs 6");
  check_holds(raised_by([&] { runner.run({{"depth", 1}}, {x}, {y}); }), "no extent 'depth'");
  check_holds(raised_by([&] { runner.run({lw::view(lw::TensorInfo<lw::F32>({6}), x)}, {y}); }), "has shape [6]");
  check_holds(raised_by([&] { return runner.output_shape(1); }), "no output 1");
  CHECK(y == Floats(10, 77));
  CHECK(small == Floats(5, 77));
  CHECK(runner.output_shape(0) == lw::Shape{3, 2});
  CHECK(runner.state("runs").values()[0] == 1);

  runner.run({{"rows", 2}}, {x}, {y});
  CHECK(y == Floats{2, 4, 6, 8, 10, 12, 77, 77, 77, 77});
}

TEST_CASE("ranges that cannot be built are refused") {
  const auto message = [](const std::vector<RangedShape>& shapes, const NetworkWriter& write) {
    Sketch s;
    return written(s, shapes, write).message();
  };
  check_holds(message({{{"n", 5, 4}}}, doubled), "the range of 'n' is 5 to 4");
  check_holds(message({{{"n", 1, 4}}, {{"n", 1, 5}}}, doubled), "'n' has two ranges");
  const auto reads_shape = [](Sketch& s, const lw::Values& in) { return lw::Values{s.dense(in[0], 2)}; };
  check_holds(message({{{"n", 1, 4}, just(3)}}, reads_shape), "an extent that varies");
  const auto splits = [](Sketch& s, const lw::Values& in) {
    return s.builder.add(lw::Operation::of<lw::SplitSpec>({.parts = 2}), in);
  };
  check_holds(message({{{"n", 1, 4}}}, splits), "the extent that it splits cannot vary");
}

TEST_CASE("an extent beyond its bound fails the run, and undoes what came before") {
  // The second output has as many elements as the first input says. A streaming layer moves its history before that.
  const auto repeats = [](Sketch& s, const lw::Values& in) {
    count_runs(s);
    const Value history = s.builder.state(s.builder.claim_name("history"), lw::TensorInfo<lw::F32>({1, 1, 1}));
    const lw::Constant taps = s.weights({1, 1, 2}, 1, 1).as_weights(lw::WeightOrder::oiw);
    const lw::Conv1dOptions causal{.padding = lw::Padding1d::causal(), .streaming = true};
    const Value sum = s.builder.add(lw::Operation::of<lw::Conv1dSpec>(causal, {taps}), {in[0], history})[0];
    const Value count = s.builder.add<lw::CastSpec>({in[0]}, {}, {.to = &lw::dtype_info<lw::I64>});
    return lw::Values{sum, lw::detail::broadcast_of(s.builder, s.number(7), s.builder.numbers_of(count, "a count"))};
  };
  const std::vector<RangedShape> shapes{{just(1), just(1), just(1)}};
  Sketch unbounded, bounded;
  check_holds(written(unbounded, shapes, repeats).message(), "--bound N");
  bounded.builder.bound = 4;
  lw::Runner runner(lw::compile(written(bounded, shapes, repeats).value()).value());

  Floats x{3}, sum(1), sevens(4);
  runner.run({x}, {sum, sevens});
  CHECK(sevens == Floats{7, 7, 7, 0});
  const lw::SavedState saved = runner.save_state();
  for (const int count : {5, -1}) {
    x[0] = static_cast<float>(count);
    check_holds(runner.try_run({}, {x}, {sum, sevens}).message(),
                "it is " + std::to_string(count) + "; expected 0 to 4");
  }
  x[0] = 4;
  check_holds(runner.try_run({}, {x}, {sum, std::span(sevens).first(3)}).message(), "has 3 elements");
  CHECK((sum == Floats{3} && sevens == Floats{7, 7, 7, 0} && runner.save_state() == saved));
  runner.run({x}, {sum, sevens});
  CHECK((sum == Floats{7} && sevens == Floats(4, 7)));
}

TEST_CASE("an empty selection flows through every operator") {
  const auto selects = [](Sketch& s, const lw::Values& in) {
    lw::Builder& b = s.builder;
    const Value rows = b.add<lw::GatherSpec>({s.constant({6, 4}), s.reshape(positive_places(s, in[0]), {-1})});
    const Value image = lw::detail::reshape_dims(b, rows, {1, 1, extent_of(rows, 0), 4});
    Value y = s.apply(lw::ActivationKind::tanh, s.conv(image, s.weights({2, 1, 3, 3})));
    y = lw::add_planar(b, lw::Operation::of<lw::Pool2dSpec>({.window = {3, 3}, .padding = lw::Padding::same()}), {y});
    y = lw::add_planar(b, lw::Operation::of<lw::InstanceNormSpec>({}, {}), {y});
    y = s.matmul(b.add<lw::SoftmaxSpec>({s.matmul(y, s.transpose(y, {0, 1, 3, 2}))}), y);
    y = b.add(lw::Operation::of<lw::FullyConnectedSpec>({.last_axis = true}, {s.weights({3, 4})}), {y})[0];
    y = b.add(lw::Operation::of<lw::LayerNormSpec>({}, {}), {b.add<lw::CumulativeSumSpec>({y}, {2})})[0];
    y = lw::detail::top_k_of(b, b.add<lw::ConcatSpec>({y, y}, {3}), 2, {})[0];
    return lw::Values{y, b.add<lw::ReduceSpec>({y}), lw::detail::pad_of(b, rows, {1, 0}, {0, 0}, 9)};
  };
  lw::Runner runner(compiled_for({{{"n", 0, 6}}}, selects));
  for (const Floats& x : {Floats{1, -1, 1}, Floats{-1, -2}, Floats{}, Floats{1}}) {
    const auto count = static_cast<std::size_t>(std::ranges::count(x, 1.0F));
    Floats y(4 * count), total{77}, padded(4 * (count + 1));
    runner.run({x}, {y, total, padded});
    CHECK(runner.output_shape(0) == lw::Shape{1, 2, count, 2});
    CHECK((total[0] == 0) == (count == 0));
    CHECK(std::ranges::count(padded, 9.0F) == 4);
  }
}

TEST_CASE("an output may be the buffer of an input of its shape") {
  const auto mixes = [](Sketch& s, const lw::Values& in) {
    const Value reversed = lw::detail::slice_of(s.builder, in[0], Dims{-1}, Dims{-100}, Dims{-1});
    return lw::Values{reversed, s.mul(in[0], s.number(10))};
  };
  lw::Runner runner(compiled_for({{{"n", 1, 8}}}, mixes));
  Floats x{1, 2, 3}, other(3);
  runner.run({x}, {x, other});
  CHECK((x == Floats{3, 2, 1} && other == Floats{10, 20, 30}));
  runner.run({x}, {other, x});
  CHECK((x == Floats{30, 20, 10} && other == Floats{1, 2, 3}));
  check_holds(raised_by([&] { runner.run({std::span(x).first(2)}, {std::span(x).last(2), other}); }), "overlaps");
}

TEST_CASE("a state starts from its initial value, and returns to it") {
  const auto totals = [](Sketch& s, const lw::Values& in) {
    const lw::Constant first = s.weights({}, 100, 100);
    const Value total = s.builder.state(s.builder.claim_name("total"), first.info(), {}, first);
    const Value next = s.add(total, s.builder.add<lw::ReduceSpec>(in));
    s.builder.feed_back(s.builder.claim_name("next"), next, total);
    return lw::Values{next};
  };
  lw::Runner runner(compiled_for({{{"n", 1, 8}}}, totals));
  const Floats x{1, 2, 3};
  Floats y(1);
  for (int pass = 0; pass < 2; ++pass) {
    runner.run({x}, {y});
    runner.run({std::span(x).first(2)}, {y});
    CHECK(y[0] == 109);
    runner.reset_state();
  }
}

TEST_CASE("random numbers follow from the seed and the run, whatever the threads") {
  const auto draws = [](Sketch& s, const lw::Values& in) {
    s.builder.seed = 5;
    lw::Values noises;
    for (int k = 0; k < 2; ++k) {
      const auto [generator, stream] = s.builder.generator();
      lw::Operation noise = lw::Operation::of<lw::RandomSpec>({.stream = stream});
      noise.set("shape", in[0].dims());
      noises.push_back(s.builder.add(noise, {generator})[0]);
    }
    return noises;
  };
  lw::Runner runner(compiled_for({{{"n", 1, 50'000}}}, draws, {.threads = 3}));
  const Floats x(40'001);
  const auto drawn = [&](std::size_t threads) {
    Floats first(x.size()), second(x.size());
    BackwardPool pool{threads};
    runner.run({x}, {first, second}, pool);
    CHECK((first != second));
    return first;
  };
  const Floats first = drawn(1), second = drawn(1);
  CHECK((first != second));
  runner.seed(6);
  CHECK((drawn(1) != first));
  runner.reset_state();
  CHECK((drawn(3) == first && drawn(2) == second));
  runner.seed(5);
  CHECK((drawn(3) == first));
}

TEST_CASE("a report has this run's shapes") {
  const auto selects = [](Sketch& s, const lw::Values& in) {
    return lw::Values{as_floats(s, positive_places(s, s.apply(lw::UnaryKind::neg, in[0])))};
  };
  lw::Runner runner(compiled_for({{{"n", 1, 8}}}, selects));
  const Floats x{-1, 2, -3};
  Floats y(2), negated;
  lw::Shape last;
  runner.run({x}, {y}, {}, [&](const lw::NodeReport& report) {
    if (report.node.type() == "unary") negated = values_of(report.output<lw::F32>());
    CHECK(report.outputs[0].size() == report.infos[0].bytes());
    last = report.infos[0].shape;
  });
  CHECK(negated == Floats{1, -2, 3});
  CHECK(last == lw::Shape{2, 1});
  CHECK(y == Floats{0, 2});
}

TEST_CASE("a network with no operator takes any size") {
  lw::Runner runner(compiled_for({{{"n", 1, 9}}}, [](Sketch&, const lw::Values& in) { return in; }));
  const Floats x{1, 2, 3};
  Floats y(3);
  runner.run({x}, {y});
  CHECK(y == x);
}

TEST_CASE("a tensor stays within its memory until its reshape has been checked") {
  RangedTrial trial({{{"n", 1, 5000}}, {just(2)}}, [](Sketch& s, const lw::Values& in) {
    const Value joined = s.apply(lw::ActivationKind::tanh, in[0]), kept = s.apply(lw::UnaryKind::neg, in[0]);
    const Value places = as_floats(s, positive_places(s, in[1]));
    const Value state = s.builder.state(s.builder.claim_name("state"), lw::TensorInfo<lw::F32>({2}));
    s.builder.feed_back(s.builder.claim_name("next"), s.reshape(kept, {2}), state);
    return lw::Values{places,
                      s.builder.add<lw::ConcatSpec>({s.reshape(joined, {2}), s.apply(lw::UnaryKind::neg, in[1])})};
  });
  CHECK(!trial.check({{"n", 5000}}));
  CHECK(trial.check({{"n", 2}}));
}

TEST_CASE("an empty tensor must still agree with one that is not") {
  const auto sum = [](Sketch& s, const lw::Values& in) { return lw::Values{s.add(in[0], in[1])}; };
  lw::Runner runner(compiled_for({{{"n", 0, 5}}, {{"m", 0, 5}}}, sum));
  const Floats none, one(1), three(3);
  Floats y(5);
  check_holds(runner.try_run({}, {none, three}, {y}).message(), "do not broadcast");
  check_holds(runner.try_run({}, {three, none}, {y}).message(), "do not broadcast");
  runner.run({one, none}, {y});
  CHECK(runner.output_shape(0) == lw::Shape{0});
}

TEST_CASE("keys that may be broadcast are not taken for attention's") {
  const RangedShape queries{just(3), just(4), just(5), just(2)},
      keys{{"batch", 1, 3}, {"heads", 1, 4}, just(6), just(2)};
  RangedTrial trial({queries, keys}, [](Sketch& s, const lw::Values& in) {
    const Value scores = s.matmul(in[0], s.transpose(in[1], {0, 1, 3, 2}));
    return lw::Values{s.matmul(s.builder.add<lw::SoftmaxSpec>({scores}), in[1])};
  });
  CHECK(trial.check({{"batch", 1}, {"heads", 4}}));
  CHECK(!trial.check({{"batch", 3}, {"heads", 2}}));
}

TEST_CASE("a convolution takes the border of an empty image") {
  RangedTrial trial({{just(1), {"height", 0, 4}, just(3), just(2)}}, [](Sketch& s, const lw::Values& in) {
    const Value padded = lw::detail::pad_of(s.builder, in[0], {0, 2, 0, 0}, {0, 1, 0, 0});
    const lw::Constant filters = s.weights({2, 2, 3, 3}).as_weights(lw::WeightOrder::oihw);
    return s.builder.add(lw::Operation::of<lw::Conv2dSpec>({}, {filters, s.weights({2})}), {padded},
                         {.layout = lw::NHWC::name});
  });
  CHECK(trial.check({{"height", 0}}));
}

TEST_CASE("a mask of a fixed shape settles the tokens of attention") {
  const std::vector<RangedShape> shapes{{just(1), just(2), {"queries", 1, 9}, just(4)},
                                        {just(1), just(2), {"keys", 2, 9}, just(4)}};
  RangedTrial fused(shapes, [](Sketch& s, const lw::Values& in) {
    return lw::Values{s.builder.add<lw::AttentionSpec>({in[0], in[1], in[1], s.constant({3, 5})})};
  });
  CHECK(fused.check({{"queries", 3}, {"keys", 5}}));
  CHECK(!fused.check({{"queries", 1}, {"keys", 5}}));
  RangedTrial spelt(shapes, [](Sketch& s, const lw::Values& in) {
    const Value scores = s.add(s.matmul(in[0], s.transpose(in[1], {0, 1, 3, 2})), s.constant({3, 5}));
    return lw::Values{s.matmul(s.builder.add<lw::SoftmaxSpec>({scores}), in[1])};
  });
  CHECK(spelt.check({{"queries", 1}, {"keys", 5}}));
}

TEST_CASE("masked products of no matrices are not taken for attention") {
  const lw::VaryingExtent tokens{"tokens", 2, 5};
  RangedTrial trial({{{"count", 0, 3}, tokens, just(2)}, {tokens}}, [](Sketch& s, const lw::Values& in) {
    const Value scores = s.add(s.matmul(in[0], s.transpose(in[0], {0, 2, 1})), in[1]);
    return lw::Values{s.matmul(s.builder.add<lw::SoftmaxSpec>({scores}), in[0])};
  });
  CHECK(trial.check({{"count", 0}, {"tokens", 3}}));
}

}  // namespace
}  // namespace test
