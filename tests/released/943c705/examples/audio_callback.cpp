// An LSTM effect for a real-time audio thread: the constructor allocates, and the callback neither allocates nor locks.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <span>
#include <vector>

#include "lanewise/ops/lstm.hpp"

namespace lw = lanewise;

class Effect {
 public:
  Effect(const lw::LstmWeights& weights, std::size_t longest_block)
      : lstm_(samples(longest_block), samples(longest_block), weights, {.projection = true}),
        hidden_(lstm_.hidden_size()),
        cell_(lstm_.cell_size()),
        workspace_(lstm_.workspace_size()) {}

  // The host may give a block of any length up to the longest.
  void process(std::span<const float> input, std::span<float> output) {
    lstm_.run(lw::view(samples(input.size()), input), {hidden_, cell_}, lw::view(samples(output.size()), output),
              {.workspace = workspace_});
  }

  void reset() { lw::LstmState{hidden_, cell_}.reset(); }

 private:
  static lw::TensorInfo<lw::F32> samples(std::size_t count) { return lw::TensorInfo<lw::F32>({1, count, 1}); }

  lw::Lstm<lw::F32> lstm_;
  std::vector<float> hidden_, cell_;
  std::vector<std::byte> workspace_;
};

int main() try {
  // In place of PyTorch's weight_ih_l0, weight_hh_l0 and weight_hr_l0, for LSTM(1, 16, proj_size=1).
  lw::Tensor<lw::F32> from_input({64, 1}), from_hidden({64, 1}), projection({1, 16});
  for (auto* matrix : {&from_input, &from_hidden, &projection}) std::ranges::fill(matrix->values(), 0.1F);
  lw::UnstackedGates weights({{from_input, lw::WeightOrder::oi}, {from_hidden, lw::WeightOrder::oi}});
  weights.projection = {projection, lw::WeightOrder::oi};
  Effect effect(weights, 512);

  std::vector<float> tone(512), whole(512), pieces(512);
  for (std::size_t i = 0; i < tone.size(); ++i) tone[i] = std::sin(0.06F * static_cast<float>(i));
  effect.process(tone, whole);
  effect.reset();
  effect.process(std::span(tone).first(100), std::span(pieces).first(100));
  effect.process(std::span(tone).subspan(100), std::span(pieces).subspan(100));
  std::printf("last sample %.4f; two blocks %s one\n", whole.back(), whole == pieces ? "equal" : "differ from");
  return whole == pieces ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
