// Non-maximum suppression of one class at a time, with thresholds that are known only when it runs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "lanewise/kernels/detection/suppression.hpp"
#include "lanewise/spec/class_nms.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A run's limit and thresholds, in the form that the search takes.
struct ClassLimits {
  ClassLimits(std::size_t capacity, std::int64_t limit, const float& iou_threshold, const float& score_threshold,
              bool inclusive)
      : most(static_cast<std::size_t>(std::clamp<std::int64_t>(limit, 0, static_cast<std::int64_t>(capacity)))),
        least_rank(rank_above(score_threshold)) {
    if (is_nan(iou_threshold)) return;
    // To be at least the threshold is to be above the float before it.
    const std::int32_t rank = rank_of_score(iou_threshold) - (inclusive ? 1 : 0);
    // Boxes that do not meet have an IoU of 0. If even that is too much, the first box drops all the others.
    if (rank < 0) most = std::min<std::size_t>(most, 1);
    else highest_iou = score_of_rank(rank);
  }

  std::size_t most;
  std::int32_t least_rank;
  float highest_iou = unbounded;
};

template <class Arch>
class ClassSuppression {
  using Search = typename Suppression<Arch>::Search;

 public:
  ClassSuppression(std::size_t boxes, const ClassNmsOptions& options)
      : boxes_(boxes),
        capacity_(std::min(boxes, options.max_per_class)),
        sigma_(options.soft_sigma),
        centred_(options.centred) {}

  std::size_t boxes() const { return boxes_; }
  std::size_t capacity() const { return capacity_; }
  std::size_t scratch_bytes() const { return lists_at() + (soft() ? 2 : 1) * boxes_ * sizeof(std::uint32_t); }

  // Calls found(number, box index, score) for each box that is kept, and returns how many were.
  template <class Found>
  std::size_t select(const float* boxes, const float* scores, const ClassLimits& limits, std::byte* scratch,
                     Found found) const {
    // Few scores usually pass, so only those are queued. A candidate's position is its place in `indices`.
    auto* const indices = reinterpret_cast<std::uint32_t*>(scratch + lists_at());
    const std::size_t passing = list_passing<Arch>(scores, boxes_, limits.least_rank, indices);
    Search search{{scratch, passing},
                  {scratch + CandidateQueue::bytes(boxes_), limits.highest_iou},
                  reinterpret_cast<std::byte*>(indices + boxes_)};
    for (std::size_t i = 0; i < passing; ++i)
      search.queue.leaves()[i] = candidate(rank_of_score(scores[indices[i]]), i);
    search.queue.build();
    const auto read = [&](std::size_t i, float* box) { read_corners(boxes + std::size_t{4} * indices[i], box); };
    if (soft()) {
      select_softly(search, passing, limits, read,
                    [&](std::size_t number, std::size_t i, float score) { found(number, indices[i], score); });
    } else {
      Suppression<Arch>::select(search, limits.most, read, [&](std::size_t number, std::size_t i, const float*) {
        found(number, indices[i], scores[indices[i]]);
      });
    }
    return search.kept.size();
  }

 private:
  bool soft() const { return sigma_ > 0; }
  std::size_t lists_at() const { return CandidateQueue::bytes(boxes_) + KeptBoxes<Arch>::bytes(capacity_); }

  // Gives the lower corner and then the upper. An IoU is the same whichever axis comes first. A negative size leaves
  // the corners crossed, so that the box meets nothing.
  void read_corners(const float* source, float* box) const {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const float a = source[axis], b = source[axis + 2];
      if (centred_) {
        box[axis] = a - b / 2;
        box[axis + 2] = a + b / 2;
      } else {
        // Unlike std::min and std::max, this keeps a NaN in either place.
        const bool crossed = a > b;
        box[axis] = crossed ? b : a;
        box[axis + 2] = crossed ? a : b;
      }
    }
  }

  // A score is decayed only when it heads the queue, by the boxes that have been kept since it last did. If that leaves
  // it unchanged, its box is kept. Otherwise it queues again.
  template <class Read, class Found>
  void select_softly(Search& search, std::size_t passing, const ClassLimits& limits, Read read, Found found) const {
    auto* const compared = reinterpret_cast<std::uint32_t*>(search.spare);
    std::fill_n(compared, passing, 0U);
    while (search.kept.size() < limits.most && search.queue.best() != 0) {
      const std::size_t i = position_of(search.queue.best());
      const std::int32_t rank = rank_of(search.queue.best());
      float box[4];
      read(i, box);
      const std::optional<float> overlap = search.kept.squared_overlap(box, 0, compared[i]);
      compared[i] = static_cast<std::uint32_t>(search.kept.size());
      const std::int32_t new_rank = overlap ? decayed(rank, *overlap) : no_rank;
      if (new_rank == rank) {
        found(search.kept.size(), i, score_of_rank(rank));
        search.kept.add(box, 0);
      }
      search.queue.replace(i, new_rank != rank && new_rank >= limits.least_rank ? candidate(new_rank, i) : 0);
    }
  }

  // The product of the factors exp(-IoU^2 / (2 * sigma)) is the exponential of their exponents' sum.
  std::int32_t decayed(std::int32_t rank, float squared_overlap) const {
    if (squared_overlap == 0) return rank;
    const double factor = std::exp(-0.5 * static_cast<double>(squared_overlap) / static_cast<double>(sigma_));
    return rank_of_score(static_cast<float>(static_cast<double>(score_of_rank(rank)) * factor));
  }

  std::size_t boxes_, capacity_;
  float sigma_;
  bool centred_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
