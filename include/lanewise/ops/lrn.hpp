// Local response normalisation.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/normalisation/lrn.hpp"
#include "lanewise/spec/norm_region.hpp"

namespace lanewise {

struct LrnOptions {
  /// The window is `size` channels at one pixel, or `size` by `size` pixels of one channel.
  NormRegion region = NormRegion::across_channels;
  int size = 5;
  float alpha = 1e-4F;
  float beta = 0.75F;
  float k = 1;
  /// Divide alpha by the number of elements in the window, as PyTorch, ONNX and Caffe do.
  bool divide_alpha = false;
};

namespace detail {

inline void check_lrn(Checker& check, const LrnOptions& options) {
  check_region(check, options.region, options.size);
  check.not_negative("alpha", options.alpha);
  check.finite("beta", options.beta);
  check.not_negative("k", options.k);
}

inline namespace LANEWISE_ISA {

// Across channels, the channels are the rows of NCHW and the columns of NHWC.
inline LrnGeometry lrn_geometry(const Shape& shape, ImageAxes axes, const LrnOptions& options) {
  const std::size_t radius = to_size(options.size / 2);
  const auto size = static_cast<float>(options.size);
  const bool across = options.region == NormRegion::across_channels;
  const float alpha = options.divide_alpha ? options.alpha / (across ? size : size * size) : options.alpha;
  const auto geometry = [&](Planes planes, std::size_t vertical, std::size_t horizontal) {
    return LrnGeometry{planes,    vertical, std::min(horizontal, saturating_sub(planes.width, 1)),
                       options.k, alpha,    options.beta};
  };
  if (!across) return geometry(planes_of(shape, axes), radius, radius);
  const AxisSplit split = split_at(shape, axes.channels);
  if (split.inner == 1) return geometry({1, split.outer, split.extent, 1}, 0, radius);
  return geometry({split.outer, split.extent, split.inner, 1}, radius, 0);
}

}  // namespace LANEWISE_ISA
}  // namespace detail

inline namespace LANEWISE_ISA {

/// y = x / (k + alpha * S)^beta, where S is the sum of squares in a window centred on x. It cannot run in place.
template <DataType D, ImageLayout L, Architecture Arch = DefaultArch>
class Lrn {
 public:
  using Info = TensorInfo<D, L>;
  using Options = LrnOptions;
  static constexpr const char* name = "lrn";

  static Shape output_shape(const Info& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Lrn(const Info& input, const Info& output, const Options& options = {})
      : signature_(name, validate(input, output, options), input, output),
        geometry_(detail::lrn_geometry(input.shape, L::axes, options)) {}

  std::size_t workspace_size(std::size_t threads = 1) const noexcept {
    return geometry_.work().workspace_size(threads);
  }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    detail::share_out(name, geometry_.work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
      auto target = detail::target_of<Arch>(output);
      if (geometry_.k < 1 || geometry_.beta < 0) target.lanes = detail::lanes_of<Arch>(output);  // There may be 0 / 0.
      detail::normalise_locally(detail::source_of<Arch>(input), target, {first, last}, geometry_,
                                reinterpret_cast<float*>(scratch));
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.rank("input", input.shape, 4);
    check.tensor("input", input);
    detail::check_lrn(check, options);
    return input.shape;
  }

  detail::Signature<Info> signature_;
  detail::LrnGeometry geometry_;
};

/// The one-call form. `params` are a quantised output's.
template <ImageLike T>
TensorOf<T> lrn(const T& input, const LrnOptions& options = {},
                const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = Lrn<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(input.shape(), params);
  return detail::run_once(Op(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
