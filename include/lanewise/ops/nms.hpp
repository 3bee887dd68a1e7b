// Non-maximum suppression on its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lanewise/kernels/detection/decode_boxes.hpp"
#include "lanewise/kernels/detection/suppression.hpp"

namespace lanewise {

struct NmsOptions {
  int max_detections = 100;
  float score_threshold = -detail::unbounded;  ///< Lower scores are dropped, and so is NaN.
  float iou_threshold = 0.5F;                  ///< A box that overlaps a better one by more than this is dropped.
};

namespace detail {

// Returns the number of boxes.
inline std::size_t check_nms(Checker& check, const AnyInfo& boxes, const AnyInfo& scores, const NmsOptions& options) {
  check_suppression(check, options.max_detections, options.score_threshold, options.iou_threshold);
  const TableSize size = check_table(check, "boxes", boxes);
  check.that(size.columns == 4, {"boxes shape is ", boxes.shape(), "; expected 4 columns"});
  check_weights(check, "scores", scores.stored, 0);
  const Shape& shape = scores.shape();
  check.that(shape.rank() > 0 && shape[shape.rank() - 1] == size.rows && product(shape, 0, shape.rank() - 1) == 1,
             {"scores shape is ", shape, "; expected [", size.rows, "]"});
  check_candidates(check, size.rows, 1);
  return size.rows;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// Picks from boxes, [N, 4], by their scores, [N], each of any built-in dtype. Leading extents of 1 are ignored.
/// Equal scores go lower index first.
template <Architecture Arch = DefaultArch>
class Nms {
 public:
  using Options = NmsOptions;
  static constexpr const char* name = "nms";

  /// Of the indices: the lesser of N and max_detections.
  static Shape output_shape(const AnyInfo& boxes, const AnyInfo& scores, const Options& options = {}) {
    detail::Checker check(name);
    const std::size_t count = check.or_raise(detail::check_nms(check, boxes, scores, options));
    return {std::min(count, detail::to_size(options.max_detections))};
  }

  static Status validate(const AnyInfo& boxes, const AnyInfo& scores, const Options& options = {}) noexcept {
    detail::Checker check(name);
    detail::check_nms(check, boxes, scores, options);
    return check.status();
  }

  Nms(const AnyInfo& boxes, const AnyInfo& scores, const Options& options = {})
      : boxes_(boxes),
        scores_(scores),
        output_(output_shape(boxes, scores, options)),
        suppression_(scores, scores.shape().elements(), {}, options.score_threshold, options.iou_threshold,
                     output_[0]) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return suppression_.workspace_size(); }

  /// Writes the indices of the kept boxes, best first, and -1 after them. Returns how many were kept.
  std::size_t run(const AnyView& boxes, const AnyView& scores, std::span<std::int32_t> indices,
                  const Context& context = {}) const {
    detail::check_size(name, "indices", indices.size(), output_);
    for (const detail::Footprint read :
         {detail::check_view(name, "boxes", boxes, boxes_), detail::check_view(name, "scores", scores, scores_)}) {
      detail::check_apart(name, read, std::as_bytes(indices), detail::InPlace::refused);
    }
    auto search = suppression_.start(name, scores, context);
    std::fill(indices.begin(), indices.end(), -1);
    detail::Suppression<Arch>::select(
        search, indices.size(),
        [&](std::size_t index, float* box) { detail::read_boxes<Arch>(boxes, {index, index + 1}, box); },
        [&](std::size_t number, std::size_t index, const float*) {
          indices[number] = static_cast<std::int32_t>(index);
        });
    return search.kept.size();
  }

 private:
  AnyInfo boxes_, scores_;
  Shape output_;
  detail::Suppression<Arch> suppression_;
};

/// The indices of the kept boxes, best first.
template <Architecture Arch = DefaultArch>
std::vector<std::int32_t> nms(const AnyView& boxes, const AnyView& scores, const NmsOptions& options = {}) {
  const Nms<Arch> plan(boxes.info(), scores.info(), options);
  std::vector<std::int32_t> indices(Nms<Arch>::output_shape(boxes.info(), scores.info(), options)[0]);
  detail::Buffer<std::byte> workspace(plan.workspace_size());
  indices.resize(plan.run(boxes, scores, indices, {.workspace = {workspace.data(), workspace.size()}}));
  return indices;
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
