// The options, checks and output shapes of resizing.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "lanewise/spec/spec.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise {

enum class ResizeKind : std::uint8_t { bilinear, nearest, bicubic };

/// Where output pixel `o` lies in the input. These are ONNX's modes; `scale` is output / input unless it is given.
enum class ResizeCoordinates : std::uint8_t {
  from_flags,            ///< As `align_corners` and `half_pixel_centers` say, with TFLite's rounding.
  asymmetric,            ///< o / scale
  half_pixel,            ///< (o + 0.5) / scale - 0.5
  half_pixel_symmetric,  ///< half_pixel, moved so that the centres of the input and output coincide.
  pytorch_half_pixel,    ///< half_pixel, but 0 if the output has one pixel.
  align_corners,         ///< o * (input - 1) / (output - 1), or 0 if the output has one pixel.
  tf_half_pixel_for_nn,  ///< (o + 0.5) / scale
};

/// Which pixel is the nearest to a position.
enum class ResizeRounding : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

constexpr EnumNames names_of(ResizeKind) { return {"ResizeKind", "bilinear nearest bicubic"}; }
constexpr EnumNames names_of(ResizeCoordinates) {
  return {"ResizeCoordinates",
          "from_flags asymmetric half_pixel half_pixel_symmetric pytorch_half_pixel align_corners "
          "tf_half_pixel_for_nn"};
}
constexpr EnumNames names_of(ResizeRounding) {
  return {"ResizeRounding", "round_prefer_floor round_prefer_ceil floor ceil"};
}

/// By default output pixel `o` is at `o * input / output`: TFLite's default, and PyTorch's "nearest".
struct ResizeOptions {
  ResizeKind kind = ResizeKind::bilinear;
  Size2d size{};               ///< The output's height and width.
  bool align_corners = false;  ///< The first and last pixels of the input and output coincide.
  /// The outer edges of the input and output coincide, as in PyTorch's "bilinear" and "nearest-exact".
  bool half_pixel_centers = false;
  /// An alternative to setting `align_corners` or `half_pixel_centers`.
  ResizeCoordinates coordinates = ResizeCoordinates::from_flags;
  /// The rounding for the kind `nearest`. Changing it needs a `coordinates` other than `from_flags`.
  ResizeRounding rounding = ResizeRounding::round_prefer_floor;
  /// The scales of the height and width, used in place of output / input. If `size` is left at its default, the output
  /// size is floor(input * scale). Setting the scales needs a `coordinates` other than `from_flags`.
  std::array<float, 2> scales{};
  /// The coefficient `a` of Keys's cubic filter. Pillow uses -0.5, as does PyTorch when it antialiases.
  float cubic_coefficient = -0.75F;
  bool exclude_outside = false;  ///< Taps outside the image are dropped, rather than repeating the image's edge.
  bool antialias = false;        ///< Shrinking widens the filter by 1 / scale. Not for `nearest`.
};

namespace detail {

inline bool has_scales(const ResizeOptions& options) {
  return (magnitude_bits(options.scales[0]) | magnitude_bits(options.scales[1])) != 0;
}

// Cubic and antialiased resizing need a table of taps. The other kinds have at most two taps along each axis, and use a
// faster kernel.
inline bool needs_filter(const ResizeOptions& options) {
  return options.kind == ResizeKind::bicubic || options.antialias;
}

inline bool check_resize_options(Checker& check, const ResizeOptions& options) {
  check.choice("kind", options.kind, ResizeKind::bicubic);
  check.choice("coordinates", options.coordinates, ResizeCoordinates::tf_half_pixel_for_nn);
  check.choice("rounding", options.rounding, ResizeRounding::ceil);
  check.that(!options.align_corners || !options.half_pixel_centers,
             {"align_corners and half_pixel_centers are both set; expected at most one"});
  if (options.coordinates == ResizeCoordinates::from_flags) {
    check.that(options.rounding == ResizeRounding::round_prefer_floor && !has_scales(options),
               {"rounding or scales is set, and coordinates is from_flags; expected another mode"});
  } else {
    check.that(!options.align_corners && !options.half_pixel_centers,
               {"coordinates is set, and so is align_corners or half_pixel_centers; expected one or the other"});
  }
  if (has_scales(options)) {
    check.positive("height scale", options.scales[0]);
    check.positive("width scale", options.scales[1]);
  }
  check.that(!options.antialias || options.kind != ResizeKind::nearest,
             {"antialias is set, and kind is nearest; expected bilinear or bicubic"});
  return check.finite("cubic_coefficient", options.cubic_coefficient);
}

// The output's extent along axis 0, the height, or 1, the width.
inline std::size_t resized_extent(Checker& check, std::size_t input, std::size_t axis, const ResizeOptions& options) {
  constexpr long long most = 1 << 23;  // Up to this extent, a float holds every pixel's centre, i + 0.5, exactly.
  const char* const name = axis == 0 ? "height" : "width";
  if (!check.that(input >= 1 && input <= most, {"input ", name, " is ", input, "; expected 1 to ", most})) return 0;
  long long extent = axis == 0 ? options.size.height : options.size.width;
  if (has_scales(options)) {
    // The product is rounded to float32, so that 10 pixels at a scale of 0.7 give 7 rather than 6.
    const float scaled = static_cast<float>(input) * std::min(options.scales[axis], 0x1p24F);
    const auto whole = static_cast<long long>(scaled);
    if (options.size == Size2d{}) extent = whole;
    check.that(extent == whole || extent == whole + 1,
               {"size ", name, " is ", extent, "; expected the scaled input's ", scaled, ", rounded either way"});
    check.that(scaled >= 0.5F, {"the scaled input's ", name, " is ", scaled, "; expected at least a pixel"});
  }
  check.that(extent >= 1 && extent <= most, {"size ", name, " is ", extent, "; expected 1 to ", most});
  return static_cast<std::size_t>(extent);
}

}  // namespace detail

struct ResizeSpec {
  using Options = ResizeOptions;
  static constexpr const char* name = "resize";
  static constexpr Traits traits{.axes = AxisRule::image};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    if (!check.image("input", x) || !detail::check_resize_options(check, options)) return;
    Shape shape = x.shape;
    shape[x.axes().height] = detail::resized_extent(check, shape[x.axes().height], 0, options);
    shape[x.axes().width] = detail::resized_extent(check, shape[x.axes().width], 1, options);
    outputs.add(x.with_shape(shape));
  }

  static void narrow(const Description& /*input*/, const Options& options, auto& form) {
    if (!detail::needs_filter(options)) form.only(options.kind);
  }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("size", options.size);
    visit("align_corners", options.align_corners);
    visit("half_pixel_centers", options.half_pixel_centers);
    visit("coordinates", options.coordinates);
    visit("rounding", options.rounding);
    visit("scales", options.scales);
    visit("cubic_coefficient", options.cubic_coefficient);
    visit("exclude_outside", options.exclude_outside);
    visit("antialias", options.antialias);
  }
};

}  // namespace lanewise
