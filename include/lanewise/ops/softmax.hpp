// Softmax and log-softmax.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/normalisation/softmax.hpp"

namespace lanewise {

struct SoftmaxOptions {
  float beta = 1;
  int axis = -1;     ///< A position in the shape; negative ones count from the end.
  bool log = false;  ///< Give the logarithm of the result.
};

namespace detail {

template <DataType D>
constexpr typename D::Params usual_params(const SoftmaxOptions& options, const typename D::Params& input) {
  return conventional_params<D>(options.log ? -16 : 0, options.log ? 0 : 1, input);
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// y = exp(beta * x) / sum of exp(beta * x) along one axis. It may run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Softmax {
 public:
  using Info = TensorInfo<D, L>;
  using Options = SoftmaxOptions;
  static constexpr const char* name = "softmax";

  static Shape output_shape(const Info& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Softmax(const Info& input, const Info& output, const Options& options = {})
      : signature_(name, validate(input, output, options), input, output),
        geometry_{detail::split_at(input.shape, detail::resolve_axis(options.axis, input.shape.rank()))},
        terms_{options.beta < 0 ? -0.5F : 0.5F,
               detail::to_finite_float(2.0 * std::abs(options.beta) * detail::affine_of<D>(input.params).scale),
               options.log} {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::allowed);
    detail::share_out(name, geometry_.work(), context, [&](std::size_t first, std::size_t last, std::byte*) {
      detail::softmax_units(detail::source_of<Arch>(input), detail::target_of<Arch>(output), {first, last}, geometry_,
                            terms_);
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.tensor("input", input);
    check.finite("beta", options.beta);
    check.axis(options.axis, input.shape);
    return input.shape;
  }

  detail::Signature<Info> signature_;
  detail::SoftmaxGeometry<Arch> geometry_;
  detail::SoftmaxTerms terms_;
};

/// Unless `params` is given, a quantised output covers [0, 1), or (-16, 0] for the logarithm, as in TFLite.
template <TensorLike T>
TensorOf<T> softmax(const T& input, const SoftmaxOptions& options = {},
                    const std::optional<detail::ParamsOf<T>>& params = {}) {
  using D = typename T::Dtype;
  const detail::InfoOf<T> output(input.shape(), params.value_or(detail::usual_params<D>(options, input.params())));
  return detail::run_once(Softmax<D, typename T::Layout>(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
