// The layout pass, and all the passes on random graphs.
#include <algorithm>
#include <cstddef>
#include <numeric>

#include "lanewise/net/all_passes.hpp"
#include "sketch.hpp"

namespace test {
namespace {

using lw::F32;
using lw::NCHW;

TEST_CASE("layout: a network built in NCHW keeps its nodes, until all the passes are asked for") {
  Random random(3);
  const auto x = random_floats<NCHW>({1, 3, 6, 7}, random);
  const auto first = random_floats({4, 3, 3, 3}, random), second = random_floats({4, 4, 1, 1}, random);
  lw::Network network;
  network.add_input("in", x.info());
  network.add<lw::Conv2d<F32, NCHW>>("first", {"in"}, {{first, lw::WeightOrder::oihw}});
  network.add<lw::Conv2d<F32, NCHW>>("second", {"first"}, {{second, lw::WeightOrder::oihw}});
  network.add<lw::Concat<F32, NCHW>>("both", {"first", "second"}, {.axis = 1});
  network.add<lw::Pool2d<F32, NCHW>>("pool", {"both"}, {.window = lw::Size2d::square(2)});
  network.add_output("out", "pool");

  CHECK(names_after(network) == Names{"in", "first", "second", "both", "pool", "out"});
  CHECK(lw::compile(network).value().find("second")->outputs[0].layout == NCHW::name);
  const lw::CompiledNetwork moved = lw::compile(network, {.passes = lw::all_passes()}).value();
  CHECK(moved.nodes().size() == 8);
  for (const char* name : {"first", "second", "both", "pool"})
    CHECK(moved.find(name)->outputs[0].layout == lw::NHWC::name);
  CHECK(moved.output(0).outputs[0] == lw::compile(network).value().output(0).outputs[0]);
  const Floats plain = run_network(network, {x})[0], result = run_network(network, {x}, lw::all_passes())[0];
  for (std::size_t i = 0; i < plain.size(); ++i) CHECK(std::abs(result[i] - plain[i]) <= 1e-5F);
}

TEST_CASE(
    "layout: a residual block with a squeeze and a channel shuffle has a transpose at each end, and the shuffle") {
  CHECK(after_passes([](Sketch& s) {
          const Value x = s.conv(s.input({1, 3, 4, 5}), 6);
          const Value branch = s.conv(x, 6), y = s.add(x, s.mul(branch, s.conv(s.mean(x, {2, 3}), 6)));
          return s.conv(s.reshape(s.transpose(s.reshape(y, {1, 2, 3, 4, 5}), {0, 2, 1, 3, 4}), {1, 6, 4, 5}), 2);
        }) == "transpose conv2d conv2d reduce conv2d elementwise elementwise transpose conv2d transpose");
}

TEST_CASE("layout: shuffled channels stay last, through a split and a join") {
  CHECK(after_passes([](Sketch& s) {
          const Value x = s.conv(s.input({1, 3, 4, 5}), 6);
          const Value y = s.reshape(s.transpose(s.reshape(x, {1, 2, 3, 4, 5}), {0, 2, 1, 3, 4}), {1, 6, 4, 5});
          const Value kept = s.builder.add<lw::SliceSpec>({y}, {.stop = {1, 3, 4, 5}});
          const Value changed = s.conv(s.builder.add<lw::SliceSpec>({y}, {.start = {0, 3, 0, 0}}), 3);
          return s.conv(s.builder.add<lw::ConcatSpec>({kept, changed}, {.axis = 1}), 2);
        }) == "transpose conv2d transpose slice slice conv2d concat conv2d transpose");
}

TEST_CASE("layout: keys that PyTorch transposes between two reshapes are read where they lie") {
  CHECK(after_passes([](Sketch& s) {
          const auto heads = [&] { return s.transpose(s.input({1, 5, 3, 4}), {0, 2, 1, 3}); };
          const Value keys = s.reshape(s.transpose(s.reshape(heads(), {3, 5, 4}), {0, 2, 1}), {1, 3, 4, 5});
          const Value weights = s.builder.add<lw::SoftmaxSpec>({s.matmul(heads(), keys)});
          return s.transpose(s.matmul(weights, heads()), {0, 2, 1, 3});
        }) == "attention");
}

class RandomGraph : public Sketch {
 public:
  explicit RandomGraph(unsigned seed) : Sketch(seed) {
    values_.push_back(input({random.size(1, 2), random.size(1, 4), random.size(1, 4), random.size(2, 4)}));
    for (int nodes = random.between(3, 14); nodes > 0; --nodes) values_.push_back(step(any()));
    finish({values_.back(), any()});
  }

 private:
  Value any() {
    return random.one_in(3) ? values_[random.size(0, static_cast<int>(values_.size()) - 1)] : values_.back();
  }
  int any_axis(const Value& x) { return random.between(-static_cast<int>(x.rank()), static_cast<int>(x.rank()) - 1); }

  // Another tensor of the same shape, or a constant that broadcasts to it.
  Value partner(const Value& x) {
    for (const Value& other : values_) {
      if (other.shape() == x.shape() && random.one_in(2)) return other;
    }
    lw::Shape shape;
    for (std::size_t axis = random.size(0, static_cast<int>(x.rank())); axis < x.rank(); ++axis)
      shape.push_back(random.one_in(2) ? 1 : x.shape()[axis]);
    return random.one_in(4) ? input(shape) : constant(shape);
  }

  Value shuffled(const Value& x) {
    lw::Axes order;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      order.push_back(axis);
      std::swap(order[axis], order[random.size(0, static_cast<int>(axis))]);
    }
    return transpose(x, order);
  }

  // The same elements, with the factors of their number dealt out to two to five axes.
  Value regrouped(const Value& x) {
    lw::Integers extents(random.pick<std::size_t>({2, 3, 4, 4, 4, 5}), 1);
    for (auto left = static_cast<std::int64_t>(x.shape().elements()), factor = std::int64_t{2}; left > 1; ++factor) {
      for (; left % factor == 0; left /= factor)
        extents[random.size(0, static_cast<int>(extents.size()) - 1)] *= factor;
    }
    return reshape(x, extents);
  }

  Value padded(const Value& x) {
    lw::PadOptions options{.value = random.pick({0.0F, 0.0F, 1.0F}),
                           .mode = random.pick({lw::PadMode::constant, lw::PadMode::constant, lw::PadMode::edge})};
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      options.before.push_back(axis >= 2 ? random.size(0, 1) : 0);
      options.after.push_back(axis >= 2 || random.one_in(8) ? random.size(0, 1) : 0);
    }
    return builder.add<lw::PadSpec>({x}, options);
  }

  Value image_step(const Value& x) {
    const std::size_t channels = x.shape()[1];
    const auto planar = [&](const lw::Operation& operation) { return lw::add_planar(builder, operation, {x}); };
    switch (random.between(0, 4)) {
      case 0:
        return planar(
            lw::Operation::of<lw::Pool2dSpec>({.window = lw::Size2d::square(2), .padding = lw::Padding::same()}));
      case 1:
        return planar(lw::Operation::of<lw::BatchNormSpec>({}, {weights({channels}), weights({channels}, 0.5, 2)}));
      default: return conv(x, random.size(1, 4));
    }
  }

  Value step(const Value& x) {
    if (x.rank() == 0) return regrouped(x);
    if (x.shape().elements() > 2000) return mean(x, {any_axis(x)});
    if (x.rank() == 4 && x.shape()[1] < 30 && random.one_in(3)) return image_step(x);
    switch (random.between(0, 15)) {
      case 0: return shuffled(x);
      case 1: return regrouped(x);
      case 2: return padded(x);
      case 3: return add(x, partner(x));
      case 4: return mul(partner(x), apply(lw::ActivationKind::sigmoid, x));
      case 5: return apply(random.pick({lw::ActivationKind::relu, lw::ActivationKind::relu6}), x);
      case 6: return mean(x, {any_axis(x), any_axis(x)}, random.one_in(2));
      case 7: return builder.add<lw::SoftmaxSpec>({x}, {.axis = any_axis(x)});
      case 8: return builder.add<lw::ConcatSpec>({x, apply(lw::UnaryKind::neg, x)}, {.axis = any_axis(x)});
      case 9: {
        const Value d = sub(x, mean(x, {any_axis(x)}));
        return div(d, apply(lw::UnaryKind::sqrt, add(mean(mul(d, d), {any_axis(x)}), number(1))));
      }
      case 10: return apply(lw::ActivationKind::tanh, matmul(x, input({x.shape()[x.rank() - 1], 3}, -0.3, 0.3)));
      case 11: return dense(x, random.size(1, 4));
      case 12: return mul(x, partner(x));
      case 13: return sub(partner(x), x);
      case 14: {
        const int axis = any_axis(x);
        const std::size_t extent = x.shape()[lw::detail::resolve_axis(axis, x.rank())];
        const lw::SplitOptions options{.axis = axis, .sizes = {extent / 2, extent - extent / 2}};
        return builder.add(lw::Operation::of<lw::SplitSpec>(options), {x})[1];
      }
      default: return shuffled(regrouped(x));
    }
  }

  lw::Values values_;
};

TEST_CASE("passes: convolutions get large tiles where the image is large, unless the pass is off") {
  for (const std::size_t side : {std::size_t{8}, std::size_t{20}}) {
    Sketch s;
    s.finish({s.conv(s.input({1, 16, side, side}), 16)});
    const auto large = [&](const lw::Passes& passes) {
      const lw::Network optimised = lw::optimise(s.network, passes).value();
      return std::ranges::any_of(optimised.nodes(), [](const lw::Node& node) {
        const auto* const options = node.options<lw::Conv2dOptions>();
        return options != nullptr && options->large_tiles;
      });
    };
    CHECK(large({}) == (side == 20));
    CHECK(!large({.large_tiles = false}));
    s.check_against_no_passes({}, 1e-4F);
  }
}

TEST_CASE("passes: each keeps the results of random graphs, alone and with the others") {
  using P = lw::Passes;
  for (unsigned seed = 0; seed < 150; ++seed) {
    INFO("seed " << seed);
    const RandomGraph graph(seed);
    graph.check_against_no_passes();
    for (const auto& [name, pass] : lw::pass_switches) {
      // This one is allowed a wider error, and has a test of its own above.
      if (pass == &P::large_tiles) continue;
      INFO(name);
      P alone = P::none(), others;
      alone.*pass = true;
      others.*pass = !(others.*pass);
      graph.check_against_no_passes(seed % 2 == 0 ? alone : others);
    }
    // What the passes leave is a network like any other.
    RandomGraph twice(seed);
    twice.network = lw::optimise(graph.network).value();
    CHECK(twice.run(P::none()) == graph.run({}));
    twice.check_against_no_passes();
  }
}

}  // namespace
}  // namespace test
