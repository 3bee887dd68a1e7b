// Weights and biases for the learned layers, and the convolution that defines them all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "harness/plan.hpp"
#include "lanewise/core/clamp.hpp"
#include "lanewise/core/weights.hpp"
#include "lanewise/spec/window.hpp"

namespace test {

struct Layer {
  explicit Layer(Data stored) : weights(std::move(stored)) {}
  // Any kind of weights and bias that suits `input`. The first axis of `shape` is the output channel.
  Layer(const Desc& input, const lw::Shape& shape, Random& random);

  // For a plan, with axis i of the weights being axis axes[i] of `weights`. They last until the next call.
  lw::Weights weights_in(lw::WeightOrder order, const lw::Index& axes);
  lw::Bias bias() const;

  // The real weights that a layer with this input multiplies by, and what it adds to one output.
  std::vector<double> real_weights(const Desc& input) const;
  double real_bias(const Desc& input, std::size_t output) const;

  Data weights;
  std::vector<float> scales;
  std::vector<float> float_bias;
  std::vector<std::int32_t> int32_bias;
  std::vector<std::int64_t> int64_bias;

 private:
  Constant encoded_;
};

struct Sliding {
  lw::Size2d stride{}, dilation{};
  lw::Padding padding{};
  int groups = 1;
  lw::Clamp clamp{};
};

Sliding draw_sliding(Random& random);

// NCHW shapes and options for a 3x3 window, whose padded rows are far larger than a kernel should stage.
std::vector<std::pair<lw::Shape, Sliding>> extreme_slidings();

// The bound on a float matrix product of `depth` terms, relative to the size of those terms.
double product_tolerance(std::size_t depth);

// The weights are OIHW. There is no result if the definition rejects the arguments.
std::optional<Expected> convolve(const Data& x, const Layer& layer, const Sliding& options);

}  // namespace test
