// Bounding boxes.
#pragma once

namespace lanewise {

/// The corners of a box, in the order of a tensor's row.
struct BoundingBox {
  float ymin = 0, xmin = 0, ymax = 0, xmax = 0;
  friend constexpr bool operator==(const BoundingBox&, const BoundingBox&) = default;
};

/// The divisors that decoding applies to an encoded box: `y` and `x` to the offsets of its centre, and `height` and
/// `width` to the logarithms of its size. The defaults are those of TensorFlow's SSD models.
struct BoxScales {
  float y = 10, x = 10, height = 5, width = 5;
};

}  // namespace lanewise
