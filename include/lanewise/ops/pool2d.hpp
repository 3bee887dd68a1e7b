// Max, average and L2 pooling.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>

#include "lanewise/kernels/reduction/pool.hpp"
#include "lanewise/kernels/reduction/reduce.hpp"
#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/pool2d.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// With `Planar`, it serves NCHW as well as NHWC.
template <class Lanes, bool Planar>
class Pool2dPlan {
  using Storage = typename Lanes::Storage;

 public:
  Pool2dPlan(const Signature& tensors, const Pool2dOptions& options)
      : lanes_(tensors), kind_(options.kind), same_params_(tensors.inputs[0].affine() == tensors.outputs[0].affine()) {
    Checker check(Pool2dSpec::name);
    const Description x = tensors.inputs[0];
    windows_ = {planes_of(x.shape, x.axes()), place_pool(check, x, options), options.count_padding};
    whole_ = {x.shape, 1U << x.axes().height | 1U << x.axes().width};
    whole_.divisor = static_cast<float>(whole_.terms());
  }

  static bool serves(const Signature& tensors, const Pool2dOptions& /*options*/) {
    return Planar || tensors.inputs[0].layout != NCHW::name;
  }

  void run(const Buffers& buffers, const Context& context) const {
    const bool global = is_global(windows_.window);
    share_out(Pool2dSpec::name, global ? whole_.work() : windows_.work(), context,
              [&](std::size_t first, std::size_t last, std::byte*) {
                if constexpr (std::same_as<typename Lanes::Exact, Ints<typename Lanes::Arch>>) {
                  if (kind_ == PoolKind::max && !global && (!Planar || windows_.planes.depth > 1) && same_params_) {
                    return pool_pixels<MaxFold, StoredLanes<Storage, typename Lanes::Arch>>(
                        {{}, buffers.input<Storage>()}, {{}, buffers.output<Storage>()}, {first, last}, windows_);
                  }
                }
                const auto pool = [&]<class Fold>(Fold) {
                  if (global) reduce_units<Fold>(lanes_.source(buffers), lanes_.target(buffers), {first, last}, whole_);
                  else
                    pool_units<Fold, Planar>(lanes_.source(buffers), lanes_.target(buffers), {first, last}, windows_);
                };
                if (kind_ == PoolKind::max) pool(MaxFold{});
                else if (kind_ == PoolKind::average) pool(MeanFold{});
                else pool(RootMeanSquareFold{});
              });
  }

 private:
  PlanLanes<Lanes> lanes_;
  PoolKind kind_;
  bool same_params_;
  PoolGeometry windows_{};
  ReduceGeometry whole_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// One value from each window of each channel. Padding is never among the values. It cannot run in place.
template <DataType D, ImageLayout L, Architecture Arch = DefaultArch>
class Pool2d : public Operator<Pool2dSpec, detail::Pool2dPlan<detail::LanesFor<Arch, D>, std::same_as<L, NCHW>>,
                               TensorInfo<D, L>> {
 public:
  using Pool2d::Operator::Operator;
};

template <DataType D, ImageLayout L>
Pool2d(TensorInfo<D, L>, TensorInfo<D, L>, Pool2dOptions = {}) -> Pool2d<D, L>;

/// Unless `params` is given, the output keeps the input's.
template <ImageLike T>
TensorOf<T> pool2d(const T& input, const Pool2dOptions& options,
                   const std::optional<detail::ParamsOf<T>>& params = {}) {
  return detail::call<Pool2d<typename T::Dtype, typename T::Layout>>(options, params, input);
}

}  // namespace lanewise::inline LANEWISE_ISA
