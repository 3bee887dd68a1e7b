// Greedy non-maximum suppression: candidates come best first, and each is compared with the boxes kept so far.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "lanewise/core/boxes.hpp"
#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/detection/ranking.hpp"
#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The kept boxes, in blocks of one vector for each field. Unused lanes are boxes of no area.
template <class Arch>
class KeptBoxes {
  using F = Floats<Arch>;
  enum Field : std::uint8_t { ymin, xmin, ymax, xmax, area, group, fields };

 public:
  static std::size_t bytes(std::size_t capacity) {
    return round_up(round_up(capacity, F::size) * fields * sizeof(float), cache_line);
  }

  KeptBoxes(std::byte* memory, float iou_threshold)
      : blocks_(reinterpret_cast<float*>(memory)), limit_(iou_threshold) {}

  std::size_t size() const { return size_; }

  // Keeps `box` and returns true, unless its IoU with a kept box of the same `label` is above the threshold. Labels are
  // stored among the floats, but compared as integers.
  bool keep(const float (&box)[4], std::int32_t label) {
    if (!compare(box, label, 0, [](std::size_t, F) {})) return false;
    add(box, label);
    return true;
  }

  // The sum of the squares of the box's IoUs with the kept boxes from number `first` on, or nothing if one of those
  // IoUs is above the threshold. The box must already have passed the earlier ones.
  std::optional<float> squared_overlap(const float (&box)[4], std::int32_t label, std::size_t first) const {
    const F zero(0.0F);
    const Ints<Arch> start(static_cast<std::int32_t>(first));
    F sum = zero;
    const bool passes = compare(box, label, first, [&](std::size_t block, F ious) LANEWISE_INLINE_LAMBDA {
      const Ints<Arch> numbers = lane_numbers<std::int32_t, Arch>() + Ints<Arch>(static_cast<std::int32_t>(block));
      // An IoU of NaN is not above 0, and so adds nothing.
      sum += xsimd::select(xsimd::batch_bool_cast<float>(numbers >= start) & (ious > zero), ious * ious, zero);
    });
    if (!passes) return std::nullopt;
    return xsimd::reduce_add(sum);
  }

  void add(const float (&box)[4], std::int32_t label) {
    const std::size_t lane = size_ % F::size, block = size_++ - lane;
    if (lane == 0) std::fill_n(at(block, ymin), fields * F::size, 0.0F);
    for (const Field corner : {ymin, xmin, ymax, xmax}) at(block, corner)[lane] = box[corner];
    at(block, area)[lane] = area_of(box).first();
    std::memcpy(at(block, group) + lane, &label, sizeof label);
  }

 private:
  float* at(std::size_t block, Field field) const { return blocks_ + block * fields + field * F::size; }

  LANEWISE_INLINE static F area_of(const float (&box)[4]) {
    return opaque((F(box[ymax]) - F(box[ymin])) * (F(box[xmax]) - F(box[xmin])));
  }

  // Compares `box` with each block from the one that holds box number `first`, and returns false at the first IoU that
  // is above the threshold. Calls overlaps(block, ious) for each other block in which the box meets one of its label.
  template <class Overlaps>
  LANEWISE_INLINE bool compare(const float (&box)[4], std::int32_t label, std::size_t first, Overlaps overlaps) const {
    const F top(box[ymin]), left(box[xmin]), bottom(box[ymax]), right(box[xmax]), zero(0.0F);
    const F own_area = area_of(box);
    for (std::size_t i = first - first % F::size; i < size_; i += F::size) {
      const auto field = [&](Field which) LANEWISE_INLINE_LAMBDA { return load<Arch>(at(i, which)); };
      const F height = xsimd::min(bottom, field(ymax)) - xsimd::max(top, field(ymin));
      const F width = xsimd::min(right, field(xmax)) - xsimd::max(left, field(xmin));
      const auto same = xsimd::bitwise_cast<std::int32_t>(field(group)) == Ints<Arch>(label);
      const auto meets = (height > zero) & (width > zero) & xsimd::batch_bool_cast<float>(same);
      if (!xsimd::any(meets)) continue;
      const F shared = opaque(height * width);
      const F ious = divide(shared, opaque(own_area + field(area)) - shared);
      if (xsimd::any(meets & (ious > F(limit_)))) return false;
      overlaps(i, xsimd::select(meets, ious, zero));
    }
    return true;
  }

  float* blocks_;
  float limit_;
  std::size_t size_ = 0;
};

template <class Arch>
class Suppression {
 public:
  // The state of one call, all of it in the workspace.
  struct Search {
    CandidateQueue queue;
    KeptBoxes<Arch> kept;
    std::byte* spare;
  };

  // `most` bounds the number of boxes kept, and `spare_bytes` of the workspace are left for the caller.
  Suppression(const AnyInfo& scores, std::size_t anchors, ScoreColumns columns, float score_threshold,
              float iou_threshold, std::size_t most, std::size_t spare_bytes = 0)
      : anchors_(anchors),
        columns_(columns),
        threshold_(threshold_rank(scores, score_threshold)),
        iou_threshold_(iou_threshold),
        kept_at_(CandidateQueue::bytes(anchors)),
        spare_at_(kept_at_ + KeptBoxes<Arch>::bytes(most)),
        workspace_size_(spare_at_ + spare_bytes + cache_line - 1) {}

  std::size_t workspace_size() const { return workspace_size_; }
  std::size_t anchors() const { return anchors_; }
  ScoreColumns columns() const { return columns_; }
  std::int32_t threshold() const { return threshold_; }

  // Queues each anchor by its best score.
  Search start(const char* name, const AnyView& scores, const Context& context) const {
    check_workspace(name, workspace_size_, context);
    std::byte* const memory = align_to_cache_line(context.workspace.data());
    Search search{{memory, anchors_}, {memory + kept_at_, iou_threshold_}, memory + spare_at_};
    share_out(name, {anchors_, 16 + columns_.classes / 2}, context,
              [&](std::size_t first, std::size_t last, std::byte*) {
                WeightsView(scores.stored).with_elements([&](const auto* data) {
                  rank_rows<Arch>(data, columns_, {first, last}, threshold_, search.queue.leaves());
                });
              });
    search.queue.build();
    return search;
  }

  // Suppresses across all classes. Calls read(anchor, box) to get each candidate's corners, and found(number, anchor,
  // box) for each box that is kept.
  template <class Read, class Found>
  static void select(Search& search, std::size_t limit, Read read, Found found) {
    while (search.kept.size() < limit && search.queue.best() != 0) {
      const std::size_t anchor = position_of(search.queue.best());
      float box[4];
      read(anchor, box);
      search.queue.replace(anchor, 0);
      if (search.kept.keep(box, 0)) found(search.kept.size() - 1, anchor, box);
    }
  }

 private:
  std::size_t anchors_;
  ScoreColumns columns_;
  std::int32_t threshold_;
  float iou_threshold_;
  std::size_t kept_at_, spare_at_, workspace_size_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
