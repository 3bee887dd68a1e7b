// Copying, from and to dense or strided views.
#pragma once

#include <cstddef>
#include <optional>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/copy/strided_copy.hpp"

namespace lanewise {

/// There is nothing to choose.
struct CopyOptions {};

inline namespace LANEWISE_ISA {

/// Keeps every bit, or requantises if the parameters differ. It may run in place if the strides are the same.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Copy {
 public:
  using Info = TensorInfo<D, L>;
  using Options = CopyOptions;
  static constexpr const char* name = "copy";

  static Shape output_shape(const Info& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Copy(const Info& input, const Info& output, const Options& options = {})
      : signature_(name, validate(input, output, options), input, output) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstStridedView<D, L>& input, const StridedView<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output,
                     input.strides() == output.strides() ? detail::InPlace::allowed : detail::InPlace::refused);
    detail::copy_values<Arch, D>(name, {input.shape(), input.strides(), output.strides()}, input.data(), input.params(),
                                 output.data(), output.params(), context);
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const Options& /*options*/) {
    check.tensor("input", input);
    return input.shape;
  }

  detail::Signature<Info> signature_;
};

/// A dense copy. Unless `params` is given, it keeps the input's.
template <StridedLike T>
Tensor<typename T::Dtype, typename T::Layout> copy(const T& input,
                                                   const std::optional<detail::ParamsOf<T>>& params = {}) {
  const detail::InfoOf<T> output(input.shape(), params.value_or(input.params()));
  return detail::run_once(Copy<typename T::Dtype, typename T::Layout>(input.info(), output), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
