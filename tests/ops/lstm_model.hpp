// Random LSTM weights of every dtype, and the step that defines the operator.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "harness/plan.hpp"
#include "lanewise/spec/lstm.hpp"

namespace test {

// Random values within ±1 or so, times 2^exponent.
inline Data draw_scaled(Random& random, const lw::Shape& shape, Dtype dtype, int exponent) {
  Desc desc = plain(shape, dtype);
  if (!desc.quantised()) return random.data(desc, -std::ldexp(1, exponent), std::ldexp(1, exponent));
  desc.affine = fraction_bits((dtype == Dtype::qs16 ? 15 : 7) - exponent);
  if (!desc.fixed_point()) desc.affine = {0.9F * desc.affine.scale, desc.lowest() + random.between(100, 156)};
  return random.data(desc);
}

class LstmModel {
 public:
  LstmModel(const lw::LstmOptions& options, const Desc& x, std::size_t cells, std::size_t outputs, Random& random)
      : options_(options), cells_(cells), outputs_(outputs) {
    lw::LstmGate* const gates[] = {&weights.input, &weights.forget, &weights.candidate, &weights.output};
    for (std::size_t k = options.cifg ? 1 : 0; k < 4; ++k) {
      gates[k]->input = matrix(random, cells, x.shape[x.shape.rank() - 1], gates_[k].input);
      gates[k]->recurrent = matrix(random, cells, outputs, gates_[k].recurrent);
      if (options.peephole && k != 2) gates[k]->peephole = vector(random, cells, gates_[k].peephole);
      if (options.layer_norm) gates[k]->norm = vector(random, cells, gates_[k].norm);
      gates[k]->bias = bias(random, x, gates[k]->input, gates_[k].bias);
    }
    if (options.projection) weights.projection = matrix(random, outputs, cells, projection_);
    if (options.projection && !random.one_in(3)) weights.projection_bias = vector(random, outputs, projection_bias_);
  }

  // The output and the two new states, from x of shape [batch, inputs].
  std::vector<Expected> step(const Data& x, const Data& hidden, const Data& cell) const {
    std::vector<Expected> results{Expected(x.with_shape(hidden.shape)), Expected(hidden), Expected(cell)};
    for (std::size_t b = 0; b < x.shape[0]; ++b) {
      const Values input = row(x, b), h = row(hidden, b);
      Values c = row(cell, b), m(cells_);
      const Values f = sums(1, input, h, c), g = sums(2, input, h, c), i = options_.cifg ? f : sums(0, input, h, c);
      for (std::size_t u = 0; u < cells_; ++u) {
        const Value forget = sigmoid(f[u]);
        const Value admit = options_.cifg ? Value{1 - forget.real, 1 + forget.size} : sigmoid(i[u]);
        c[u] = clip(forget * c[u] + admit * activate(g[u]), options_.cell_clip);
        results[2].add(c[u].real, c[u].size);
      }
      const Values o = sums(3, input, h, c);
      for (std::size_t u = 0; u < cells_; ++u) m[u] = sigmoid(o[u]) * activate(c[u]);
      for (std::size_t p = 0; p < outputs_; ++p) {
        const Value y = options_.projection
                            ? clip(dot(projection_, p, m) + at(projection_bias_, p), options_.projection_clip)
                            : m[p];
        for (std::size_t k = 0; k < 2; ++k) results[k].add(y.real, y.size);
      }
    }
    return results;
  }

  lw::LstmWeights weights;

 private:
  // A number and the size of the terms that it came from.
  struct Value {
    double real = 0, size = 0;
    Value operator+(Value b) const { return {real + b.real, size + b.size}; }
    Value operator*(Value b) const {
      return {real * b.real, std::max(size * std::abs(b.real), b.size * std::abs(real))};
    }
  };
  using Values = std::vector<Value>;

  struct Gate {
    Values input, recurrent, bias, peephole, norm;
  };

  static Value exact(double real) { return {real, std::abs(real)}; }
  static Value at(const Values& values, std::size_t i) { return values.empty() ? Value{} : values[i]; }
  static Value clip(Value x, double limit) { return {limit > 0 ? std::clamp(x.real, -limit, limit) : x.real, x.size}; }

  static Value sigmoid(Value x) {
    const double y = 1 / (1 + std::exp(-x.real));
    return {y, y + y * (1 - y) * x.size};
  }

  Value activate(Value x) const {
    if (options_.activation == lw::LstmActivation::sigmoid) return sigmoid(x);
    const double y = std::tanh(x.real);
    if (options_.activation == lw::LstmActivation::tanh) return {y, std::abs(y) + (1 - y * y) * x.size};
    return {std::clamp(x.real, 0.0, options_.activation == lw::LstmActivation::relu6 ? 6 : infinity), x.size};
  }

  static Values row(const Data& data, std::size_t index) {
    Values values(data.shape[1]);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = exact(data.real(index * values.size() + i));
    return values;
  }

  static Value dot(const Values& matrix, std::size_t output, const Values& x) {
    Value sum;
    for (std::size_t i = 0; i < x.size(); ++i) sum = sum + matrix[output * x.size() + i] * x[i];
    return sum;
  }

  Values sums(std::size_t k, const Values& x, const Values& h, const Values& c) const {
    const Gate& gate = gates_[k];
    Values v(cells_);
    const Value share = exact(1 / static_cast<double>(cells_));
    Value mean;
    for (std::size_t u = 0; u < cells_; ++u) {
      v[u] = dot(gate.input, u, x) + dot(gate.recurrent, u, h) + at(gate.peephole, u) * c[u];
      mean = mean + v[u] * share;
    }
    double variance = 1e-8;
    for (const Value& sum : v) variance += std::pow(sum.real - mean.real, 2) * share.real;
    for (std::size_t u = 0; u < cells_; ++u) {
      if (options_.layer_norm) v[u] = (v[u] + mean * exact(-1)) * exact(1 / std::sqrt(variance)) * gate.norm[u];
      v[u] = v[u] + gate.bias[u];
    }
    return v;
  }

  lw::Weights matrix(Random& random, std::size_t rows, std::size_t depth, Values& reals) {
    const Data data = draw_scaled(random, {rows, depth}, random.dtype(), 0);
    std::vector<float>& scales = floats_.emplace_back(data.quantised() && random.one_in(2) ? rows : 0);
    for (float& scale : scales) scale = data.affine.scale * random.uniform(0.1, 1);
    for (std::size_t i = 0; i < rows * depth; ++i)
      reals.push_back(exact(data.real(i) * (scales.empty() ? 1 : double{scales[i / depth]} / data.affine.scale)));
    if (random.one_in(2)) return constants_.emplace_back(data).weights(lw::WeightOrder::oi, scales);
    return constants_.emplace_back(data.transposed({1, 0})).weights(lw::WeightOrder::io, scales);
  }

  lw::ChannelValues vector(Random& random, std::size_t size, Values& reals) {
    const Data data = draw_scaled(random, {size}, random.dtype(), 0);
    for (std::size_t i = 0; i < size; ++i) reals.push_back(exact(data.real(i)));
    return constants_.emplace_back(data).values();
  }

  lw::Bias bias(Random& random, const Desc& x, const lw::Weights& input, Values& reals) {
    if (!x.quantised() || input.type == lw::ElementType::float32 || options_.layer_norm || random.one_in(2)) {
      std::vector<float>& values = floats_.emplace_back(cells_);
      for (float& value : values) reals.push_back(exact(value = random.uniform(-1, 1)));
      return values;
    }
    std::vector<std::int32_t>& values = integers_.emplace_back(cells_);
    for (std::size_t u = 0; u < cells_; ++u) {
      values[u] = random.between(-5000, 5000);
      const double scale = input.channel_scales.empty() ? input.affine.scale : input.channel_scales[u];
      reals.push_back(exact(values[u] * scale * x.affine.scale));
    }
    return values;
  }

  lw::LstmOptions options_;
  std::size_t cells_, outputs_;
  std::array<Gate, 4> gates_;  // Input, forget, candidate, output.
  Values projection_, projection_bias_;
  std::deque<Constant> constants_;
  std::deque<std::vector<float>> floats_;
  std::deque<std::vector<std::int32_t>> integers_;
};

}  // namespace test
