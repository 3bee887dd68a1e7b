#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "network.hpp"

namespace fashion_mnist {

// The speed is that of the fastest of three passes, one image at a time on one thread.
template <class D, class L>
Score evaluate(const TestSet& set) {
  Network<D, L> network(set.folder);
  Score score;
  for (int pass = 0; pass < 3; ++pass) {
    score.correct = 0;
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < count; ++i) {
      const std::span<const float> found = network.classify(set.images.values().subspan(i * side * side, side * side));
      if (std::ranges::max_element(found) - found.begin() == set.labels.values()[i]) ++score.correct;
      for (std::size_t k = 0; k < classes; ++k) {
        const float gap = std::abs(found[k] - set.expected.values()[i * classes + k]);
        if (std::isnan(gap) || gap > score.worst_gap) score.worst_gap = gap;
      }
    }
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    score.images_per_second = std::max(score.images_per_second, count / seconds.count());
  }
  std::printf("%-15s %-7s %7.1f%% %10.0f %15.1e  %s\n", D::name, L::name, 100.0 * score.correct / count,
              score.images_per_second, static_cast<double>(score.worst_gap), lw::Conv2d<D, L>::kernel);
  return score;
}

}  // namespace fashion_mnist
