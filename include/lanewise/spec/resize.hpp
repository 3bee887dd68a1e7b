// What resizing is.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/spec/spec.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise {

enum class ResizeKind : std::uint8_t { bilinear, nearest };

constexpr EnumNames names_of(ResizeKind) { return {"ResizeKind", "bilinear nearest"}; }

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

}  // namespace detail

struct ResizeSpec {
  using Options = ResizeOptions;
  static constexpr const char* name = "resize";
  static constexpr Traits traits{.axes = AxisRule::image};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    if (check.image("input", x)) outputs.add(x.with_shape(detail::resized_shape(check, x.shape, x.axes(), options)));
  }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("size", options.size);
    visit("align_corners", options.align_corners);
    visit("half_pixel_centers", options.half_pixel_centers);
  }
};

}  // namespace lanewise
