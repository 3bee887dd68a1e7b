// Local contrast normalisation.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <limits>
#include <memory_resource>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/copy/staging.hpp"
#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/kernels/normalisation/lcn.hpp"
#include "lanewise/spec/norm_region.hpp"

namespace lanewise {

struct LcnOptions {
  /// The window is `size` by `size` pixels of all channels, or of one.
  NormRegion region = NormRegion::across_channels;
  int size = 9;
  float sigma = 2;          ///< Of the Gaussian weights, in pixels.
  float threshold = 1e-4F;  ///< The least divisor.
};

namespace detail {

inline void check_lcn(Checker& check, const LcnOptions& options) {
  check_region(check, options.region, options.size);
  check.positive("sigma", options.sigma);
  check.positive("threshold", options.threshold);
}

// The threshold in steps of the input, kept where its reciprocal is finite.
inline float threshold_in_steps(float threshold, float step) {
  return std::max(to_finite_float(static_cast<double>(threshold) / static_cast<double>(step)),
                  std::numeric_limits<float>::min());
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// y = v / max(d, the image's mean d, threshold), where v is x less its Gaussian-weighted local mean, and d is the
/// local root mean square of v. It may run in place.
template <DataType D, ImageLayout L, Architecture Arch = DefaultArch>
class Lcn {
 public:
  using Info = TensorInfo<D, L>;
  using Options = LcnOptions;
  static constexpr const char* name = "lcn";

  static Shape output_shape(const Info& input, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  Lcn(const Info& input, const Info& output, const Options& options = {}, std::pmr::memory_resource* memory = nullptr)
      : signature_(name, validate(input, output, options), input, output),
        image_(input.shape.elements() == 0 ? ImageExtents{0, 1, 1, 1} : detail::image_extents(input.shape, L::axes)),
        across_(options.region == NormRegion::across_channels),
        blocks_{image_.channels, across_  ? image_.channels
                                 : planar ? 1
                                          : std::min(image_.channels, detail::lane_count<Arch>)},
        normalise_(image_.height, image_.width, detail::to_size(options.size / 2), options.sigma,
                   detail::threshold_in_steps(options.threshold, detail::affine_of<D>(input.params).scale), memory) {}

  std::size_t workspace_size(std::size_t threads = 1) const noexcept { return work().workspace_size(threads); }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::allowed);
    detail::share_out(name, work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
      for (std::size_t unit = first; unit < last; ++unit)
        run_block(input, output, unit / blocks_.count(), blocks_[unit % blocks_.count()],
                  reinterpret_cast<float*>(scratch));
    });
  }

 private:
  friend struct detail::Inference;

  static constexpr bool planar = std::same_as<L, NCHW>;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.rank("input", input.shape, 4);
    check.tensor("input", input);
    detail::check_lcn(check, options);
    return input.shape;
  }

  // A unit is a block of one image's channels.
  detail::Work work() const {
    return {image_.batch * blocks_.count(),
            detail::saturating_product(normalise_.pixels(), 4 * blocks_.chunk + normalise_.taps()),
            detail::saturating_product(normalise_.scratch_floats(blocks_.chunk), sizeof(float))};
  }

  void run_block(const ConstView<D, L>& input, const View<D, L>& output, std::size_t image, detail::Interval block,
                 float* scratch) const {
    const std::size_t pixels = normalise_.pixels(), pitch = normalise_.pitch(), channels = image_.channels;
    const std::size_t count = block.size(), start = image * channels * pixels + block.first * (planar ? pixels : 1);
    const auto widen = detail::to_steps(detail::lanes_of<Arch>(input));
    const auto narrow = detail::from_reals(detail::lanes_of<Arch>(output));
    float* const planes = normalise_.planes(scratch);
    if constexpr (planar) detail::copy_rows(widen, input.data() + start, planes, {count, pixels, pixels, pitch});
    else detail::transpose_rows(widen, input.data() + start, planes, {pixels, count, channels, pitch});
    const std::size_t together = across_ ? count : 1;
    for (std::size_t first = 0; first < count; first += together) normalise_(scratch, first, together);
    if constexpr (planar) detail::copy_rows(narrow, planes, output.data() + start, {count, pixels, pitch, pixels});
    else detail::transpose_rows(narrow, planes, output.data() + start, {count, pixels, pitch, channels});
  }

  detail::Signature<Info> signature_;
  ImageExtents image_;
  bool across_;
  detail::Chunks blocks_;
  detail::ContrastNormaliser<Arch> normalise_;
};

/// The one-call form. `params` are a quantised output's.
template <ImageLike T>
TensorOf<T> lcn(const T& input, const LcnOptions& options = {},
                const detail::ParamsOf<T>& params = detail::unstated_params<typename T::Dtype>()) {
  using Op = Lcn<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(input.shape(), params);
  return detail::run_once(Op(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
