// The network that train.py trains, written once for every dtype and layout.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lanewise/core/quantisation.hpp"
#include "lanewise/ops/activation.hpp"
#include "lanewise/ops/batch_norm.hpp"
#include "lanewise/ops/conv2d.hpp"
#include "lanewise/ops/convert.hpp"
#include "lanewise/ops/fully_connected.hpp"
#include "lanewise/ops/lrn.hpp"
#include "lanewise/ops/pool2d.hpp"
#include "lanewise/ops/softmax.hpp"
#include "test_set.hpp"

namespace fashion_mnist {

// A plan and the tensor that it writes.
template <class Plan, class Output>
struct Layer {
  template <class Input, class... Arguments>
  Layer(const Input& input, const lw::Shape& shape, const typename Output::Dtype::Params& params,
        const Arguments&... arguments)
      : output(shape, params), plan(input.info(), output.info(), arguments...), workspace(plan.workspace_size()) {}

  template <class Input>
  const Output& operator()(const Input& input) {
    plan.run(input, output, {.workspace = workspace});
    return output;
  }

  Output output;
  Plan plan;
  std::vector<std::byte> workspace;
};

template <class D, class L>
class Network {
 public:
  // The weights are floats in PyTorch's order. Planning quantises them for D and reorders them for L.
  explicit Network(const std::filesystem::path& folder)
      : folder_(folder),
        ranges_(floats("ranges", {9, 2})),
        input_(pixels({}), image(1, side), lw::choose_params<D>(0, 1)),
        conv1_(convolution("conv1", input_.output, 32, params(0), lw::Clamp::relu())),
        pool1_(conv1_.output, image(32, 14), params(0), halve(lw::PoolKind::max)),
        lrn_(pool1_.output, image(32, 14), params(2), lw::LrnOptions{.size = 5, .alpha = 0.5F, .divide_alpha = true}),
        conv2_(convolution("conv2", lrn_.output, 64, params(3), {})),
        norm_(conv2_.output, image(64, 14), params(4), lw::BatchNormOptions{.clamp = lw::Clamp::relu6()}),
        pool2_(norm_.output, image(64, 7), params(5), halve(lw::PoolKind::average)),
        conv3_(convolution("conv3", pool2_.output, 32, params(6), {})),
        swish_(conv3_.output, image(32, 7), params(7), lw::ActivationOptions{.kind = lw::ActivationKind::hard_swish}),
        dense_(swish_.output, {1, classes}, params(8),
               lw::Weights(floats("dense.weight", {classes, 32 * 7 * 7}), lw::WeightOrder::oi),
               floats("dense.bias", {classes}), lw::FullyConnectedOptions{.flattened_from = lw::FlattenedFrom::nchw}),
        softmax_(dense_.output, {1, classes}, lw::choose_params<D>(0, 0.99F)),
        result_(softmax_.output, {1, classes}, {}) {
    norm_.plan.set_parameters({.mean = floats("norm.running_mean", {64}),
                               .variance = floats("norm.running_var", {64}),
                               .beta = floats("norm.bias", {64}),
                               .gamma = floats("norm.weight", {64})});
  }

  // The probability of each class, until the next call.
  std::span<const float> classify(std::span<const std::uint8_t> grey) {
    const auto& features = pool2_(norm_(conv2_(lrn_(pool1_(conv1_(input_(pixels(grey))))))));
    return result_(softmax_(dense_(swish_(conv3_(features))))).values();
  }

 private:
  using Image = lw::Tensor<D, L>;
  using Conv = Layer<lw::Conv2d<D, L>, Image>;

  static lw::Shape image(std::size_t channels, std::size_t size) {
    return lw::image_shape<L>({1, channels, size, size});
  }
  static lw::Pool2dOptions halve(lw::PoolKind kind) {
    return {.kind = kind, .window = lw::Size2d::square(2), .stride = lw::Size2d::square(2)};
  }

  // Grey levels are QASYMM8 as they stand.
  static lw::ConstView<lw::QASYMM8, L> pixels(std::span<const std::uint8_t> grey) {
    return lw::view(lw::TensorInfo<lw::QASYMM8, L>(image(1, side), {.scale = 1.0F / 255}), grey);
  }

  lw::Tensor<lw::F32> floats(const std::string& name, const lw::Shape& shape) const {
    return read<lw::F32>(folder_ / (name + ".f32"), shape);
  }
  typename D::Params params(std::size_t step) const {
    return lw::choose_params<D>(ranges_.at({step, 0}), ranges_.at({step, 1}));
  }

  Conv convolution(const std::string& name, const Image& input, std::size_t outputs,
                   const typename D::Params& output_params, lw::Clamp clamp) const {
    const lw::ImageExtents extents = lw::image_extents<L>(input.shape());
    return {input,
            image(outputs, extents.height),
            output_params,
            lw::Weights(floats(name + ".weight", {outputs, extents.channels, 3, 3}), lw::WeightOrder::oihw),
            floats(name + ".bias", {outputs}),
            lw::Conv2dOptions{.padding = lw::Padding::same(), .clamp = clamp}};
  }

  std::filesystem::path folder_;
  lw::Tensor<lw::F32> ranges_;  // The least and greatest output of each step in training.
  Layer<lw::Convert<lw::QASYMM8, D, L>, Image> input_;
  Conv conv1_;
  Layer<lw::Pool2d<D, L>, Image> pool1_;
  Layer<lw::Lrn<D, L>, Image> lrn_;
  Conv conv2_;
  Layer<lw::BatchNorm<D, L>, Image> norm_;
  Layer<lw::Pool2d<D, L>, Image> pool2_;
  Conv conv3_;
  Layer<lw::Activation<D, L>, Image> swish_;
  Layer<lw::FullyConnected<D, L>, lw::Tensor<D>> dense_;
  Layer<lw::Softmax<D>, lw::Tensor<D>> softmax_;
  Layer<lw::Convert<D, lw::F32>, lw::Tensor<lw::F32>> result_;
};

}  // namespace fashion_mnist
