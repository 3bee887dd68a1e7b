// Non-maximum suppression (NMS) over scores of [anchors, classes], decoding a box only when its turn comes. Regular NMS
// suppresses within each class, and fast NMS suppresses once, on each anchor's best score.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/kernels/detection/decode_boxes.hpp"
#include "lanewise/kernels/detection/suppression.hpp"
#include "lanewise/spec/detection.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
class Detector {
  using Search = typename Suppression<Arch>::Search;

 public:
  Detector(const AnyInfo& scores, TableSize size, const DetectionOptions& options)
      : options_(options),
        decode_(options.scales),
        suppression_(scores, size.rows, {size.columns, classes()}, options.score_threshold, options.iou_threshold,
                     std::min(to_size(options.max_detections), size.rows * (options.use_regular_nms ? classes() : 1)),
                     room_size(size.rows) * sizeof(std::int32_t)) {}

  const DetectionOptions& options() const { return options_; }
  std::size_t workspace_size() const { return suppression_.workspace_size(); }

  void run(const char* name, const DetectionInputs& in, const DetectionOutputs& out, const Context& context) const {
    Search search = suppression_.start(name, in.scores, context);
    for (const View<F32>* rows : {&out.boxes, &out.classes, &out.scores})
      std::fill_n(rows->data(), rows->values().size(), 0.0F);
    if (options_.use_regular_nms) select_by_class(search, in, out);
    else select_by_anchor(search, in, out);
    *out.count.data() = static_cast<float>(search.kept.size());
  }

 private:
  std::size_t classes() const { return to_size(options_.num_classes); }

  // The length of the `room` array, in which regular NMS counts how many more boxes each class may keep.
  std::size_t room_size(std::size_t anchors) const {
    return options_.use_regular_nms && anchors > 0 ? round_up(classes(), lane_count<Arch>) : 0;
  }

  RankedClass next(const AnyView& scores, std::size_t anchor, RankedClass previous, const std::int32_t* room) const {
    return WeightsView(scores.stored).with_elements([&](const auto* data) {
      return next_class<Arch>(data + suppression_.columns().start(anchor), classes(), previous, room);
    });
  }

  void write(const AnyView& scores, const DetectionOutputs& out, std::size_t row, std::size_t anchor,
             std::int32_t index, const float (&box)[4]) const {
    std::copy_n(box, 4, out.boxes.data() + 4 * row);
    out.classes.data()[row] = static_cast<float>(index);
    out.scores.data()[row] = real_at(scores, suppression_.columns().start(anchor) + to_size(index));
  }

  void select_by_anchor(Search& search, const DetectionInputs& in, const DetectionOutputs& out) const {
    const DetectionRows rows(options_);
    Suppression<Arch>::select(
        search, to_size(options_.max_detections),
        [&](std::size_t anchor, float* box) { decode_(in.encodings, in.anchors, {anchor, anchor + 1}, box); },
        [&](std::size_t number, std::size_t anchor, const float (&box)[4]) {
          RankedClass ranked;
          for (std::size_t i = 0; i < rows.used; ++i) {
            ranked = next(in.scores, anchor, ranked, nullptr);
            write(in.scores, out, number * rows.pitch + i, anchor, ranked.index, box);
          }
        });
  }

  // Candidates of all classes are taken best first. That gives the same boxes as suppressing each class separately and
  // merging, but can stop at max_detections. Each anchor is queued with its best remaining class, encoded in the
  // position (class + 1) * anchors + anchor: with 100 anchors, class 2 of anchor 7 is 307. An anchor starts with its
  // best score and class -1, so the class of that score is looked for only when the anchor reaches the head of the
  // queue.
  void select_by_class(Search& search, const DetectionInputs& in, const DetectionOutputs& out) const {
    const std::size_t anchors = suppression_.anchors();
    auto* const room = reinterpret_cast<std::int32_t*>(search.spare);
    std::fill_n(room, room_size(anchors), options_.detections_per_class);
    const std::size_t limit = std::min(to_size(options_.max_detections),
                                       saturating_product(classes(), to_size(options_.detections_per_class)));
    while (search.kept.size() < limit && search.queue.best() != 0) {
      const std::size_t position = position_of(search.queue.best()), anchor = position % anchors;
      RankedClass ranked{rank_of(search.queue.best()), static_cast<std::int32_t>(position / anchors) - 1};
      if (ranked.index >= 0 && room[ranked.index] > 0) {
        float box[4];
        decode_(in.encodings, in.anchors, {anchor, anchor + 1}, box);
        if (search.kept.keep(box, ranked.index)) {
          --room[ranked.index];
          write(in.scores, out, search.kept.size() - 1, anchor, ranked.index, box);
        }
      }
      ranked = next(in.scores, anchor, ranked, room);
      const bool passes = ranked.rank >= suppression_.threshold();
      search.queue.replace(anchor, passes ? candidate(ranked.rank, (to_size(ranked.index) + 1) * anchors + anchor) : 0);
    }
  }

  DetectionOptions options_;
  BoxDecoder<Arch> decode_;
  Suppression<Arch> suppression_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
