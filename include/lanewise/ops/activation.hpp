// Activation functions.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "lanewise/core/clamp.hpp"
#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/elementwise/activation.hpp"

namespace lanewise {

enum class ActivationKind : std::uint8_t {
  relu,        ///< max(x, 0)
  relu6,       ///< min(max(x, 0), 6)
  clamp,       ///< min(max(x, clamp.min), clamp.max)
  leaky_relu,  ///< x, or slope * x below 0
  sigmoid,     ///< 1 / (1 + exp(-x))
  tanh,
  hard_swish,  ///< x * relu6(x + 3) / 6
};

struct ActivationOptions {
  ActivationKind kind = ActivationKind::relu;
  Clamp clamp{};        ///< For the kind `clamp` only.
  float slope = 0.01F;  ///< For the kind `leaky_relu` only.
};

namespace detail {

inline void check_activation(Checker& check, const ActivationOptions& options) {
  check.choice("kind", options.kind, ActivationKind::hard_swish);
  check_clamp(check, options.clamp);
  check.that(options.kind == ActivationKind::clamp || is_open(options.clamp),
             {"clamp is [", options.clamp.min, ", ", options.clamp.max, "]; expected none unless kind is clamp"});
  check.finite("slope", options.slope);
}

// The limits of an activation that only clamps.
constexpr std::optional<Clamp> clamp_of(const ActivationOptions& options) {
  if (options.kind == ActivationKind::relu) return Clamp::relu();
  if (options.kind == ActivationKind::relu6) return Clamp::relu6();
  if (options.kind == ActivationKind::clamp) return options.clamp;
  return std::nullopt;
}

template <DataType D>
constexpr typename D::Params usual_params(const ActivationOptions& options, const typename D::Params& input) {
  if (options.kind == ActivationKind::sigmoid) return conventional_params<D>(0, 1, input);
  return options.kind == ActivationKind::tanh ? conventional_params<D>(-1, 1, input) : input;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// A function of each element. It may run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Activation {
 public:
  using Info = TensorInfo<D, L>;
  using Options = ActivationOptions;
  static constexpr const char* name = "activation";

  static Shape output_shape(const Info& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Activation(const Info& input, const Info& output, const Options& options = {})
      : signature_(name, validate(input, output, options), input, output), options_(options) {
    if constexpr (tabulated) {
      std::array<std::uint8_t, 256> values{};
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::uint8_t>(i);
      evaluate(reinterpret_cast<const Storage*>(values.data()), reinterpret_cast<Storage*>(values.data()),
               values.size());
      table_ = Table(values);
    }
  }

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::allowed);
    const detail::Chunks chunks{input.values().size()};
    detail::share_out(
        name, chunks.work(tabulated ? 1 : 2), context, [&](std::size_t first, std::size_t last, std::byte*) {
          const detail::Interval part = chunks.elements(first, last);
          if constexpr (tabulated) {
            detail::look_up_row(reinterpret_cast<const std::uint8_t*>(input.data() + part.first),
                                reinterpret_cast<std::uint8_t*>(output.data() + part.first), part.size(), table_);
          } else {
            evaluate(input.data() + part.first, output.data() + part.first, part.size());
          }
        });
  }

 private:
  friend struct detail::Inference;

  using Storage = typename D::Storage;
  static constexpr bool tabulated = std::integral<Storage> && sizeof(Storage) == 1;
  using Table = std::conditional_t<tabulated, detail::ByteTable<Arch>, NoParams>;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.tensor("input", input);
    detail::check_activation(check, options);
    return input.shape;
  }

  void evaluate(const Storage* input, Storage* output, std::size_t length) const {
    using F = detail::Floats<Arch>;
    using Lanes = detail::LanesFor<Arch, D>;
    const auto map = [&](auto function) {
      detail::map_row<Lanes>({detail::lanes_for<Arch, D>(signature_.input.params), input},
                             {detail::lanes_for<Arch, D>(signature_.output.params), output}, length, function);
    };
    if (const std::optional<Clamp> limits = detail::clamp_of(options_)) {
      map([bounds = *limits](F x) LANEWISE_INLINE_LAMBDA { return detail::clamp(x, F(bounds.min), F(bounds.max)); });
    } else if (options_.kind == ActivationKind::leaky_relu) {
      map([slope = options_.slope](F x) LANEWISE_INLINE_LAMBDA { return detail::leaky_relu(x, F(slope)); });
    } else if (options_.kind == ActivationKind::sigmoid) {
      map([](F x) LANEWISE_INLINE_LAMBDA { return detail::sigmoid(x); });
    } else if (options_.kind == ActivationKind::tanh) {
      map([](F x) LANEWISE_INLINE_LAMBDA { return detail::tanh(x); });
    } else {
      map([](F x) LANEWISE_INLINE_LAMBDA { return detail::hard_swish(x); });
    }
  }

  detail::Signature<Info> signature_;
  Options options_;
  Table table_{};
};

/// Unless `params` is given, sigmoid covers [0, 1), tanh covers [-1, 1), and the rest keep the input's parameters.
template <TensorLike T>
TensorOf<T> activation(const T& input, const ActivationOptions& options = {},
                       const std::optional<detail::ParamsOf<T>>& params = {}) {
  using D = typename T::Dtype;
  const detail::InfoOf<T> output(input.shape(), params.value_or(detail::usual_params<D>(options, input.params())));
  return detail::run_once(Activation<D, typename T::Layout>(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
