// One-dimensional convolution, of a whole signal or of a stream.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "lanewise/kernels/convolution/sequence.hpp"
#include "lanewise/ops/layer.hpp"
#include "lanewise/spec/conv1d.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class Conv1dPlan {
  using Spec = Conv1dSpec;
  using Kernel = SequenceConvolution<Storage, Arch>;

 public:
  static typename Kernel::Method method(const Signature& tensors, const Spec::Arguments& arguments) {
    return Kernel::method(place(tensors, arguments), Spec::types(tensors, arguments),
                          to_size(arguments.options.groups));
  }

  static typename Kernel::Packed pack(const typename Kernel::Method& method, const Spec::Arguments& arguments,
                                      PlanMemory memory) {
    return Kernel::pack(method, arguments.weights, arguments.bias, memory);
  }

  Conv1dPlan(const Signature& tensors, const Spec::Arguments& arguments, const typename Kernel::Packed& packed)
      : layer(place(tensors, arguments)),
        options(arguments.options),
        kernel_(layer, options, tensors.inputs[0].affine().zero_point, packed, tensors.memory),
        work_(kernel_.work(layer.steps.output)) {}

  static std::size_t bytes(const Signature& tensors, const Spec::Arguments& arguments) {
    return Kernel::bytes(place(tensors, arguments), to_size(arguments.options.groups));
  }

  std::size_t workspace_size(std::size_t threads) const { return work_.workspace_size(threads); }
  Room room(std::size_t threads) const { return kernel_.room(threads); }

  void run(const Buffers& buffers, const Context& context) const {
    std::int64_t* const position = buffers.inputs.size() > 2 ? buffers.state<std::int64_t>(2) : nullptr;
    run_block(
        {buffers.input<Storage>(), options.streaming ? buffers.state<Storage>(1) : nullptr, buffers.output<Storage>(),
         layer.steps.input, layer.steps.output, position, position != nullptr ? kernel_.place_of(*position) : 0},
        context);
  }

  void run_block(const typename Kernel::Block& block, const Context& context) const {
    share_out(
        Spec::name, block.steps == layer.steps.input ? work_ : kernel_.work(block.output_steps), context,
        [&](std::size_t first, std::size_t last, std::byte* scratch) { kernel_.run(block, {first, last}, scratch); });
    if (options.streaming) kernel_.remember(block);
  }

  Conv1dLayer layer;
  Conv1dOptions options;

 private:
  static Conv1dLayer place(const Signature& tensors, const Spec::Arguments& arguments) {
    Checker check(Spec::name);
    return Spec::place(check, tensors.inputs[0].shape, arguments);
  }

  Kernel kernel_;
  Work work_;
};

// The input descriptions that the spec expects: that of the input, followed when streaming by that of the history.
class Conv1dInputs {
 public:
  Conv1dInputs(const Description& input, const Conv1dSpec::Arguments& arguments)
      : all_{input, input}, size_(arguments.options.streaming ? 2 : 1) {
    Checker check(Conv1dSpec::name);
    const Conv1dLayer layer = Conv1dSpec::place(check, input.shape, arguments);
    if (check) all_[1].shape = layer.history();
  }

  std::span<const Description> list() const { return {all_.data(), size_}; }

 private:
  std::array<Description, 2> all_;
  std::size_t size_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// Cross-correlation along the steps of [batch, steps, channels] or [batch, channels, steps], plus a bias, clamped. It
/// cannot run in place.
template <BuiltInDataType D, Architecture Arch = DefaultArch>
class Conv1d
    : public detail::Front<Conv1dSpec, detail::Conv1dPlan<typename D::Storage, Arch>, TensorInfo<D>, TensorInfo<D>> {
  using Storage = typename D::Storage;

 public:
  using Info = TensorInfo<D>;

  static Shape output_shape(const Info& input, const WeightsInfo& weights, const Conv1dOptions& options = {}) {
    const Conv1dSpec::Arguments arguments{detail::WeightsView(weights).as<Weights>(), {}, options};
    return Conv1d::infer(detail::Conv1dInputs(input, arguments).list(), arguments, typename D::Params{}).shape;
  }

  static Status validate(const Info& input, const Info& output, const WeightsInfo& weights, const BiasInfo& bias = {},
                         const Conv1dOptions& options = {}) noexcept {
    const Conv1dSpec::Arguments arguments{detail::WeightsView(weights).as<Weights>(),
                                          detail::WeightsView(bias).as<Bias>(), options};
    return Conv1d::check(detail::Conv1dInputs(input, arguments).list(), std::span(&output, 1), arguments);
  }

  Conv1d(const Info& input, const Info& output, const Weights& weights, const Bias& bias = {},
         const Conv1dOptions& options = {}, std::pmr::memory_resource* memory = nullptr)
      : Conv1d::Front({detail::Conv1dInputs(input, {weights, bias, options}).list(), std::span(&output, 1), memory},
                      {weights, bias, options}),
        input_(input),
        output_(output) {}

  /// The number of elements in a stream's history.
  std::size_t history_size() const {
    const auto& layer = this->plan().layer;
    return this->plan().options.streaming ? layer.batch * layer.steps.before * layer.channels : 0;
  }

  /// Starts a new stream, by filling its history with real 0.
  void reset(std::span<Storage> history) const noexcept {
    std::fill(history.begin(), history.end(), static_cast<Storage>(detail::affine_of<D>(input_.params).zero_point));
  }

  /// Convolves a whole signal. The plan must have been made without `streaming`.
  void run(const ConstView<D>& input, const View<D>& output, const Context& context = {}) const {
    const auto& plan = this->plan();
    if (plan.options.streaming) detail::raise(Conv1d::name, {"history is missing; streaming needs it"});
    const detail::Footprint source = detail::check_view(Conv1d::name, "input", input, input_);
    detail::check_apart(Conv1d::name, source, detail::check_view(Conv1d::name, "output", output, output_),
                        detail::InPlace::refused);
    plan.run_block({input.data(), nullptr, output.data(), plan.layer.steps.input, plan.layer.steps.output}, context);
  }

  /// Convolves one block of a stream, for a plan made with `streaming`. It continues from `history`, and updates it.
  /// The block's number of steps must be a multiple of the stride, and at most the planned number. Running block by
  /// block gives the same bits as running the whole signal.
  void run(const ConstView<D>& input, std::span<Storage> history, const View<D>& output,
           const Context& context = {}) const {
    const auto& plan = this->plan();
    if (!plan.options.streaming) detail::raise(Conv1d::name, {"history is given without streaming"});
    const std::size_t axis = plan.options.channels_first ? 2 : 1, stride = plan.layer.steps.stride;
    Info in = input_, out = output_;
    if (input.shape().rank() == 3) in.shape[axis] = input.shape()[axis];
    const std::size_t steps = in.shape[axis];
    if (steps > input_.shape[axis] || steps % stride != 0) {
      detail::raise(Conv1d::name, {"input has ", steps, " steps; expected a multiple of the stride, ", stride,
                                   ", and at most the planned ", input_.shape[axis]});
    }
    out.shape[axis] = steps / stride;
    detail::check_size(Conv1d::name, "history", history.size(), plan.layer.history());
    const detail::Footprint buffers[] = {detail::check_view(Conv1d::name, "input", input, in), std::as_bytes(history),
                                         detail::check_view(Conv1d::name, "output", output, out)};
    detail::check_overlaps(Conv1d::name, buffers, 1, 0);
    plan.run_block({input.data(), history.data(), output.data(), steps, steps / stride}, context);
  }

 private:
  Info input_, output_;
};

/// The one-call form. `params` are the parameters of a quantised output.
template <TensorLike T>
  requires std::same_as<typename T::Layout, Plain>
TensorOf<T> conv1d(const T& input, const Weights& weights, const Bias& bias = {}, const Conv1dOptions& options = {},
                   const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  return detail::call_layer<Conv1d<typename T::Dtype>>(input, weights, bias, options, params);
}

}  // namespace lanewise::inline LANEWISE_ISA
