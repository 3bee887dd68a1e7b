// One step of one LSTM sequence, from the two matrix products to the new cell state and the cells' outputs.
#pragma once

#include <cstddef>
#include <memory_resource>

#include "lanewise/simd/exponential.hpp"
#include "lanewise/simd/fold_each.hpp"
#include "lanewise/simd/long_sum.hpp"
#include "lanewise/spec/lstm.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
class LstmCell {
  using F = Floats<Arch>;
  static constexpr std::size_t width = lane_count<Arch>;

 public:
  LstmCell(const LstmWeights& weights, const LstmOptions& options, std::size_t cells, float input_scale,
           std::pmr::memory_resource* memory)
      : options_(options),
        cells_(cells),
        pitch_(round_up(cells, width)),
        biases_(row_size(), memory),
        peepholes_(options.peephole ? row_size() : 0, memory),
        gains_(options.layer_norm ? row_size() : 0, memory) {
    for (std::size_t k = 0; k < gates(); ++k) {
      const LstmGate& gate = *gates_of(weights)[k];
      for (std::size_t i = 0; i < cells; ++i) {
        biases_[k * pitch_ + i] = real_bias(gate, i, input_scale);
        if (options.peephole) peepholes_[k * pitch_ + i] = static_cast<float>(value_or(gate.peephole, i, 0));
        if (options.layer_norm) gains_[k * pitch_ + i] = static_cast<float>(value_or(gate.norm, i, 1));
      }
    }
  }

  // A row of sums holds each gate's in turn, padded to whole vectors.
  std::size_t gates() const { return options_.cifg ? 3 : 4; }
  std::size_t pitch() const { return pitch_; }
  std::size_t row_size() const { return gates() * pitch_; }

  // `sums`, the recurrent product, is overwritten.
  LANEWISE_NOINLINE void step(const float* from_input, float* sums, float* cell, float* result) const {
    const std::size_t pitch = pitch_;
    const bool cifg = options_.cifg;
    const LstmActivation kind = options_.activation;
    const auto sum = [&](std::size_t gate, std::size_t i)
                         LANEWISE_INLINE_LAMBDA { return load<Arch>(sums + gate * pitch + i); };
    for (std::size_t gate = 0; gate < gates(); ++gate) {
      if (gate != output_gate) complete(gate, from_input, sums, cell);
    }
    const F clip(options_.cell_clip > 0 ? options_.cell_clip : unbounded);
    for_each_vector<width>(cells_, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const F forget = opaque(sigmoid(sum(forget_gate, i)));
      const F admit = cifg ? F(1.0F) - forget : sigmoid(sum(input_gate, i));
      const F added = opaque(admit * activate(kind, sum(candidate_gate, i)));
      detail::store(cell + i, clamp(multiply_add(forget, load<Arch>(cell + i, count), added), -clip, clip), count);
    });
    complete(output_gate, from_input, sums, cell);
    for_each_vector<width>(cells_, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      detail::store(result + i, sigmoid(sum(output_gate, i)) * activate(kind, load<Arch>(cell + i, count)), count);
    });
  }

 private:
  LANEWISE_INLINE static F activate(LstmActivation kind, F x) {
    if (kind == LstmActivation::tanh) return detail::tanh(x);
    if (kind == LstmActivation::sigmoid) return sigmoid(x);
    return clamp(x, F(0.0F), F(kind == LstmActivation::relu6 ? 6.0F : unbounded));
  }

  // Turns one gate's recurrent product into the argument of its activation.
  LANEWISE_NOINLINE void complete(std::size_t gate, const float* from_input, float* sums, const float* cell) const {
    const std::size_t start = gate * pitch_;
    const float* const peepholes = options_.peephole && gate != candidate_gate ? peepholes_.data() + start : nullptr;
    const float* const biases = biases_.data() + start;
    const bool normalised = options_.layer_norm;
    from_input += start;
    sums += start;
    for_each_vector<width>(cells_, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      F sum = load<Arch>(from_input + i) + load<Arch>(sums + i);
      if (peepholes != nullptr) sum = multiply_add(load<Arch>(peepholes + i), load<Arch>(cell + i, count), sum);
      detail::store(sums + i, normalised ? sum : sum + load<Arch>(biases + i));
    });
    if (normalised && cells_ > 0) normalise(sums, gains_.data() + start, biases);
  }

  template <class Term>
  LANEWISE_INLINE F mean_of(const float* sums, Term term) const {
    const std::size_t whole = cells_ / width;
    F total =
        long_sum<Arch>(whole, [&](std::size_t v) LANEWISE_INLINE_LAMBDA { return term(load<Arch>(sums + v * width)); });
    if (cells_ % width != 0) total += fill_unused(term(load<Arch>(sums + whole * width)), cells_ % width, F(0.0F));
    return divide(fold_lanes(total, [](F a, F b) LANEWISE_INLINE_LAMBDA { return a + b; }),
                  F(static_cast<float>(cells_)));
  }

  // Measuring from the first sum keeps equal sums at exactly 0, where a rounded mean would be magnified 10,000 times.
  LANEWISE_NOINLINE void normalise(float* sums, const float* gains, const float* biases) const {
    const F origin(sums[0]);
    const F mean = mean_of(sums, [&](F x) LANEWISE_INLINE_LAMBDA { return opaque(x - origin); });
    const auto centred = [&](F x) LANEWISE_INLINE_LAMBDA { return opaque(opaque(x - origin) - mean); };
    const F variance = mean_of(sums, [&](F x) LANEWISE_INLINE_LAMBDA {
      const F away = centred(x);
      return away * away;
    });
    const F scale = divide(F(1.0F), square_root(variance + F(1e-8F)));
    for (std::size_t i = 0; i < cells_; i += width) {
      detail::store(sums + i,
                    multiply_add(centred(load<Arch>(sums + i)) * scale, load<Arch>(gains + i), load<Arch>(biases + i)));
    }
  }

  LstmOptions options_;
  std::size_t cells_, pitch_;
  Buffer<float> biases_, peepholes_, gains_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
