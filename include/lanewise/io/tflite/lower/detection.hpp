// The custom operator TFLite_Detection_PostProcess, whose options are a FlexBuffers map.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lanewise/io/tflite/attributes.hpp"
#include "lanewise/io/tflite/call.hpp"
#include "lanewise/spec/detection.hpp"

namespace lanewise::detail::tflite {

inline void set_detection_option(Call& m, DetectionOptions& options, const std::string& key, double value) {
  const auto whole = [&] { return static_cast<int>(std::clamp(value, -1.0, 2147483647.0)); };
  const float real = to_finite_float(value);
  if (!m.require(!is_nan(real), {key, " is NaN"})) return;
  if (key == "max_detections") options.max_detections = whole();
  else if (key == "max_classes_per_detection") options.max_classes_per_detection = whole();
  else if (key == "detections_per_class") options.detections_per_class = whole();
  else if (key == "num_classes") options.num_classes = whole();
  else if (key == "use_regular_nms") options.use_regular_nms = value != 0;
  else if (key == "nms_score_threshold") options.score_threshold = real;
  else if (key == "nms_iou_threshold") options.iou_threshold = real;
  else if (key == "y_scale") options.scales.y = real;
  else if (key == "x_scale") options.scales.x = real;
  else if (key == "h_scale") options.scales.height = real;
  else if (key == "w_scale") options.scales.width = real;
  else m.supports(false, {"option ", key});
}

// Options that have no default in TFLite start as 0, so that validation names any that the file leaves out.
inline DetectionOptions detection_options(Call& m) {
  DetectionOptions options{.num_classes = 0,
                           .max_detections = 0,
                           .max_classes_per_detection = 0,
                           .iou_threshold = 0,
                           .scales = {0, 0, 0, 0}};
  const std::optional<Attributes> attributes = attributes_of(m, m.op);
  m.require(attributes.has_value(), {"its options are not a FlexBuffers map"});
  for (const auto& [key, value] : attributes.value_or(Attributes())) {
    if (key.starts_with('_')) continue;  // The converter adds such keys for its own use, as with _output_quantized.
    const auto* const integers = std::get_if<Integers>(&value);
    const auto* const reals = std::get_if<std::vector<float>>(&value);
    if (integers != nullptr && integers->size() == 1)
      set_detection_option(m, options, key, static_cast<double>(integers->front()));
    else if (reals != nullptr && reals->size() == 1)
      set_detection_option(m, options, key, static_cast<double>(reals->front()));
    else m.require(false, {"option ", key, " is not a number"});
  }
  return options;
}

// Anchors must be constant, so that a negative size is found now rather than in a run.
inline void lower_detection(Call& m) {
  const DetectionOptions options = detection_options(m);
  const Value anchors = m.reals(2, "anchors");
  const std::span<const float> values = m.builder.constant_of(anchors, "anchors").values<float>();
  for (std::size_t i = 0; i + 4 <= values.size(); i += 4)
    if (values[i + 2] < 0 || values[i + 3] < 0) m.require(false, {"an anchor has a negative size; expected 0 or more"});
  m.out(m.add(Operation::of<DetectionSpec>(options), {m.built_in(m.in(0)), m.built_in(m.in(1)), anchors}));
}

}  // namespace lanewise::detail::tflite
