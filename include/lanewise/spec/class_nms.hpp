// The options, checks and output shapes of non-maximum suppression within each class of each image.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct ClassNmsOptions {
  std::size_t max_per_class = ~std::size_t{0};  ///< Caps the input `limit`, and so the size of the outputs.
  bool centred = false;  ///< A box is its centre and then its size, rather than two opposite corners.
  /// If positive, each kept box multiplies the scores of the remaining boxes by exp(-IoU^2 / (2 * soft_sigma)).
  float soft_sigma = 0;
  bool inclusive = false;  ///< An IoU that equals the threshold drops a box too, as in TFLite. In ONNX it does not.
};

/// The inputs are:
///
///   boxes            F32 [batch, n, 4]
///   scores           F32 [batch, classes, n]
///   limit            I64, one element: the most boxes to keep for each class
///   iou_threshold    F32, one element: a box that overlaps a kept one by more than this is dropped
///   score_threshold  F32, one element: a kept box's score is above this. Minus infinity passes any score but NaN.
///
/// The outputs have batch * classes * min(n, max_per_class) rows, and those past the count are 0:
///
///   indices  I64 [rows, 3]  the batch, class and box, in order of batch, then class, then selection
///   scores   F32 [rows]
///   count    I64 [1]
struct ClassNmsSpec {
  using Options = ClassNmsOptions;
  static constexpr const char* name = "class_nms";
  static constexpr Traits traits{
      .inputs = {5}, .input_names = {"boxes", "scores", "limit", "iou_threshold"}, .data = 0};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
    const Description boxes = inputs[0], scores = inputs[1];
    check.not_negative("soft_sigma", options.soft_sigma);
    detail::check_dtype<F32>(check, "boxes", boxes);
    detail::check_dtype<F32>(check, "scores", scores);
    check_scalar<I64>(check, "limit", inputs[2]);
    check_scalar<F32>(check, "iou_threshold", inputs[3]);
    check_scalar<F32>(check, "score_threshold", inputs[4]);
    if (!check.rank("boxes", boxes.shape, 3) || !check.rank("scores", scores.shape, 3)) return;
    const std::size_t batch = boxes.shape[0], classes = scores.shape[1], n = boxes.shape[1];
    check.shape("boxes", boxes.shape, {batch, n, 4});
    check.shape("scores", scores.shape, {batch, classes, n});
    if (!check.that(n <= most, {"there are ", n, " boxes; expected at most ", most})) return;
    const std::size_t rows = batch * classes * std::min(n, options.max_per_class);
    if (!check.addressable("indices", {rows, 3})) return;
    outputs.add(TensorInfo<I64>({rows, 3}), OutputParams::usual, "indices");
    outputs.add(TensorInfo<F32>({rows}), OutputParams::usual, "output scores");
    outputs.add(TensorInfo<I64>({1}), OutputParams::usual, "count");
  }

  static void fields(auto& options, auto visit) {
    visit("max_per_class", options.max_per_class);
    visit("centred", options.centred);
    visit("soft_sigma", options.soft_sigma);
    visit("inclusive", options.inclusive);
  }

 private:
  template <DataType D>
  static void check_scalar(Checker& check, const char* what, const Description& info) {
    detail::check_dtype<D>(check, what, info);
    detail::check_one_element(check, what, info);
  }
};

}  // namespace lanewise
