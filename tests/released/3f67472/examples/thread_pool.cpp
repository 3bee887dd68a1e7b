// lanewise starts no threads: it borrows the host's. The result has the same bits however many there are.
#include "thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <vector>

#include "lanewise/ops/conv2d.hpp"

namespace lw = lanewise;

namespace {

template <class F>
double median_microseconds(const F& job) {
  std::vector<double> times(101);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    job();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main() try {
  using Conv = lw::Conv2d<lw::F32, lw::NHWC>;
  lw::Tensor<lw::F32, lw::NHWC> image({1, 58, 58, 64});
  lw::Tensor<lw::F32> taps({64, 3, 3, 64});
  for (std::size_t i = 0; i < image.values().size(); ++i) image.values()[i] = static_cast<float>(i % 251) / 251;
  for (std::size_t i = 0; i < taps.values().size(); ++i) taps.values()[i] = static_cast<float>(i % 7) - 3;

  const lw::Weights weights(taps, lw::WeightOrder::ohwi);
  lw::Tensor<lw::F32, lw::NHWC> alone(Conv::output_shape(image.info(), weights)), shared(alone.info());
  const Conv conv(image.info(), alone.info(), weights);

  SpinningPool pool;
  std::vector<std::byte> workspace(conv.workspace_size(pool.threads()));
  const double one = median_microseconds([&] { conv.run(image, alone, {.workspace = workspace}); });
  const double all = median_microseconds([&] { conv.run(image, shared, {.executor = pool, .workspace = workspace}); });
  std::printf("1 thread: %.0f us; %zu threads: %.0f us\n", one, pool.threads(), all);
  return std::ranges::equal(alone.values(), shared.values()) ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
