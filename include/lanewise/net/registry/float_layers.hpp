// The layers that have weights, in F32, and the steps that may follow them.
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
#include "lanewise/ops/lstm.hpp"
#include "lanewise/ops/recurrent.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_float_layers(Registry& registry) {
  registry.add<Conv2d<F32, NCHW>, DepthwiseConv2d<F32, NCHW>, FullyConnected<F32>, Lstm<F32>>();
  registry.add<Conv1d<F32>, ConvTranspose2d<F32, NCHW>, Gru<F32>, Rnn<F32>, SequenceLstm<F32>>();
  registry.add<Chain<F32>, FusedConv2d<F32, NCHW>, FusedDepthwiseConv2d<F32, NCHW>, FusedFullyConnected<F32>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
