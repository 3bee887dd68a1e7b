// A causal convolution, a GRU and a mix down to one channel, for a real-time audio thread. The constructor allocates,
// and the callback neither allocates nor locks.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <span>
#include <vector>

#include "lanewise/ops/conv1d.hpp"
#include "lanewise/ops/recurrent.hpp"

namespace lw = lanewise;

constexpr std::size_t hidden_size = 16;

// In place of the trained weights of PyTorch's Conv1d(1, 16, 5, dilation=4), GRU(16, 16) and Conv1d(16, 1, 1).
struct Model {
  Model() {
    float phase = 0;
    for (auto* tensor : {&filters, &weight_ih, &weight_hh, &mix}) {
      for (float& weight : tensor->values()) weight = 0.25F * std::sin(phase += 1);
    }
  }

  lw::Tensor<lw::F32> filters{{hidden_size, 1, 5}}, mix{{1, hidden_size, 1}};
  lw::Tensor<lw::F32> weight_ih{{3 * hidden_size, hidden_size}}, weight_hh{{3 * hidden_size, hidden_size}};
};

class Effect {
 public:
  Effect(const Model& model, std::size_t longest)
      : filter_(block(longest, 1), block(longest), {model.filters, lw::WeightOrder::oiw}, {}, streaming(4)),
        gru_(block(longest), block(longest),
             {{model.weight_ih, lw::WeightOrder::oi}, {model.weight_hh, lw::WeightOrder::oi}}),
        mix_(block(longest), block(longest, 1), {model.mix, lw::WeightOrder::oiw}, {}, streaming(1)),
        history_(filter_.history_size()),
        hidden_(gru_.hidden_size()),
        filtered_(longest * hidden_size),
        gated_(longest * hidden_size),
        workspace_(std::max({filter_.workspace_size(), gru_.workspace_size(), mix_.workspace_size()})) {}

  // The host may give a block of any length up to the longest.
  void process(std::span<const float> input, std::span<float> output) {
    const std::size_t steps = input.size(), size = std::min(steps * hidden_size, gated_.size());
    const auto filtered = lw::view(block(steps), std::span(filtered_).first(size));
    const auto gated = lw::view(block(steps), std::span(gated_).first(size));
    const lw::Context context{.workspace = workspace_};
    filter_.run(lw::view(block(steps, 1), input), history_, filtered, context);
    gru_.run(filtered, {hidden_}, gated, context);
    mix_.run(gated, {}, lw::view(block(steps, 1), output), context);  // One tap has no history.
  }

  void reset() {
    filter_.reset(history_);
    lw::RecurrentState{hidden_}.reset();
  }

 private:
  static lw::TensorInfo<lw::F32> block(std::size_t steps, std::size_t features = hidden_size) {
    return lw::TensorInfo<lw::F32>({1, steps, features});
  }

  static lw::Conv1dOptions streaming(int dilation) {
    return {.dilation = dilation, .padding = lw::Padding1d::causal(), .streaming = true};
  }

  lw::Conv1d<lw::F32> filter_;
  lw::Gru<lw::F32> gru_;
  lw::Conv1d<lw::F32> mix_;
  std::vector<float> history_, hidden_, filtered_, gated_;
  std::vector<std::byte> workspace_;
};

int main() try {
  Effect effect(Model(), 512);
  std::vector<float> tone(512), whole(512), pieces(512);
  for (std::size_t i = 0; i < tone.size(); ++i) tone[i] = std::sin(0.06F * static_cast<float>(i));
  effect.process(tone, whole);
  effect.reset();
  for (std::size_t at = 0; at < tone.size(); at += 8)
    effect.process(std::span(tone).subspan(at, 8), std::span(pieces).subspan(at, 8));
  std::printf("last sample %.4f; 64 blocks %s one\n", whole.back(), whole == pieces ? "equal" : "differ from");
  return whole == pieces ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
