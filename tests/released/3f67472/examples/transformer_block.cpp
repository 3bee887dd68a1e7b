// A transformer's decoder block: causal self-attention and a two-layer perceptron, each after a layer norm and with a
// residual. No head is ever copied, since attention reads them as the projections leave them.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

#include "lanewise/net/net.hpp"

namespace lw = lanewise;
using lw::F32;

constexpr int tokens = 16, heads = 4, width = 64;

// In place of trained weights and real input.
lw::Tensor<F32> waves(const lw::Shape& shape) {
  static float phase = 0;
  lw::Tensor<F32> tensor(shape);
  for (float& value : tensor.values()) value = 0.1F * std::sin(phase += 0.7F);
  return tensor;
}

lw::Network decoder_block() {
  lw::Network network;
  // PyTorch's Linear(inputs, outputs, bias=False).
  const auto linear = [&](const std::string& name, const std::string& source, int inputs, int outputs) {
    const auto weights = waves({outputs, inputs});
    network.add<lw::FullyConnected<F32>>(name, {source}, {{weights, lw::WeightOrder::oi}, {}, {.last_axis = true}});
  };
  network.add_input("x", lw::TensorInfo<F32>({1, tokens, width}));

  network.add<lw::LayerNorm<F32>>("norm1", {"x"});
  for (const std::string name : {"q", "k", "v"}) {
    linear(name + "_proj", "norm1", width, width);
    network.add<lw::Reshape<F32>>(name, {name + "_proj"}, {.shape = {1, tokens, heads, -1}});
  }
  network.add<lw::Attention<F32>>("attention", {"q", "k", "v"}, {.layout = lw::AttentionLayout::bthd, .causal = true});
  network.add<lw::Reshape<F32>>("joined", {"attention"}, {.shape = {1, tokens, width}});
  linear("out_proj", "joined", width, width);
  network.add<lw::Elementwise<F32>>("residual1", {"x", "out_proj"});

  network.add<lw::LayerNorm<F32>>("norm2", {"residual1"});
  linear("up", "norm2", width, 4 * width);
  network.add<lw::Activation<F32>>("gelu", {"up"}, {.kind = lw::ActivationKind::gelu});
  linear("down", "gelu", 4 * width, width);
  network.add<lw::Elementwise<F32>>("residual2", {"residual1", "down"});
  network.add_output("y", "residual2");
  return network;
}

int main() try {
  const lw::CompiledNetwork block = lw::compile(decoder_block()).value();
  lw::Runner runner(block);
  lw::Tensor<F32> x = waves({1, tokens, width}), before(x.shape()), after(x.shape());
  runner.run({x}, {before});
  x.at({0, 10, 0}) += 1;
  runner.run({x}, {after});
  const auto first = (std::ranges::mismatch(before.values(), after.values()).in1 - before.values().begin()) / width;
  std::printf("changing token 10 changes the outputs from token %td on\n", first);
  return first == 10 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
