// Depthwise convolution.
#pragma once

#include <cstddef>
#include <memory_resource>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/convolution/depthwise_bands.hpp"
#include "lanewise/spec/conv_layer.hpp"

namespace lanewise {

struct DepthwiseConv2dOptions {
  Size2d stride{};
  Size2d dilation{};
  Padding padding{};
  Clamp clamp{};
};

namespace detail {

inline ConvLayer place_depthwise(Checker& check, const Shape& input, ImageAxes axes, const WeightsInfo& weights,
                                 const DepthwiseConv2dOptions& options) {
  constexpr std::size_t most_taps = 32767;
  check.rank("input", input, 4);
  check.addressable("input", input);
  const Filter filter = filter_of(check, weights, 4);
  if (!check) return {};
  const std::size_t channels = input[axes.channels], outputs = filter.outputs.extent;
  check.that(filter.inputs.extent == 1, {"weights of shape ", weights.shape, " in order ", name_of(weights.order),
                                         " have ", filter.inputs.extent, " input channels; expected 1"});
  check.that(channels == 0 ? outputs == 0 : outputs % channels == 0,
             {"weights have ", outputs, " output channels; expected a multiple of the input's ", channels});
  check.that(filter.depth() <= most_taps, {"window has ", filter.depth(), " taps; expected at most ", most_taps});
  return place_filter(check, input, axes, filter, options.stride, options.dilation, options.padding);
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// Convolves each channel alone. Weights with m times as many output channels as the input give output channel
/// c * m + j from input channel c. It cannot run in place.
template <BuiltInDataType D, ImageLayout L, Architecture Arch = DefaultArch>
class DepthwiseConv2d {
 public:
  using Info = TensorInfo<D, L>;
  using Options = DepthwiseConv2dOptions;
  static constexpr const char* name = "depthwise_conv2d";

  static Shape output_shape(const Info& input, const WeightsInfo& weights, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, weights, options));
  }

  static Status validate(const Info& input, const Info& output, const WeightsInfo& weights, const BiasInfo& bias = {},
                         const Options& options = {}) noexcept {
    detail::Checker check(name);
    const detail::ConvLayer layer = detail::place_depthwise(check, input.shape, L::axes, weights, options);
    return detail::check_conv(check, input, output, layer, weights, bias, options.clamp);
  }

  DepthwiseConv2d(const Info& input, const Info& output, const Weights& weights, const Bias& bias = {},
                  const Options& options = {}, std::pmr::memory_resource* memory = nullptr)
      : signature_(name, validate(input, output, weights, bias, options), input, output) {
    detail::Checker check(name);
    const detail::ConvLayer layer = detail::place_depthwise(check, input.shape, L::axes, weights, options);
    const auto types = detail::LayerTypes::of<D>(input.params, output.params, options.clamp);
    bands_ = {detail::ConvShape::of_images(input.shape, L::axes, layer.window, layer.filter.outputs.extent,
                                           input.shape[L::axes.channels]),
              {name, types, layer.filter, weights, bias, memory},
              memory};
  }

  std::size_t workspace_size(std::size_t threads = 1) const noexcept { return bands_.work().workspace_size(threads); }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    detail::share_out(name, bands_.work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
      bands_.run(input.data(), output.data(), {first, last}, scratch);
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const WeightsInfo& weights, const Options& options) {
    return detail::place_depthwise(check, input.shape, L::axes, weights, options).output;
  }

  detail::Signature<Info> signature_;
  detail::DepthwiseBands<typename D::Storage, Arch> bands_;
};

/// The one-call form. `params` are a quantised output's.
template <ImageLike T>
TensorOf<T> depthwise_conv2d(const T& input, const Weights& weights, const Bias& bias = {},
                             const DepthwiseConv2dOptions& options = {},
                             const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = DepthwiseConv2d<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(Op::output_shape(input.info(), weights, options), params);
  return detail::run_once(Op(input.info(), output, weights, bias, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
