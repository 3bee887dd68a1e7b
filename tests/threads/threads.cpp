// Pools, and threads that share a plan, must give the bits of one thread. .ci/threads builds this with
// ThreadSanitizer, and again with OpenMP.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <latch>
#include <random>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "../../examples/thread_pool.hpp"
#include "lanewise/net/net.hpp"
#if defined(_OPENMP)
#include "lanewise/core/openmp.hpp"
#endif

namespace lw = lanewise;

namespace {

using Bytes = std::vector<std::byte>;

// Runs one shared plan on one shared input, with a workspace and an output of its own.
using Job = std::function<Bytes(const lw::Executor&)>;

void require(bool condition, const char* subject, const char* failure) {
  if (condition) return;
  std::fprintf(stderr, "%s: %s\n", subject, failure);
  std::_Exit(1);
}

template <class D, class L = lw::Plain>
lw::Tensor<D, L> noise(const lw::Shape& shape, const typename D::Params& params = {}) {
  lw::Tensor<D, L> tensor(shape, params);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<float> values(lw::Quantised<D> ? 0 : -1, lw::Quantised<D> ? 127 : 1);
  for (auto& value : tensor.values()) value = static_cast<typename D::Storage>(values(random));
  return tensor;
}

template <class Plan, class Tensor>
Job job_of(const Plan& plan, const Tensor& input, const typename Plan::Info& info) {
  return [=](const lw::Executor& executor) {
    Tensor output(info);
    Bytes workspace(plan.workspace_size(executor.threads()));
    plan.run(input, output, {executor, workspace});
    const auto bytes = std::as_bytes(output.values());
    return Bytes(bytes.begin(), bytes.end());
  };
}

template <class D, class L>
Job conv_job(const typename D::Params& params = {}) {
  using Conv = lw::Conv2d<D, L>;
  const auto input = noise<D, L>(lw::image_shape<L>({2, 17, 19, 21}), params);
  const auto taps = noise<lw::F32>({20, 17, 3, 3});
  const lw::Weights weights(taps, lw::WeightOrder::oihw);
  const lw::Conv2dOptions options{.padding = lw::Padding::all(1)};
  const typename Conv::Info output(Conv::output_shape(input.info(), weights, options), params);
  return job_of(Conv(input.info(), output, weights, {}, options), input, output);
}

Job pool_job() {
  using Pool = lw::Pool2d<lw::F32, lw::NCHW>;
  const auto input = noise<lw::F32, lw::NCHW>({2, 17, 31, 33});
  const lw::Pool2dOptions options{.kind = lw::PoolKind::average, .window = {3, 3}, .stride = {2, 2}};
  const Pool::Info output(Pool::output_shape(input.info(), options));
  return job_of(Pool(input.info(), output, options), input, output);
}

Job softmax_job() {
  const auto input = noise<lw::F32>({67, 101});
  return job_of(lw::Softmax<lw::F32>(input.info(), input.info()), input, input.info());
}

// Each call has a runner of its own.
Job network_job() {
  using lw::F32, lw::NHWC;
  const auto input = noise<F32, NHWC>({2, 13, 11, 19});
  const auto taps = noise<F32>({19, 1, 3, 3});
  lw::Network network;
  network.add_input("in", input.info());
  network.add<lw::DepthwiseConv2d<F32, NHWC>>("depthwise", {"in"}, {{taps, lw::WeightOrder::oihw}});
  network.add<lw::Pool2d<F32, NHWC>>("pool", {"depthwise"}, {.window = {2, 2}});
  network.add<lw::Resize<F32, NHWC>>("resize", {"pool"}, {.size = {13, 11}});
  network.add<lw::Lrn<F32, NHWC>>("lrn", {"resize"});
  network.add<lw::Elementwise<F32, NHWC>>("add", {"lrn", "in"});
  network.add<lw::Reduce<F32, NHWC>>("sum", {"add"}, {.axes = {1}, .keep_dims = true});
  network.add<lw::Concat<F32, NHWC>>("joined", {"sum", "add"}, {.axis = 1});
  network.add<lw::Softmax<F32, NHWC>>("softmax", {"joined"});
  network.add<lw::Convert<F32, F32, NHWC, lw::NCHW>>("planes", {"softmax"});
  network.add_output("out", "planes");
  return [input, compiled = lw::compile(network, {.threads = 7}).value()](const lw::Executor& executor) {
    Bytes output(compiled.output(0).outputs[0].bytes());
    lw::Runner(compiled).run({input}, {output}, executor);
    return output;
  };
}

// Holds each share back until all have started, so that every one of them has a thread of its own.
template <class Pool>
struct InStep {
  std::size_t threads() const { return pool.threads(); }

  void parallel_for(std::size_t count, lw::Task task) {
    widest = std::max(widest, count);
    std::latch started(static_cast<std::ptrdiff_t>(count));
    pool.parallel_for(count, [&](std::size_t i) {
      started.arrive_and_wait();
      task(i);
    });
  }

  Pool pool;
  std::size_t widest = 0;
};

template <class Pool>
void check_pool(const char* name, const Job& job, const Bytes& expected) {
  for (const std::uint8_t threads : std::array<std::uint8_t, 3>{2, 3, 7}) {
    InStep<Pool> in_step{Pool(threads)};
    require(job({in_step, 1}) == expected, name, "differs with all threads at once");
    require(in_step.widest > 1, name, "was not shared out");
    require(job({in_step.pool, 1}) == expected, name, "differs on a pool");
  }
}

void on_threads(std::ptrdiff_t count, const std::function<void()>& body) {
  std::latch started(count);
  std::vector<std::jthread> threads(static_cast<std::size_t>(count));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      started.arrive_and_wait();
      body();
    });
  }
}

void check(const char* name, const Job& job) {
  const Bytes expected = job({});
  check_pool<SpinningPool>(name, job, expected);
#if defined(_OPENMP)
  check_pool<lw::OpenMpPool>(name, job, expected);
#endif
  SpinningPool pool(3);
  on_threads(8, [&] {
    require(job({}) == expected, name, "differs when threads share the plan");
    require(job({pool, 1}) == expected, name, "differs when threads share the plan and a pool");
  });
}

// It declares that its tasks run at the same time, which may be untrue.
template <class Pool>
struct Declared : lw::ConcurrentPool {
  std::size_t threads() const { return pool.threads(); }
  void parallel_for(std::size_t count, lw::Task task) {
    ++entries;
    pool.parallel_for(count, task);
  }

  Pool pool;
  int entries = 0;
};

struct LastFirst {
  static std::size_t threads() { return 3; }
  static void parallel_for(std::size_t count, lw::Task task) {
    while (count-- > 0) std::jthread(task, count);
  }
};

void check_teams(const Job& job) {
  const Bytes expected = job({});
  Declared<SpinningPool> honest{{}, SpinningPool(3)};
  require(job({honest, 1}) == expected && honest.entries == 1, "a concurrent pool", "was not entered once");
  Declared<LastFirst> dishonest{};
  require(job({dishonest, 1}) == expected, "a pool that runs one task at a time", "gave other bits");
  try {
    lw::Executor(honest).with_team([](const lw::Executor&) { throw lw::InvalidArgument("stop"); });
    require(false, "a team", "lost an exception");
  } catch (const lw::InvalidArgument&) {
    require(job({honest, 1}) == expected, "a pool", "gave other bits after an exception");
  }
}

// Short jobs make the caller and the workers compete for each share; the pauses let the workers fall asleep.
void check_hand_over() {
  SpinningPool pool(4);
  for (std::size_t round = 0; round < 20000; ++round) {
    std::vector<int> calls(round % 7);
    pool.parallel_for(calls.size(), [&](std::size_t i) { ++calls[i]; });
    require(std::ranges::all_of(calls, [](int n) { return n == 1; }), "pool", "did not run each share once");
    if (round % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// The control for the sanitizer: two runs at once into one output.
void race() {
  const auto input = noise<lw::F32>({67, 101});
  lw::Tensor<lw::F32> output(input.info());
  const lw::Softmax<lw::F32> plan(input.info(), input.info());
  on_threads(2, [&] { plan.run(input, output); });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == "--race") {
    race();
    return 0;
  }
  check("network", network_job());
  check_teams(network_job());
  check_hand_over();
  check("conv2d F32 NCHW", conv_job<lw::F32, lw::NCHW>());
  check("conv2d QASYMM8 NHWC", conv_job<lw::QASYMM8, lw::NHWC>({.scale = 0.1F, .zero_point = 64}));
  check("pool2d", pool_job());
  check("softmax", softmax_job());
#if defined(_OPENMP)
  std::puts("same bits with OpenMP");
#else
  std::puts("same bits");
#endif
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
