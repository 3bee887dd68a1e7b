// Detection post-processing, as in TFLite: from a single-shot detector's raw outputs to a short list of boxes.
#pragma once

#include <cstddef>

#include "lanewise/kernels/detection/detection.hpp"
#include "lanewise/spec/detection.hpp"

namespace lanewise::inline LANEWISE_ISA {

/// Decodes boxes against anchors and suppresses overlaps. The dtype of each input is a run-time value, so that one
/// instance serves every combination. Unused rows of the outputs are 0. It cannot run in place.
template <Architecture Arch = DefaultArch>
class DetectionPostProcess {
 public:
  using Options = DetectionOptions;
  static constexpr const char* name = "detection_post_process";

  /// The descriptions of the four outputs.
  static DetectionOutputInfos output_infos(const DetectionInputInfos& inputs, const Options& options = {}) {
    detail::Checker check(name);
    detail::check_detection(check, inputs, options);
    return check.or_raise(detail::detection_outputs(options));
  }

  static Status validate(const DetectionInputInfos& inputs, const DetectionOutputInfos& outputs,
                         const Options& options = {}) noexcept {
    detail::Checker check(name);
    detail::check_detection(check, inputs, options);
    const DetectionOutputInfos expected = detail::detection_outputs(options);
    check.shape("output boxes", outputs.boxes.shape, expected.boxes.shape);
    check.shape("output classes", outputs.classes.shape, expected.classes.shape);
    check.shape("output scores", outputs.scores.shape, expected.scores.shape);
    check.shape("output count", outputs.count.shape, expected.count.shape);
    return check.status();
  }

  /// The one check that `run` makes on values, for anchors that come from a file: no size may be negative.
  static Status validate_anchors(const AnyView& anchors) noexcept {
    detail::Checker check(name);
    const std::size_t columns = detail::check_table(check, "anchors", anchors.info()).columns;
    check.that(columns == 4, {"anchors shape is ", anchors.stored.shape, "; expected 4 columns"});
    if (detail::check_data(check, "anchors", anchors.stored)) {
      check.that(!detail::has_negative_size<Arch>(anchors), {"an anchor has a negative size; expected 0 or more"});
    }
    return check.status();
  }

  DetectionPostProcess(const DetectionInputInfos& inputs, const DetectionOutputInfos& outputs,
                       const Options& options = {})
      : signature_(name, validate(inputs, outputs, options), inputs, outputs),
        detector_(inputs.scores, score_size(inputs.scores.shape()), options) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return detector_.workspace_size(); }

  /// Returns a typed reading of the outputs.
  DetectionList run(const DetectionInputs& inputs, const DetectionOutputs& outputs, const Context& context = {}) const {
    const detail::Footprint buffers[] = {
        detail::check_view(name, "encodings", inputs.encodings, signature_.input.encodings),
        detail::check_view(name, "scores", inputs.scores, signature_.input.scores),
        detail::check_view(name, "anchors", inputs.anchors, signature_.input.anchors),
        detail::check_view(name, "output boxes", outputs.boxes, signature_.output.boxes),
        detail::check_view(name, "output classes", outputs.classes, signature_.output.classes),
        detail::check_view(name, "output scores", outputs.scores, signature_.output.scores),
        detail::check_view(name, "output count", outputs.count, signature_.output.count)};
    for (std::size_t i = 3; i < std::size(buffers); ++i) {
      for (std::size_t j = 0; j < i; ++j) detail::check_apart(name, buffers[j], buffers[i], detail::InPlace::refused);
    }
    detail::raise_unless(validate_anchors(inputs.anchors));
    detector_.run(name, inputs, outputs, context);
    return {outputs, detector_.options()};
  }

 private:
  static detail::TableSize score_size(const Shape& shape) { return {shape[shape.rank() - 2], shape[shape.rank() - 1]}; }

  detail::Signature<DetectionInputInfos, DetectionOutputInfos> signature_;
  detail::Detector<Arch> detector_;
};

/// The four outputs, which `list()` reads as boxes, classes and scores.
template <Architecture Arch = DefaultArch>
Detections detection_post_process(const AnyView& encodings, const AnyView& scores, const AnyView& anchors,
                                  const DetectionOptions& options) {
  const DetectionInputInfos inputs{encodings.info(), scores.info(), anchors.info()};
  const DetectionOutputInfos infos = DetectionPostProcess<Arch>::output_infos(inputs, options);
  const DetectionPostProcess<Arch> plan(inputs, infos, options);
  using Floats = Tensor<F32>;
  Detections result{{Floats(infos.boxes), Floats(infos.classes), Floats(infos.scores), Floats(infos.count)}, options};
  detail::Buffer<std::byte> workspace(plan.workspace_size());
  plan.run({encodings, scores, anchors}, {result.boxes, result.classes, result.scores, result.count},
           {.workspace = {workspace.data(), workspace.size()}});
  return result;
}

}  // namespace lanewise::inline LANEWISE_ISA
