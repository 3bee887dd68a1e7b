// The values of a subgraph's tensors while it is being lowered.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lanewise/io/tflite/constants.hpp"

namespace lanewise::detail::tflite {

class Frame {
 public:
  Frame(Builder& into, Constants& file_constants, const Subgraph& subgraph)
      : builder(into), graph(subgraph), constants_(file_constants), values_(subgraph.tensors.size()) {}

  bool supports_type(const Tensor& tensor) const {
    builder.supports(tensor.unsupported == nullptr, {tensor.unsupported != nullptr ? tensor.unsupported : ""});
    return builder.supports(size_of(tensor.type) != 0, {name_of(tensor.type), " tensors"});
  }

  bool supports_data(const Tensor& tensor) const {
    supports_type(tensor);
    builder.supports(!is_byte(tensor.type) || tensor.scales.size() <= 1, {"a scale for each channel of its data"});
    return builder.supports(size_of(tensor.type) != 2, {name_of(tensor.type), " tensors"});
  }

  // Whether the file gives its elements. An empty tensor needs no buffer.
  bool is_stored(std::size_t index) const {
    const Tensor& tensor = graph.tensors[index];
    return tensor.constant || (!values_[index] && !tensor.variable && tensor.shape.elements() == 0);
  }

  // The elements of a constant, with whatever parameters. `role` says what it is for.
  LANEWISE_NOINLINE Constant stored(std::size_t index, const char* role) {
    if (!is_stored(index)) return builder.constant_of(value(index), role);
    return supports_type(graph.tensors[index]) ? constants_.stored(builder, graph.tensors[index]) : Constant();
  }

  // As an operator's data.
  LANEWISE_NOINLINE Value value(std::size_t index) {
    const Tensor& tensor = graph.tensors[index];
    std::optional<Value>& slot = values_[index];
    if ((slot && !builder.knows(*slot)) || !supports_data(tensor)) return {};
    if (tensor.variable) return builder.convert(state(index), tensor.info());
    if (!slot && is_stored(index)) slot = data_constant(index);
    builder.require(slot.has_value(), {"tensor ", index, " '", tensor.name, "' is read before anything writes it"});
    return slot.value_or(Value());
  }

  // The state of an LSTM, which is kept in F32 whatever the file says.
  Value state(std::size_t index) {
    const Tensor& tensor = graph.tensors[index];
    if (!builder.require(!tensor.constant, {"variable '", tensor.name, "' has a buffer; expected none"})) return {};
    std::optional<Value>& slot = values_[index];
    if (!slot) slot = builder.state(builder.claim_name(tensor.name), TensorInfo<F32>(tensor.shape));
    return *slot;
  }

  bool is_free(std::size_t index) const {
    return !values_[index] && !graph.tensors[index].constant && !graph.tensors[index].variable;
  }

  bool is_computed_at_run_time(std::size_t index) const {
    return values_[index] && values_[index]->known() && !values_[index]->is_constant();
  }

  void set(std::size_t index, const Value& value) {
    builder.require(is_free(index), {"tensor '", graph.tensors[index].name, "' has a value already"});
    if (is_free(index)) values_[index] = value;
  }

  Builder& builder;
  const Subgraph& graph;

 private:
  // A small one is copied, so that it does not keep the whole file in memory for as long as the network lasts.
  Value data_constant(std::size_t index) {
    constexpr std::size_t small = 1 << 16;
    const Description info = graph.tensors[index].info();
    const Constant elements = stored(index, "data");
    const bool copies = info.bytes() <= small;
    if (!builder.spend(copies ? info.bytes() : 0)) return {};
    return builder.constant(copies ? Constant(info, elements.bytes()) : elements.described_as(info));
  }

  Constants& constants_;
  std::vector<std::optional<Value>> values_;  // One for each tensor. It is unknown if what writes it has failed.
};

}  // namespace lanewise::detail::tflite
