// Softmax and log-softmax.
#pragma once

#include <cstddef>
#include <optional>

#include "lanewise/kernels/normalisation/softmax.hpp"
#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/softmax.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Lanes>
class SoftmaxPlan {
 public:
  SoftmaxPlan(const Signature& tensors, const SoftmaxOptions& options)
      : lanes_(tensors),
        geometry_{split_at(tensors.inputs[0].shape, options.axis)},
        terms_(softmax_terms(options.beta, lanes_.input.step(), options.log)) {}

  void run(const Buffers& buffers, const Context& context) const {
    share_out(SoftmaxSpec::name, geometry_.work(), context, [&](std::size_t first, std::size_t last, std::byte*) {
      softmax_units(lanes_.source(buffers), lanes_.target(buffers), {first, last}, geometry_, terms_);
    });
  }

 private:
  PlanLanes<Lanes> lanes_;
  SoftmaxGeometry<typename Lanes::Arch> geometry_;
  SoftmaxTerms terms_;
};

template <class Lanes>
class RowSoftmaxPlan {
 public:
  RowSoftmaxPlan(const Signature& tensors, const SoftmaxOptions& options)
      : lanes_(tensors),
        rows_(split_at(tensors.inputs[0].shape, options.axis)),
        terms_(softmax_terms(options.beta, lanes_.input.step(), options.log)) {
    if (rows_.inner != 1)
      raise(SoftmaxSpec::name, {"axis is ", options.axis, "; this narrowed form takes only the last"});
  }

  void run(const Buffers& buffers, const Context& context) const {
    const std::size_t length = rows_.extent;
    share_out(SoftmaxSpec::name, {length == 0 ? 0 : rows_.outer, 6 * length}, context,
              [&](std::size_t first, std::size_t last, std::byte*) {
                for (std::size_t at = first * length; at < last * length; at += length)
                  softmax_lines(lanes_.source(buffers) + at, lanes_.target(buffers) + at,
                                RowSweep<typename Lanes::Arch>{length}, terms_);
              });
  }

 private:
  PlanLanes<Lanes> lanes_;
  AxisSplit rows_;
  SoftmaxTerms terms_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// y = exp(beta * x) / sum of exp(beta * x) along one axis. It may run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Softmax : public Operator<SoftmaxSpec, detail::SoftmaxPlan<detail::LanesFor<Arch, D>>, TensorInfo<D, L>> {
 public:
  using Softmax::Operator::Operator;

  /// The same operator for the last axis alone, for a smaller program. It is slower on many short rows.
  using OnlyRows = Operator<SoftmaxSpec, detail::RowSoftmaxPlan<detail::LanesFor<Arch, D>>, TensorInfo<D, L>>;
};

template <DataType D, Layout L>
Softmax(TensorInfo<D, L>, TensorInfo<D, L>, SoftmaxOptions = {}) -> Softmax<D, L>;

/// Unless `params` is given, a quantised output covers [0, 1), or (-16, 0] for the logarithm, as in TFLite.
template <TensorLike T>
TensorOf<T> softmax(const T& input, const SoftmaxOptions& options = {},
                    const std::optional<detail::ParamsOf<T>>& params = {}) {
  return detail::call<Softmax<typename T::Dtype, typename T::Layout>>(options, params, input);
}

}  // namespace lanewise::inline LANEWISE_ISA
