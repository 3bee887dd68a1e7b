// Resize, and the Upsample that it replaced.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "lanewise/io/onnx/context.hpp"
#include "lanewise/spec/resize.hpp"

namespace lanewise::detail::onnx {

// How one axis is resized, from the extent `input` to the extent `output`. `scale` is the factor of enlargement, or 0
// to stand for output / input.
struct ResizedAxis {
  Dim input = 1, output = 1;
  float scale = 0;

  bool changes() const { return output != input || (scale != 0 && scale != 1); }
};

// Before opset 11 the coordinates are asymmetric, and the nearest pixel is the one towards the start when enlarging.
inline ResizeOptions resize_method(Context& c, bool shrinks) {
  using enum ResizeKind;
  constexpr ResizeKind kinds[] = {nearest, bilinear, bilinear, bicubic};
  ResizeOptions options{.kind = kinds[c.choice("mode", {"nearest", "linear", "bilinear", "cubic"})]};
  if (c.opset < 11) {
    options.coordinates = ResizeCoordinates::asymmetric;
    options.rounding = shrinks ? ResizeRounding::ceil : ResizeRounding::floor;
    return options;
  }
  using Mode = ResizeCoordinates;
  constexpr Mode modes[] = {Mode::half_pixel,         Mode::asymmetric,    Mode::half_pixel_symmetric,
                            Mode::pytorch_half_pixel, Mode::align_corners, Mode::tf_half_pixel_for_nn};
  options.coordinates = modes[c.choice("coordinate_transformation_mode",
                                       {"half_pixel", "asymmetric", "half_pixel_symmetric", "pytorch_half_pixel",
                                        "align_corners", "tf_half_pixel_for_nn"})];
  options.rounding = static_cast<ResizeRounding>(
      c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  options.cubic_coefficient = c.real("cubic_coeff_a", options.cubic_coefficient);
  options.exclude_outside = c.flag("exclude_outside") && options.kind != nearest;
  options.antialias = c.flag("antialias") && options.kind != nearest;
  // extrapolation_value and input 1, the region of interest, matter only to the unsupported mode tf_crop_and_resize.
  c.ignore({"extrapolation_value"});
  if (c.has(1)) c.input(1);
  return options;
}

inline std::vector<float> resize_scales(Context& c) {
  const std::size_t k = c.opset < 11 ? 1 : 2;
  if (c.opset >= 9) return c.has(k) && size_of(c.input(k)) != 0 ? c.reals_at(k, "scales") : std::vector<float>();
  const AttributeProto* const scales = c.attribute("scales");
  return scales != nullptr ? scales->reals : std::vector<float>();
}

inline std::vector<ResizedAxis> resized_axes(Context& c, const Value& x) {
  const std::vector<float> scales = resize_scales(c);
  const Dims sizes = c.has(3) && size_of(c.input(3)) != 0 ? bounded_extents(c.builder, c.dims_at(3, "sizes")) : Dims();
  const Integers axes = c.integers("axes", count_from(0, rank_of(x)));
  const std::size_t policy = c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  c.require(scales.empty() != sizes.empty() && scales.size() + sizes.size() == axes.size(),
            {"it has ", scales.size(), " scales and ", sizes.size(), " sizes; expected ", axes.size(), " of one"});
  c.supports(size_of(x) != 0, {"an empty input"});
  std::vector<ResizedAxis> all;
  for (const Dim& extent : x.dims()) all.push_back({extent, extent});
  float common = 0;
  for (std::size_t i = 0; policy != 0 && i < sizes.size() && c.ok(); ++i) {
    const auto real = [&](const Dim& extent) {
      return static_cast<float>(c.fixed(extent, "keep_aspect_ratio_policy and an extent"));
    };
    const float ratio = real(sizes[i]) / real(extent_of(x, c.axis(axes[i], x)));
    common = i == 0 ? ratio : policy == 1 ? std::min(common, ratio) : std::max(common, ratio);
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t at = c.axis(axes[i], x);
    if (!c.ok()) break;
    ResizedAxis& axis = all[at];
    axis.scale = sizes.empty() ? scales[i] : common;
    const float scaled = static_cast<float>(axis.input.most()) * axis.scale;
    if (!c.require(is_finite(scaled) && scaled >= 0 && scaled < 0x1p31F, {"a scale is ", axis.scale})) break;
    axis.output = sizes.empty() ? scaled_extent(axis.input, axis.scale) : policy == 0 ? sizes[i] : std::lround(scaled);
    c.positive(axis.output.most(), "an output extent");
  }
  return all;
}

inline Operation resize_operation(ResizeOptions options, const ResizedAxis& rows, const ResizedAxis& columns) {
  const auto scale = [](const ResizedAxis& axis) { return axis.scale == 0 ? 1 : axis.scale; };

  if (rows.scale != 0 || columns.scale != 0) options.scales = {scale(rows), scale(columns)};
  Operation resize = Operation::of<ResizeSpec>(options);
  resize.set("size", {rows.output, columns.output});
  return resize;
}

// Anything but the height and width of an image is resized one axis at a time.
inline Values lower_resize(Context& c) {
  c.narrow_input(0);
  Value x = c.input(0);
  const std::vector<ResizedAxis> axes = resized_axes(c, x);
  const auto shrinks = [](const ResizedAxis& axis) { return axis.scale != 0 && axis.scale < 1; };
  const ResizeOptions method = resize_method(c, false);
  const bool mixed = c.opset < 11 && std::ranges::any_of(axes, shrinks);
  if (!c.ok() || std::ranges::none_of(axes, &ResizedAxis::changes)) return {x};
  if (x.rank() == 4 && !axes[0].changes() && !axes[1].changes() && !mixed)
    return {add_planar(c.builder, resize_operation(method, axes[2], axes[3]), {x})};
  for (std::size_t at = 0; at < axes.size() && c.ok(); ++at) {
    if (!axes[at].changes()) continue;
    Dims extents = x.dims();
    x = c.reshape(x, {extents.product(0, at), extents[at], 1, extents.product(at + 1, extents.rank())});
    extents[at] = axes[at].output;
    x = c.builder.add(resize_operation(resize_method(c, shrinks(axes[at])), axes[at], {}), {x},
                      {.layout = NHWC::name})[0];
    x = c.builder.add(with_option(c.builder, Operation::of<ReshapeSpec>(), "shape", extents), {x},
                      {.to_layout = Plain::name})[0];
  }
  return {x};
}

inline constexpr Rule resize_rules[] = {{"Resize", lower_resize}, {"Upsample", lower_resize}};

}  // namespace lanewise::detail::onnx
