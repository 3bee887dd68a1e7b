// Arithmetic between two tensors, with NumPy's broadcasting.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "lanewise/core/clamp.hpp"
#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/elementwise/broadcast.hpp"
#include "lanewise/kernels/elementwise/elementwise.hpp"

namespace lanewise {

enum class ElementwiseKind : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  prelu,  ///< a, or a * b where a is below 0
};

struct ElementwiseOptions {
  ElementwiseKind kind = ElementwiseKind::add;
  Clamp clamp{};
};

/// Two TensorLikes of one dtype. They have one layout too, unless one of them is Plain.
template <class A, class B>
concept Operands = TensorLike<A> && TensorLike<B> && std::same_as<typename A::Dtype, typename B::Dtype> &&
                   (std::same_as<typename A::Layout, typename B::Layout> || std::same_as<typename A::Layout, Plain> ||
                    std::same_as<typename B::Layout, Plain>);

namespace detail {

inline Shape broadcast_shape(Checker& check, const Shape& a, const Shape& b) {
  Shape shape = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (std::size_t axis = 0; axis < shorter.rank(); ++axis) {
    std::size_t& extent = shape[axis + shape.rank() - shorter.rank()];
    check.that(extent == shorter[axis] || extent == 1 || shorter[axis] == 1,
               {"input shapes ", a, " and ", b, " do not broadcast; expected extents that are equal, or 1"});
    if (extent == 1) extent = shorter[axis];
  }
  check.addressable("broadcast", shape);
  return shape;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// clamp(a op b). Shapes are aligned at their last axes, and an extent of 1 repeats. It may run in place, over either
/// input that has the output's shape.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Elementwise {
 public:
  using Info = TensorInfo<D, L>;
  using Options = ElementwiseOptions;
  static constexpr const char* name = "elementwise";

  static Shape output_shape(const Info& a, const Info& b, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, a, b, options));
  }

  static Status validate(const Info& a, const Info& b, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, a, b, options));
    return check.status();
  }

  Elementwise(const Info& a, const Info& b, const Info& output, const Options& options = {})
      : signature_(name, validate(a, b, output, options), a, output),
        b_(b),
        geometry_(a.shape, b.shape, output.shape),
        lanes_{detail::lanes_for<Arch, D>(a.params), detail::lanes_for<Arch, D>(b.params),
               detail::lanes_for<Arch, D>(output.params).within(options.clamp, false)},
        kernel_(kernel_for(options.kind)) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& a, const ConstView<D, L>& b, const View<D, L>& output,
           const Context& context = {}) const {
    signature_.check(a, output, detail::InPlace::allowed);
    detail::check_apart(name, detail::check_view(name, "second input", b, b_), std::as_bytes(output.values()),
                        detail::InPlace::allowed);
    detail::share_out(name, geometry_.work(), context, [&](std::size_t first, std::size_t last, std::byte*) {
      detail::for_each_run<Arch, T>(geometry_, a.data(), b.data(), output.data(), {first, last},
                                    [this](detail::Run<T> x, detail::Run<T> y, T* target, std::size_t length) {
                                      kernel_(lanes_, x, y, target, length);
                                    });
    });
  }

 private:
  friend struct detail::Inference;

  using T = typename D::Storage;
  using Lanes = detail::LanesFor<Arch, D>;
  using Kernel = void (*)(const detail::BinaryLanes<Lanes>&, detail::Run<T>, detail::Run<T>, T*, std::size_t);

  static Shape infer(detail::Checker& check, const Info& a, const Info& b, const Options& options) {
    check.tensor("first input", a);
    check.tensor("second input", b);
    check.choice("kind", options.kind, ElementwiseKind::prelu);
    detail::check_clamp(check, options.clamp);
    return detail::broadcast_shape(check, a.shape, b.shape);
  }

  static Kernel kernel_for(ElementwiseKind kind) {
    switch (kind) {
      case ElementwiseKind::add: return detail::combine_rows<detail::AddValues, Lanes>;
      case ElementwiseKind::subtract: return detail::combine_rows<detail::SubtractValues, Lanes>;
      case ElementwiseKind::multiply: return detail::combine_rows<detail::MultiplyValues, Lanes>;
      case ElementwiseKind::divide: return detail::combine_rows<detail::DivideValues, Lanes>;
      case ElementwiseKind::minimum: return detail::combine_rows<detail::LesserValue, Lanes>;
      case ElementwiseKind::maximum: return detail::combine_rows<detail::GreaterValue, Lanes>;
      case ElementwiseKind::prelu: break;
    }
    return detail::combine_rows<detail::ParametricRelu, Lanes>;
  }

  detail::Signature<Info> signature_;
  Info b_;
  detail::BroadcastGeometry geometry_;
  detail::BinaryLanes<Lanes> lanes_;
  Kernel kernel_;
};

/// A Plain operand, such as one number for each channel, takes the other's layout.
template <class A, class B>
  requires Operands<A, B>
auto elementwise(const A& a, const B& b, const ElementwiseOptions& options,
                 const detail::ParamsOf<A>& params = detail::unstated_params<typename A::Dtype>()) {
  using L = std::conditional_t<std::same_as<typename A::Layout, Plain>, typename B::Layout, typename A::Layout>;
  using Op = Elementwise<typename A::Dtype, L>;
  const typename Op::Info left(a.shape(), a.params()), right(b.shape(), b.params());
  const typename Op::Info output(Op::output_shape(left, right, options), params);
  return detail::run_once(Op(left, right, output, options), output, view(left, a.values()), view(right, b.values()));
}

/// a + b
template <class A, class B>
  requires Operands<A, B>
auto add(const A& a, const B& b, const detail::ParamsOf<A>& params = detail::unstated_params<typename A::Dtype>()) {
  return elementwise(a, b, {.kind = ElementwiseKind::add}, params);
}

/// a - b
template <class A, class B>
  requires Operands<A, B>
auto subtract(const A& a, const B& b,
              const detail::ParamsOf<A>& params = detail::unstated_params<typename A::Dtype>()) {
  return elementwise(a, b, {.kind = ElementwiseKind::subtract}, params);
}

/// a * b
template <class A, class B>
  requires Operands<A, B>
auto multiply(const A& a, const B& b,
              const detail::ParamsOf<A>& params = detail::unstated_params<typename A::Dtype>()) {
  return elementwise(a, b, {.kind = ElementwiseKind::multiply}, params);
}

/// a / b
template <class A, class B>
  requires Operands<A, B>
auto divide(const A& a, const B& b, const detail::ParamsOf<A>& params = detail::unstated_params<typename A::Dtype>()) {
  return elementwise(a, b, {.kind = ElementwiseKind::divide}, params);
}

/// The lesser of a and b, or NaN if either is.
template <class A, class B>
  requires Operands<A, B>
auto minimum(const A& a, const B& b, const detail::ParamsOf<A>& params = detail::unstated_params<typename A::Dtype>()) {
  return elementwise(a, b, {.kind = ElementwiseKind::minimum}, params);
}

/// The greater of a and b, or NaN if either is.
template <class A, class B>
  requires Operands<A, B>
auto maximum(const A& a, const B& b, const detail::ParamsOf<A>& params = detail::unstated_params<typename A::Dtype>()) {
  return elementwise(a, b, {.kind = ElementwiseKind::maximum}, params);
}

/// a, or a * b where a is below 0.
template <class A, class B>
  requires Operands<A, B>
auto prelu(const A& a, const B& b, const detail::ParamsOf<A>& params = detail::unstated_params<typename A::Dtype>()) {
  return elementwise(a, b, {.kind = ElementwiseKind::prelu}, params);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
