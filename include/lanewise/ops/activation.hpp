// Activation functions.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "lanewise/kernels/copy/staging.hpp"
#include "lanewise/kernels/elementwise/activation.hpp"
#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/activation.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Lanes>
void activate_row(Source<Lanes> source, Target<Lanes> target, std::size_t length, const ActivationOptions& options) {
  using F = Floats<typename Lanes::Arch>;
  const auto map = [&](auto function) { map_row<Lanes>(source, target, length, function); };
  if (const std::optional<Clamp> limits = clamp_of(options)) {
    map([bounds = *limits](F x) LANEWISE_INLINE_LAMBDA { return clamp(x, F(bounds.min), F(bounds.max)); });
  } else if (options.kind == ActivationKind::leaky_relu) {
    map([slope = options.slope](F x) LANEWISE_INLINE_LAMBDA { return leaky_relu(x, F(slope)); });
  } else if (options.kind == ActivationKind::sigmoid) {
    map([](F x) LANEWISE_INLINE_LAMBDA { return sigmoid(x); });
  } else if (options.kind == ActivationKind::tanh) {
    map([](F x) LANEWISE_INLINE_LAMBDA { return detail::tanh(x); });
  } else {
    map([](F x) LANEWISE_INLINE_LAMBDA { return hard_swish(x); });
  }
}

// A function of bytes is worked out once for each of their 256 values, and then looked up.
template <class Lanes>
class ActivationPlan {
  using Arch = typename Lanes::Arch;
  using Storage = typename Lanes::Storage;
  static constexpr bool tabulated = std::integral<Storage> && sizeof(Storage) == 1;

 public:
  ActivationPlan(const Signature& tensors, const ActivationOptions& options)
      : lanes_(tensors), options_(options), chunks_{tensors.inputs[0].shape.elements()} {
    if constexpr (tabulated) {
      std::array<std::uint8_t, 256> values{};
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::uint8_t>(i);
      auto* const stored = reinterpret_cast<Storage*>(values.data());
      float reals[256];
      copy_rows(to_reals(lanes_.input), stored, reals, {1, 256, 0, 0});
      activate_row<FloatLanes<Arch>>({{}, reals}, {{}, reals}, 256, options);
      copy_rows(from_reals(lanes_.output), reals, stored, {1, 256, 0, 0});
      table_ = ByteTable<Arch>(values);
    }
  }

  void run(const Buffers& buffers, const Context& context) const {
    share_out(ActivationSpec::name, chunks_.work(tabulated ? 1 : 2), context,
              [&](std::size_t first, std::size_t last, std::byte*) {
                const Interval part = chunks_.elements(first, last);
                if constexpr (tabulated) {
                  look_up_row(buffers.input<std::uint8_t>() + part.first, buffers.output<std::uint8_t>() + part.first,
                              part.size(), table_);
                } else {
                  activate_row<Lanes>(lanes_.source(buffers) + part.first,
                                      {lanes_.output, buffers.output<Storage>() + part.first}, part.size(), options_);
                }
              });
  }

 private:
  PlanLanes<Lanes> lanes_;
  ActivationOptions options_;
  Chunks chunks_;
  std::conditional_t<tabulated, ByteTable<Arch>, NoParams> table_{};
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// A function of each element. It may run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Activation
    : public Operator<ActivationSpec, detail::ActivationPlan<detail::LanesFor<Arch, D>>, TensorInfo<D, L>> {
 public:
  using Activation::Operator::Operator;
};

template <DataType D, Layout L>
Activation(TensorInfo<D, L>, TensorInfo<D, L>, ActivationOptions = {}) -> Activation<D, L>;

/// Unless `params` is given, sigmoid covers [0, 1), tanh covers [-1, 1), and the rest keep the input's parameters.
template <TensorLike T>
TensorOf<T> activation(const T& input, const ActivationOptions& options = {},
                       const std::optional<detail::ParamsOf<T>>& params = {}) {
  return detail::call<Activation<typename T::Dtype, typename T::Layout>>(options, params, input);
}

}  // namespace lanewise::inline LANEWISE_ISA
