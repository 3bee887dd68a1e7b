// Instantiates the kernels whose inner loops estimate.py reads.
#include "lanewise/ops/conv2d.hpp"
#include "lanewise/ops/depthwise_conv2d.hpp"

namespace lw = lanewise;

template <class D>
lw::Tensor<D, lw::NHWC> layers(const lw::Tensor<D, lw::NHWC>& x, const lw::Weights& weights) {
  return lw::depthwise_conv2d(lw::conv2d(x, weights, {}, {}, x.params()), weights, {}, {}, x.params());
}

template lw::Tensor<lw::F32, lw::NHWC> layers(const lw::Tensor<lw::F32, lw::NHWC>&, const lw::Weights&);
template lw::Tensor<lw::QASYMM8, lw::NHWC> layers(const lw::Tensor<lw::QASYMM8, lw::NHWC>&, const lw::Weights&);
