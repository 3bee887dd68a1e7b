// Depthwise convolution.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <utility>

#include "lanewise/kernels/convolution/depthwise_bands.hpp"
#include "lanewise/ops/layer.hpp"
#include "lanewise/spec/depthwise_conv2d.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class DepthwisePlan {
  using Spec = DepthwiseConv2dSpec;

 public:
  LANEWISE_COLD DepthwisePlan(const Signature& tensors, const Spec::Arguments& arguments) {
    const auto [filter, shape] = place(tensors.inputs[0], arguments);
    bands_ = {shape,
              {Spec::name, Spec::types(tensors, arguments), filter, arguments.weights, arguments.bias, tensors.memory},
              tensors.memory};
  }

  static std::size_t bytes(const Signature& tensors, const Spec::Arguments& arguments) {
    return DepthwiseBands<Storage, Arch>::bytes(place(tensors.inputs[0], arguments).second);
  }

  std::size_t workspace_size(std::size_t threads) const { return bands_.work().workspace_size(threads); }

  void run(const Buffers& buffers, const Context& context, const Finish& finish = {}) const {
    share_out(Spec::name, bands_.work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
      bands_.run(buffers.input<Storage>(), buffers.output<Storage>(), {first, last}, scratch, finish);
    });
  }

 private:
  static std::pair<Filter, ConvShape> place(const Description& x, const Spec::Arguments& arguments) {
    Checker check(Spec::name);
    const auto [filter, window, output] = Spec::place(check, x, arguments);
    return {filter, ConvShape::of_images(x.shape, x.axes(), window, filter.outputs.extent, x.shape[x.axes().channels])};
  }

  DepthwiseBands<Storage, Arch> bands_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// Convolves each channel alone. Weights with m times as many output channels as the input give output channel
/// c * m + j from input channel c. It cannot run in place.
template <BuiltInDataType D, ImageLayout L, Architecture Arch = DefaultArch>
class DepthwiseConv2d
    : public detail::Layer<DepthwiseConv2dSpec, detail::DepthwisePlan<typename D::Storage, Arch>, TensorInfo<D, L>> {
 public:
  using DepthwiseConv2d::Layer::Layer;
};

template <BuiltInDataType D, ImageLayout L>
DepthwiseConv2d(TensorInfo<D, L>, TensorInfo<D, L>, Weights, Bias = {}, DepthwiseConv2dOptions = {},
                std::pmr::memory_resource* = nullptr) -> DepthwiseConv2d<D, L>;

/// The one-call form. `params` are a quantised output's.
template <ImageLike T>
TensorOf<T> depthwise_conv2d(const T& input, const Weights& weights, const Bias& bias = {},
                             const DepthwiseConv2dOptions& options = {},
                             const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  return detail::call_layer<DepthwiseConv2d<typename T::Dtype, typename T::Layout>>(input, weights, bias, options,
                                                                                    params);
}

}  // namespace lanewise::inline LANEWISE_ISA
