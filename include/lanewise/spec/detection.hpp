// The options and results of detection post-processing, and the rules that they must meet.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>

#include "lanewise/core/tensor.hpp"
#include "lanewise/spec/boxes.hpp"

namespace lanewise {

struct DetectionOptions {
  int num_classes = 1;  ///< The number of classes, not counting the background.
  int max_detections = 10;
  int max_classes_per_detection = 1;
  int detections_per_class = 100;  ///< For regular NMS only.
  bool use_regular_nms = false;    ///< Suppress within each class, rather than once on each anchor's best score.
  float score_threshold = 0;       ///< Lower scores are dropped.
  float iou_threshold = 0.5F;      ///< A box that overlaps a better one by more than this is dropped.
  BoxScales scales{};
};

/// The three inputs, each of any built-in dtype. Leading extents of 1 are ignored.
template <class T>
struct DetectionInputsOf {
  T encodings{};  ///< [1, anchors, 4 or more]: y, x, log height, log width.
  T scores{};     ///< [1, anchors, classes], or with a first column for the background.
  T anchors{};    ///< [anchors, 4]: centre y, centre x, height, width.
};

/// The four outputs, with max_detections * max_classes_per_detection rows.
template <class T>
struct DetectionOutputsOf {
  T boxes;    ///< [1, rows, 4]
  T classes;  ///< [1, rows]
  T scores;   ///< [1, rows]
  T count;    ///< [1]
};

using DetectionInputInfos = DetectionInputsOf<AnyInfo>;
using DetectionInputs = DetectionInputsOf<AnyView>;
using DetectionOutputInfos = DetectionOutputsOf<TensorInfo<F32>>;
using DetectionOutputs = DetectionOutputsOf<View<F32>>;

struct Detection {
  BoundingBox box{};
  int class_index = 0;  ///< Classes are numbered from 0, not counting the background.
  float score = 0;
  friend constexpr bool operator==(const Detection&, const Detection&) = default;
};

namespace detail {

inline DetectionInputInfos detection_inputs(Descriptions inputs) {
  return {any_info(inputs[0]), any_info(inputs[1]), any_info(inputs[2])};
}

inline DetectionOutputInfos detection_outputs(const DetectionOptions& options) {
  const std::size_t rows =
      saturating_product(to_size(options.max_detections), to_size(options.max_classes_per_detection));
  using Info = TensorInfo<F32>;
  return {Info({1, rows, 4}), Info({1, rows}), Info({1, rows}), Info({1})};
}

// Each selected box takes `pitch` rows of the outputs, and fills the first `used` of those rows, one for each class.
struct DetectionRows {
  explicit DetectionRows(const DetectionOptions& options)
      : pitch(options.use_regular_nms ? 1 : to_size(options.max_classes_per_detection)),
        used(std::min(pitch, to_size(options.num_classes))) {}
  std::size_t pitch, used;
};

inline void check_detection_options(Checker& check, const DetectionOptions& options) {
  check_suppression(check, options.max_detections, options.score_threshold, options.iou_threshold);
  check.at_least("num_classes", options.num_classes, 1);
  check.at_least("max_classes_per_detection", options.max_classes_per_detection, 1);
  if (options.use_regular_nms) check.at_least("detections_per_class", options.detections_per_class, 1);
  check.addressable("output boxes", detection_outputs(options).boxes.shape);
}

// Checks the options and all three inputs, and returns the rows and columns of the scores.
inline TableSize check_detection(Checker& check, const DetectionInputInfos& inputs, const DetectionOptions& options) {
  check_detection_options(check, options);
  const std::size_t anchors = check_encodings(check, inputs.encodings, inputs.anchors, options.scales).rows;
  const TableSize scores = check_table(check, "scores", inputs.scores);
  const std::size_t classes = to_size(options.num_classes);
  check.that(
      scores.rows == anchors && (scores.columns == classes || scores.columns == classes + 1),
      {"scores shape is ", inputs.scores.shape(), "; expected ", anchors, " rows of ", classes, " or ", classes + 1});
  check_candidates(check, anchors, classes);
  return scores;
}

}  // namespace detail

struct DetectionSpec {
  using Options = DetectionOptions;
  static constexpr const char* name = "detection_post_process";
  static constexpr Traits traits{.inputs = {3}, .input_names = {"encodings", "scores", "anchors"}, .data = 0};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    detail::check_detection(check, detail::detection_inputs(inputs), options);
    const DetectionOutputInfos infos = detail::detection_outputs(options);
    outputs.add(infos.boxes, OutputParams::usual, "output boxes");
    outputs.add(infos.classes, OutputParams::usual, "output classes");
    outputs.add(infos.scores, OutputParams::usual, "output scores");
    outputs.add(infos.count, OutputParams::usual, "output count");
  }

  static void fields(auto& options, auto visit) {
    visit("num_classes", options.num_classes);
    visit("max_detections", options.max_detections);
    visit("max_classes_per_detection", options.max_classes_per_detection);
    visit("detections_per_class", options.detections_per_class);
    visit("use_regular_nms", options.use_regular_nms);
    visit("score_threshold", options.score_threshold);
    visit("iou_threshold", options.iou_threshold);
    visit("scales", options.scales);
  }
};

/// The rows of the four outputs that are in use, as a range of Detection. It refers to the outputs' memory.
class DetectionList {
 public:
  class Iterator;

  /// `outputs` are Tensors or views, written with these options.
  template <class T>
  DetectionList(const DetectionOutputsOf<T>& outputs, const DetectionOptions& options)
      : boxes_(outputs.boxes.data()), classes_(outputs.classes.data()), scores_(outputs.scores.data()), rows_(options) {
    Checker check("detection_list");
    detail::check_detection_options(check, options);
    const DetectionOutputInfos infos = check.or_raise(detail::detection_outputs(options));
    detail::check_size("detection_list", "boxes", outputs.boxes.values().size(), infos.boxes.shape);
    detail::check_size("detection_list", "classes", outputs.classes.values().size(), infos.classes.shape);
    detail::check_size("detection_list", "scores", outputs.scores.values().size(), infos.scores.shape);
    detail::check_size("detection_list", "count", outputs.count.values().size(), infos.count.shape);
    const float count = *outputs.count.data();
    check.that(detail::is_finite(count) && count >= 0 && static_cast<double>(count) <= options.max_detections,
               {"count is ", count, "; expected 0 to ", options.max_detections});
    size_ = static_cast<std::size_t>(check.or_raise(count)) * rows_.used;
  }

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }

  Detection operator[](std::size_t index) const noexcept {
    const std::size_t row = index / rows_.used * rows_.pitch + index % rows_.used;
    const float* const box = boxes_ + 4 * row;
    return {{box[0], box[1], box[2], box[3]}, static_cast<int>(classes_[row]), scores_[row]};
  }

  Iterator begin() const noexcept;
  Iterator end() const noexcept;

 private:
  const float *boxes_, *classes_, *scores_;
  detail::DetectionRows rows_;
  std::size_t size_ = 0;
};

class DetectionList::Iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = Detection;
  using difference_type = std::ptrdiff_t;
  using reference = Detection;
  using pointer = void;

  Iterator() = default;
  Iterator(const DetectionList* list, std::size_t index) : list_(list), index_(index) {}

  Detection operator*() const noexcept { return (*list_)[index_]; }
  Iterator& operator++() noexcept {
    ++index_;
    return *this;
  }
  Iterator operator++(int) noexcept { return {list_, index_++}; }
  friend bool operator==(const Iterator&, const Iterator&) = default;

 private:
  const DetectionList* list_ = nullptr;
  std::size_t index_ = 0;
};

inline DetectionList::Iterator DetectionList::begin() const noexcept { return {this, 0}; }
inline DetectionList::Iterator DetectionList::end() const noexcept { return {this, size_}; }

/// The four outputs as tensors that own their memory.
struct Detections : DetectionOutputsOf<Tensor<F32>> {
  DetectionList list() const& { return {*this, options}; }
  DetectionList list() && = delete;

  DetectionOptions options;
};

}  // namespace lanewise
