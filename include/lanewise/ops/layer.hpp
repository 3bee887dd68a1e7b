// The typed front of layers with weights and a bias.
#pragma once

#include <memory_resource>

#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/layer.hpp"

namespace lanewise::detail {

// Layer takes the weights, the bias and the options as separate arguments. `validate` needs only the descriptions of
// the weights and the bias, not their data.
template <class S, class P, class In, class Out = In>
class Layer : public Operator<S, P, In, Out> {
  using Base = Operator<S, P, In, Out>;

 public:
  using Options = typename S::Options;

  static Shape output_shape(const In& input, const WeightsInfo& weights, const Options& options = {}) {
    return Base::output_shape(input, {WeightsView(weights).as<Weights>(), {}, options});
  }

  static Status validate(const In& input, const Out& output, const WeightsInfo& weights, const BiasInfo& bias = {},
                         const Options& options = {}) noexcept {
    return Base::validate(input, output, {WeightsView(weights).as<Weights>(), WeightsView(bias).as<Bias>(), options});
  }

  Layer(const In& input, const Out& output, const Weights& weights, const Bias& bias = {}, const Options& options = {},
        std::pmr::memory_resource* memory = nullptr)
      : Base(input, output, {weights, bias, options}, memory) {}
};

// The one-call form of a layer.
template <class Op, TensorLike T>
auto call_layer(const T& input, const Weights& weights, const Bias& bias, const typename Op::Options& options,
                const ParamsOf<T>& params) {
  const typename Op::Output output(Op::output_shape(input.info(), weights, options), params);
  return run_once(Op(input.info(), output, weights, bias, options), output, input);
}

}  // namespace lanewise::detail
