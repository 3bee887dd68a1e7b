// A network whose order of running and memory layout were fixed when it was exported. It has no graph, names or passes,
// so a program holds little more than its kernels. Exported sources are written against this header.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "lanewise/core/growing_buffer.hpp"
#include "lanewise/core/view_checks.hpp"
#include "lanewise/net/erased_plan.hpp"
#include "lanewise/net/exported.hpp"
#include "lanewise/net/place.hpp"
#include "lanewise/net/state.hpp"
#include "lanewise/net/weight_pool.hpp"

namespace lanewise {

/// Made by `placed`.
struct PlacedTensor {
  std::size_t bytes() const { return shape.elements() * dtype->size; }
  Description info(std::string_view layout = Plain::name) const { return {*dtype, shape, params, layout}; }

  Place place;
  const DtypeInfo* dtype;
  Shape shape;
  AnyParams params;
};

template <DataType D>
constexpr PlacedTensor placed(Place place, const Shape& shape, const typename D::Params& params = {}) {
  return {place, &dtype_info<D>, shape, params};
}

/// Weights, a bias, or a value for each channel. Offsets are in bytes, from the start of all the weights.
struct PlacedWeights {
  std::size_t offset = 0;
  ElementType type = ElementType::none;
  Shape shape{};
  WeightOrder order = WeightOrder::oi;
  Affine affine{};
  /// The offset and the number of the float scales, one for each output channel, if there are any.
  std::size_t scales_offset = 0, scales = 0;
};

inline constexpr PlacedWeights no_weights{};

/// The size in bytes of each memory space of a schedule. The constants lie at the start of the weights.
struct ScheduleSizes {
  std::size_t arena = 0, state = 0, constants = 0;
};

class Schedule {
  template <class T>
  struct Reference {
    Reference(const T& referred) : to(&referred) {}
    const T* to;
  };

 public:
  /// The tensors must outlive the schedule.
  using TensorList = std::initializer_list<Reference<PlacedTensor>>;
  using WeightsList = std::initializer_list<Reference<PlacedWeights>>;

  /// Calls add_nodes(*this). `weights` must be aligned to 8 bytes. After construction, only the constants at the start
  /// of `weights` are read. `owner` keeps those alive if they are not static.
  LANEWISE_COLD Schedule(const ScheduleSizes& sizes, void (&add_nodes)(Schedule&), const ExportedOptions& options,
                         std::span<const std::byte> weights, std::shared_ptr<const void> owner = {})
      : threads_(std::max<std::size_t>(options.threads, 1)),
        tensor_bytes_(detail::round_up(sizes.arena, detail::cache_line)),
        weights_(weights),
        owner_(std::move(owner)),
        state_(sizes.state) {
    detail::WeightPool pool;
    pool_ = &pool;
    add_nodes(*this);
    pool_ = nullptr;
    pointers_ = detail::Buffer<void*>(tensors_.size());
    if (options.own_arena) own_arena_ = detail::Pages::for_overwrite(arena_size());
    std::fill_n(own_arena_.data(), own_arena_.size(), std::byte{0});
    reset_state();
  }

  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  LANEWISE_COLD ~Schedule() = default;

  /// `run` takes the inputs and the outputs in the order of these calls.
  void add_input(const PlacedTensor& tensor) { append(inputs_, {tensor}); }
  void add_output(const PlacedTensor& tensor) { append(outputs_, {tensor}); }

  /// A tensor that `reset_state` sets to the real value 0.
  void add_state(const PlacedTensor& tensor) { append(states_, {tensor}); }

  /// Validates and plans the next operator. `weights` are in the order in which its spec visits them.
  template <NodeOperator Op>
  LANEWISE_COLD void add(TensorList inputs, TensorList outputs, const typename Op::Options& options = {},
                         WeightsList weights = {}) {
    using Spec = typename Op::Spec;
    const ArgumentsOf<Spec>& arguments = arguments_of<Spec>(options, weights);
    const auto infer = [&](Checker& check, Descriptions given, OutputList& list) {
      Spec::infer(check, given, arguments, list);
    };
    const auto plan = [&](const Signature& tensors, const detail::Plan*& made) {
      made = new detail::ErasedPlan<typename Op::Plan>(tensors, arguments);
    };
    add_planned(inputs, outputs, {Spec::name, Spec::traits, data_layout<Op>(), Op::Output::Layout::name, infer, plan});
  }

  /// Copies the bytes of one tensor to another.
  void add_copy(const PlacedTensor& from, const PlacedTensor& to) { add_step({from}, {to}); }

  /// The bytes for tensors and for the operators' workspaces, at any alignment.
  std::size_t arena_size() const noexcept { return tensor_bytes_ + workspace_bytes_ + detail::cache_line - 1; }

  LANEWISE_NOINLINE void reset_state() {
    for (const PlacedTensor* state : states_)
      detail::clear_state(state->info(), {state_.data() + state->place.offset, state->bytes()});
  }

  /// Allocates nothing, and checks every buffer before it writes any. If `arena` is empty, the schedule uses its own.
  /// Returns whether every index that an operator was given was in range.
  bool run(ListOf<std::span<const std::byte>> inputs, ListOf<std::span<std::byte>> outputs,
           const Executor& executor = {}, std::span<std::byte> arena = {}) {
    if (arena.empty()) arena = own_arena_.bytes();
    check(inputs, outputs, executor, arena);
    std::byte* const start = detail::align_to_cache_line(arena.data());
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      const auto [space, offset, buffer] = tensors_[i]->place;
      const std::byte* const base = space == MemorySpace::arena      ? start
                                    : space == MemorySpace::state    ? state_.data()
                                    : space == MemorySpace::constant ? weights_.data()
                                    : space == MemorySpace::input    ? inputs[buffer].data()
                                                                     : outputs[buffer].data();
      pointers_[i] = const_cast<std::byte*>(base + offset);  // Plans write only to outputs and to state.
    }
    bool in_range = true;
    const auto run_all = [&](const Executor& threads) {
      in_range = run_steps({threads, {start + tensor_bytes_, workspace_bytes_}});
    };
    wants_team_ = executor.with_team(run_all, wants_team_);
    return in_range;
  }

 private:
  // In `tensors_`, a step's inputs and then its outputs follow those of the previous step. A step with no plan is a
  // copy.
  struct Step {
    std::size_t inputs = 0, outputs = 0;
    const detail::Plan* plan = nullptr;
    detail::SharedOwner owner;
  };

  // A typed operator with its types erased and its arguments bound.
  struct Erased {
    const char* name;
    const Traits& traits;
    const char *input_layout, *output_layout;
    detail::Infer infer;
    detail::Callback<const Signature&, const detail::Plan*&> plan;
  };

  template <class Op>
  static constexpr const char* data_layout() {
    if constexpr (Op::Spec::traits.data != 0) return Op::Input::Layout::name;
    else return Plain::name;
  }

  LANEWISE_COLD static void append(detail::GrowingBuffer<const PlacedTensor*>& list, TensorList tensors) {
    for (const auto tensor : tensors) list.add() = tensor.to;
  }

  LANEWISE_COLD Step& add_step(TensorList inputs, TensorList outputs) {
    append(tensors_, inputs);
    append(tensors_, outputs);
    Step& step = steps_.add();
    step.inputs = inputs.size();
    step.outputs = outputs.size();
    return step;
  }

  struct ViewOf {
    LANEWISE_COLD void operator()(std::size_t k, Weights& weights) const {
      const PlacedWeights& stored = *list.begin()[k].to;
      weights.shape = stored.shape;
      weights.order = stored.order;
      weights.type = stored.type;
      weights.affine = stored.affine;
      weights.channel_scales = {reinterpret_cast<const float*>(start + stored.scales_offset), stored.scales};
      weights.data = start + stored.offset;
      weights.size = stored.type == ElementType::none ? 0 : stored.shape.elements();
    }

    WeightsList list;
    const std::byte* start;
  };

  template <class Spec>
  decltype(auto) arguments_of(const typename Spec::Options& options, [[maybe_unused]] WeightsList weights) const {
    if constexpr (detail::has_weights<Spec>)
      return detail::with_weights<Spec>(options, {weights.size(), ViewOf{weights, weights_.data()}});
    else return options;
  }

  LANEWISE_COLD void add_planned(TensorList inputs, TensorList outputs, const Erased& op) {
    Step& step = add_step(inputs, outputs);
    detail::Buffer<Description> infos(step.inputs + step.outputs);
    for (std::size_t k = 0; k < infos.size(); ++k) {
      const char* const layout = k >= step.inputs       ? op.output_layout
                                 : op.traits.is_data(k) ? op.input_layout
                                                        : Plain::name;
      infos[k] = tensors_[tensors_.size() - infos.size() + k]->info(layout);
    }
    const std::span<const Description> all(infos.data(), infos.size());
    Signature tensors{all.first(step.inputs), all.subspan(step.inputs)};
    tensors.memory.pool = pool_;
    detail::raise_unless(detail::validate_tensors(op.name, op.traits, tensors.inputs, tensors.outputs, op.infer));
    op.plan(tensors, step.plan);
    step.owner = detail::SharedOwner::of(step.plan);
    workspace_bytes_ = std::max(workspace_bytes_, step.plan->workspace_size(threads_));
  }

  LANEWISE_NOINLINE static void check_buffer(const char* kind, std::size_t number, detail::Footprint buffer,
                                             const PlacedTensor& tensor, detail::Footprint arena) {
    if (buffer.size() != tensor.bytes()) {
      detail::raise("model", {kind, " ", number, " has ", buffer.size() / tensor.dtype->size, " elements; shape ",
                              tensor.shape, " needs ", tensor.shape.elements()});
    }
    if (detail::overlap(buffer, arena)) detail::raise("model", {kind, " ", number, " overlaps the arena"});
  }

  LANEWISE_NOINLINE void check(std::span<const std::span<const std::byte>> inputs,
                               std::span<const std::span<std::byte>> outputs, const Executor& executor,
                               std::span<std::byte> arena) const {
    if (executor.threads() > threads_)
      detail::raise("model", {"executor has ", executor.threads(), " threads; the model was made for ", threads_});
    if (arena.size() < arena_size())
      detail::raise("model", {"arena has ", arena.size(), " bytes; expected at least ", arena_size()});
    if (inputs.size() != inputs_.size() || outputs.size() != outputs_.size()) {
      detail::raise("model", {"got ", inputs.size(), " input and ", outputs.size(), " output buffers; expected ",
                              inputs_.size(), " and ", outputs_.size()});
    }
    for (std::size_t k = 0; k < inputs.size(); ++k) check_buffer("input", k, inputs[k], *inputs_[k], arena);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      check_buffer("output", k, outputs[k], *outputs_[k], arena);
      for (std::size_t other = 0; other < inputs.size() + k; ++other) {
        const bool is_input = other < inputs.size();
        const std::size_t number = is_input ? other : other - inputs.size();
        if (detail::overlap(outputs[k], is_input ? inputs[number] : outputs[number]))
          detail::raise("model", {"output ", k, " overlaps ", is_input ? "input " : "output ", number});
      }
    }
  }

  bool run_steps(const Context& context) const {
    bool in_range = true;
    std::size_t at = 0;
    for (const Step& step : steps_) {
      void* const* const memory = pointers_.data() + at;
      if (step.plan != nullptr)
        in_range &= step.plan->run({{memory, step.inputs}, {memory + step.inputs, step.outputs}}, context);
      else if (const std::size_t bytes = tensors_[at]->bytes(); bytes != 0) std::memmove(memory[1], memory[0], bytes);
      at += step.inputs + step.outputs;
    }
    return in_range;
  }

  std::size_t threads_, tensor_bytes_, workspace_bytes_ = 0;
  std::span<const std::byte> weights_;
  detail::SharedOwner owner_;
  detail::BytePool* pool_ = nullptr;  // Set only while nodes are being added.
  detail::Buffer<std::byte> state_;
  detail::Pages own_arena_;
  detail::GrowingBuffer<Step> steps_;
  detail::GrowingBuffer<const PlacedTensor*> inputs_, outputs_, states_, tensors_;
  detail::Buffer<void*> pointers_;  // The address of each of `tensors_` in the current run.
  bool wants_team_ = true;
};

/// The schedule that an exported object holds. It raises an error if the object has been moved from.
inline Schedule& held(const std::unique_ptr<Schedule>& schedule) {
  detail::check_not_moved("model", schedule != nullptr);
  return *schedule;
}

}  // namespace lanewise
