// A network built by hand: a convolution, batch norm and ReLU, which compile into one node.
#include <cstdio>
#include <iostream>
#include <vector>

#include "lanewise/core/print.hpp"
#include "lanewise/net/net.hpp"

namespace lw = lanewise;

int main() try {
  const auto image = lw::Tensor<lw::F32, lw::NHWC>::of({1, 2, 3, 1}, {1, 4, 2, 8, 5, 7});
  const auto edges = lw::Tensor<lw::F32>::of({1, 1, 2, 1}, {-1, 1});
  const std::vector<float> mean{0}, variance{4};

  lw::Network network;
  network.add_input("image", image.info());
  network.add<lw::Conv2d<lw::F32, lw::NHWC>>("edges", {"image"}, {.weights = {edges, lw::WeightOrder::ohwi}});
  network.add<lw::BatchNorm<lw::F32, lw::NHWC>>("norm", {"edges"}, {{mean, variance}, {.epsilon = 0}});
  network.add<lw::Activation<lw::F32, lw::NHWC>>("relu", {"norm"});
  network.add_output("rising", "relu");

  const lw::CompiledNetwork compiled = lw::compile(network).value();
  for (const lw::Node& node : compiled.nodes())
    std::cout << node.name << ": " << node.type() << ' ' << node.outputs[0].shape << '\n';

  lw::Tensor<lw::F32, lw::NHWC> result(compiled.output(0).outputs[0].shape);
  lw::Runner runner(compiled);
  runner.run({image}, {result});
  std::cout << result << '\n';
  return result.at({0, 0, 0, 0}) == 1.5F ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
