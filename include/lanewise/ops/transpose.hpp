// Permuting axes.
#pragma once

#include <cstddef>
#include <optional>

#include "lanewise/core/lists.hpp"
#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/copy/strided_copy.hpp"

namespace lanewise {

struct TransposeOptions {
  Axes order{};  ///< Axis i of the output is axis order[i] of the input. The default reverses the axes.
};

namespace detail {

inline bool check_order(Checker& check, const Axes& order, const Shape& shape) {
  check.that(order.empty() || order.size() == shape.rank(),
             {"order has ", order.size(), " axes; expected one for each axis of ", shape});
  unsigned seen = 0;
  for (const int axis : order) {
    if (!check.axis(axis, shape)) break;
    const unsigned bit = 1U << resolve_axis(axis, shape.rank());
    check.that((seen & bit) == 0, {"order has axis ", axis, " twice; expected each axis once"});
    seen |= bit;
  }
  return static_cast<bool>(check);
}

// One number for each axis, in the output's order.
constexpr Shape permuted(const Shape& values, const Axes& order) {
  Shape result = values;
  const std::size_t rank = values.rank();
  for (std::size_t i = 0; i < rank; ++i)
    result[i] = values[order.empty() ? rank - 1 - i : resolve_axis(order[i], rank)];
  return result;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// The axes in another order, as NumPy's transpose. To change an image's layout, use Convert. It cannot run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Transpose {
 public:
  using Info = TensorInfo<D, L>;
  using Options = TransposeOptions;
  static constexpr const char* name = "transpose";

  static Shape output_shape(const Info& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Transpose(const Info& input, const Info& output, const Options& options = {})
      : signature_(name, validate(input, output, options), input, output),
        copy_(output.shape, detail::permuted(detail::dense_strides(input.shape), options.order),
              detail::dense_strides(output.shape)) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    detail::copy_values<Arch, D>(name, copy_, input.data(), input.params(), output.data(), output.params(), context);
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.tensor("input", input);
    return detail::check_order(check, options.order, input.shape) ? detail::permuted(input.shape, options.order)
                                                                  : Shape{};
  }

  detail::Signature<Info> signature_;
  detail::StridedCopy copy_;
};

/// Unless `params` is given, the output keeps the input's.
template <TensorLike T>
TensorOf<T> transpose(const T& input, const TransposeOptions& options = {},
                      const std::optional<detail::ParamsOf<T>>& params = {}) {
  using Op = Transpose<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(Op::output_shape(input.info(), options), params.value_or(input.params()));
  return detail::run_once(Op(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
