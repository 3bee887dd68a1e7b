// Short ways to write a graph on a Builder, and to compare it with and without its passes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

#include "helpers.hpp"
#include "lanewise/graph/shaping.hpp"
#include "lanewise/net/print.hpp"
#include "lanewise/net/registry/readers.hpp"

namespace test {

using lw::Value;

struct Sketch {
  explicit Sketch(unsigned seed = 1) : random(seed) { builder.begin("test", "test", "node"); }

  Value input(const lw::Shape& shape, double min = -2, double max = 2) {
    inputs.push_back(values_of(random_floats(shape, random, min, max)));
    return builder.input(builder.claim_name("in"), lw::TensorInfo<lw::F32>(shape));
  }
  lw::Constant weights(const lw::Shape& shape, double min = -1, double max = 1) {
    return lw::Constant(random_floats(shape, random, min, max));
  }
  Value constant(const lw::Shape& shape, double min = 0.5, double max = 1.5) {
    return builder.constant(weights(shape, min, max));
  }
  Value number(double value) { return lw::scalar(builder, static_cast<float>(value)); }

  Value binary(lw::ElementwiseKind kind, const Value& a, const Value& b) {
    return builder.add<lw::ElementwiseSpec>({a, b}, {kind});
  }
  Value add(const Value& a, const Value& b) { return binary(lw::ElementwiseKind::add, a, b); }
  Value sub(const Value& a, const Value& b) { return binary(lw::ElementwiseKind::subtract, a, b); }
  Value mul(const Value& a, const Value& b) { return binary(lw::ElementwiseKind::multiply, a, b); }
  Value div(const Value& a, const Value& b) { return binary(lw::ElementwiseKind::divide, a, b); }
  Value pow(const Value& a, double b) { return binary(lw::ElementwiseKind::pow, a, number(b)); }
  Value apply(lw::UnaryKind kind, const Value& x) { return builder.add<lw::UnarySpec>({x}, {kind}); }
  Value apply(lw::ActivationKind kind, const Value& x) { return builder.add<lw::ActivationSpec>({x}, {kind}); }
  Value mean(const Value& x, const lw::Axes& axes, bool keep_dims = true) {
    return builder.add<lw::ReduceSpec>({x}, {lw::ReduceKind::mean, axes, keep_dims});
  }
  Value reshape(const Value& x, const lw::Integers& extents) { return lw::reshape(builder, x, extents); }
  Value transpose(const Value& x, const lw::Axes& order) { return lw::transpose(builder, x, order); }
  Value matmul(const Value& a, const Value& b) { return builder.add<lw::MatMulSpec>({a, b}); }

  // On NCHW data, as a reader writes it.
  Value conv(const Value& x, const lw::Constant& filters) {
    const lw::Conv2dOptions options{.padding = lw::Padding::same()};
    return lw::add_planar(builder,
                          lw::Operation::of<lw::Conv2dSpec>(options, {filters.as_weights(lw::WeightOrder::oihw)}), {x});
  }
  Value conv(const Value& x, std::size_t channels) {
    return conv(x, weights({channels, x.shape()[1], 3, 3}, -0.3, 0.3));
  }

  Value dense(const Value& x, std::size_t outputs) {
    const lw::Constant matrix = weights({outputs, x.shape()[x.rank() - 1]}, -0.5, 0.5);
    return builder.add(lw::Operation::of<lw::FullyConnectedSpec>({.last_axis = true}, {matrix}), {x})[0];
  }

  void finish(const lw::Values& outputs) {
    for (const Value& output : outputs) builder.output(builder.claim_name("out"), output);
    network = std::move(builder).finish().value();
  }

  std::vector<Floats> run(const lw::Passes& passes) const {
    return run_network(network, std::vector<lw::InputBuffer>(inputs.begin(), inputs.end()), passes);
  }

  // The error is relative to the largest value of each output.
  void check_against_no_passes(const lw::Passes& passes = {}, float tolerance = 1e-5F) const {
    const std::vector<Floats> plain = run(lw::Passes::none()), result = run(passes);
    std::ostringstream text;
    text << network << "becomes\n" << lw::optimise(network, passes).value();
    INFO(text.str());
    for (std::size_t k = 0; k < plain.size(); ++k) {
      REQUIRE(result[k].size() == plain[k].size());
      float largest = 1;
      std::size_t wrong = 0;
      for (const float value : plain[k]) largest = std::max(largest, std::abs(value));
      for (std::size_t i = 0; i < plain[k].size(); ++i)
        wrong += std::abs(result[k][i] - plain[k][i]) <= tolerance * largest ? 0U : 1U;
      CHECK(wrong == 0);
    }
  }

  // The operators that do work once the passes have run, apart by spaces.
  std::string operators(const lw::Passes& passes = {}) const {
    const lw::Network optimised = lw::optimise(network, passes).value();
    std::string list;
    for (const lw::Node& node : optimised.nodes()) {
      if (node.kind == lw::NodeKind::operation && !node.aliases_input)
        list.append(list.empty() ? "" : " ").append(node.type());
    }
    return list;
  }

  Random random;
  lw::Builder builder{lw::reader_registry()};
  std::vector<Floats> inputs;
  lw::Network network;
};

// The passes that leave element-wise nodes as they are, apart from biases and clamps.
inline lw::Passes without_steps() {
  return {.fold_scales = false,
          .fuse_scaled_products = false,
          .tabulate_bytes = false,
          .fuse_into_layers = false,
          .fuse_chains = false};
}

// Builds a graph, checks that all the passes keep its results, and returns the operators that `passes` leave.
template <class Build>
std::string after_passes(Build build, const lw::Passes& passes = without_steps()) {
  Sketch sketch;
  sketch.finish({build(sketch)});
  sketch.check_against_no_passes();
  return sketch.operators(passes);
}

}  // namespace test
