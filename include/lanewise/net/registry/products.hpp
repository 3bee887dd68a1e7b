// Products of activations, attention, and the products whose zero points are known only at run time.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/attention.hpp"
#include "lanewise/ops/dynamic_fully_connected.hpp"
#include "lanewise/ops/integer_conv2d.hpp"
#include "lanewise/ops/integer_matmul.hpp"
#include "lanewise/ops/matmul.hpp"
#include "lanewise/ops/scaled_fully_connected.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_products(Registry& registry) {
  registry.add<MatMul<F32>, MatMul<QASYMM8>, MatMul<QASYMM8_SIGNED>, MatMul<QS8>>();
  registry.add<Attention<F32>, DynamicFullyConnected<F32>>();
  registry.add<IntegerMatMulSpec, detail::IntegerMatMulPlan<DefaultArch>>();
  registry.add<IntegerConv2dSpec, detail::IntegerConv2dPlan<DefaultArch>>();
  registry.add<IntegerFullyConnectedSpec, detail::IntegerFullyConnectedPlan<DefaultArch>>();
  registry.add<ScaledFullyConnectedSpec, ScaledFullyConnected<QASYMM8>::Plan>();  // This plan serves every 8-bit dtype.
}

}  // namespace lanewise::inline LANEWISE_ISA
