// Max, average and L2 pooling.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/reduction/pool.hpp"
#include "lanewise/kernels/reduction/reduce.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise {

enum class PoolKind : std::uint8_t {
  max,
  average,
  l2,  ///< The root of the mean square.
};

struct Pool2dOptions {
  PoolKind kind = PoolKind::max;
  Size2d window{};
  Size2d stride{};
  Padding padding{};
  bool ceil = false;           ///< Keep a last window that overhangs the padded input.
  bool count_padding = false;  ///< Padding counts towards the divisor of an average or L2.
  bool global = false;         ///< One window over the whole image. Leave window, stride and padding alone.
};

namespace detail {

// One window that covers the image exactly, which makes the pool a reduction.
constexpr bool is_global(const Window& window) {
  const auto whole = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.before == 0 && axis.taps == axis.input;
  };
  return whole(window.rows) && whole(window.columns);
}

inline Window place_pool(Checker& check, const ImageExtents& image, const Pool2dOptions& options, bool integer_sums) {
  check.choice("kind", options.kind, PoolKind::l2);
  check.at_least("window height", options.window.height, 1);
  check.at_least("window width", options.window.width, 1);
  check.that(
      !options.global || (options.window == Size2d{} && options.stride == Size2d{} && options.padding == Padding{}),
      {"global is set, and so is a window, stride or padding; expected one or the other"});
  const Window window = place_window(check, image,
                                     {options.global ? image.height : to_size(options.window.height),
                                      options.global ? image.width : to_size(options.window.width),
                                      options.stride,
                                      {},
                                      options.padding,
                                      options.ceil});
  for (const WindowAxis& axis : {window.rows, window.columns}) {
    check.that(axis.before < axis.taps && axis.after < axis.taps,
               {"padding is ", axis.before, " and ", axis.after, "; expected less than the window's ", axis.taps});
  }
  const std::size_t terms = std::min(window.rows.taps, image.height) * std::min(window.columns.taps, image.width);
  check.that(!integer_sums || options.kind != PoolKind::average || is_global(window) || terms <= most_integer_terms,
             {"window holds ", terms, " elements, whose sum could overflow; expected at most ", most_integer_terms,
              ", or global"});
  return window;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// One value from each window of each channel. Padding is never among the values. It cannot run in place.
template <DataType D, ImageLayout L, Architecture Arch = DefaultArch>
class Pool2d {
 public:
  using Info = TensorInfo<D, L>;
  using Options = Pool2dOptions;
  static constexpr const char* name = "pool2d";

  static Shape output_shape(const Info& input, const Options& options) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Pool2d(const Info& input, const Info& output, const Options& options)
      : signature_(name, validate(input, output, options), input, output), kind_(options.kind) {
    detail::Checker check(name);
    windows_ = {detail::planes_of(input.shape, L::axes), place(check, input, options), options.count_padding};
    whole_ = {input.shape, 1U << L::axes.height | 1U << L::axes.width};
    whole_.divisor = static_cast<float>(whole_.terms());
  }

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    const bool global = detail::is_global(windows_.window);
    detail::share_out(
        name, global ? whole_.work() : windows_.work(), context, [&](std::size_t first, std::size_t last, std::byte*) {
          if constexpr (Quantised<D>) {
            using Stored = detail::StoredLanes<typename D::Storage, Arch>;
            if (kind_ == PoolKind::max && !global && windows_.planes.depth > 1 && input.params() == output.params())
              return detail::pool_pixels<detail::MaxFold, Stored>({{}, input.data()}, {{}, output.data()},
                                                                  {first, last}, windows_);
          }
          const auto pool = [&]<class Fold>(Fold) {
            const auto source = detail::source_of<Arch>(input);
            const auto target = detail::target_of<Arch>(output);
            if (global) detail::reduce_units<Fold>(source, target, {first, last}, whole_);
            else detail::pool_units<Fold>(source, target, {first, last}, windows_);
          };
          if (kind_ == PoolKind::max) pool(detail::MaxFold{});
          else if (kind_ == PoolKind::average) pool(detail::MeanFold{});
          else pool(detail::RootMeanSquareFold{});
        });
  }

 private:
  friend struct detail::Inference;

  static detail::Window place(detail::Checker& check, const Info& input, const Options& options) {
    return detail::place_pool(check, detail::image_extents(input.shape, L::axes), options, Quantised<D>);
  }

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.rank("input", input.shape, 4);
    if (!check.tensor("input", input)) return {};
    return detail::windowed_shape(input.shape, L::axes, place(check, input, options), input.shape[L::axes.channels]);
  }

  detail::Signature<Info> signature_;
  PoolKind kind_;
  detail::PoolGeometry windows_{};
  detail::ReduceGeometry whole_;
};

/// Unless `params` is given, the output keeps the input's.
template <ImageLike T>
TensorOf<T> pool2d(const T& input, const Pool2dOptions& options,
                   const std::optional<detail::ParamsOf<T>>& params = {}) {
  using Op = Pool2d<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(Op::output_shape(input.info(), options), params.value_or(input.params()));
  return detail::run_once(Op(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
