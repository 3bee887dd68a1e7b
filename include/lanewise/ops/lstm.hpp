// Long short-term memory.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <optional>
#include <span>

#include "lanewise/kernels/copy/staging.hpp"
#include "lanewise/kernels/precise/lstm.hpp"
#include "lanewise/kernels/recurrent/gate_rows.hpp"
#include "lanewise/kernels/recurrent/lstm_cell.hpp"
#include "lanewise/kernels/recurrent/recurrence.hpp"
#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/lstm.hpp"
#include "lanewise/spec/lstm_stacked.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Lanes>
class LstmPlan {
  using Storage = typename Lanes::Storage;
  using Cell = LstmCell<typename Lanes::Arch>;

 public:
  struct Method {
    LstmSizes sizes;  // `batch` and `steps` are cleared, since packing does not depend on them.
    LstmOptions options;
    float input_step;
    Coding input{}, output{};  // For quantised data only.
    friend bool operator==(const Method&, const Method&) = default;
  };

  // The weights are packed for either the float kernel or the precise one, and the other member is empty.
  struct Packed {
    std::optional<PackedCell<Cell>> floats;
    std::optional<PreciseLstm> precise;
    LstmSizes sizes;  // As in the Method.
  };

  static Method method(const Signature& tensors, const LstmArguments& arguments) {
    Method chosen{measure(tensors, arguments), arguments.options, PlanLanes<Lanes>(tensors).input.step()};
    chosen.sizes.batch = chosen.sizes.steps = 0;
    if constexpr (QuantisedLanes<Lanes>) {
      chosen.input = Coding(tensors.inputs[0]);
      chosen.output = Coding(tensors.outputs[0]);
    }
    return chosen;
  }

  static Packed pack(const Method& method, const LstmArguments& arguments, PlanMemory memory) {
    if constexpr (QuantisedLanes<Lanes>) {
      if (!floats_suffice(method.input, method.output, PreciseLstm::float_error(method.input, method.sizes, arguments)))
        return {{}, PreciseLstm(method.input, method.sizes, arguments, memory), method.sizes};
    }
    return {PackedCell<Cell>(gate_rows(arguments, method.sizes, method.input_step, Lanes::width, memory), arguments),
            {},
            method.sizes};
  }

  LstmPlan(const Signature& tensors, const LstmArguments& arguments, const Packed& packed)
      : sizes(with_sequences(packed.sizes, tensors.inputs[0].shape, arguments.options.time_major)),
        time_major(arguments.options.time_major),
        lanes_(tensors) {
    if (packed.floats) recurrence_.emplace(sizes, *packed.floats);
    if (packed.precise) precise_ = {tensors, {&*packed.precise, sizes}};
  }

  static std::size_t bytes(const Signature& tensors, const LstmArguments& arguments) {
    return GateRows::bytes(4, measure(tensors, arguments), Lanes::width);
  }

  std::size_t workspace_size(std::size_t threads) const {
    return precise_.work_or(recurrence_ ? recurrence_->work(sizes.steps) : Work{}).workspace_size(threads);
  }

  void run(const Buffers& buffers, const Context& context) const {
    const LstmState state{{buffers.state<float>(1), sizes.batch * sizes.outputs},
                          {buffers.state<float>(2), sizes.batch * sizes.cells}};
    run_steps(sizes.steps, buffers.input<Storage>(), state, buffers.output<Storage>(), context);
  }

  void run_steps(std::size_t steps, const Storage* input, const LstmState& state, Storage* output,
                 const Context& context) const {
    if (!recurrence_) return precise_.run(LstmSpec::name, input, output, context, steps, state);
    const auto& recurrence = *recurrence_;
    const std::size_t inputs = sizes.inputs, outputs = sizes.outputs;
    const std::size_t per_step = time_major ? sizes.batch : 1, per_sequence = time_major ? 1 : steps;  // In rows.
    const auto read = [&](std::size_t step, Interval sequences, float* rows) {
      copy_rows(to_reals(lanes_.input), input + (step * per_step + sequences.first * per_sequence) * inputs, rows,
                {sequences.size(), inputs, per_sequence * inputs, inputs});
    };
    const auto write = [&](std::size_t step, Interval sequences, float* rows) {
      copy_rows(from_reals(lanes_.output), rows, output + (step * per_step + sequences.first * per_sequence) * outputs,
                {sequences.size(), outputs, outputs, per_sequence * outputs});
    };
    share_out(LstmSpec::name, recurrence.work(steps), context,
              [&](std::size_t first, std::size_t last, std::byte* scratch) {
                recurrence.run(read, write, state, {first, last}, steps, reinterpret_cast<float*>(scratch));
              });
  }

  LstmSizes sizes;
  bool time_major;

 private:
  // The precise kernel, for this plan's batch.
  struct PreciseBatch {
    Work work() const { return kernel->work(sizes.batch, sizes.steps); }

    void run(const PreciseTensors& tensors, Interval sequences, double* scratch, std::size_t steps,
             const LstmState& state) const {
      kernel->run(tensors, sequences, scratch, sizes.batch, steps, state);
    }

    const PreciseLstm* kernel;
    LstmSizes sizes;
  };

  static LstmSizes measure(const Signature& tensors, const LstmArguments& arguments) {
    Checker check(LstmSpec::name);
    return check_lstm(check, tensors.inputs[0], arguments);
  }

  PlanLanes<Lanes> lanes_;
  PrecisePath<Lanes, PreciseBatch> precise_;
  std::optional<Recurrence<Cell>> recurrence_;  // Empty if the precise path is taken.
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// An LSTM over one step, [batch, inputs], or a sequence, [batch, steps, inputs] or [steps, batch, inputs]. The output
/// is the hidden state after each step. `run` accepts any number of steps up to the planned number, and running a
/// sequence in several blocks gives the same bits as running it whole. It cannot run in place.
template <DataType D, Architecture Arch = DefaultArch>
class Lstm : public detail::Front<LstmSpec, detail::LstmPlan<detail::LanesFor<Arch, D>>, TensorInfo<D>, TensorInfo<D>> {
 public:
  using Info = TensorInfo<D>;

  static Shape output_shape(const Info& input, const LstmWeights& weights, const LstmOptions& options = {}) {
    return Lstm::infer(std::span(&input, 1), {weights, options}, typename D::Params{}).shape;
  }

  static Status validate(const Info& input, const Info& output, const LstmWeights& weights,
                         const LstmOptions& options = {}) noexcept {
    return Lstm::check(std::span(&input, 1), std::span(&output, 1), {weights, options});
  }

  Lstm(const Info& input, const Info& output, const LstmWeights& weights, const LstmOptions& options = {},
       std::pmr::memory_resource* memory = nullptr)
      : Lstm::Front({std::span(&input, 1), std::span(&output, 1), memory}, {weights, options}),
        input_(input.params),
        output_(output.params) {}

  /// The number of floats in LstmState::hidden.
  std::size_t hidden_size() const { return this->plan().sizes.batch * this->plan().sizes.outputs; }
  /// The number of floats in LstmState::cell.
  std::size_t cell_size() const { return this->plan().sizes.batch * this->plan().sizes.cells; }

  /// Starts from `state`, and overwrites it with the state after the last step. The sequences of the batch are divided
  /// among the threads.
  void run(const ConstView<D>& input, const LstmState& state, const View<D>& output,
           const Context& context = {}) const {
    const auto& plan = this->plan();
    detail::check_steps(LstmSpec::name, input.shape(), plan.sizes, plan.time_major);
    const Info in(input.shape(), input_), out(detail::with_features(in.shape, plan.sizes.outputs), output_);
    const detail::Footprint source = detail::check_view(LstmSpec::name, "input", input, in);
    detail::check_state(LstmSpec::name, state, plan.sizes, source,
                        detail::check_view(LstmSpec::name, "output", output, out));
    plan.run_steps(detail::steps_of(in.shape, plan.time_major), input.data(), state, output.data(), context);
  }

 private:
  typename D::Params input_, output_;
};

template <DataType D>
Lstm(TensorInfo<D>, TensorInfo<D>, LstmWeights, LstmOptions = {}, std::pmr::memory_resource* = nullptr) -> Lstm<D>;

/// Continues from `state`, and updates it.
template <TensorLike T>
  requires std::same_as<typename T::Layout, Plain>
TensorOf<T> lstm(const T& input, const LstmState& state, const LstmWeights& weights, const LstmOptions& options = {},
                 const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = Lstm<typename T::Dtype>;
  const typename Op::Info output(Op::output_shape(input.info(), weights, options), params);
  return detail::run_once(Op(input.info(), output, weights, options), output, input, state);
}

/// Starts from a state of 0.
template <TensorLike T>
  requires std::same_as<typename T::Layout, Plain>
TensorOf<T> lstm(const T& input, const LstmWeights& weights, const LstmOptions& options = {},
                 const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = Lstm<typename T::Dtype>;
  const typename Op::Info output(Op::output_shape(input.info(), weights, options), params);
  const Op plan(input.info(), output, weights, options);
  detail::Buffer<float> hidden(plan.hidden_size()), cell(plan.cell_size());
  return detail::run_once(plan, output, input, LstmState{{hidden.data(), hidden.size()}, {cell.data(), cell.size()}});
}

}  // namespace lanewise::inline LANEWISE_ISA
