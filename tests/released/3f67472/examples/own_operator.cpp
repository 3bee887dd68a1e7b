// An operator of your own in a network. It has two inputs, two outputs and weights: it mixes two signals with a
// learned gain for each channel, and gives what is left over too.
#include <cstddef>
#include <cstdio>
#include <iostream>
#include <vector>

#include "lanewise/net/net.hpp"
#include "lanewise/net/print.hpp"

namespace lw = lanewise;

// What the operator is.
struct MixSpec {
  struct Options {
    float level = 1;
  };
  struct Arguments {
    lw::ChannelValues gains{};
    Options options{};
  };
  static constexpr const char* name = "mix";
  static constexpr lw::Traits traits{.inputs = {2}};

  static void infer(lw::Checker& check, lw::Descriptions inputs, const Arguments& arguments, lw::OutputList& outputs) {
    const lw::Description dry = inputs[0];
    check.that(dry.is<lw::F32>(), {"input is ", dry.dtype, "; expected F32"});
    check.rank("input", dry.shape, 2);
    check.shape("second input", inputs[1].shape, dry.shape);
    check.shape("gains", arguments.gains.stored.shape, {dry.shape[1]});
    check.that(arguments.gains.stored.type == lw::ElementType::float32, {"gains are not floats"});
    outputs.add(dry);
    outputs.add(dry);
  }

  static void fields(auto& options, auto visit) { visit("level", options.level); }
  static void weights(auto& arguments, auto visit) { visit("gains", arguments.gains); }
};

// How it is computed, for tensors that `infer` has accepted.
class MixPlan {
 public:
  MixPlan(const lw::Signature& tensors, const MixSpec::Arguments& arguments)
      : size_(tensors.inputs[0].shape.elements()) {
    const lw::Weights& gains = arguments.gains.stored;
    for (std::size_t c = 0; c < gains.size; ++c)
      gains_.push_back(static_cast<const float*>(gains.data)[c] * arguments.options.level);
  }

  void run(const lw::Buffers& buffers, const lw::Context& /*context*/) const {
    const float *dry = buffers.input<float>(0), *wet = buffers.input<float>(1);
    float *mixed = buffers.output<float>(0), *rest = buffers.output<float>(1);
    for (std::size_t i = 0; i < size_; ++i) {
      const float share = gains_[i % gains_.size()] * wet[i];
      mixed[i] = dry[i] + share;
      rest[i] = wet[i] - share;
    }
  }

 private:
  std::size_t size_;
  std::vector<float> gains_;
};

int main() try {
  const auto signal = lw::Tensor<lw::F32>::of({2, 2}, {4, -4, 8, 8});
  const std::vector<float> gains{0.5F, 1};

  lw::Network network;
  network.add_input("dry", signal.info());
  network.add<lw::Activation<lw::F32>>("wet", {"dry"});
  network.add<MixSpec, MixPlan>("mix", {"dry", "wet"}, {gains, {.level = 0.5F}});
  network.add_output("mixed", "mix");
  network.add_output("rest", {"mix", 1});
  std::cout << network;

  std::vector<float> mixed(4), rest(4);
  lw::Runner(lw::compile(network).value()).run({signal}, {mixed, rest});
  return mixed == std::vector<float>{5, -4, 10, 12} && rest == std::vector<float>{3, 0, 6, 4} ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
