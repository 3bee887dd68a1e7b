// The one-call forms and typed plans of LSTM, detection and local contrast normalisation.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <ranges>
#include <utility>
#include <vector>

#include "harness/check.hpp"
#include "harness/memory.hpp"
#include "lanewise/ops/decode_boxes.hpp"
#include "lanewise/ops/detection.hpp"
#include "lanewise/ops/lcn.hpp"
#include "lanewise/ops/lstm.hpp"
#include "lanewise/ops/nms.hpp"

namespace test {
namespace {

using Floats = lw::Tensor<lw::F32>;

void check_near(std::span<const float> values, const std::vector<double>& wanted) {
  REQUIRE(values.size() == wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) CHECK(std::abs(values[i] - wanted[i]) < 1e-6);
}

lw::UnstackedGates halves() {
  const auto weights = Floats::of({4, 1}, {0.5F, 0.5F, 0.5F, 0.5F});
  return lw::UnstackedGates({{weights, lw::WeightOrder::oi}, {weights, lw::WeightOrder::oi}});
}

TEST_CASE("lstm: one call, with and without a state") {
  const lw::UnstackedGates weights = halves();
  check_near(lw::lstm(Floats::of({1, 2, 1}, {1, 2}), weights).values(), {0.1742697, 0.5008594});
  float hidden[1]{}, cell[1]{};
  const lw::LstmState state{hidden, cell};
  check_near(lw::lstm(Floats::of({1, 1}, {1}), state, weights).values(), {0.1742697});
  check_near(lw::lstm(Floats::of({1, 1}, {2}), state, weights).values(), {0.5008594});
  state.reset();
  check_near(lw::lstm(Floats::of({1, 1}, {-1}), state, weights).values(), {-0.0652085});
}

TEST_CASE("lstm: stacked gates of PyTorch, Keras and ONNX") {
  const auto pytorch = Floats::of({4, 2}, {1, 2, 3, 4, 5, 6, 7, 8}),
             keras = Floats::of({2, 4}, {1, 3, 5, 7, 2, 4, 6, 8});
  const auto onnx = Floats::of({4, 2}, {1, 2, 7, 8, 3, 4, 5, 6});
  const Floats recurrent({4, 1});
  const lw::Weights zeros(recurrent, lw::WeightOrder::oi);
  const std::array<float, 4> ones{1, 1, 1, 1}, rest{0, 1, 2, 3}, whole{1, 2, 3, 4}, reordered{1, 4, 2, 3};
  for (const lw::StackedGates& stacked : {lw::StackedGates{{pytorch, lw::WeightOrder::oi}, zeros, ones, rest},
                                          {{keras, lw::WeightOrder::io}, zeros, whole},
                                          {{onnx, lw::WeightOrder::oi}, zeros, reordered, {}, lw::GateOrder::iofg}}) {
    const lw::UnstackedGates weights(stacked);
    double k = 0;
    for (const lw::LstmGate& gate : {weights.input, weights.forget, weights.candidate, weights.output}) {
      ++k;
      check_near({static_cast<const float*>(gate.input.data), gate.input.size}, {2 * k - 1, 2 * k});
      check_near({static_cast<const float*>(gate.bias.data), gate.bias.size}, {k});
    }
  }
  check_throws([&] { (void)lw::UnstackedGates({{keras, lw::WeightOrder::oi}, zeros}); }, "expected a multiple of 4");
  check_throws([&] { (void)lw::UnstackedGates({zeros, {keras, lw::WeightOrder::oi}}); }, "stacked recurrent shape");
}

TEST_CASE("lstm: a plan takes its memory from a resource, and checks a run's arguments") {
  const lw::UnstackedGates weights = halves();
  const lw::TensorInfo<lw::F32> info({1, 2, 1});
  std::array<std::byte, 8192> arena{};
  std::pmr::monotonic_buffer_resource memory(arena.data(), arena.size(), std::pmr::null_memory_resource());
  const std::size_t before = allocations();
  lw::Lstm<lw::F32> first(info, info, weights, {}, &memory);
  const lw::Lstm<lw::F32> plan = std::move(first);
  const std::size_t allocated = allocations() - before;
  CHECK(allocated == 0);

  std::vector<std::byte> workspace(plan.workspace_size());
  const lw::Context context{.workspace = workspace};
  Floats x(info), y(info), longer({1, 3, 1}), wider({2, 1});
  float hidden[1]{}, cell[1]{};
  check_throws([&] { plan.run(longer, {hidden, cell}, y, context); },
               "input shape is [1, 3, 1]; the plan was made for [1, 2, 1] or smaller");
  check_throws([&] { plan.run(wider, {hidden, cell}, y, context); },
               "input shape is [2, 1]; the plan was made for [1, 1] or smaller");
  check_throws([&] { plan.run(x, {hidden, cell}, longer, context); }, "output shape is [1, 3, 1]");
  check_throws([&] { plan.run(x, {hidden, {}}, y, context); }, "cell state buffer has 0 elements");
  check_throws([&] { plan.run(x, {hidden, hidden}, y, context); }, "overlaps");
  check_throws([&] { plan.run(x, {hidden, cell}, x, context); }, "in place");
  check_throws([&] { plan.run(x, {hidden, cell}, y); }, "workspace has 0 bytes");
}

template <class... Arguments>
concept Plannable = requires(Arguments... arguments) { lw::Lstm<lw::F32>::validate(arguments...); };
template <class... Arguments>
concept Runnable = requires(const lw::Lstm<lw::F32>& plan, Arguments... arguments) { plan.run(arguments...); };

using Info = lw::TensorInfo<lw::F32>;
using View = lw::View<lw::F32>;
static_assert(Plannable<Info, Info, lw::LstmWeights> && !Plannable<Info, Info>);
static_assert(Runnable<View, lw::LstmState, View> && !Runnable<View, View>);
static_assert(!Runnable<View, lw::LstmState, lw::View<lw::QS8>>);

TEST_CASE("lstm: a plan runs fewer steps than it was made for, with the same bits") {
  const lw::UnstackedGates weights = halves();
  const auto x = Floats::of({1, 4, 1}, {1, 2, -1, 0.5F});
  const Floats whole = lw::lstm(x, weights);
  const lw::Lstm plan(x.info(), x.info(), weights);
  std::vector<std::byte> workspace(plan.workspace_size());
  float hidden[1]{}, cell[1]{}, y[4]{};
  for (const auto& [first, count] : {std::pair(0U, 1U), std::pair(1U, 3U)}) {
    const lw::TensorInfo<lw::F32> block({1, count, 1});
    plan.run(lw::view(block, x.values().subspan(first, count)), {hidden, cell},
             lw::view(block, std::span(y + first, count)), {.workspace = workspace});
  }
  CHECK(std::ranges::equal(y, whole.values()));
}

TEST_CASE("lcn: one call") {
  const auto row = lw::Tensor<lw::F32, lw::NCHW>::of({1, 1, 1, 4}, {1, 2, 4, 8});
  check_near(lw::lcn(row, {.size = 3, .sigma = 1}).values(), {-0.5283193, -0.3835236, -0.6200913, 1.2196953});
}

TEST_CASE("detection: one call, read as a list") {
  static_assert(std::ranges::input_range<lw::DetectionList>);
  const lw::Tensor<lw::QS16> encodings({1, 3, 4});
  const auto scores = lw::Tensor<lw::QASYMM8>::of({1, 3, 2}, {1, 2, 4, 3, 5, 6}, {0.125F, 0});
  const auto anchors = Floats::of({3, 4}, {1, 1, 2, 2, 1, 1, 2, 2, 5, 5, 2, 4});
  const lw::BoundingBox near{0, 0, 2, 2}, far{4, 3, 6, 7};
  using List = std::vector<lw::Detection>;
  for (const bool regular : {false, true}) {
    const lw::Detections result = lw::detection_post_process(
        encodings, scores, anchors, {.num_classes = 2, .max_classes_per_detection = 3, .use_regular_nms = regular});
    const lw::DetectionList list = result.list();
    CHECK(result.count.at({0}) == (regular ? 4 : 2));
    CHECK(List(list.begin(), list.end()) ==
          List{{far, 1, 0.75F}, {far, 0, 0.625F}, {near, 0, 0.5F}, {near, 1, 0.375F}});
  }
  const Floats boxes = lw::decode_boxes(encodings, anchors);
  check_near(boxes.values(), {0, 0, 2, 2, 0, 0, 2, 2, 4, 3, 6, 7});
  CHECK(lw::nms(boxes, Floats::of({3}, {-1, 3, -2})) == std::vector<std::int32_t>{1, 2});
}

TEST_CASE("detection: a plan checks a run's arguments") {
  using Op = lw::DetectionPostProcess<>;
  const Floats boxes({2, 4}), scores({2, 1});
  const lw::DetectionInputInfos inputs{boxes.info(), scores.info(), boxes.info()};
  const Op plan(inputs, Op::output_infos(inputs));
  lw::Detections out = lw::detection_post_process(boxes, scores, boxes, {});
  const lw::DetectionOutputs views{out.boxes, out.classes, out.scores, out.count};
  std::vector<std::byte> workspace(plan.workspace_size());
  CHECK(plan.run({boxes, scores, boxes}, views, {.workspace = workspace}).size() == 2);
  check_throws([&] { plan.run({boxes, scores, boxes}, views); }, "workspace has 0 bytes");
  check_throws([&] { plan.run({boxes, lw::Tensor<lw::QS8>({2, 1}), boxes}, views); }, "scores elements are int8");
  check_throws([&] { plan.run({boxes, boxes, boxes}, views); }, "scores shape is [2, 4]");
  check_throws([&] { plan.run({boxes, scores, boxes}, {out.boxes, out.scores, out.scores, out.count}); }, "overlaps");
  CHECK_FALSE(Op::validate_anchors(Floats::of({1, 4}, {0, 0, -1, 1})).ok());
  out.count.at({0}) = 11;
  check_throws([&] { (void)out.list(); }, "count is 11");
}

}  // namespace
}  // namespace test
