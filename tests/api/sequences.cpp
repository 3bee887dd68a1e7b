// The typed fronts of conv1d, conv_transpose2d and the stacked recurrent layers.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/ops/conv1d.hpp"
#include "lanewise/ops/conv_transpose2d.hpp"
#include "lanewise/ops/recurrent.hpp"

namespace test {
namespace {

using Floats = std::vector<float>;
using Info = lw::TensorInfo<lw::F32>;
using Order = lw::WeightOrder;

template <class L = lw::Plain>
lw::Tensor<lw::F32, L> tensor_of(const lw::Shape& shape, std::initializer_list<float> values) {
  lw::Tensor<lw::F32, L> tensor(shape);
  std::ranges::copy(values, tensor.data());
  return tensor;
}

Floats values_of(const auto& tensor) { return {tensor.values().begin(), tensor.values().end()}; }

Info samples(std::size_t count) { return Info({1, count, 1}); }

TEST_CASE("conv1d and conv_transpose2d in one call") {
  const auto y = lw::conv1d(tensor_of({1, 3, 1}, {1, 2, 3}), {tensor_of({1, 1, 2}, {1, 10}), Order::oiw});
  CHECK(values_of(y) == Floats{21, 32});
  const auto z = lw::conv_transpose2d(tensor_of<lw::NHWC>({1, 1, 2, 1}, {1, 2}),
                                      {tensor_of({1, 1, 1, 2}, {1, 10}), Order::iohw}, {}, {.stride = {1, 2}});
  CHECK(values_of(z) == Floats{1, 10, 2, 20});
}

TEST_CASE("a streaming Conv1d runs blocks of any length up to the planned one") {
  const lw::Conv1dOptions options{.dilation = 3, .padding = lw::Padding1d::causal(), .streaming = true};
  const auto filter = tensor_of({1, 1, 2}, {100, 1});
  const lw::Conv1d<lw::F32> plan(samples(4), samples(4), {filter, Order::oiw}, {}, options);
  CHECK(lw::Conv1d<lw::F32>::validate(samples(4), samples(4), {filter.info(), Order::oiw}, {}, options).ok());
  Floats x{1, 2, 3, 4, 5, 6, 7, 8}, y(8), history(plan.history_size(), 9);
  std::vector<std::byte> workspace(plan.workspace_size());
  const auto run = [&](std::size_t first, std::size_t count, std::span<float> kept) {
    plan.run(lw::view(samples(count), std::span(x).subspan(first, count)), kept,
             lw::view(samples(count), std::span(y).subspan(first, count)), {.workspace = workspace});
  };
  plan.reset(history);
  std::size_t first = 0;
  for (const std::size_t count : {1U, 0U, 4U, 2U, 1U}) {
    run(first, count, history);
    first += count;
  }
  CHECK(y == Floats{1, 2, 3, 104, 205, 306, 407, 508});
  check_throws([&] { run(0, 5, history); }, "input shape is [1, 5, 1]; the plan was made for [1, 4, 1] or smaller");
  check_throws([&] { run(0, 1, std::span(history).first(2)); }, "history buffer has 2 elements");
  check_throws([&] { run(0, 1, std::span(y).first(3)); }, "overlaps");
  check_throws([&] { (void)lw::conv1d(tensor_of({1, 1, 1}, {1}), {filter, Order::oiw}, {}, options); },
               "history is missing");
  CHECK(history == Floats{6, 7, 8});
}

TEST_CASE("recurrent layers continue from the caller's state") {
  const auto one = tensor_of({1, 1}, {1}), two = tensor_of({1, 1}, {2}), x = tensor_of({1, 3, 1}, {1, 2, 3});
  const lw::RecurrentWeights doubling{{one, Order::oi}, {two, Order::oi}};
  lw::RnnOptions options{.activation = lw::RecurrentActivation::relu};
  CHECK(values_of(lw::rnn(x, doubling, options)) == Floats{1, 4, 11});
  Floats hidden{10};
  CHECK(values_of(lw::rnn(x, doubling, options, lw::RecurrentState{hidden})) == Floats{21, 44, 91});
  CHECK(hidden == Floats{91});

  // A short block is reversed from its own end.
  options.direction = lw::Direction::reverse;
  const lw::Rnn<lw::F32> plan(samples(8), samples(8), doubling, options);
  std::vector<std::byte> workspace(plan.workspace_size());
  lw::Tensor<lw::F32> y(x.shape()), longer({1, 9, 1});
  hidden = {0};
  plan.run(x, {hidden}, y, {.workspace = workspace});
  CHECK(values_of(y) == Floats{17, 8, 3});
  check_throws([&] { plan.run(longer, {hidden}, y, {.workspace = workspace}); }, "made for [1, 8, 1] or smaller");
  check_throws([&] { plan.run(x, {}, y, {.workspace = workspace}); }, "hidden state buffer has 0 elements");
  CHECK_FALSE(lw::Gru<lw::F32>::validate(x.info(), y.info(), doubling).ok());
}

TEST_CASE("gru and sequence_lstm in one call") {
  const auto x = tensor_of({1, 2, 1}, {1, 2});
  const auto three = tensor_of({3, 1}, {0, 0, 1}), four = tensor_of({4, 1}, {0.5, 0.5, 0.5, 0.5});
  CHECK(std::abs(lw::gru(x, {{three, Order::oi}, {three, Order::oi}}).data()[0] - 0.3807971F) < 1e-6F);
  CHECK(std::abs(lw::sequence_lstm(x, {{four, Order::oi}, {four, Order::oi}}).data()[1] - 0.5008594F) < 1e-6F);
}

}  // namespace
}  // namespace test
