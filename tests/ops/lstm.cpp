#include "lanewise/spec/lstm.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "harness/check.hpp"
#include "lstm_model.hpp"

namespace test {
namespace {

Planner lstm(const lw::LstmWeights& weights, const lw::LstmOptions& options) {
  return planner<lw::LstmSpec>({weights, options});
}

Data zeros(const lw::Shape& shape) { return {plain(shape), std::vector(shape.elements(), 0.0)}; }

// Steps [first, first + count) of a batch-major sequence.
Data steps_of(const Data& x, std::size_t first, std::size_t count) {
  std::vector<double> values;
  for (std::size_t i = 0; i < x.stored.size(); ++i) {
    if (i / x.shape[2] % x.shape[1] - first < count) values.push_back(x.stored[i]);
  }
  return {x.with_shape({x.shape[0], count, x.shape[2]}), values};
}

// Takes and gives batch-major sequences, whatever the order that the plan is given them in.
std::vector<Data> run_steps(const lw::LstmWeights& weights, const lw::LstmOptions& options, const Data& x,
                            lw::Affine output, const Data& hidden, const Data& cell) {
  const lw::Index order = options.time_major ? lw::Index{1, 0, 2} : lw::Index{0, 1, 2};
  const Data input = x.transposed(order);
  std::vector<Data> results =
      run({lstm(weights, options), {input, hidden, cell}},
          {plain({input.shape[0], input.shape[1], hidden.shape[1]}, x.dtype, output), hidden, cell});
  results[0] = results[0].transposed(order);
  return results;
}

// One input, with all weights equal and no bias.
struct Uniform {
  Uniform(std::size_t cells, float weight) : values(cells * cells, weight), bias(cells), ones(cells, 1) {
    const auto matrix = [&](std::size_t depth) {
      return lw::Weights(lw::view(lw::TensorInfo<lw::F32>({cells, depth}), std::span(values).first(cells * depth)),
                         lw::WeightOrder::oi);
    };
    const lw::LstmGate gate{matrix(1), matrix(cells), bias};
    weights = {gate, gate, gate, gate};
  }
  std::vector<float> values, bias, ones;
  lw::LstmWeights weights;
};

TEST_CASE("lstm: the state carries from call to call") {
  const Uniform model(1, 0.5F);
  const Data x(plain({2, 2, 1}), {1, 2, -1, 0.5});
  const std::vector<double> wanted{0.1742697, 0.5008594, -0.0652085, 0.0121476};
  const Data whole = run_steps(model.weights, {}, x, {}, zeros({2, 1}), zeros({2, 1}))[0];
  std::vector<Data> last{x, zeros({2, 1}), zeros({2, 1})};
  for (std::size_t t = 0; t < 2; ++t) {
    last = run_steps(model.weights, {}, steps_of(x, t, 1), {}, last[1], last[2]);
    for (std::size_t b = 0; b < 2; ++b) {
      CHECK(std::abs(whole.stored[2 * b + t] - wanted[2 * b + t]) < 3e-7);
      CHECK(last[0].stored[b] == whole.stored[2 * b + t]);
    }
  }
}

TEST_CASE("lstm: gates saturate exactly on large input") {
  const Uniform model(1, 1);
  const Data x(plain({4, 1, 1}), {1e30, 100, -100, -1e30});
  const auto results = run_steps(model.weights, {}, x, {}, zeros({4, 1}), Data(plain({4, 1}), {99, 99, 99, 99}));
  CHECK(results[0].stored == std::vector<double>{1, 1, 0, 0});
  CHECK(results[2].stored == std::vector<double>{100, 100, 0, 0});
}

TEST_CASE("lstm: layer norm of equal sums gives the bias") {
  Uniform model(19, 0.7F);
  for (lw::LstmGate* gate :
       {&model.weights.input, &model.weights.forget, &model.weights.candidate, &model.weights.output})
    gate->norm = model.ones;
  const Data x(plain({1, 1, 1}), {1234.567});
  CHECK(run_steps(model.weights, {.layer_norm = true}, x, {}, zeros({1, 19}), zeros({1, 19}))[0].stored ==
        zeros({19}).stored);
}

TEST_CASE("lstm: NaN stays in its own sequence", "[nonfinite]") {
  const Uniform model(19, 0.1F);
  const Data x(plain({2, 2, 1}), {not_a_number, 1, 1, 1});
  const Data y = run_steps(model.weights, {.cell_clip = 1}, x, {}, zeros({2, 19}), zeros({2, 19}))[0];
  for (std::size_t i = 0; i < y.stored.size(); ++i) CHECK(std::isnan(y.stored[i]) == (i < 38));
}

TEST_CASE("lstm: silence leaves the floating-point mode alone") {
  const Uniform model(1, 0.1F);
  const auto halve_least = [] {
    const volatile float least = std::numeric_limits<float>::min();
    const volatile float half = least / 2;
    return half != 0;
  };
  const bool gradual = halve_least();
  const Data one(plain({1, 1}), {1});
  CHECK(std::abs(run_steps(model.weights, {}, zeros({1, 400, 1}), {}, one, one)[2].stored[0]) < 1e-37);
  CHECK(halve_least() == gradual);
}

lw::LstmOptions draw_options(int variant, Random& random) {
  return {.activation = static_cast<lw::LstmActivation>(random.pick({0, 0, 1, 2, 3})),
          .time_major = random.one_in(2),
          .cifg = (variant & 1) != 0,
          .peephole = (variant & 2) != 0,
          .projection = (variant & 4) != 0,
          .layer_norm = (variant & 8) != 0,
          .cell_clip = random.pick({0.0F, 0.0F, 0.8F}),
          .projection_clip = random.pick({0.0F, 0.0F, 0.5F})};
}

TEST_CASE("lstm: sweep of single steps") {
  Random random(1);
  for (int trial = 0; trial < 192; ++trial) {
    lw::LstmOptions options = draw_options(trial, random);
    std::size_t sizes[] = {random.size(1, 9), random.size(1, 6), random.size(1, 7), random.size(1, 5)};
    sizes[random.size(0, 3)] = trial / 16 == 1 ? 0 : random.length();
    const auto [batch, inputs, cells, projected] = sizes;
    const std::size_t outputs = options.projection ? projected : cells;
    const Data x = draw_scaled(random, {batch, inputs}, random.dtype(), random.between(0, 2));
    const Data hidden = random.data(plain({batch, outputs}), -1, 1), cell = random.data(plain({batch, cells}), -2, 2);
    const LstmModel model(options, x, cells, outputs, random);
    CAPTURE(trial, cells, outputs);
    std::vector<Expected> expected = model.step(x, hidden, cell);
    expected[0] = random.fit(expected[0]);
    check({lstm(model.weights, options), {x, hidden, cell}}, expected);
    if (x.quantised()) {
      expected[0] = Random(random).magnify(expected[0]);
      check({lstm(model.weights, options), {x, hidden, cell}}, expected);
    }

    bool* const flags[] = {&options.cifg, &options.peephole, &options.projection, &options.layer_norm};
    const std::size_t fault = random.size(0, 5);
    if (fault < 4) *flags[fault] = !*flags[fault];
    else (fault == 4 ? options.cell_clip : options.projection_clip) = -1;
    check_or_refused({lstm(model.weights, options), {x, hidden, cell}}, std::nullopt, random);
  }
}

TEST_CASE("lstm: inputs that cancel in a gate, for a fine output") {
  Random random(7);
  const std::vector<float> from_input{1, 1, 1}, from_hidden{0}, bias{0};
  const auto matrix = [](const std::vector<float>& values) {
    return lw::Weights(lw::view(lw::TensorInfo<lw::F32>({1, values.size()}), values), lw::WeightOrder::oi);
  };
  const lw::LstmGate gate{matrix(from_input), matrix(from_hidden), bias};
  Data x = random.data(plain({2, 20, 3}, Dtype::qasymm8_signed, {0.7F, 0}), -60, 60);
  for (std::size_t i = 0; i < x.stored.size(); i += 3) x.stored[i + 2] = -x.stored[i] - x.stored[i + 1];
  for (const bool time_major : {false, true}) {
    const Data y =
        run_steps({gate, gate, gate, gate}, {.time_major = time_major}, x, {1e-8F, 0}, zeros({2, 1}), zeros({2, 1}))[0];
    CHECK(y.stored == zeros({40}).stored);
  }
}

TEST_CASE("lstm: blocks of any length give the bits of the whole sequence") {
  Random random(2);
  for (int trial = 0; trial < 48; ++trial) {
    const lw::LstmOptions options = draw_options(trial, random);
    const std::size_t batch = random.pick({1, 1, 2, 7, 67}), steps = batch < 7 ? random.pick({3, 70}) : 11 - batch / 8;
    const std::size_t cells = random.pick({3, 16, 35}), outputs = options.projection ? random.size(1, 18) : cells;
    const Data x = draw_scaled(random, {batch, steps, random.size(1, 5)}, random.dtype(), 1);
    const LstmModel model(options, x, cells, outputs, random);
    std::vector<Data> last{x, random.data(plain({batch, outputs}), -1, 1), random.data(plain({batch, cells}), -1, 1)};
    const std::vector<Data> whole = run_steps(model.weights, options, x, x.affine, last[1], last[2]);
    CAPTURE(trial);
    for (std::size_t first = 0; first < steps;) {
      const std::size_t count = std::min<std::size_t>(random.pick({0, 1, 1, 2, 5, 40}), steps - first);
      Data block = steps_of(x, first, count);
      if (count == 1) {  // As one step, which the sweep has judged.
        block.shape = {batch, x.shape[2]};
        last = run({lstm(model.weights, options), {block, last[1], last[2]}},
                   {x.with_shape({batch, outputs}), last[1], last[2]});
      } else {
        last = run_steps(model.weights, options, block, x.affine, last[1], last[2]);
      }
      REQUIRE(last[0].encode() == steps_of(whole[0], first, count).encode());
      first += count;
    }
    REQUIRE(last[1].encode() == whole[1].encode());
    REQUIRE(last[2].encode() == whole[2].encode());
  }
}

TEST_CASE("lstm: weights are required") {
  check_refused(lstm({}, {}), {plain({1, 2})}, {plain({1})}, "lstm: forget.input is missing");
}

TEST_CASE("lstm: bad arguments") {
  const Uniform model(2, 1), wider(3, 1);
  const auto refuses = [](const lw::LstmWeights& weights, const lw::LstmOptions& options, const char* words) {
    check_refused(lstm(weights, options), {plain({4, 1})}, {plain({4, 2})}, words);
  };
  const auto changed = [&](auto change) {
    lw::LstmWeights weights = model.weights;
    change(weights);
    return weights;
  };
  const std::vector<std::int32_t> integers(2);
  refuses(wider.weights, {}, "output shape is [4, 2]; expected [4, 3]");
  refuses(model.weights, {.activation = static_cast<lw::LstmActivation>(4)}, "activation is 4");
  refuses(model.weights, {.cifg = true}, "input.input is given");
  refuses(model.weights, {.peephole = true}, "forget.peephole is missing");
  refuses(model.weights, {.projection = true}, "projection is missing");
  refuses(model.weights, {.cell_clip = -1}, "cell_clip is -1");
  refuses(changed([&](auto& w) { w.input = {.peephole = model.ones}; }), {.cifg = true}, "input.peephole is given");
  refuses(changed([&](auto& w) { w.projection_bias = model.ones; }), {}, "projection_bias is given");
  refuses(changed([&](auto& w) { w.output.recurrent = wider.weights.output.recurrent; }), {},
          "output.recurrent shape is [3, 3]; expected [2, 2]");
  refuses(changed([&](auto& w) { w.output.bias = {}; }), {}, "output.bias is missing");
  refuses(changed([&](auto& w) { w.output.bias = integers; }), {}, "output.bias is not float32");
  refuses(changed([&](auto& w) { w.output.input.order = lw::WeightOrder::ohwi; }), {}, "expected oi or io");
  check_refused(lstm(model.weights, {}), {plain({4, 5})}, {plain({4, 2})}, "shape is [2, 1]; expected [2, 5]");
  check_refused(lstm(model.weights, {}), {plain({1})}, {plain({2})}, "has rank 1");
  check_throws([&] { lstm(changed([](auto& w) { w.output.input.size = 1; }), {})({plain({4, 1})}, {plain({4, 2})}); },
               "output.input buffer has 1 elements");
}

}  // namespace
}  // namespace test
