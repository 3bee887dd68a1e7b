#include "harness/layer.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace test {
namespace {

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest > 0 ? largest : 1;
}

// For each output, the input that each tap reads, or -1 for padding. Empty if the arguments are invalid.
std::vector<std::vector<int>> taps_along(std::size_t extent, std::size_t size, int stride, int dilation, int before,
                                         int after, const lw::Padding& rule) {
  const auto input = static_cast<int>(extent), taps = static_cast<int>(size);
  if (input < 1 || taps < 1 || stride < 1 || dilation < 1) return {};
  const int span = (taps - 1) * dilation + 1;
  if (rule.automatic) {
    const int total = std::max(0, (input - 1) / stride * stride + span - input);
    before = (total + (rule.lower ? 1 : 0)) / 2;
    after = total - before;
  }
  std::vector<std::vector<int>> outputs;
  for (int start = -before; start + span <= input + after; start += stride) {
    outputs.emplace_back();
    for (int at = start; at < start + span; at += dilation) outputs.back().push_back(at >= 0 && at < input ? at : -1);
  }
  return outputs;
}

}  // namespace

Layer::Layer(const Desc& input, const lw::Shape& shape, Random& random) {
  Dtype dtype = random.pick({input.dtype, input.dtype, Dtype::f32, random.dtype()});
  if (dtype == Dtype::qs16 && input.element_size() == 1) dtype = input.dtype;
  weights = random.weights(shape, dtype);
  const bool per_channel = weights.quantised() && random.one_in(3);
  const bool integers = weights.quantised() && input.quantised() && random.one_in(2);
  const bool biased = !random.one_in(4);
  for (std::size_t output = 0; output < shape[0]; ++output) {
    if (per_channel) scales.push_back(weights.affine.scale * random.uniform(0.5, 2));
    if (!biased) continue;
    if (!integers) float_bias.push_back(random.uniform(-20, 20));
    else if (input.dtype == Dtype::qs16) int64_bias.push_back(std::int64_t{random.between(-100000, 100000)} * 65537);
    else int32_bias.push_back(random.between(-50000, 50000));
  }
}

lw::Weights Layer::weights_in(lw::WeightOrder order, const lw::Index& axes) {
  encoded_ = Constant(weights.transposed(axes));
  return encoded_.weights(order, scales);
}

lw::Bias Layer::bias() const {
  if (!float_bias.empty()) return float_bias;
  if (!int32_bias.empty()) return int32_bias;
  if (!int64_bias.empty()) return int64_bias;
  return {};
}

std::vector<double> Layer::real_weights(const Desc& input) const {
  std::vector<double> reals = weights.stored;
  const double highest = input.dtype == Dtype::qs16 ? 32767 : 127;
  const double power_of_two = std::exp2(std::ceil(std::log2(largest_magnitude(reals) / highest)));
  for (std::size_t output = 0; output < weights.shape[0]; ++output) {
    const std::size_t depth = reals.size() / weights.shape[0];
    const std::span<double> row = std::span(reals).subspan(output * depth, depth);
    if (weights.quantised()) {
      for (double& value : row)
        value = (value - weights.affine.zero_point) * (scales.empty() ? weights.affine.scale : scales[output]);
    } else if (input.quantised()) {
      const double scale = input.fixed_point() ? power_of_two : largest_magnitude(row) / highest;
      for (double& value : row) value = std::round(value / scale) * scale;
    }
  }
  return reals;
}

double Layer::real_bias(const Desc& input, std::size_t output) const {
  const double unit =
      static_cast<double>(input.affine.scale) * (scales.empty() ? weights.affine.scale : scales[output]);
  if (!int32_bias.empty()) return unit * int32_bias[output];
  if (!int64_bias.empty()) return unit * static_cast<double>(int64_bias[output]);
  return float_bias.empty() ? 0 : float_bias[output];
}

Sliding draw_sliding(Random& random) {
  const auto step = [&] { return random.one_in(100) ? 0 : random.pick({1, 1, 1, 2, 2, 3}); };
  const auto pad = [&] { return random.pick({0, 0, 1, 1, 2, 5}); };
  const lw::Padding amounts{pad(), pad(), pad(), pad()};
  Sliding options{
      {step(), step()}, {step(), step()}, random.pick({amounts, lw::Padding::same(), lw::Padding::valid()})};
  if (random.one_in(2)) options.dilation = {};
  if (random.one_in(3)) options.stride = {};
  options.clamp = random.pick<lw::Clamp>({{}, {}, {}, lw::Clamp::relu(), {-30, 55.5F}});
  return options;
}

std::vector<std::pair<lw::Shape, Sliding>> extreme_slidings() {
  const lw::Padding same = lw::Padding::same();
  const int k = sizeof(std::size_t) > 4 ? 1000 : 20;  // Even the padded input's size must fit in a size_t.
  return {{{2, 3, 4, 4}, {.dilation = {10 * k, 10 * k}, .padding = same}},
          {{1, 2, 40, 30}, {.stride = {1, 2}, .dilation = {20, 9000}, .padding = same}},
          {{1, 2, 3, 1100}, {.dilation = {500, 1}, .padding = same}},
          {{1, 5, 6, 5}, {.stride = {30 * k + 1, 20 * k}, .padding = {60 * k, 40 * k, 20 * k + 1, 50 * k}}},
          {{1, 3, 150, 160}, {.stride = {149, 3}, .dilation = {70, 75}}}};
}

double product_tolerance(std::size_t depth) {
  return std::max(1e-5, std::ldexp(static_cast<double>(depth <= 5120 ? depth + 2 : 2052), -24));
}

std::optional<Expected> convolve(const Data& x, const Layer& layer, const Sliding& options) {
  const lw::Shape& filter = layer.weights.shape;
  const lw::Padding& pad = options.padding;
  const auto rows =
      taps_along(x.shape[2], filter[2], options.stride.height, options.dilation.height, pad.top, pad.bottom, pad);
  const auto columns =
      taps_along(x.shape[3], filter[3], options.stride.width, options.dilation.width, pad.left, pad.right, pad);
  const auto groups = static_cast<std::size_t>(options.groups);
  if (rows.empty() || columns.empty() || options.groups < 1 || filter[0] % groups != 0 ||
      filter[1] * groups != x.shape[1])
    return std::nullopt;

  const std::vector<double> weights = layer.real_weights(x);
  Expected y(x.with_shape({x.shape[0], filter[0], rows.size(), columns.size()}));
  for (std::size_t i = 0, count = y.shape.elements(); i < count; ++i) {
    const lw::Index at = index_of(i, y.shape);
    const std::size_t first_channel = at[1] / (filter[0] / groups) * filter[1];
    std::size_t tap = at[1] * filter[1] * filter[2] * filter[3];
    double sum = layer.real_bias(x, at[1]), size = std::abs(sum);
    for (std::size_t channel = first_channel; channel < first_channel + filter[1]; ++channel) {
      for (const int row : rows[at[2]]) {
        for (const int column : columns[at[3]]) {
          const double weight = weights[tap++];
          if (row < 0 || column < 0) continue;
          const double term =
              weight * x.real(at[0], channel, static_cast<std::size_t>(row), static_cast<std::size_t>(column));
          sum += term;
          size += std::abs(term);
        }
      }
    }
    y.add(sum, size);
  }
  return y.clamp(options.clamp.min, options.clamp.max);
}

}  // namespace test
