// Padding with a constant.
#pragma once

#include <cstddef>
#include <optional>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/copy/strided_copy.hpp"

namespace lanewise {

struct PadOptions {
  Index before{};   ///< Elements added at the start of each axis, in memory order. The default is none.
  Index after{};    ///< The same, at the end.
  float value = 0;  ///< A real value, which is quantised with the output's parameters.
};

namespace detail {

// An Index reads as 0 beyond its rank, so an empty one adds nothing.
inline Shape padded_shape(Checker& check, const Shape& input, const PadOptions& options) {
  const auto check_amounts = [&](const char* name, const Index& amounts) {
    check.that(amounts.rank() == 0 || amounts.rank() == input.rank(),
               {name, " is ", amounts, "; expected an amount for each axis of ", input});
    for (const std::size_t amount : amounts)
      check.that(amount <= max_elements, {name, " is ", amounts, ", which overflows: the limit is ", max_elements});
  };
  check_amounts("before", options.before);
  check_amounts("after", options.after);
  Shape shape = input;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) shape[axis] += options.before[axis] + options.after[axis];
  check.addressable("padded", shape);
  return shape;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// The input inside a border of one value. It cannot run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Pad {
 public:
  using Info = TensorInfo<D, L>;
  using Options = PadOptions;
  static constexpr const char* name = "pad";

  static Shape output_shape(const Info& input, const Options& options) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Pad(const Info& input, const Info& output, const Options& options)
      : signature_(name, validate(input, output, options), input, output),
        before_(options.before),
        strides_(detail::dense_strides(output.shape)),
        copy_(input.shape, detail::dense_strides(input.shape), strides_),
        value_(detail::stored_value<Arch, D>(options.value, output.params)) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    // Each axis in turn cuts its two borders off the box, until the input's place is left.
    Shape box = output.shape();
    std::size_t corner = 0;
    for (std::size_t axis = 0; axis < box.rank(); ++axis) {
      const auto fill = [&](std::size_t first, std::size_t last) {
        box[axis] = last - first;
        if (box.elements() == 0) return;
        detail::StridedCopy(box, strides_, strides_)
            .fill<Arch>(name, value_, output.data() + corner + first * strides_[axis], context);
      };
      fill(0, before_[axis]);
      fill(before_[axis] + input.shape()[axis], output.shape()[axis]);
      box[axis] = input.shape()[axis];
      corner += before_[axis] * strides_[axis];
    }
    if (input.values().empty()) return;
    detail::copy_values<Arch, D>(name, copy_, input.data(), input.params(), output.data() + corner, output.params(),
                                 context);
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.tensor("input", input);
    return detail::padded_shape(check, input.shape, options);
  }

  detail::Signature<Info> signature_;
  Index before_;
  Strides strides_;
  detail::StridedCopy copy_;
  typename D::Storage value_;
};

/// Unless `params` is given, the output keeps the input's.
template <TensorLike T>
TensorOf<T> pad(const T& input, const PadOptions& options, const std::optional<detail::ParamsOf<T>>& params = {}) {
  using Op = Pad<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(Op::output_shape(input.info(), options), params.value_or(input.params()));
  return detail::run_once(Op(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
