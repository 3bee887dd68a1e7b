#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/net/net.hpp"

namespace test {

using Floats = std::vector<float>;
using Names = std::vector<std::string>;

template <class L = lw::Plain>
lw::Tensor<lw::F32, L> random_floats(const lw::Shape& shape, Random& random, double min = -1, double max = 1) {
  lw::Tensor<lw::F32, L> tensor(shape);
  for (float& value : tensor.values()) value = random.uniform(min, max);
  return tensor;
}

template <class T>
auto values_of(const T& tensor) {
  return std::vector(tensor.values().begin(), tensor.values().end());
}

// Each output in a buffer of its own.
template <class T = float>
std::vector<std::vector<T>> run_network(const lw::Network& network, lw::ListOf<lw::InputBuffer> inputs,
                                        const lw::Passes& passes = {}) {
  const lw::CompiledNetwork compiled = lw::compile(network, {.passes = passes}).value();
  std::vector<std::vector<T>> outputs(compiled.output_count());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i].resize(compiled.output(i).outputs[0].shape.elements(), 77);
  lw::Runner(compiled).run(inputs, std::vector<lw::OutputBuffer>(outputs.begin(), outputs.end()));
  return outputs;
}

inline Floats every(std::size_t stride, std::size_t first, const Floats& values) {
  Floats picked;
  for (std::size_t i = first; i < values.size(); i += stride) picked.push_back(values[i]);
  return picked;
}

inline double relative_error(const Floats& values, const Floats& exact) {
  double error = 0, signal = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(values[i] - exact[i], 2);
    signal += std::pow(exact[i], 2);
  }
  return std::sqrt(error / signal);
}

inline Names names_after(const lw::Network& network, const lw::Passes& passes = {}) {
  const lw::Network optimised = lw::optimise(network, passes).value();
  Names names;
  for (const lw::Node& node : optimised.nodes()) names.push_back(node.name);
  return names;
}

inline void check_error(const lw::Network& network, const std::string& words, const lw::CompileOptions& options = {}) {
  const auto result = lw::compile(network, options);
  INFO(result.message());
  CHECK(result.message().find(words) != std::string::npos);
}

inline void check_holds(const std::string& text, const std::string& words) {
  INFO(text);
  CHECK(text.find(words) != std::string::npos);
}

template <class Action>
std::string raised_by(Action action) {
  try {
    action();
  } catch (const lw::InvalidArgument& error) {
    return error.what();
  }
  return "";
}

}  // namespace test
