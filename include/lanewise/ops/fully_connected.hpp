// The fully connected layer.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/convolution/convolution.hpp"

namespace lanewise {

/// The layout of the images that a layer's weights were trained on.
enum class FlattenedFrom : std::uint8_t {
  input,  ///< The same as the input's.
  nchw,   ///< As in PyTorch and ONNX.
  nhwc,   ///< As in TFLite and Keras.
};

struct FullyConnectedOptions {
  FlattenedFrom flattened_from = FlattenedFrom::input;
  Clamp clamp{};
};

namespace detail {

// The weights as a filter whose taps come in the input's order. `layout` is the input's, or `input` if it is Plain.
inline Filter place_dense(Checker& check, const Shape& input, FlattenedFrom layout, const WeightsInfo& weights,
                          const FullyConnectedOptions& options) {
  check.that(input.rank() >= 2, {"input shape ", input, " has rank ", input.rank(), "; expected at least 2"});
  check.addressable("input", input);
  check.choice("flattened_from", options.flattened_from, FlattenedFrom::nhwc);
  Filter filter = filter_of(check, weights, 2);
  if (!check) return {};
  const std::size_t depth = product(input, 1, input.rank());
  check.that(filter.inputs.extent == depth,
             {"weights of shape ", weights.shape, " in order ", name_of(weights.order), " have ", filter.inputs.extent,
              " inputs; expected ", depth, " for input shape ", input});
  if (options.flattened_from == FlattenedFrom::input) return filter;
  check.that(layout != FlattenedFrom::input && input.rank() == 4,
             {"flattened_from is set, and input shape ", input, " is not an image; expected rank 4 in NCHW or NHWC"});
  if (!check || options.flattened_from == layout) return filter;
  // The input is [major, minor] where the weights are [minor, major].
  const std::size_t major = product(input, 1, layout == FlattenedFrom::nchw ? 2 : 3);
  const std::size_t minor = product(input, layout == FlattenedFrom::nchw ? 2 : 3, 4);
  filter.width = {major, filter.inputs.stride};
  filter.inputs = {minor, major * filter.inputs.stride};
  return filter;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// y[n, o] = sum over k of x[n, k] * w[o, k] + bias[o], clamped. All axes of the input but the first are flattened into
/// k, and the output is Plain. It cannot run in place.
template <BuiltInDataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class FullyConnected {
 public:
  using Input = TensorInfo<D, L>;
  using Output = TensorInfo<D>;
  using Options = FullyConnectedOptions;
  static constexpr const char* name = "fully_connected";
  /// How this build multiplies: "float", "int16 pairs" or "int8 dot product".
  static constexpr const char* kernel = detail::ProductsFor<typename D::Storage, Arch>::name;

  static Shape output_shape(const Input& input, const WeightsInfo& weights, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, weights, options));
  }

  static Status validate(const Input& input, const Output& output, const WeightsInfo& weights,
                         const BiasInfo& bias = {}, const Options& options = {}) noexcept {
    detail::Checker check(name);
    const detail::Filter filter = place(check, input, weights, options);
    if (check.tensor("input", input) && check.tensor("output", output, {input.shape[0], filter.outputs.extent})) {
      detail::check_layer(check, detail::LayerTypes::of<D>(input.params, output.params, options.clamp), filter, weights,
                          bias);
    }
    return check.status();
  }

  FullyConnected(const Input& input, const Output& output, const Weights& weights, const Bias& bias = {},
                 const Options& options = {}, std::pmr::memory_resource* memory = nullptr)
      : signature_(name, validate(input, output, weights, bias, options), input, output) {
    detail::Checker check(name);
    const detail::Filter filter = place(check, input, weights, options);
    const auto types = detail::LayerTypes::of<D>(input.params, output.params, options.clamp);
    product_ = {detail::ConvShape::of_rows(input.shape[0], filter.depth(), filter.outputs.extent),
                {name, types, filter, weights, bias, memory},
                memory};
  }

  std::size_t workspace_size(std::size_t threads = 1) const noexcept { return product_.work().workspace_size(threads); }

  void run(const ConstView<D, L>& input, const View<D>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    detail::share_out(name, product_.work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
      product_.template run<false>(input.data(), output.data(), {first, last}, scratch);
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Input& input, const WeightsInfo& weights, const Options& options) {
    return {input.shape[0], place(check, input, weights, options).outputs.extent};
  }

  static detail::Filter place(detail::Checker& check, const Input& input, const WeightsInfo& weights,
                              const Options& options) {
    constexpr FlattenedFrom layout = std::same_as<L, NCHW>   ? FlattenedFrom::nchw
                                     : std::same_as<L, NHWC> ? FlattenedFrom::nhwc
                                                             : FlattenedFrom::input;
    return detail::place_dense(check, input.shape, layout, weights, options);
  }

  detail::Signature<Input, Output> signature_;
  detail::Convolution<typename D::Storage, Arch> product_;
};

/// The one-call form. `params` are a quantised output's.
template <TensorLike T>
Tensor<typename T::Dtype> fully_connected(
    const T& input, const Weights& weights, const Bias& bias = {}, const FullyConnectedOptions& options = {},
    const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = FullyConnected<typename T::Dtype, typename T::Layout>;
  const typename Op::Output output(Op::output_shape(input.info(), weights, options), params);
  return detail::run_once(Op(input.info(), output, weights, bias, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
