// Prints the F32 multiply-adds that one thread can do in a second, for models.py.
#include "peak.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>

int main() {
  using Chains = bench::Chains<lanewise::detail::FloatProducts<lanewise::DefaultArch>>;
  constexpr int turns = 50, calls = 100;
  double best = 0;
  for (int turn = 0; turn < turns; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) Chains::run();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, calls * static_cast<double>(Chains::multiply_adds) / taken.count());
  }
  std::printf("%.0f\n", best);
}
