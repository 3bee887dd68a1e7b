// Conversion between dtypes and between layouts, from and to dense or strided views.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/copy/strided_copy.hpp"

namespace lanewise {
/// There is nothing to choose.
struct ConvertOptions {};

namespace detail {

// One number for each axis, moved from one layout's order to another's. Plain keeps the order.
template <Layout From, Layout To>
constexpr Shape reorder(const Shape& values) {
  if constexpr (ImageLayout<From> && ImageLayout<To> && !std::same_as<From, To>)
    return image_shape(image_extents(values, From::axes), To::axes);
  else return values;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// The same real values in another dtype, with other parameters, or in the other layout. To or from Plain, the axes
/// keep their order. It may run in place if the elements keep their size and position.
template <DataType From, DataType To, Layout FromLayout = Plain, Layout ToLayout = FromLayout,
          Architecture Arch = DefaultArch>
class Convert {
 public:
  using Input = TensorInfo<From, FromLayout>;
  using Output = TensorInfo<To, ToLayout>;
  using Options = ConvertOptions;
  static constexpr const char* name = "convert";

  static Shape output_shape(const Input& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Input& input, const Output& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Convert(const Input& input, const Output& output, const Options& options = {})
      : signature_(name, validate(input, output, options), input, output) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstStridedView<From, FromLayout>& input, const StridedView<To, ToLayout>& output,
           const Context& context = {}) const {
    const Strides source_strides = detail::reorder<FromLayout, ToLayout>(input.strides());
    const bool aligned =
        sizeof(typename From::Storage) == sizeof(typename To::Storage) && source_strides == output.strides();
    signature_.check(input, output, aligned ? detail::InPlace::allowed : detail::InPlace::refused);
    const detail::StridedCopy copy(output.shape(), source_strides, output.strides());
    detail::with_recoder<Arch, From, To>(input.params(), output.params(), [&](auto recoder) {
      copy.run(name, recoder, input.data(), output.data(), context);
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Input& input, const Options& /*options*/) {
    if (!std::same_as<FromLayout, ToLayout>) check.rank("input", input.shape, 4);
    check.tensor("input", input);
    return detail::reorder<FromLayout, ToLayout>(input.shape);
  }

  detail::Signature<Input, Output> signature_;
};

/// `convert<QASYMM8>(x, params)` changes the dtype, and `convert<QASYMM8, NHWC>(x, params)` the layout as well.
template <DataType To, class ToLayout = void, StridedLike T>
auto convert(const T& input, const typename To::Params& params = detail::unstated_params<To>()) {
  using L = std::conditional_t<std::is_void_v<ToLayout>, typename T::Layout, ToLayout>;
  using Op = Convert<typename T::Dtype, To, typename T::Layout, L>;
  const typename Op::Output output(Op::output_shape(input.info()), params);
  return detail::run_once(Op(input.info(), output), output, input);
}

/// `convert<NHWC>(x)` changes the layout alone.
template <Layout ToLayout, StridedLike T>
Tensor<typename T::Dtype, ToLayout> convert(const T& input) {
  return convert<typename T::Dtype, ToLayout>(input, input.params());
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
