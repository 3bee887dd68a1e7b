// Classifies 1,000 Fashion-MNIST test images in every dtype and layout. It fails if any is less accurate than it should
// be.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <span>

#include "network.hpp"

namespace fashion_mnist {
namespace {

constexpr std::size_t count = 1000;

struct TestSet {
  explicit TestSet(const std::filesystem::path& data)
      : folder(data),
        images(read<lw::QASYMM8>(data / "images.u8", {count, side, side})),
        labels(read<lw::QASYMM8>(data / "labels.u8", {count})),
        expected(read<lw::F32>(data / "probabilities.f32", {count, classes})) {}

  std::filesystem::path folder;
  lw::Tensor<lw::QASYMM8> images, labels;
  lw::Tensor<lw::F32> expected;  // From PyTorch.
};

struct Score {
  int correct = 0;
  float worst_gap = 0;
  double images_per_second = 0;
};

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

template <class D>
bool at_least(const TestSet& set, int correct) {
  const Score planar = evaluate<D, lw::NCHW>(set), interleaved = evaluate<D, lw::NHWC>(set);
  return std::min(planar.correct, interleaved.correct) >= correct;
}

bool run(const TestSet& set) {
  std::printf("Fashion-MNIST, %zu test images. Instruction set: %s\n\n", count, lw::instruction_set);
  std::printf("%-15s %-7s %8s %10s %15s  %s\n", "dtype", "layout", "accuracy", "images/s", "gap to PyTorch",
              "products");
  const Score planar = evaluate<lw::F32, lw::NCHW>(set), best = evaluate<lw::F32, lw::NHWC>(set);
  const bool passed[] = {planar.worst_gap <= 1e-4F && best.worst_gap <= 1e-4F && best.correct >= 880,
                         at_least<lw::QS16>(set, best.correct - 3), at_least<lw::QS8>(set, best.correct - 30),
                         at_least<lw::QASYMM8>(set, best.correct - 10),
                         at_least<lw::QASYMM8_SIGNED>(set, best.correct - 10)};
  return std::ranges::count(passed, false) == 0;
}

}  // namespace
}  // namespace fashion_mnist

int main(int argc, char** argv) try {
  if (fashion_mnist::run(fashion_mnist::TestSet(argc > 1 ? argv[1] : "examples/fashion_mnist/data"))) return 0;
  std::fputs("demo: a result is less accurate than it should be\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
