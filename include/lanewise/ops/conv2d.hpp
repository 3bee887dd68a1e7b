// Two-dimensional convolution.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory_resource>
#include <optional>
#include <type_traits>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/convolution/convolution.hpp"
#include "lanewise/kernels/convolution/winograd.hpp"
#include "lanewise/spec/conv_layer.hpp"

namespace lanewise {

struct Conv2dOptions {
  Size2d stride{};
  Size2d dilation{};
  Padding padding{};
  int groups = 1;
  Clamp clamp{};
  /// Lets F32 3x3 layers take about half the time, with errors relative to the window rather than to each term.
  bool winograd = true;
};

namespace detail {

inline ConvLayer place_conv(Checker& check, const Shape& input, ImageAxes axes, const WeightsInfo& weights,
                            const Conv2dOptions& options) {
  check.rank("input", input, 4);
  check.addressable("input", input);
  check.at_least("groups", options.groups, 1);
  const Filter filter = filter_of(check, weights, 4);
  if (!check) return {};
  const ImageExtents image = image_extents(input, axes);
  const std::size_t groups = to_size(options.groups), outputs = filter.outputs.extent;
  check.that(image.channels % groups == 0 && outputs % groups == 0,
             {"groups is ", groups, "; expected a divisor of the ", image.channels, " input and ", outputs,
              " output channels"});
  check.that(filter.inputs.extent == image.channels / groups,
             {"weights of shape ", weights.shape, " in order ", name_of(weights.order), " have ", filter.inputs.extent,
              " input channels; expected ", image.channels / groups});
  return place_filter(check, input, axes, filter, options.stride, options.dilation, options.padding);
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// Cross-correlation with a bank of filters, plus a bias, clamped. It cannot run in place.
template <BuiltInDataType D, ImageLayout L, Architecture Arch = DefaultArch>
class Conv2d {
 public:
  using Info = TensorInfo<D, L>;
  using Options = Conv2dOptions;
  static constexpr const char* name = "conv2d";
  /// How this build multiplies: "float", "int16 pairs" or "int8 dot product".
  static constexpr const char* kernel = detail::ProductsFor<typename D::Storage, Arch>::name;

  static Shape output_shape(const Info& input, const WeightsInfo& weights, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, weights, options));
  }

  static Status validate(const Info& input, const Info& output, const WeightsInfo& weights, const BiasInfo& bias = {},
                         const Options& options = {}) noexcept {
    detail::Checker check(name);
    const detail::ConvLayer layer = detail::place_conv(check, input.shape, L::axes, weights, options);
    return detail::check_conv(check, input, output, layer, weights, bias, options.clamp);
  }

  Conv2d(const Info& input, const Info& output, const Weights& weights, const Bias& bias = {},
         const Options& options = {}, std::pmr::memory_resource* memory = nullptr)
      : signature_(name, validate(input, output, weights, bias, options), input, output) {
    detail::Checker check(name);
    const detail::ConvLayer layer = detail::place_conv(check, input.shape, L::axes, weights, options);
    const auto types = detail::LayerTypes::of<D>(input.params, output.params, options.clamp);
    const auto shape = detail::ConvShape::of_images(input.shape, L::axes, layer.window, layer.filter.outputs.extent,
                                                    detail::to_size(options.groups));
    if constexpr (std::same_as<D, F32>) {
      if (options.winograd && detail::suits_winograd(shape)) {
        winograd_.emplace(shape, detail::FilterReader(name, types, layer.filter, weights, bias, memory), memory);
        return;
      }
    }
    convolution_ = {shape.flattened(), {name, types, layer.filter, weights, bias, memory}, memory};
  }

  std::size_t workspace_size(std::size_t threads = 1) const noexcept {
    return with_kernel([&](const auto& kernels) { return kernels.work().workspace_size(threads); });
  }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    with_kernel([&](const auto& kernels) {
      detail::share_out(name, kernels.work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
        kernels.template run<std::same_as<L, NCHW>>(input.data(), output.data(), {first, last}, scratch);
      });
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const WeightsInfo& weights, const Options& options) {
    return detail::place_conv(check, input.shape, L::axes, weights, options).output;
  }

  template <class Visit>
  auto with_kernel(Visit visit) const {
    if constexpr (std::same_as<D, F32>) {
      if (winograd_) return visit(*winograd_);
    }
    return visit(convolution_);
  }

  detail::Signature<Info> signature_;
  detail::Convolution<typename D::Storage, Arch> convolution_;
  std::optional<std::conditional_t<std::same_as<D, F32>, detail::Winograd<Arch>, NoParams>> winograd_;
};

/// The one-call form. `params` are a quantised output's.
template <ImageLike T>
TensorOf<T> conv2d(const T& input, const Weights& weights, const Bias& bias = {}, const Conv2dOptions& options = {},
                   const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = Conv2d<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(Op::output_shape(input.info(), weights, options), params);
  return detail::run_once(Op(input.info(), output, weights, bias, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
