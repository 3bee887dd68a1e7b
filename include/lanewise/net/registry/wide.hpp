// QS16, which no model file holds.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/arg_reduce.hpp"
#include "lanewise/ops/conv1d.hpp"
#include "lanewise/ops/conv2d.hpp"
#include "lanewise/ops/conv_transpose2d.hpp"
#include "lanewise/ops/depthwise_conv2d.hpp"
#include "lanewise/ops/elementwise.hpp"
#include "lanewise/ops/fully_connected.hpp"
#include "lanewise/ops/pool2d.hpp"
#include "lanewise/ops/reduce.hpp"
#include "lanewise/ops/resize.hpp"
#include "lanewise/ops/softmax.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_wide(Registry& registry) {
  registry.add<ArgReduce<QS16>, Conv2d<QS16, NCHW>, DepthwiseConv2d<QS16, NCHW>, Elementwise<QS16>,
               FullyConnected<QS16>, Pool2d<QS16, NCHW>, Reduce<QS16>, Resize<QS16, NHWC>, Softmax<QS16>>();
  registry.add<Conv1d<QS16>, ConvTranspose2d<QS16, NCHW>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
