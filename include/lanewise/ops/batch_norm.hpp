// Batch normalisation, for inference.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory_resource>
#include <numeric>
#include <type_traits>

#include "lanewise/kernels/normalisation/batch_norm.hpp"
#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/batch_norm.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// One channel's y = (x - mean) * gain + beta, in real values.
struct BatchNormChannel {
  static BatchNormChannel of(const BatchNormParameters& parameters, std::size_t channel, float epsilon) {
    return {value_or(parameters.mean, channel, 0), batch_norm_gain(parameters, channel, epsilon),
            value_or(parameters.beta, channel, 0)};
  }

  double mean = 0, gain = 1, beta = 0;
};

// The three terms of y = (x - pivot) * gain + offset for each channel. x and the pivot are real values divided by the
// input's quantisation scale, and y is a real value divided by the output's, so that an extreme scale cannot take a
// term out of the range of floats.
class BatchNormTable {
 public:
  BatchNormTable(const Description& input, float output_step, std::size_t width, std::pmr::memory_resource* memory)
      : split(split_at(input.shape, input.axes().channels)),
        period(choose_period(split, width)),
        input_(input.affine()),
        output_step_(output_step),
        dtype_(input.type),
        pitch_(round_up(period, width)),
        terms_(3 * pitch_, memory) {}

  static std::size_t bytes(const Description& input, std::size_t width) {
    return 3 * sizeof(float) * round_up(choose_period(split_at(input.shape, input.axes().channels), width), width);
  }

  // channel_at(c) gives the BatchNormChannel of channel c.
  template <class ChannelAt>
  void set(ChannelAt channel_at) {
    const double step = input_.scale;
    for (std::size_t i = 0; i < period; ++i) {
      const auto [mean, real_gain, beta] = channel_at(i % split.extent);
      const float given[] = {static_cast<float>(mean), static_cast<float>(real_gain), static_cast<float>(beta)};
      double pivot = mean / step, gain = real_gain * step / output_step_, offset = beta / output_step_;
      if (dtype_->kind == DtypeKind::affine && std::all_of(given, given + 3, is_finite))
        move_pivot(pivot, gain, offset);
      terms_[i] = static_cast<float>(pivot);
      terms_[pitch_ + i] = static_cast<float>(gain);
      terms_[2 * pitch_ + i] = static_cast<float>(offset);
    }
    finite = std::all_of(terms_.begin(), terms_.end(), is_finite);
  }

  NormTerms terms() const { return {&terms_[0], &terms_[pitch_], &terms_[2 * pitch_]}; }

  AxisSplit split;
  std::size_t period;  // The number of pivots, gains or offsets in the table: a multiple of the number of channels.
  bool finite = true;

 private:
  // Where the channels are adjacent in memory, the table repeats them for several pixels, so that vectors stay full
  // however few channels there are. With 3 channels and 4 lanes, the period is 36 elements, or 12 pixels.
  static std::size_t choose_period(AxisSplit axis, std::size_t width) {
    const std::size_t channels = axis.extent;
    if (axis.inner != 1 || channels == 0 || channels > 16 * width) return channels;
    const std::size_t whole_vectors = std::lcm(channels, width);
    return whole_vectors <= 2048 ? round_up(8 * width, whole_vectors) : round_up(16 * width, channels);
  }

  // Moves the pivot to the quantised input value whose result is nearest to 0, and adjusts the offset to match. No
  // result in the output's range is then a small difference of large terms, which floats could not compute to 16 bits.
  void move_pivot(double& pivot, double& gain, double& offset) const {
    const double root = gain == 0 ? 0 : pivot - offset / gain;
    const double moved =
        std::round(std::clamp<double>(root, dtype_->lowest - input_.zero_point, dtype_->highest - input_.zero_point));
    // Clamping changes no result, because terms this large saturate the output anyway. The gain's limit is twice the
    // offset's, so that (x - pivot) * gain still decides the sign of the result when x is not the pivot.
    offset = std::clamp(offset + (moved - pivot) * gain, -0x1p60, 0x1p60);
    gain = std::clamp(gain, -0x1p61, 0x1p61);
    pivot = moved;
  }

  Affine input_;
  double output_step_;
  const DtypeInfo* dtype_;
  std::size_t pitch_;
  Buffer<float> terms_;  // Pivots, then gains, then offsets.
};

template <class Lanes>
class BatchNormPlan {
 public:
  // Packing depends on nothing but the weights and epsilon, so epsilon serves as the Method (see PacksWeights).
  static float method(const Signature& /*tensors*/, const BatchNormArguments& arguments) {
    return arguments.options.epsilon;
  }

  static Buffer<BatchNormChannel> pack(float epsilon, const BatchNormArguments& arguments, PlanMemory memory) {
    Buffer<BatchNormChannel> channels(arguments.parameters.mean.stored.size, memory);
    for (std::size_t c = 0; c < channels.size(); ++c)
      channels[c] = BatchNormChannel::of(arguments.parameters, c, epsilon);
    return channels;
  }

  // If the arguments have no mean, the plan gets its parameters from a later call to set_parameters.
  BatchNormPlan(const Signature& tensors, const BatchNormArguments& arguments, const Buffer<BatchNormChannel>& channels)
      : lanes_(tensors),
        options_(arguments.options),
        table_(tensors.inputs[0], lanes_.output.step(), Lanes::width, tensors.memory) {
    if constexpr (QuantisedLanes<Lanes>) {
      const float step = lanes_.output.step();
      const auto in_steps = [step](float real) { return to_finite_float(double{real} / double{step}); };
      options_.clamp = {in_steps(options_.clamp.min), in_steps(options_.clamp.max)};
      lanes_.output = lanes_of<Lanes>(tensors.outputs[0], step);
    }
    has_parameters_ = arguments.parameters.mean.present();
    if (has_parameters_) table_.set([&](std::size_t c) { return channels[c]; });
  }

  static std::size_t bytes(const Signature& tensors, const BatchNormArguments& arguments) {
    return BatchNormTable::bytes(tensors.inputs[0], Lanes::width) +
           arguments.parameters.mean.stored.size * sizeof(BatchNormChannel);
  }

  void set_parameters(const BatchNormParameters& parameters) {
    Checker check(BatchNormSpec::name);
    check_batch_norm(check, parameters, table_.split.extent);
    raise_unless(check.status());
    table_.set([&](std::size_t c) { return BatchNormChannel::of(parameters, c, options_.epsilon); });
    has_parameters_ = true;
  }

  void run(const Buffers& buffers, const Context& context) const {
    if (!has_parameters_) raise(BatchNormSpec::name, {"the plan has no parameters yet; call set_parameters first"});
    const auto [outer, channels, inner] = table_.split;
    const Chunks chunks{outer * channels * inner, inner == 1 ? table_.period : inner};
    if (chunks.length == 0) return;
    share_out(BatchNormSpec::name, chunks.work(1), context, [&](std::size_t first, std::size_t last, std::byte*) {
      const auto clamped = lanes_.output.within(options_.clamp, !table_.finite);
      const Target<std::remove_const_t<decltype(clamped)>> target{clamped, buffers.output<typename Lanes::Storage>()};
      const AxisSplit& split = table_.split;
      if (split.inner == 1)
        normalise_interleaved(lanes_.source(buffers), target, chunks.elements(first, last), table_.period,
                              table_.terms());
      else normalise_planes(lanes_.source(buffers), target, {first, last}, split.inner, split.extent, table_.terms());
    });
  }

 private:
  PlanLanes<Lanes> lanes_;
  BatchNormOptions options_;
  BatchNormTable table_;
  bool has_parameters_ = false;
};

// BatchNorm may be planned before its parameters exist, so this spec skips the check of their values, and
// BatchNormPlan::set_parameters makes the check instead.
struct LateBatchNormSpec : BatchNormSpec {
  static void check_values(Checker& /*check*/, const Signature& /*tensors*/, const Arguments& /*arguments*/) {}
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// y = gamma * (x - mean) / sqrt(variance + epsilon) + beta, for each channel. It may run in place.
template <DataType D, ImageLayout L, Architecture Arch = DefaultArch>
class BatchNorm
    : public Operator<detail::LateBatchNormSpec, detail::BatchNormPlan<detail::LanesFor<Arch, D>>, TensorInfo<D, L>> {
  using Base = typename BatchNorm::Operator;

 public:
  using Spec = BatchNormSpec;
  using Info = TensorInfo<D, L>;

  static Shape output_shape(const Info& input, const BatchNormOptions& options = {}) {
    return Base::output_shape(input, {.options = options});
  }

  static Status validate(const Info& input, const Info& output, const BatchNormOptions& options = {}) noexcept {
    return Base::validate(input, output, {.options = options});
  }

  /// A plan that needs set_parameters before it runs.
  BatchNorm(const Info& input, const Info& output, const BatchNormOptions& options = {},
            std::pmr::memory_resource* memory = nullptr)
      : Base(input, output, {.options = options}, memory) {}

  BatchNorm(const Info& input, const Info& output, const BatchNormParameters& parameters,
            const BatchNormOptions& options, std::pmr::memory_resource* memory = nullptr)
      : BatchNorm(input, output, options, memory) {
    set_parameters(parameters);
  }

  /// Sets or replaces the parameters, without allocating. No thread may be running the plan meanwhile.
  void set_parameters(const BatchNormParameters& parameters) { this->plan().set_parameters(parameters); }
};

/// The one-call form. `params` are the parameters of a quantised output.
template <ImageLike T>
TensorOf<T> batch_norm(const T& input, const BatchNormParameters& parameters, const BatchNormOptions& options = {},
                       const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = BatchNorm<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(input.shape(), params);
  return detail::run_once(Op(input.info(), output, parameters, options), output, input);
}

}  // namespace lanewise::inline LANEWISE_ISA
