// Batch normalisation, for inference.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory_resource>
#include <numeric>
#include <type_traits>

#include "lanewise/core/clamp.hpp"
#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/core/weights.hpp"
#include "lanewise/kernels/normalisation/batch_norm.hpp"

namespace lanewise {

struct BatchNormOptions {
  float epsilon = 1e-5F;
  Clamp clamp{};
};

/// One value of each for every channel. A plan copies them.
struct BatchNormParameters {
  ChannelValues mean{};
  ChannelValues variance{};
  ChannelValues beta{};   ///< 0 if absent.
  ChannelValues gamma{};  ///< 1 if absent.
};

namespace detail {

inline void check_batch_norm(Checker& check, const BatchNormParameters& parameters, std::size_t channels) {
  check_channel_values(check, "mean", parameters.mean, channels);
  check_channel_values(check, "variance", parameters.variance, channels);
  if (parameters.beta.present()) check_channel_values(check, "beta", parameters.beta, channels);
  if (parameters.gamma.present()) check_channel_values(check, "gamma", parameters.gamma, channels);
}

// gamma / sqrt(variance + epsilon)
inline double batch_norm_gain(const BatchNormParameters& parameters, std::size_t channel, float epsilon) {
  return value_or(parameters.gamma, channel, 1) /
         std::sqrt(value_or(parameters.variance, channel, 1) + static_cast<double>(epsilon));
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// y = gamma * (x - mean) / sqrt(variance + epsilon) + beta, for each channel. It may run in place.
template <DataType D, ImageLayout L, Architecture Arch = DefaultArch>
class BatchNorm {
 public:
  using Info = TensorInfo<D, L>;
  using Options = BatchNormOptions;
  static constexpr const char* name = "batch_norm";

  static Shape output_shape(const Info& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  /// A plan that needs set_parameters before it runs.
  BatchNorm(const Info& input, const Info& output, const Options& options = {},
            std::pmr::memory_resource* memory = nullptr)
      : signature_(name, validate(input, output, options), input, output),
        options_(options),
        split_(detail::split_at(input.shape, L::axes.channels)),
        period_(interleaved() ? choose_period(split_.extent) : split_.extent),
        terms_(3 * pitch(), memory) {}

  BatchNorm(const Info& input, const Info& output, const BatchNormParameters& parameters, const Options& options,
            std::pmr::memory_resource* memory = nullptr)
      : BatchNorm(input, output, options, memory) {
    set_parameters(parameters);
  }

  /// Sets or replaces the parameters, without allocating. No thread may be running the plan meanwhile.
  void set_parameters(const BatchNormParameters& parameters) {
    detail::Checker check(name);
    detail::check_batch_norm(check, parameters, split_.extent);
    detail::raise_unless(check.status());
    const double step = detail::affine_of<D>(signature_.input.params).scale;
    for (std::size_t i = 0; i < period_; ++i) {
      const std::size_t channel = i % split_.extent;
      terms_[i] = static_cast<float>(detail::value_or(parameters.mean, channel, 0) / step);
      terms_[pitch() + i] = static_cast<float>(detail::batch_norm_gain(parameters, channel, options_.epsilon) * step);
      terms_[2 * pitch() + i] = static_cast<float>(detail::value_or(parameters.beta, channel, 0));
    }
    finite_ = std::all_of(terms_.begin(), terms_.end(), detail::is_finite);
    has_parameters_ = true;
  }

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    if (!has_parameters_) detail::raise(name, {"the plan has no parameters yet; call set_parameters first"});
    signature_.check(input, output, detail::InPlace::allowed);
    if (input.values().empty()) return;
    const detail::NormTerms terms{&terms_[0], &terms_[pitch()], &terms_[2 * pitch()]};
    const detail::Chunks chunks{input.values().size(), interleaved() ? period_ : split_.inner};
    detail::share_out(name, chunks.work(1), context, [&](std::size_t first, std::size_t last, std::byte*) {
      const auto source = detail::source_of<Arch>(input);
      const auto lanes = detail::lanes_of<Arch>(output).within(options_.clamp, !finite_);
      const detail::Target<std::remove_const_t<decltype(lanes)>> target{lanes, output.data()};
      if (interleaved()) detail::normalise_interleaved(source, target, chunks.elements(first, last), period_, terms);
      else detail::normalise_planes(source, target, {first, last}, split_.inner, split_.extent, terms);
    });
  }

 private:
  friend struct detail::Inference;

  static constexpr std::size_t width = detail::lane_count<Arch>;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.rank("input", input.shape, 4);
    check.tensor("input", input);
    check.not_negative("epsilon", options.epsilon);
    detail::check_clamp(check, options.clamp);
    return input.shape;
  }

  // The terms of a few pixels in a row, so that vectors stay full however few the channels are.
  static std::size_t choose_period(std::size_t channels) {
    if (channels == 0 || channels > 16 * width) return channels;
    const std::size_t whole_vectors = std::lcm(channels, width);
    return whole_vectors <= 2048 ? detail::round_up(8 * width, whole_vectors) : detail::round_up(16 * width, channels);
  }

  bool interleaved() const { return split_.inner == 1; }
  std::size_t pitch() const { return detail::round_up(period_, width); }

  detail::Signature<Info> signature_;
  Options options_;
  detail::AxisSplit split_;
  std::size_t period_;
  detail::Buffer<float> terms_;  // Means, then gains, then offsets.
  bool has_parameters_ = false, finite_ = true;
};

/// The one-call form. `params` are a quantised output's.
template <ImageLike T>
TensorOf<T> batch_norm(const T& input, const BatchNormParameters& parameters, const BatchNormOptions& options = {},
                       const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = BatchNorm<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(input.shape(), params);
  return detail::run_once(Op(input.info(), output, parameters, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
