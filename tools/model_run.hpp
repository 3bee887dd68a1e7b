// A runner with buffers of its own, whose inputs come from files.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "lanewise/net/running.hpp"
#include "tensor_file.hpp"

class ModelRun {
 public:
  // `files` has one for each input, or none for zeros. The runner must be one of `network`, and must outlive this.
  ModelRun(const lanewise::CompiledNetwork& network, lanewise::Runner& runner, const std::vector<TensorFile>& files)
      : runner_(runner) {
    for (std::size_t k = 0; k < network.input_count(); ++k) {
      const lanewise::Node& node = network.input(k);
      const lanewise::Description& info = node.outputs[0];
      inputs_.push_back(files.empty() ? Bytes(info.bytes()) : files.at(k).elements(node.name, info));
    }
    for (std::size_t k = 0; k < network.output_count(); ++k)
      outputs_.emplace_back(network.output(k).outputs[0].bytes());
    input_buffers_.assign(inputs_.begin(), inputs_.end());
    output_buffers_.assign(outputs_.begin(), outputs_.end());
  }

  ModelRun(const ModelRun&) = delete;
  ModelRun& operator=(const ModelRun&) = delete;
  ~ModelRun() = default;

  void run(const lanewise::Executor& executor = {}, const lanewise::NodeCallback& on_node = {}) {
    runner_.run(input_buffers_, output_buffers_, executor, on_node);
  }

  // Those of the last run. It throws if that run met an index out of range.
  const std::vector<Bytes>& outputs() const {
    if (const lanewise::Node* node = runner_.index_fault())
      throw std::runtime_error("node '" + node->name + "', a " + std::string(node->type()) +
                               ", got an index out of range");
    return outputs_;
  }

 private:
  lanewise::Runner& runner_;
  std::vector<Bytes> inputs_, outputs_;
  std::vector<lanewise::InputBuffer> input_buffers_;
  std::vector<lanewise::OutputBuffer> output_buffers_;
};
