// Runs a network on samples, once it has checked them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/graph/runner.hpp"
#include "lanewise/passes/compile.hpp"
#include "lanewise/quantise/options.hpp"

namespace lanewise::detail {

inline std::span<const float> as_floats(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

inline Error sample_error(const std::string& name, Words why) { return error({"sample ", name, ": ", text(why)}); }

// Any state carries on from one sample to the next.
class SampleRun {
 public:
  explicit SampleRun(const CompiledNetwork& compiled) : network(compiled), runner(compiled) {
    for (std::size_t k = 0; k < network.output_count(); ++k) outputs.emplace_back(network.output(k).outputs[0].bytes());
  }

  Failure run(const Sample& sample, const NodeCallback& on_node = {}) {
    if (sample.inputs.size() != network.input_count())
      return sample_error(sample.name, {"it has ", sample.inputs.size(), " inputs; expected ", network.input_count()});
    std::vector<InputBuffer> inputs;
    for (const Constant& input : sample.inputs) {
      if (Failure failure = check_input(sample, input, network.input(inputs.size()))) return failure;
      inputs.emplace_back(input.bytes());
    }
    runner.run(inputs, std::vector<OutputBuffer>(outputs.begin(), outputs.end()), {}, on_node);
    if (const Node* const node = runner.index_fault())
      return sample_error(sample.name, {"it gives node '", node->name, "' an index out of range"});
    return {};
  }

  CompiledNetwork network;
  Runner runner;
  std::vector<std::vector<std::byte>> outputs;

 private:
  static Failure check_input(const Sample& sample, const Constant& given, const Node& input) {
    const Description &has = given.info(), &wanted = input.outputs[0];
    if (has.dtype != wanted.dtype || has.shape != wanted.shape || given.bytes().size() != wanted.bytes()) {
      return sample_error(sample.name, {"it is ", has.dtype, " ", has.shape, " in ", given.bytes().size(),
                                        " bytes; input '", input.name, "' needs ", wanted.dtype, " ", wanted.shape});
    }
    if (has.is_image() && wanted.is_image() && has.layout != wanted.layout)
      return sample_error(sample.name, {"it is ", has.layout, "; input '", input.name, "' needs ", wanted.layout});
    if (!has.is<F32>()) return {};
    const std::span<const float> values = given.values<float>();
    const auto bad = std::ranges::find_if(
        values, [](const float& value) { return !is_finite(value) && (is_nan(value) || value > 0); });
    if (bad == values.end()) return {};
    return sample_error(sample.name,
                        {"element ", bad - values.begin(), " for input '", input.name, "' is ",
                         is_nan(*bad) ? "NaN" : "infinite", "; expected finite numbers, or -infinity in a mask"});
  }
};

}  // namespace lanewise::detail
