// The options, checks and output shapes of non-maximum suppression.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/spec/boxes.hpp"

namespace lanewise {

struct NmsOptions {
  int max_detections = 100;
  float score_threshold = -detail::unbounded;  ///< Lower scores are dropped, and so is NaN.
  float iou_threshold = 0.5F;                  ///< A box that overlaps a better one by more than this is dropped.
};

/// The outputs are the indices of the kept boxes, and the number of boxes kept.
struct NmsSpec {
  using Options = NmsOptions;
  static constexpr const char* name = "nms";
  static constexpr Traits traits{.inputs = {2}, .input_names = {"boxes", "scores"}, .data = 0};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const AnyInfo boxes = detail::any_info(inputs[0]), scores = detail::any_info(inputs[1]);
    detail::check_suppression(check, options.max_detections, options.score_threshold, options.iou_threshold);
    const detail::TableSize size = detail::check_table(check, "boxes", boxes);
    check.that(size.columns == 4, {"boxes shape is ", boxes.shape(), "; expected 4 columns"});
    detail::check_weights(check, "scores", scores.stored, 0);
    const Shape& shape = scores.shape();
    check.that(
        shape.rank() > 0 && shape[shape.rank() - 1] == size.rows && detail::product(shape, 0, shape.rank() - 1) == 1,
        {"scores shape is ", shape, "; expected [", size.rows, "]"});
    detail::check_candidates(check, size.rows, 1);
    outputs.add(TensorInfo<I32>({std::min(size.rows, detail::to_size(options.max_detections))}));
    outputs.add(TensorInfo<I32>({1}));
  }

  static void fields(auto& options, auto visit) {
    visit("max_detections", options.max_detections);
    visit("score_threshold", options.score_threshold);
    visit("iou_threshold", options.iou_threshold);
  }
};

}  // namespace lanewise
