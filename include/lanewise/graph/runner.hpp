// Runs a compiled network on the caller's buffers. It adds names and typed buffers to the executor, and includes no
// operator.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanewise/core/lists.hpp"
#include "lanewise/graph/compiled_network.hpp"
#include "lanewise/run/execution.hpp"

namespace lanewise {

/// The caller's memory for one input or output. Use the aliases InputBuffer and OutputBuffer.
template <class Byte>
struct BasicBuffer {
  /// From a contiguous range of the tensor's stored type, or of std::byte.
  template <class Range, class T = detail::ElementOf<Range>>
    requires(std::is_const_v<Byte> || !std::is_const_v<T>) && std::is_trivially_copyable_v<T>
  BasicBuffer(Range&& values)
      : bytes(reinterpret_cast<Byte*>(std::data(values)), std::size(values) * sizeof(T)),
        element(detail::element_type<std::remove_const_t<T>>),
        typed(!std::same_as<const T, const std::byte>) {}

  /// From a Tensor or a view, whose shape and parameters must be the network's too.
  template <class T>
    requires TensorLike<std::remove_cvref_t<T>> &&
             std::constructible_from<BasicBuffer, decltype(std::declval<T>().values())>
  BasicBuffer(T&& tensor) : BasicBuffer(tensor.values()) {
    info = tensor.info();
  }

  std::span<Byte> bytes;
  ElementType element;
  bool typed;
  std::optional<PortInfo> info;
};

using InputBuffer = BasicBuffer<const std::byte>;
using OutputBuffer = BasicBuffer<std::byte>;

/// What an operator has just done. The memory is valid during the callback only.
struct NodeReport {
  /// One of the outputs, which must have this dtype.
  template <DataType D, Layout L = Plain>
  ConstView<D, L> output(std::size_t index = 0) const {
    if (index >= outputs.size()) detail::raise("report", {"no output ", index, "; the node has ", outputs.size()});
    return TensorMemory{node.outputs[index], outputs[index]}.as<D, L>("report");
  }

  const Node& node;
  std::chrono::nanoseconds time;
  std::span<const std::span<std::byte>> outputs;  ///< To be read only. `node.outputs` describes them.
};

using NodeCallback = std::function<void(const NodeReport&)>;

/// An arena and a state for one run at a time. Any number of runners may run one compiled network at once.
class Runner {
 public:
  /// With an arena of its own.
  explicit Runner(const CompiledNetwork& network) : Runner(network.shared(), true) {}

  /// On the caller's arena of at least `arena_size()` bytes. Nothing is kept in it between runs.
  Runner(const CompiledNetwork& network, std::span<std::byte> arena) : Runner(network.shared(), false) {
    execution_.check_arena(arena);
    arena_ = arena;
  }

  /// Sets every state to the real value 0, as at the start.
  void reset_state() { execution_.reset_state(); }

  /// A state's elements, to read or to set between runs. The view is valid until the next run.
  template <DataType D = F32, Layout L = Plain>
  View<D, L> state(std::string_view name) {
    return execution_.state(name).as<D, L>("state");
  }

  SavedState save_state() const { return execution_.save_state(); }

  /// Sets the states that `saved` names, without allocating. A wrong name or size is an error that changes nothing.
  void restore_state(const SavedState& saved) { execution_.restore_state(saved); }

  /// Allocates nothing, and checks every buffer before it writes any. Outputs that one tensor feeds may share a buffer;
  /// no output may overlap anything else. `on_node` is called after each operator, on the calling thread.
  void run(ListOf<InputBuffer> inputs, ListOf<OutputBuffer> outputs, const Executor& executor = {},
           const NodeCallback& on_node = {}) {
    execution_.check_counts(inputs.size(), outputs.size());
    const detail::Program& program = execution_.program();
    for (std::size_t k = 0; k < inputs.size(); ++k) inputs_[k] = checked(program.inputs[k], inputs[k]);
    for (std::size_t k = 0; k < outputs.size(); ++k) outputs_[k] = checked(program.outputs[k], outputs[k]);
    const auto watch = [&](const detail::Step& step, detail::Callback<> work) { report(step, work, on_node); };
    const detail::Execution::Watcher watcher(watch);
    const detail::Step* const fault = execution_.run(inputs_, outputs_, executor, arena_, on_node ? &watcher : nullptr);
    index_fault_ = fault != nullptr ? &nodes_[fault->node] : nullptr;
  }

  /// The first node of the last run that was given an index out of range, or null if there was none.
  const Node* index_fault() const {
    execution_.check_not_moved();
    return index_fault_;
  }

 private:
  LANEWISE_NOINLINE Runner(const std::shared_ptr<const detail::Compiled>& compiled, bool own_arena)
      : execution_({compiled, &compiled->program}, own_arena),
        nodes_(compiled->network.nodes()),
        inputs_(compiled->inputs.size()),
        outputs_(compiled->outputs.size()) {
    std::size_t most = 0;
    for (const Node& node : nodes_) most = std::max(most, node.outputs.size());
    reported_.resize(most);
  }

  // The buffer's bytes, once what it says of its type has been checked. The executor checks the rest.
  template <class Byte>
  std::span<Byte> checked(const detail::ProgramPort& port, const BasicBuffer<Byte>& buffer) const {
    const Description& info = port.info;
    if (buffer.typed && buffer.element != info.element)
      execution_.refuse(
          {port.label(), " holds other elements than the ", detail::name_of(info.element), " of ", info.dtype});
    if (const auto& given = buffer.info) {
      if (given->shape != info.shape)
        execution_.refuse({port.label(), " has shape ", given->shape, "; expected ", info.shape});
      if (given->params != info.params) execution_.refuse({port.label(), " has other quantisation parameters"});
      if (given->layout != info.layout && given->is_image() && info.is_image())
        execution_.refuse({port.label(), " is ", given->layout, "; expected ", info.layout});
    }
    return buffer.bytes;
  }

  // Does a step's work, and tells `on_node` if the step is an operator's.
  void report(const detail::Step& step, detail::Callback<> work, const NodeCallback& on_node) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    work();
    const Clock::duration time = Clock::now() - start;
    const Node& node = nodes_[step.node];
    if (node.kind != NodeKind::operation) return;
    for (std::size_t k = 0; k < node.outputs.size(); ++k)
      reported_[k] = {execution_.address(step.tensors[step.inputs + k]), node.outputs[k].bytes()};
    on_node({node, time, {reported_.data(), node.outputs.size()}});
  }

  detail::Execution execution_;  // It keeps the compiled network alive.
  std::span<const Node> nodes_;
  std::span<std::byte> arena_;  // Empty if the execution has its own.
  std::vector<std::span<const std::byte>> inputs_;
  std::vector<std::span<std::byte>> outputs_, reported_;
  const Node* index_fault_ = nullptr;
};

}  // namespace lanewise
