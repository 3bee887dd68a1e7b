#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/core/any_view.hpp"
#include "lanewise/core/strided_view.hpp"
#include "lanewise/core/tensor.hpp"
#include "lanewise/spec/window.hpp"

namespace test {
namespace {

lw::Tensor<lw::F32> three(float first = 1) { return lw::Tensor<lw::F32>::of({3}, {first, first + 1, first + 2}); }

// New tensors take over any memory that has just been freed.
bool survives(const void* data) {
  const std::vector<lw::Tensor<lw::F32>> others(8, three(7));
  return std::ranges::equal(std::span(static_cast<const float*>(data), 3), std::array{1.0F, 2.0F, 3.0F});
}

TEST_CASE("what a temporary tensor gives outlives it") {
  float sum = 0;
  for (const float value : three().values()) sum += value * three(10).values()[0];
  for (const float value : three().view().values()) sum += value * three(100).values()[0];
  CHECK(sum == 660);
  for (const std::size_t extent : three().shape()) CHECK(extent == 3);
  const auto& info = three().info();
  const auto values = three().values();
  const auto view = three().view();
  const auto reshaped = lw::view(lw::TensorInfo<lw::F32>({1, 3}), three().values());
  CHECK(survives(reshaped.data()));
  CHECK(survives(values.data()));
  CHECK(survives(view.data()));
  CHECK(info == view.info());
}

TEST_CASE("a temporary's values and view pass for a span and a View") {
  const auto last = []<class T>(std::span<T> values) { return values.back(); };
  const auto first = [](lw::ConstView<lw::F32> view) { return view.values()[0]; };
  const auto strided = [](lw::ConstStridedView<lw::F32> view) { return view.strides(); };
  CHECK(last(three().values()) == 3);
  CHECK(*std::ranges::max_element(three().values()) == 3);
  CHECK(first(three().view()) == 1);
  CHECK(first(lw::view(three().info(), three(5).values())) == 5);
  CHECK(strided(three().view()) == lw::Strides{1});
}

TEST_CASE("constants keep a temporary alive, and copy nothing else") {
  lw::Weights weights;
  weights = lw::Weights(three(), lw::WeightOrder::oi);
  const lw::Weights of_view(three().view(), lw::WeightOrder::oi);
  const lw::Bias biases[] = {three(), three().values(), std::vector<float>{1, 2, 3}, std::array{1.0F, 2.0F, 3.0F}};
  const lw::ChannelValues channels[] = {three(), std::vector<float>{1, 2, 3}};
  const lw::AnyView any = three();
  CHECK(survives(weights.data));
  CHECK(survives(of_view.data));
  CHECK(survives(any.stored.data));
  for (const lw::Bias& bias : biases) CHECK(survives(bias.data));
  for (const lw::ChannelValues& each : channels) CHECK(survives(each.stored.data));

  auto kept = three();
  CHECK(lw::Weights(kept, lw::WeightOrder::oi).data == kept.data());
  CHECK_FALSE(lw::Weights(kept.view(), lw::WeightOrder::oi).owner);
  CHECK_FALSE(lw::Bias(kept.values()).owner);
}

TEST_CASE("view: takes a pointer") {
  std::uint8_t frame[8] = {};
  const lw::TensorInfo<lw::QASYMM8> info({2, 3});
  const lw::View<lw::QASYMM8> dense = lw::view(info, &frame[1]);
  CHECK(dense.data() == frame + 1);
  CHECK(dense.values().size() == 6);
  CHECK(lw::view(info, frame).values().size() == 8);  // An array keeps its size, for operators to check.
  const std::uint8_t* pointer = frame;
  CHECK(lw::view(info, pointer, {4, 1}).values().size() == 7);
  check_throws([&] { lw::view(info, pointer, {~std::size_t{0}, 1}); }, "more memory than can be addressed");
  pointer = nullptr;
  check_throws([&] { lw::view(info, pointer); }, "the pointer is null");
}

TEST_CASE("windows and padding have named forms") {
  CHECK(lw::Size2d::square(3) == lw::Size2d{.height = 3, .width = 3});
  CHECK(lw::Padding::symmetric(1, 2) == lw::Padding{.top = 1, .bottom = 1, .left = 2, .right = 2});
}

}  // namespace
}  // namespace test
