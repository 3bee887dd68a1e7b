// Classifies 1,000 Fashion-MNIST test images in every dtype and layout. It fails if any is less accurate than it should
// be.
#include <algorithm>
#include <cstdio>
#include <exception>

#include "lanewise/simd/isa.hpp"
#include "test_set.hpp"

namespace fashion_mnist {
namespace {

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
