// Sums, means, extremes and products over any set of axes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "lanewise/core/lists.hpp"
#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/reduction/product.hpp"
#include "lanewise/kernels/reduction/reduce.hpp"
#include "lanewise/simd/fill.hpp"

namespace lanewise {

enum class ReduceKind : std::uint8_t { sum, mean, max, min, product };

struct ReduceOptions {
  ReduceKind kind = ReduceKind::sum;
  Axes axes{};             ///< In any order; repeats count once. The default is all of them.
  bool keep_dims = false;  ///< Reduced axes stay, with extent 1.
};

namespace detail {

// One bit for each axis that is named.
inline unsigned axis_bits(Checker& check, const Axes& axes, const Shape& shape) {
  unsigned bits = axes.empty() ? ~0U : 0;
  for (const int axis : axes) {
    if (check.axis(axis, shape)) bits |= 1U << resolve_axis(axis, shape.rank());
  }
  return bits;
}

// The result of reducing no elements. NaN is written as bits because -ffast-math forbids the constant.
inline float reduce_nothing(ReduceKind kind, bool quantised) {
  if (kind == ReduceKind::product) return 1;
  if (kind == ReduceKind::max) return -unbounded;
  if (kind == ReduceKind::min) return unbounded;
  return std::bit_cast<float>(kind == ReduceKind::mean && !quantised ? 0x7fc00000U : 0U);
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// One value from all the elements that share their position on the other axes. It cannot run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Reduce {
 public:
  using Info = TensorInfo<D, L>;
  using Options = ReduceOptions;
  static constexpr const char* name = "reduce";

  static Shape output_shape(const Info& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Reduce(const Info& input, const Info& output, const Options& options = {})
      : signature_(name, validate(input, output, options), input, output), kind_(options.kind) {
    detail::Checker check(name);
    geometry_ = {input.shape, detail::axis_bits(check, options.axes, input.shape)};
    if (kind_ == ReduceKind::mean) geometry_.divisor = static_cast<float>(geometry_.terms());
  }

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    if (input.values().empty()) {
      const auto value = detail::stored_value<Arch, D>(detail::reduce_nothing(kind_, Quantised<D>), output.params());
      return detail::fill_row<Arch>(value, output.data(), output.values().size());
    }
    detail::share_out(name, geometry_.work(), context, [&](std::size_t first, std::size_t last, std::byte*) {
      const auto fold = [&]<class Fold>(Fold) {
        detail::reduce_units<Fold>(detail::source_of<Arch>(input), detail::target_of<Arch>(output), {first, last},
                                   geometry_);
      };
      if (kind_ == ReduceKind::max) fold(detail::MaxFold{});
      else if (kind_ == ReduceKind::min) fold(detail::MinFold{});
      else if (kind_ == ReduceKind::product) fold(detail::ProductFold{});
      else fold(detail::MeanFold{});
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.tensor("input", input);
    check.choice("kind", options.kind, ReduceKind::product);
    return detail::reduced_shape(input.shape, detail::axis_bits(check, options.axes, input.shape), options.keep_dims);
  }

  detail::Signature<Info> signature_;
  ReduceKind kind_;
  detail::ReduceGeometry geometry_;
};

/// Unless `params` is given, the output keeps the input's. A quantised sum or product needs its own.
template <TensorLike T>
TensorOf<T> reduce(const T& input, const ReduceOptions& options = {},
                   const std::optional<detail::ParamsOf<T>>& params = {}) {
  if (Quantised<typename T::Dtype> && !params &&
      (options.kind == ReduceKind::sum || options.kind == ReduceKind::product))
    detail::raise("reduce", {"a quantised sum or product needs the output's parameters as the last argument"});
  using Op = Reduce<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(Op::output_shape(input.info(), options), params.value_or(input.params()));
  return detail::run_once(Op(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
