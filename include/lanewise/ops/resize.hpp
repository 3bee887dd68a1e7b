// Bilinear and nearest-neighbour resizing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>

#include "lanewise/core/one_call.hpp"
#include "lanewise/core/quantisation.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/copy/strided_copy.hpp"
#include "lanewise/kernels/resize/resize.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise {

enum class ResizeKind : std::uint8_t { bilinear, nearest };

/// With neither flag, output pixel `o` is at `o * input / output`: TFLite's default, and PyTorch's "nearest".
struct ResizeOptions {
  ResizeKind kind = ResizeKind::bilinear;
  Size2d size{};                    ///< The output's height and width.
  bool align_corners = false;       ///< The first and last pixels of the input and output coincide.
  bool half_pixel_centers = false;  ///< Their outer edges do: PyTorch's "bilinear" and "nearest-exact".
};

namespace detail {

inline Shape resized_shape(Checker& check, const Shape& input, ImageAxes axes, const ResizeOptions& options) {
  constexpr long long most = 1 << 23;  // Floats can hold every pixel's centre.
  const auto check_extent = [&](const char* name, long long extent) {
    check.that(extent >= 1 && extent <= most, {name, " is ", extent, "; expected 1 to ", most});
  };
  check.choice("kind", options.kind, ResizeKind::nearest);
  check.that(!options.align_corners || !options.half_pixel_centers,
             {"align_corners and half_pixel_centers are both set; expected at most one"});
  check_extent("input height", static_cast<long long>(input[axes.height]));
  check_extent("input width", static_cast<long long>(input[axes.width]));
  check_extent("size height", options.size.height);
  check_extent("size width", options.size.width);
  if (!check) return {};
  Shape shape = input;
  shape[axes.height] = to_size(options.size.height);
  shape[axes.width] = to_size(options.size.width);
  return shape;
}

// Where output pixel `o` of one axis comes from.
inline Sample sample_at(std::size_t o, std::size_t input, std::size_t output, const ResizeOptions& options) {
  const bool corners = options.align_corners && output > 1, centres = options.half_pixel_centers;
  const std::uint64_t from = corners ? input - 1 : input, to = corners ? output - 1 : output;
  if (options.kind == ResizeKind::nearest) {
    // In float32, as TFLite and PyTorch do it, since rounding decides which pixel an exact boundary belongs to.
    const float scale = exact_quotient(static_cast<float>(from), static_cast<float>(to));
    const volatile float position = (static_cast<float>(o) + (centres ? 0.5F : 0.0F)) * scale;
    const std::size_t pixel = std::min(static_cast<std::size_t>(position + (corners ? 0.5 : 0.0)), input - 1);
    return {{pixel, pixel}, {1, 0}};
  }
  // The position is an exact fraction.
  const std::uint64_t denominator = 2 * to;
  const std::uint64_t numerator = centres ? std::max((2 * o + 1) * from, to) - to : 2 * o * from;
  const auto pixel = static_cast<std::size_t>(numerator / denominator);
  const std::uint64_t rest = numerator % denominator;
  // Two halves of one pixel, since a weight of 0 would turn an infinity into NaN.
  if (rest == 0 || pixel + 1 == input) return {{pixel, pixel}, {0.5F, 0.5F}};
  const auto share = [&](std::uint64_t part) {
    return static_cast<float>(static_cast<double>(part) / static_cast<double>(denominator));
  };
  return {{pixel, pixel + 1}, {share(denominator - rest), share(rest)}};
}

inline Buffer<Sample> sample_axis(std::size_t input, int output, const ResizeOptions& options,
                                  std::pmr::memory_resource* memory) {
  Buffer<Sample> samples(to_size(output), memory);
  for (std::size_t o = 0; o < samples.size(); ++o) samples[o] = sample_at(o, input, samples.size(), options);
  return samples;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// Each channel at another height and width, with no antialiasing. It cannot run in place.
template <DataType D, ImageLayout L, Architecture Arch = DefaultArch>
class Resize {
 public:
  using Info = TensorInfo<D, L>;
  using Options = ResizeOptions;
  static constexpr const char* name = "resize";

  static Shape output_shape(const Info& input, const Options& options) {
    detail::Checker check(name);
    return check.or_raise(infer(check, input, options));
  }

  static Status validate(const Info& input, const Info& output, const Options& options) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, input, options));
    return check.status();
  }

  /// The plan's tables of positions come from `memory`.
  Resize(const Info& input, const Info& output, const Options& options, std::pmr::memory_resource* memory = nullptr)
      : signature_(name, validate(input, output, options), input, output),
        kind_(options.kind),
        geometry_(detail::planes_of(input.shape, L::axes),
                  detail::sample_axis(input.shape[L::axes.height], options.size.height, options, memory),
                  detail::sample_axis(input.shape[L::axes.width], options.size.width, options, memory),
                  detail::lane_count<Arch>, memory) {}

  std::size_t workspace_size(std::size_t threads = 1) const noexcept { return work().workspace_size(threads); }

  void run(const ConstView<D, L>& input, const View<D, L>& output, const Context& context = {}) const {
    signature_.check(input, output, detail::InPlace::refused);
    detail::share_out(name, work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
      if (copies_pixels()) {
        return detail::with_recoder<Arch, D, D>(input.params(), output.params(), [&](auto recoder) {
          detail::copy_pixels(recoder, input.data(), output.data(), {first, last}, geometry_);
        });
      }
      const auto source = detail::source_of<Arch>(input);
      const auto target = detail::target_of<Arch>(output);
      auto* const row = reinterpret_cast<float*>(scratch);
      if (kind_ == ResizeKind::nearest) detail::resample<1>(source, target, {first, last}, geometry_, row);
      else detail::resample<2>(source, target, {first, last}, geometry_, row);
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const Info& input, const Options& options) {
    check.rank("input", input.shape, 4);
    return check.tensor("input", input) ? detail::resized_shape(check, input.shape, L::axes, options) : Shape{};
  }

  bool copies_pixels() const { return kind_ == ResizeKind::nearest && geometry_.deep; }
  detail::Work work() const { return geometry_.work(!copies_pixels()); }

  detail::Signature<Info> signature_;
  ResizeKind kind_;
  detail::ResizeGeometry geometry_;
};

/// Unless `params` is given, the output keeps the input's.
template <ImageLike T>
TensorOf<T> resize(const T& input, const ResizeOptions& options,
                   const std::optional<detail::ParamsOf<T>>& params = {}) {
  using Op = Resize<typename T::Dtype, typename T::Layout>;
  const typename Op::Info output(Op::output_shape(input.info(), options), params.value_or(input.params()));
  return detail::run_once(Op(input.info(), output, options), output, input);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
