// Long short-term memory.
#pragma once

#include <cstddef>
#include <memory_resource>

#include "lanewise/core/one_call.hpp"
#include "lanewise/kernels/copy/staging.hpp"
#include "lanewise/kernels/recurrent/lstm.hpp"
#include "lanewise/spec/lstm.hpp"
#include "lanewise/spec/lstm_stacked.hpp"

namespace lanewise::inline LANEWISE_ISA {

/// An LSTM over one step, [batch, inputs], or a sequence, [batch, steps, inputs] or [steps, batch, inputs]. The output
/// is the hidden state after each step. A plan runs any number of steps up to that of its input description, and
/// blocks of steps give the same bits as the whole sequence. It cannot run in place.
template <DataType D, Architecture Arch = DefaultArch>
class Lstm {
 public:
  using Info = TensorInfo<D>;
  using Options = LstmOptions;
  static constexpr const char* name = "lstm";

  static Shape output_shape(const Info& input, const LstmWeights& weights, const Options& options = {}) {
    detail::Checker check(name);
    return detail::with_features(input.shape, check.or_raise(measure(check, input, weights, options)).outputs);
  }

  static Status validate(const Info& input, const Info& output, const LstmWeights& weights,
                         const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, detail::with_features(input.shape, measure(check, input, weights, options).outputs));
    return check.status();
  }

  Lstm(const Info& input, const Info& output, const LstmWeights& weights, const Options& options = {},
       std::pmr::memory_resource* memory = nullptr)
      : signature_(name, validate(input, output, weights, options), input, output),
        time_major_(options.time_major),
        sizes_(checked_sizes(input, weights, options)),
        recurrence_(sizes_, weights, options, detail::affine_of<D>(input.params).scale, memory) {}

  /// The number of floats in LstmState::hidden.
  std::size_t hidden_size() const noexcept { return sizes_.batch * sizes_.outputs; }
  /// The number of floats in LstmState::cell.
  std::size_t cell_size() const noexcept { return sizes_.batch * sizes_.cells; }

  std::size_t workspace_size(std::size_t threads = 1) const noexcept {
    return recurrence_.work(sizes_.steps).workspace_size(threads);
  }

  /// Reads `state`, and leaves it as it is after the last step. Threads share out the sequences of the batch.
  void run(const ConstView<D>& input, const LstmState& state, const View<D>& output,
           const Context& context = {}) const {
    detail::check_steps(name, input.shape(), sizes_, time_major_);
    const Info in(input.shape(), signature_.input.params);
    const Info out(detail::with_features(in.shape, sizes_.outputs), signature_.output.params);
    const detail::Footprint source = detail::check_view(name, "input", input, in);
    detail::check_state(name, state, sizes_, source, detail::check_view(name, "output", output, out));

    const std::size_t steps = detail::steps_of(in.shape, time_major_), inputs = sizes_.inputs, outputs = sizes_.outputs;
    const std::size_t per_step = time_major_ ? sizes_.batch : 1, per_sequence = time_major_ ? 1 : steps;  // In rows.
    const auto read = [&](std::size_t step, detail::Interval sequences, float* rows) {
      detail::copy_rows(detail::to_reals(detail::lanes_of<Arch>(input)),
                        input.data() + (step * per_step + sequences.first * per_sequence) * inputs, rows,
                        {sequences.size(), inputs, per_sequence * inputs, inputs});
    };
    const auto write = [&](std::size_t step, detail::Interval sequences, float* rows) {
      detail::copy_rows(detail::from_reals(detail::lanes_of<Arch>(output)), rows,
                        output.data() + (step * per_step + sequences.first * per_sequence) * outputs,
                        {sequences.size(), outputs, outputs, per_sequence * outputs});
    };
    detail::share_out(name, recurrence_.work(steps), context,
                      [&](std::size_t first, std::size_t last, std::byte* scratch) {
                        recurrence_.run(read, write, state, {first, last}, steps, reinterpret_cast<float*>(scratch));
                      });
  }

 private:
  static detail::LstmSizes measure(detail::Checker& check, const Info& input, const LstmWeights& weights,
                                   const Options& options) {
    check.tensor("input", input);
    return detail::check_lstm(check, input.shape, Quantised<D>, weights, options);
  }

  static detail::LstmSizes checked_sizes(const Info& input, const LstmWeights& weights, const Options& options) {
    detail::Checker check(name);
    detail::check_lstm_data(check, weights);
    return check.or_raise(measure(check, input, weights, options));
  }

  detail::Signature<Info> signature_;
  bool time_major_;
  detail::LstmSizes sizes_;
  detail::Recurrence<Arch> recurrence_;
};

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
