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
  explicit SampleRun(const CompiledNetwork& compiled)
      : network(compiled), runner(compiled), outputs(compiled.output_count()) {}

  Failure run(const Sample& sample, const NodeCallback& on_node = {}) {
    if (sample.inputs.size() != network.input_count())
      return sample_error(sample.name, {"it has ", sample.inputs.size(), " inputs; expected ", network.input_count()});
    std::vector<InputBuffer> inputs;
    for (const Constant& input : sample.inputs) {
      const Node& port = network.input(inputs.size());
      if (Failure failure = check_input(sample, input, port)) return failure;
      inputs.emplace_back(input.bytes()).info = port.outputs[0].with_shape(input.shape());
    }
    for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k].resize(network.output(k).outputs[0].bytes());
    const Status status =
        runner.try_run({}, inputs, std::vector<OutputBuffer>(outputs.begin(), outputs.end()), {}, on_node);
    if (!status) return sample_error(sample.name, {status.message()});
    if (const Node* const node = runner.index_fault())
      return sample_error(sample.name, {"it gives node '", node->name, "' an index out of range"});
    for (std::size_t k = 0; k < outputs.size(); ++k)
      outputs[k].resize(network.output(k).outputs[0].with_shape(runner.output_shape(k)).bytes());
    return {};
  }

  CompiledNetwork network;
  Runner runner;
  std::vector<std::vector<std::byte>> outputs;  // Each has the size that the last run gave it.

 private:
  // The run itself checks the extents that vary.
  static bool has_fixed_extents_of(const Shape& shape, const Node& input) {
    Shape expected = input.outputs[0].shape;
    for (std::size_t axis = 0; axis < expected.rank(); ++axis) {
      if (input.varies(0, axis)) expected[axis] = shape[axis];
    }
    return shape == expected;
  }

  static Failure check_input(const Sample& sample, const Constant& given, const Node& input) {
    const Description &has = given.info(), &wanted = input.outputs[0];
    if (has.dtype != wanted.dtype || !has_fixed_extents_of(has.shape, input) || given.bytes().size() != has.bytes()) {
      return sample_error(sample.name,
                          {"it is ", has.dtype, " ", has.shape, " in ", given.bytes().size(), " bytes; input '",
                           input.name, "' needs ", wanted.dtype, " ", shape_text(input, 0)});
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
