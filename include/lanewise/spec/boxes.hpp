// The checks that the operators on bounding boxes share.
#pragma once

#include <cstddef>

#include "lanewise/core/any_view.hpp"
#include "lanewise/core/boxes.hpp"
#include "lanewise/spec/spec.hpp"

namespace lanewise::detail {

struct TableSize {
  std::size_t rows = 0, columns = 0;
};

// Checks that a tensor is a valid matrix, apart from leading extents of 1, and returns its last two extents.
inline TableSize check_table(Checker& check, const char* name, const AnyInfo& info) {
  const Shape& shape = info.shape();
  check_weights(check, name, info.stored, 0);
  if (!check.that(shape.rank() >= 2, {name, " shape ", shape, " has rank ", shape.rank(), "; expected at least 2"}))
    return {};
  check.that(product(shape, 0, shape.rank() - 2) == 1, {name, " shape is ", shape, "; expected a batch of 1"});
  return {shape[shape.rank() - 2], shape[shape.rank() - 1]};
}

// Checks the encodings, anchors and scales, and returns the rows and columns of the encodings.
inline TableSize check_encodings(Checker& check, const AnyInfo& encodings, const AnyInfo& anchors,
                                 const BoxScales& scales) {
  const TableSize size = check_table(check, "encodings", encodings), other = check_table(check, "anchors", anchors);
  check.that(size.columns >= 4, {"encodings shape is ", encodings.shape(), "; expected at least 4 columns"});
  check.that(other.rows == size.rows && other.columns == 4,
             {"anchors shape is ", anchors.shape(), "; expected ", size.rows, " rows of 4"});
  check.positive("scales.y", scales.y);
  check.positive("scales.x", scales.x);
  check.positive("scales.height", scales.height);
  check.positive("scales.width", scales.width);
  return size;
}

inline void check_suppression(Checker& check, int max_detections, const float& score_threshold,
                              const float& iou_threshold) {
  check.at_least("max_detections", max_detections, 1);
  check.that(!is_nan(score_threshold), {"score_threshold is NaN; expected a number"});
  check.that(is_finite(iou_threshold) && iou_threshold > 0 && iou_threshold <= 1,
             {"iou_threshold is ", iou_threshold, "; expected above 0 and at most 1"});
}

// Checks that one 32-bit number can identify both the anchor and the class of a candidate box.
inline void check_candidates(Checker& check, std::size_t anchors, std::size_t classes) {
  check.that(saturating_product(anchors, classes + 1) <= 0xffffffffU - 1,
             {"there are ", anchors, " boxes of ", classes, " classes; expected boxes * (classes + 1) below 2^32 - 1"});
}

}  // namespace lanewise::detail

namespace lanewise {

void fields_of(const BoxScales& scales, auto visit) {
  visit("y", scales.y);
  visit("x", scales.x);
  visit("height", scales.height);
  visit("width", scales.width);
}

}  // namespace lanewise
