// The plan and the typed front of a layer that is followed by a chain of element-wise steps.
#pragma once

#include <array>
#include <cstddef>

#include "lanewise/kernels/elementwise/chain.hpp"
#include "lanewise/ops/chain_operator.hpp"
#include "lanewise/spec/fused_layers.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The layer calls back with each block of output that it has written, and the steps then rewrite that block in place
// while it is still in cache.
template <class Spec, class LayerPlan, class Lanes, class Held>
class FusedPlan {
  using Arguments = typename Spec::Arguments;

 public:
  using Packer = LayerPlan;

  static auto method(const Signature& tensors, const Arguments& fused) {
    return LayerPlan::method({tensors.inputs, layer_output(tensors, fused)}, Spec::layer(fused));
  }

  static auto pack(const auto& method, const Arguments& fused, PlanMemory memory) {
    return LayerPlan::pack(method, Spec::layer(fused), memory);
  }

  FusedPlan(const Signature& tensors, const Arguments& fused, const auto& packed)
      : layer_(Signature{tensors.inputs, layer_output(tensors, fused), tensors.memory}, Spec::layer(fused), packed),
        chain_(tensors, fused.options.steps, Held{}) {}

  static bool serves([[maybe_unused]] const Signature& tensors, [[maybe_unused]] const Arguments& fused) {
    if constexpr (requires { &LayerPlan::serves; }) return LayerPlan::serves(tensors, Spec::layer(fused));
    else return true;
  }

  static std::size_t bytes(const Signature& tensors, const Arguments& fused) {
    return LayerPlan::bytes(tensors, Spec::layer(fused)) + ChainKernel<Lanes>::bytes(fused.options.steps);
  }

  std::size_t workspace_size(std::size_t threads) const { return layer_.workspace_size(threads); }

  Room room(std::size_t threads) const {
    const Room layer = layer_.room(threads);
    return {layer.tables + chain_.allocated(), layer.workspace};
  }

  void run(const Buffers& buffers, const Context& context) const {
    const auto finish = [&](const OutputBlock& block) { chain_.finish(buffers, block); };
    const Callback<const OutputBlock&> erased(finish);
    layer_.run(buffers, context, chain_.size() == 0 ? nullptr : &erased);
  }

 private:
  static std::array<Description, 1> layer_output(const Signature& tensors, const Arguments& fused) {
    const Description output = tensors.outputs[0];
    const bool rounds = output.kind() == DtypeKind::affine && !fused.options.steps.empty();
    return {rounds ? output.with_params(fused.options.steps[0].params) : output};
  }

  LayerPlan layer_;
  ChainKernel<Lanes> chain_;
};

template <class Spec, class LayerPlan, class Arch, class Held, class Out, class... In>
using FusedLayer =
    ChainOperator<Spec, FusedPlan<Spec, LayerPlan, LanesFor<Arch, typename Out::Dtype>, Held>, Out, In...>;

}  // namespace lanewise::detail::inline LANEWISE_ISA
