// Argmax and argmin.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/core/lists.hpp"
#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/reduction/arg_reduce.hpp"

namespace lanewise {

enum class ArgReduceKind : std::uint8_t { max, min };

struct ArgReduceOptions {
  ArgReduceKind kind = ArgReduceKind::max;
  int axis = -1;
  bool keep_dims = false;  ///< The axis stays, with extent 1.
};

namespace detail {

inline Shape arg_reduced_shape(Checker& check, const Shape& input, const ArgReduceOptions& options) {
  constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
  check.choice("kind", options.kind, ArgReduceKind::min);
  if (!check.axis(options.axis, input)) return {};
  const std::size_t axis = resolve_axis(options.axis, input.rank());
  check.that(input[axis] >= 1 && input[axis] <= most,
             {"axis ", options.axis, " has extent ", input[axis], "; expected 1 to ", most});
  return reduced_shape(input, 1U << axis, options.keep_dims);
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// The index of the first greatest or least element along an axis, or of the first NaN. It cannot run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class ArgReduce {
 public:
  using Input = TensorInfo<D, L>;
  using Output = TensorInfo<I32, L>;
  using Options = ArgReduceOptions;
  static constexpr const char* name = "arg_reduce";

  static Shape output_shape(const Input& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Input& input, const Output& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  ArgReduce(const Input& input, const Output& output, const Options& options = {})
      : signature_(name, validate(input, output, options), input, output),
        axis_(detail::split_at(input.shape, detail::resolve_axis(options.axis, input.shape.rank()))),
        kind_(options.kind) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, const View<I32, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    detail::share_out(name, detail::arg_reduce_work(axis_), context,
                      [&](std::size_t first, std::size_t last, std::byte*) {
                        detail::arg_reduce_units(detail::source_of<Arch>(input), output.data(), {first, last}, axis_,
                                                 kind_ == ArgReduceKind::min);
                      });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Input& input, const Options& options) {
    check.tensor("input", input);
    return detail::arg_reduced_shape(check, input.shape, options);
  }

  detail::Signature<Input, Output> signature_;
  detail::AxisSplit axis_;
  ArgReduceKind kind_;
};

/// Indices, as a tensor of I32.
template <TensorLike T>
Tensor<I32, typename T::Layout> arg_reduce(const T& input, const ArgReduceOptions& options = {}) {
  using Op = ArgReduce<typename T::Dtype, typename T::Layout>;
  const typename Op::Output output(Op::output_shape(input.info(), options));
  return detail::run_once(Op(input.info(), output, options), output, input);
}

/// The index of the greatest element along `axis`, which is removed.
template <TensorLike T>
Tensor<I32, typename T::Layout> argmax(const T& input, int axis = -1) {
  return arg_reduce(input, {.kind = ArgReduceKind::max, .axis = axis});
}

/// The index of the least element along `axis`, which is removed.
template <TensorLike T>
Tensor<I32, typename T::Layout> argmin(const T& input, int axis = -1) {
  return arg_reduce(input, {.kind = ArgReduceKind::min, .axis = axis});
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
