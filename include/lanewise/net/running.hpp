// Runs a compiled network on the caller's buffers. It includes no operator.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanewise/core/lists.hpp"
#include "lanewise/core/view_checks.hpp"
#include "lanewise/net/compile.hpp"
#include "lanewise/net/state.hpp"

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
    Checker check("report");
    if (check.that(index < outputs.size(), {"no output ", index, "; the node has ", outputs.size()}))
      check.that(node.outputs[index].dtype == D::name,
                 {"the output is ", node.outputs[index].dtype, "; expected ", D::name});
    const Description& info = node.outputs[check.or_raise(index)];
    return {TensorInfo<D, L>(info.shape, detail::params_of<D>(info)),
            {reinterpret_cast<const typename D::Storage*>(outputs[index].data()), info.shape.elements()}};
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
  explicit Runner(const CompiledNetwork& network)
      : program_(network.shared_program()), own_arena_(detail::Pages::for_overwrite(program_->arena_size)) {
    std::fill_n(own_arena_.data(), own_arena_.size(), std::byte{0});
    prepare(own_arena_.bytes());
  }

  /// On the caller's arena of at least `arena_size()` bytes. Nothing is kept in it between runs.
  Runner(const CompiledNetwork& network, std::span<std::byte> arena) : program_(network.shared_program()) {
    if (arena.size() < program_->arena_size) {
      detail::raise("network", {"arena has ", arena.size(), " bytes; expected at least ", program_->arena_size});
    }
    prepare(arena.first(program_->arena_size));
  }

  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  Runner(Runner&&) noexcept = default;
  Runner& operator=(Runner&&) noexcept = default;
  ~Runner() = default;

  /// Sets every state to the real value 0, as at the start.
  void reset_state() {
    check_not_moved();
    for (const std::size_t position : states_) detail::clear_state(node(position).outputs[0], state_at(position));
  }

  /// A state's elements, to read or to set between runs. The view is valid until the next run.
  template <DataType D = F32, Layout L = Plain>
  View<D, L> state(std::string_view name) {
    check_not_moved();
    const auto found = std::ranges::find_if(states_, [&](std::size_t at) { return node(at).is_called(name); });
    if (found == states_.end()) detail::raise("network", {"it has no state '", name, "'"});
    const Description& info = node(*found).outputs[0];
    if (!info.is<D>()) refuse(node(*found), {"it is ", info.dtype, "; expected ", D::name});
    return {TensorInfo<D, L>(info.shape, detail::params_of<D>(info)),
            {reinterpret_cast<typename D::Storage*>(state_at(*found).data()), info.shape.elements()}};
  }

  /// Allocates nothing, and checks every buffer before it writes any. Outputs that one tensor feeds may share a buffer;
  /// no output may overlap anything else. `on_node` is called after each operator, on the calling thread.
  void run(ListOf<InputBuffer> inputs, ListOf<OutputBuffer> outputs, const Executor& executor = {},
           const NodeCallback& on_node = {}) {
    check_not_moved();
    check(inputs, outputs, executor);
    index_fault_ = nullptr;
    for (const std::size_t slot : borrowed_) {
      const detail::Slot& place = program_->slots[slot];
      const Bytes whole = place.space == MemorySpace::input ? unconst(inputs[place.at].bytes) : outputs[place.at].bytes;
      slots_[slot] = whole.subspan(place.offset, place.size);
    }
    wants_team_ = executor.with_team([&](const Executor& threads) { run_steps(threads, on_node); }, wants_team_);
    for (const std::size_t position : program_->feedbacks) {
      const detail::Step& step = program_->steps[position];
      std::swap(slots_[step.inputs[1]], slots_[step.outputs[0]]);
    }
  }

  /// The first node of the last run that was given an index out of range, or null if there was none.
  const Node* index_fault() const {
    check_not_moved();
    return index_fault_;
  }

 private:
  using Bytes = std::span<std::byte>;

  void check_not_moved() const { detail::check_not_moved("runner", program_ != nullptr); }

  // Casting away const is safe, because plans write only to outputs and to state.
  static Bytes unconst(std::span<const std::byte> bytes) {
    return {const_cast<std::byte*>(bytes.data()), bytes.size()};
  }

  void prepare(std::span<std::byte> arena) {
    arena_ = arena;
    state_ = detail::Buffer<std::byte>(program_->state_size);
    std::byte* const start = arena.empty() ? nullptr : detail::align_to_cache_line(arena.data());
    for (const detail::Slot& slot : program_->slots) {
      std::span<const std::byte> bytes;
      if (slot.space == MemorySpace::arena) bytes = {start + slot.at + slot.offset, slot.size};
      else if (slot.space == MemorySpace::state) bytes = {state_.data() + slot.at, slot.size};
      else if (slot.space == MemorySpace::constant)
        bytes = {node(slot.at).recipe.constant.bytes().data() + slot.offset, slot.size};
      else borrowed_.push_back(slots_.size());
      slots_.push_back(unconst(bytes));
    }
    std::size_t most = 0;
    for (const detail::Step& step : program_->steps) most = std::max({most, step.inputs.size(), step.outputs.size()});
    sources_.resize(most);
    targets_.resize(most);
    reported_.resize(most);
    for (std::size_t position = 0; position < program_->steps.size(); ++position) {
      if (node(position).kind == NodeKind::state) states_.push_back(position);
    }
    reset_state();
  }

  Bytes state_at(std::size_t position) const { return slots_[program_->steps[position].outputs[0]]; }

  const Node& node(std::size_t position) const { return program_->network.nodes()[position]; }

  [[noreturn]] static void refuse(const Node& node, detail::Words words) {
    detail::raise(detail::node_error(node, words).message.c_str());
  }

  template <class Byte>
  void check_buffer(const Node& node, const BasicBuffer<Byte>& buffer) const {
    const PortInfo& info = node.outputs[0];
    if (buffer.typed && buffer.element != info.element) {
      refuse(node, {"its buffer holds other elements than the ", detail::name_of(info.element), " of ", info.dtype});
    }
    if (const auto& given = buffer.info) {
      if (given->shape != info.shape) refuse(node, {"its buffer has shape ", given->shape, "; expected ", info.shape});
      if (given->params != info.params) refuse(node, {"its buffer has other quantisation parameters"});
      if (given->layout != info.layout && given->layout != Plain::name && info.layout != Plain::name) {
        refuse(node, {"its buffer is ", given->layout, "; expected ", info.layout});
      }
    }
    if (buffer.bytes.size() != info.bytes()) {
      refuse(node, {"its buffer has ", buffer.bytes.size(), " bytes; shape ", info.shape, " needs ", info.bytes()});
    }
    if (reinterpret_cast<std::uintptr_t>(buffer.bytes.data()) % info.element_size != 0) {
      refuse(node, {"its buffer is not aligned to ", info.element_size, " bytes"});
    }
    if (detail::overlap(buffer.bytes, arena_)) refuse(node, {"its buffer overlaps the arena"});
  }

  void check(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
             const Executor& executor) const {
    const detail::Program& program = *program_;
    if (inputs.size() != program.inputs.size() || outputs.size() != program.outputs.size()) {
      detail::raise("network", {"got ", inputs.size(), " input and ", outputs.size(), " output buffers; expected ",
                                program.inputs.size(), " and ", program.outputs.size()});
    }
    if (executor.threads() > program.threads) {
      detail::raise("network",
                    {"executor has ", executor.threads(), " threads; it was compiled for ", program.threads});
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) check_buffer(node(program.inputs[i]), inputs[i]);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Node& output = node(program.outputs[i]);
      check_buffer(output, outputs[i]);
      for (std::size_t j = 0; j < inputs.size(); ++j) {
        if (!detail::overlap(outputs[i].bytes, inputs[j].bytes)) continue;
        refuse(output, {"its buffer overlaps that of input '", node(program.inputs[j]).name, "'"});
      }
      for (std::size_t j = 0; j < i; ++j) {
        if (!detail::overlap(outputs[i].bytes, outputs[j].bytes)) continue;
        const bool twins = program.steps[program.outputs[i]].inputs == program.steps[program.outputs[j]].inputs;
        if (twins && outputs[i].bytes.data() == outputs[j].bytes.data()) continue;
        refuse(output, {"its buffer overlaps that of output '", node(program.outputs[j]).name, "'"});
      }
    }
  }

  LANEWISE_NOINLINE void run_steps(const Executor& executor, const NodeCallback& on_node) {
    for (std::size_t i = 0; i < program_->steps.size(); ++i) {
      const Node& node = program_->network.nodes()[i];
      const detail::Step& step = program_->steps[i];
      if (node.kind == NodeKind::operation) run_step(node, step, executor, on_node);
      if (!detail::is_sink(node.kind)) continue;
      const Bytes from = slots_[step.inputs[0]], to = slots_[step.outputs[0]];
      if (from.data() != to.data()) std::copy(from.begin(), from.end(), to.begin());
    }
  }

  void run_step(const Node& node, const detail::Step& step, const Executor& executor, const NodeCallback& on_node) {
    using Clock = std::chrono::steady_clock;
    const std::size_t inputs = step.inputs.size(), outputs = step.outputs.size();
    for (std::size_t i = 0; i < inputs; ++i) sources_[i] = slots_[step.inputs[i]].data();
    for (std::size_t i = 0; i < outputs; ++i) targets_[i] = slots_[step.outputs[i]].data();
    const Clock::time_point start = on_node ? Clock::now() : Clock::time_point{};
    const Buffers buffers{{sources_.data(), inputs}, {targets_.data(), outputs}};
    if (step.plan && !step.plan->run(buffers, {executor, slots_[step.workspace]}) && index_fault_ == nullptr)
      index_fault_ = &node;
    if (!on_node) return;
    const Clock::duration time = Clock::now() - start;
    for (std::size_t i = 0; i < outputs; ++i) reported_[i] = slots_[step.outputs[i]];
    on_node({node, time, {reported_.data(), outputs}});
  }

  std::shared_ptr<const detail::Program> program_;
  detail::Pages own_arena_;
  detail::Buffer<std::byte> state_;
  std::span<std::byte> arena_;
  std::vector<Bytes> slots_, reported_;
  std::vector<const void*> sources_;
  std::vector<void*> targets_;
  const Node* index_fault_ = nullptr;
  bool wants_team_ = true;
  std::vector<std::size_t> states_;    // The positions of the state nodes.
  std::vector<std::size_t> borrowed_;  // The slots that are the caller's buffers.
};

}  // namespace lanewise
