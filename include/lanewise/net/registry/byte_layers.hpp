// The layers that have weights, in 8 bits, and the steps that may follow them.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/chain.hpp"
#include "lanewise/ops/conv1d.hpp"
#include "lanewise/ops/conv2d.hpp"
#include "lanewise/ops/conv_transpose2d.hpp"
#include "lanewise/ops/depthwise_conv2d.hpp"
#include "lanewise/ops/fully_connected.hpp"
#include "lanewise/ops/fused_conv2d.hpp"
#include "lanewise/ops/fused_depthwise_conv2d.hpp"
#include "lanewise/ops/fused_fully_connected.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_byte_layers(Registry& registry) {
  const auto add = [&]<class D>(D) {
    registry.add<Conv1d<D>, Conv2d<D, NCHW>, ConvTranspose2d<D, NCHW>, DepthwiseConv2d<D, NCHW>, FullyConnected<D>>();
    registry.add<Chain<D>, FusedConv2d<D, NCHW>, FusedDepthwiseConv2d<D, NCHW>, FusedFullyConnected<D>>();
  };
  add(QASYMM8{});
  add(QASYMM8_SIGNED{});
  add(QS8{});
}

}  // namespace lanewise::inline LANEWISE_ISA
