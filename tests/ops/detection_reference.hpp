// Box decoding, NMS and both modes of post-processing, done the long way.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "harness/data.hpp"
#include "lanewise/spec/detection.hpp"

namespace test {

inline std::size_t columns_of(const Desc& table) { return table.shape[table.shape.rank() - 1]; }

inline Expected decoded(const Data& encodings, const Data& anchors, const lw::BoxScales& scales) {
  Expected boxes(plain({1, anchors.stored.size() / 4, 4}));
  const double divisors[] = {scales.y, scales.x, scales.height, scales.width};
  for (std::size_t i = 0; i < anchors.stored.size(); ++i) {
    const std::size_t n = i / 4, axis = i % 2;
    const auto t = [&](std::size_t k) { return encodings.real(n * columns_of(encodings) + k) / divisors[k]; };
    const double centre = anchors.real(4 * n + axis), size = anchors.real(4 * n + 2 + axis);
    const double half = std::exp(t(2 + axis)) * size / 2;
    boxes.add(t(axis) * size + centre + (i % 4 < 2 ? -half : half),
              std::abs(t(axis) * size) + std::abs(centre) + std::abs(half));
  }
  return boxes;
}

inline double iou(const double* a, const double* b) {
  const auto area = [](const double* box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  if (area(a) <= 0 || area(b) <= 0) return 0;
  const double shared = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0) *
                        std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0);
  return shared / (area(a) + area(b) - shared);
}

// Indices by falling score, then rising index, with NaN last.
inline std::vector<std::size_t> by_score(const std::vector<float>& scores) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    if (std::isnan(scores[a]) != std::isnan(scores[b])) return std::isnan(scores[b]);
    return scores[a] > scores[b] || (!(scores[a] < scores[b]) && a < b);
  });
  return order;
}

inline std::vector<std::size_t> suppress(const std::vector<double>& boxes, const std::vector<float>& scores,
                                         float score_threshold, float iou_threshold, std::size_t limit) {
  std::vector<std::size_t> kept;
  for (const std::size_t i : by_score(scores)) {
    const auto overlaps = [&](std::size_t j) { return iou(&boxes[4 * i], &boxes[4 * j]) > iou_threshold; };
    if (kept.size() < limit && scores[i] >= score_threshold && std::ranges::none_of(kept, overlaps)) kept.push_back(i);
  }
  return kept;
}

// `count` scores, `stride` apart, as floats.
inline std::vector<float> scores_of(const Data& scores, std::size_t first, std::size_t count, std::size_t stride) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>(scores.real(first + i * stride));
  return values;
}

inline std::vector<Expected> detected(const std::vector<Data>& inputs, const lw::DetectionOptions& options) {
  const Expected boxes = decoded(inputs[0], inputs[2], options.scales);
  const std::size_t anchors = boxes.shape[1], stride = columns_of(inputs[1]), classes = options.num_classes;
  const std::size_t most = options.max_detections, each = options.max_classes_per_detection, rows = most * each;
  std::vector<Expected> out;
  for (const lw::Shape& shape : {lw::Shape{1, rows, 4}, lw::Shape{1, rows}, lw::Shape{1, rows}, lw::Shape{1}})
    out.emplace_back(plain(shape), std::vector(shape.elements(), 0.0));
  for (std::size_t k = 1; k < 4; ++k) out[k].exactly();

  const auto row_of = [&](std::size_t n) { return scores_of(inputs[1], (n + 1) * stride - classes, classes, 1); };
  const auto write = [&](std::size_t row, std::size_t anchor, std::size_t index) {
    std::copy_n(&boxes.values[4 * anchor], 4, &out[0].values[4 * row]);
    std::copy_n(&boxes.sizes[4 * anchor], 4, &out[0].sizes[4 * row]);
    out[1].values[row] = static_cast<double>(index);
    out[2].values[row] = row_of(anchor)[index];
  };
  const auto select = [&](const std::vector<float>& scores, std::size_t limit) {
    return suppress(boxes.values, scores, options.score_threshold, options.iou_threshold, limit);
  };
  std::vector<float> best;
  std::size_t count = 0;
  if (options.use_regular_nms) {
    std::vector<std::array<std::size_t, 2>> pool;
    for (std::size_t k = 0; k < classes; ++k) {
      const std::vector<float> scores = scores_of(inputs[1], stride - classes + k, anchors, stride);
      for (const std::size_t anchor : select(scores, options.detections_per_class)) {
        pool.push_back({anchor, k});
        best.push_back(scores[anchor]);
      }
    }
    for (const std::size_t i : by_score(best)) {
      if (count < most) write(count++, pool[i][0], pool[i][1]);
    }
  } else {
    for (std::size_t n = 0; n < anchors; ++n) best.push_back(row_of(n)[by_score(row_of(n))[0]]);
    for (const std::size_t anchor : select(best, most)) {
      const std::vector<std::size_t> order = by_score(row_of(anchor));
      for (std::size_t i = 0; i < std::min(each, classes); ++i) write(count * each + i, anchor, order[i]);
      ++count;
    }
  }
  out[3].values[0] = static_cast<double>(count);
  return out;
}

}  // namespace test
