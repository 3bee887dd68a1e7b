// One-dimensional and transposed convolution, and the GRU.
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/ops/conv1d.hpp"
#include "lanewise/ops/conv_transpose2d.hpp"
#include "lanewise/ops/recurrent.hpp"
#include "onednn.hpp"

namespace bench {
namespace {

using lw::F32;
using onednn::Memory;
using onednn::Tag;
using std::to_string;

Memory::desc floats(const Memory::dims& dims, Tag tag) { return {dims, onednn::Type::f32, tag}; }

template <class L>
Memory viewed(lw::Tensor<F32, L>& tensor, const Memory::desc& as) {
  return {as, onednn::engine(), tensor.data()};
}

struct Causal {
  int channels, taps, dilation;
  bool depthwise = false;
};

// We keep the stream's history. oneDNN is spared that: it is given a block that has its history in front already.
Race conv1d_race(const Causal& c, int steps) {
  const int groups = c.depthwise ? c.channels : 1, inputs = c.channels / groups, past = (c.taps - 1) * c.dilation;
  const auto x = random_tensor<F32>({1, past + steps, c.channels}), y = random_tensor<F32>({1, steps, c.channels});
  const auto weights = random_tensor<F32>({c.channels, inputs, c.taps}), bias = random_tensor<F32>({c.channels});
  // A signal that repeats with the block has the same history before every block.
  const std::span<float> signal = x->values();
  const std::size_t size = y->values().size(), kept = signal.size() - size;
  for (std::size_t i = size; i < signal.size(); ++i) signal[i] = signal[i - size];
  const auto plan = std::make_shared<lw::Conv1d<F32>>(
      y->info(), y->info(), lw::Weights(*weights, lw::WeightOrder::oiw), *bias,
      lw::Conv1dOptions{
          .dilation = c.dilation, .padding = lw::Padding1d::causal(), .groups = groups, .streaming = true});
  Race race{[plan, x, y, block = lw::view(y->info(), signal.last(size)),
             history = std::vector<float>(x->data(), x->data() + kept),
             workspace = std::vector<std::byte>(plan->workspace_size())]() mutable {
    plan->run(block, history, *y, {.workspace = workspace});
  }};

  const Memory source = viewed(*x, floats({1, c.channels, past + steps}, Tag::nwc));
  const Memory result = viewed(*y, floats({1, c.channels, steps}, Tag::nwc));
  const Memory::dims filter{groups, c.channels / groups, inputs, c.taps};
  const Memory::desc biases = floats({c.channels}, Tag::a);
  const dnnl::convolution_forward::primitive_desc description(
      onednn::engine(), onednn::inference, dnnl::algorithm::convolution_direct, source.get_desc(),
      floats(filter, Tag::any), biases, result.get_desc(), {1}, {c.dilation - 1}, {0}, Memory::dims{0});
  race.peer = onednn::peer(
      description,
      {{DNNL_ARG_SRC, source},
       {DNNL_ARG_WEIGHTS, onednn::reordered(viewed(*weights, floats(filter, Tag::goiw)), description.weights_desc())},
       {DNNL_ARG_BIAS, onednn::reordered(viewed(*bias, biases), biases)}},
      result);
  race.limit = arithmetic_limit(1.0 * steps * c.channels * inputs * c.taps, sizeof(float));
  return race;
}

// PyTorch's GRU. oneDNN's has the gates as z, r, n, and a fourth bias for the candidate's recurrent product.
Race gru_race(int inputs, int hidden, int steps) {
  const auto x = random_tensor<F32>({steps, 1, inputs}), y = random_tensor<F32>({steps, 1, hidden});
  const auto input = random_tensor<F32>({inputs, 3 * hidden}), recurrent = random_tensor<F32>({hidden, 3 * hidden});
  for (float& weight : recurrent->values()) weight /= std::sqrt(static_cast<float>(hidden));
  const auto bias = random_tensor<F32>({4, hidden});
  const auto cells = static_cast<std::size_t>(hidden);
  std::vector<float> second(2 * cells);
  second.insert(second.end(), bias->data() + 3 * cells, bias->data() + 4 * cells);
  const auto plan = std::make_shared<lw::Gru<F32>>(
      x->info(), y->info(),
      lw::RecurrentWeights{
          {*input, lw::WeightOrder::io}, {*recurrent, lw::WeightOrder::io}, bias->values().first(3 * cells), second},
      lw::GruOptions{.time_major = true, .order = lw::GruGateOrder::zrn});
  Race race{
      [=, values = std::vector<float>(cells), workspace = std::vector<std::byte>(plan->workspace_size())]() mutable {
        const lw::RecurrentState state{values};
        state.reset();
        plan->run(*x, state, *y, {.workspace = workspace});
      }};

  const Memory::dims from_input{1, 1, inputs, 3, hidden}, from_hidden{1, 1, hidden, 3, hidden};
  const Memory source = onednn::memory_of(*x), result = onednn::memory_of(*y);
  const Memory::desc biases = floats({1, 1, 4, hidden}, Tag::ldgo), state = floats({1, 1, 1, hidden}, Tag::ldnc);
  const dnnl::lbr_gru_forward::primitive_desc description(
      onednn::engine(), onednn::inference, dnnl::rnn_direction::unidirectional_left2right, source.get_desc(), state,
      floats(from_input, Tag::any), floats(from_hidden, Tag::any), biases, result.get_desc(), state);
  lw::Tensor<F32> zeros({hidden});
  race.peer = onednn::peer(
      description,
      {{DNNL_ARG_SRC_LAYER, source},
       {DNNL_ARG_SRC_ITER, onednn::reordered(viewed(zeros, state), state)},
       {DNNL_ARG_WEIGHTS_LAYER,
        onednn::reordered(viewed(*input, floats(from_input, Tag::ldigo)), description.weights_layer_desc())},
       {DNNL_ARG_WEIGHTS_ITER,
        onednn::reordered(viewed(*recurrent, floats(from_hidden, Tag::ldigo)), description.weights_iter_desc())},
       {DNNL_ARG_BIAS, onednn::reordered(viewed(*bias, biases), biases)},
       {DNNL_ARG_DST_ITER, Memory(state, onednn::engine())}},
      result, DNNL_ARG_DST_LAYER);
  race.limit = arithmetic_limit(3.0 * steps * hidden * (inputs + hidden), sizeof(float));
  return race;
}

struct Doubling {
  int side, inputs, outputs;
};

Race transposed_race(const Doubling& d, int taps) {
  const int padding = taps / 2 - 1;
  const auto x = random_tensor<F32, lw::NHWC>({1, d.side, d.side, d.inputs});
  const auto y = random_tensor<F32, lw::NHWC>({1, 2 * d.side, 2 * d.side, d.outputs});
  const auto weights = random_tensor<F32>({d.inputs, d.outputs, taps, taps}), bias = random_tensor<F32>({d.outputs});
  Race race{job_of(lw::ConvTranspose2d<F32, lw::NHWC>(x->info(), y->info(), {*weights, lw::WeightOrder::iohw}, *bias,
                                                      {.stride = {2, 2}, .padding = lw::Padding::all(padding)}),
                   x, y)};
  const Memory source = onednn::memory_of(*x), result = onednn::memory_of(*y);
  const Memory::dims filter{d.outputs, d.inputs, taps, taps};
  const Memory::desc biases = floats({d.outputs}, Tag::a);
  const dnnl::deconvolution_forward::primitive_desc description(
      onednn::engine(), onednn::inference, dnnl::algorithm::deconvolution_direct, source.get_desc(),
      floats(filter, Tag::any), biases, result.get_desc(), {2, 2}, {padding, padding}, {padding, padding});
  race.peer = onednn::peer(
      description,
      {{DNNL_ARG_SRC, source},
       {DNNL_ARG_WEIGHTS, onednn::reordered(viewed(*weights, floats(filter, Tag::iohw)), description.weights_desc())},
       {DNNL_ARG_BIAS, onednn::reordered(viewed(*bias, biases), biases)}},
      result);
  race.limit = arithmetic_limit(1.0 * d.side * d.side * d.inputs * d.outputs * taps * taps, sizeof(float));
  return race;
}

const Suite suite([] {
  for (const int steps : {1, 64, 512}) {
    const std::string block = "_" + to_string(steps) + "_steps";
    for (const Causal& c :
         {Causal{8, 3, 1}, {16, 3, 8}, {16, 3, 256}, {32, 3, 2}, {32, 7, 1}, {64, 3, 4}, {64, 7, 1, true}}) {
      const std::string label = (c.depthwise ? "depthwise" : "dense") + to_string(c.channels) + "_k" +
                                to_string(c.taps) + "_d" + to_string(c.dilation);
      add(name_of<F32, lw::Plain>("conv1d", label + block), [=] { return conv1d_race(c, steps); });
    }
    if (steps > 64) continue;
    for (const auto& sizes : {std::pair{1, 16}, {8, 32}, {64, 64}, {40, 128}, {256, 256}}) {
      add(name_of<F32, lw::Plain>("gru", to_string(sizes.first) + "_to_" + to_string(sizes.second) + block),
          [=] { return gru_race(sizes.first, sizes.second, steps); });
    }
  }
  for (const int taps : {2, 4}) {
    for (const Doubling& d :
         {Doubling{8, 256, 128}, {16, 256, 128}, {32, 128, 64}, {64, 64, 32}, {128, 32, 16}, {32, 64, 3}}) {
      const std::string label =
          "k" + to_string(taps) + "_" + to_string(d.side) + "x" + to_string(d.inputs) + "_to_" + to_string(d.outputs);
      add(name_of<F32, lw::NHWC>("conv_transpose2d", label), [=] { return transposed_race(d, taps); });
    }
  }
});

}  // namespace
}  // namespace bench
