// Layout policies: which axis of a shape is which.
#pragma once

#include <concepts>
#include <cstddef>

#include "lanewise/core/shape.hpp"

namespace lanewise {

/// The position of each axis of an image tensor in its shape.
struct ImageAxes {
  std::size_t batch, channels, height, width;
  friend constexpr bool operator==(const ImageAxes&, const ImageAxes&) = default;
};

/// The layout of a tensor that is not an image. Its axes are known only by their positions.
struct Plain {
  static constexpr const char* name = "Plain";
};

/// One plane for each channel, as in PyTorch and ONNX.
struct NCHW {
  static constexpr const char* name = "NCHW";
  static constexpr ImageAxes axes{.batch = 0, .channels = 1, .height = 2, .width = 3};
};

/// The channels of a pixel side by side, as in TFLite and camera frames.
struct NHWC {
  static constexpr const char* name = "NHWC";
  static constexpr ImageAxes axes{.batch = 0, .channels = 3, .height = 1, .width = 2};
};

template <class L>
concept ImageLayout = std::same_as<L, NCHW> || std::same_as<L, NHWC>;

template <class L>
concept Layout = ImageLayout<L> || std::same_as<L, Plain>;

/// The extents of an image tensor by name.
struct ImageExtents {
  std::size_t batch = 1, channels = 1, height = 1, width = 1;
};

namespace detail {

constexpr ImageExtents image_extents(const Shape& shape, ImageAxes axes) {
  return {shape[axes.batch], shape[axes.channels], shape[axes.height], shape[axes.width]};
}

constexpr Shape image_shape(const ImageExtents& image, ImageAxes axes) {
  Shape shape{0, 0, 0, 0};
  shape[axes.batch] = image.batch;
  shape[axes.channels] = image.channels;
  shape[axes.height] = image.height;
  shape[axes.width] = image.width;
  return shape;
}

// Either layout as [planes, height, width, depth], so that one loop serves both:
// NHWC is N planes of depth C, and NCHW is N * C planes of depth 1.
struct Planes {
  std::size_t count = 1, height = 1, width = 1, depth = 1;
};

constexpr Planes planes_of(const Shape& shape, ImageAxes axes) {
  return {product(shape, 0, axes.height), shape[axes.height], shape[axes.width], product(shape, axes.width + 1, 4)};
}

}  // namespace detail

/// The named extents of a rank-4 shape in layout L.
template <ImageLayout L>
constexpr ImageExtents image_extents(const Shape& shape) {
  if (shape.rank() != 4) detail::raise("image_extents", {"shape ", shape, " has rank ", shape.rank(), "; expected 4"});
  return detail::image_extents(shape, L::axes);
}

/// The shape of these extents in layout L, for code that is written once for both layouts.
template <ImageLayout L>
constexpr Shape image_shape(const ImageExtents& image) {
  return detail::image_shape(image, L::axes);
}

}  // namespace lanewise
