// Pooling and reductions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/arg_reduce.hpp"
#include "lanewise/ops/pool2d.hpp"
#include "lanewise/ops/reduce.hpp"
#include "lanewise/spec/convert.hpp"

namespace lanewise::detail {

// Converts I32 to I64, in which models may want the result of an argmax.
class WidenIndices {
 public:
  WidenIndices(const Signature& tensors, const ConvertOptions& /*options*/)
      : size_(tensors.inputs[0].shape.elements()) {}

  static bool serves(const Signature& tensors, const ConvertOptions& /*options*/) {
    return tensors.inputs[0].is<I32>() && tensors.outputs[0] == tensors.inputs[0].as<I64>();
  }

  void run(const Buffers& buffers, const Context& /*context*/) const {
    std::copy_n(buffers.input<std::int32_t>(), size_, buffers.output<std::int64_t>());
  }

 private:
  std::size_t size_;
};

}  // namespace lanewise::detail

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_reductions(Registry& registry) {
  const auto add = [&]<class... D>(D...) { (registry.add<ArgReduce<D>, Reduce<D>>(), ...); };
  add(F32{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{});
  registry.add<Pool2d<F32, NCHW>, Pool2d<QASYMM8, NHWC>, Pool2d<QASYMM8_SIGNED, NHWC>, Pool2d<QS8, NHWC>>();
  registry.add<ConvertSpec, detail::WidenIndices>();
}

}  // namespace lanewise::inline LANEWISE_ISA
