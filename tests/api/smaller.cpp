// Typed operators that are planned for the largest shapes, and run on smaller ones.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "harness/check.hpp"
#include "harness/memory.hpp"
#include "lanewise/lanewise.hpp"

namespace test {
namespace {

using lw::F32;
using Floats = lw::Tensor<F32>;
using Image = lw::Tensor<F32, lw::NHWC>;
using Info = lw::TensorInfo<F32>;
using Order = lw::WeightOrder;

template <class L = lw::Plain>
lw::Tensor<F32, L> drawn(const lw::Shape& shape, Random& random) {
  lw::Tensor<F32, L> tensor(shape);
  for (float& value : tensor.values()) value = random.uniform(-1, 1);
  return tensor;
}

bool same(const auto& a, const auto& b) { return a.shape() == b.shape() && std::ranges::equal(a.values(), b.values()); }

struct TwoThreads {
  static std::size_t threads() { return 2; }
  static void parallel_for(std::size_t count, lw::Task task) {
    while (count-- > 0) task(count);
  }
};

// Calls `run` with a guarded workspace of the size that `op` states. It must allocate nothing.
void run_within(const auto& op, const std::function<void(const lw::Context&)>& run,
                Placement placement = Placement::before_guard) {
  const TwoThreads pool;
  const GuardedBuffer workspace(op.workspace_size(2), 1, placement, std::byte{0xff});
  const std::size_t before = allocations();
  run({lw::Executor(pool, 1), workspace.bytes()});
  const std::size_t after = allocations();
  CHECK(after == before);
  CHECK(workspace.surroundings_untouched());
}

// Checks that `op` gives `wanted` for these inputs.
void check_run(const auto& op, const auto& wanted, const auto&... inputs) {
  for (const Placement placement : {Placement::before_guard, Placement::odd_offset}) {
    auto output = wanted;
    std::ranges::fill(output.values(), 77);
    run_within(op, [&](const lw::Context& context) { op.run(inputs..., output, context); }, placement);
    CHECK(same(output, wanted));
  }
}

TEST_CASE("smaller: a layer whose weights are gone, with its tables on the stack or in the workspace") {
  Random random(1);
  const Floats filters = drawn({2, 1, 3, 3}, random);
  const lw::Conv2dOptions options{.padding = lw::Padding::same()};
  const lw::Conv2d<F32, lw::NHWC> conv(Image({2, 40, 40, 1}).info(), Image({2, 40, 40, 2}).info(),
                                       {Floats(filters), Order::oihw}, {}, options);
  for (const lw::Shape& shape : {lw::Shape{2, 40, 40, 1}, {1, 31, 33, 1}, {2, 1, 1, 1}, {1, 40, 1, 1}, {0, 5, 5, 1}}) {
    const Image x = drawn<lw::NHWC>(shape, random);
    check_run(conv, lw::conv2d(x, {filters, Order::oihw}, {}, options), x);
  }
  Image y({1, 31, 33, 2});
  check_throws([&] { conv.run(Image({1, 31, 33, 1}), y); }, "conv2d: workspace has 0 bytes");
}

TEST_CASE("smaller: a run is validated, and writes nothing if it is refused") {
  const Floats weights({2, 3});
  const lw::FullyConnected<F32> dense(Info({900, 3}), Info({900, 2}), {weights, Order::oi});
  Floats y = Floats::of({2, 2}, {7, 7, 7, 7});
  check_throws([&] { dense.run(Floats({901, 3}), y); },
               "input shape is [901, 3]; the plan was made for [900, 3] or smaller");
  check_throws([&] { dense.run(Floats({2, 3, 1}), y); }, "input shape is [2, 3, 1]");
  check_throws([&] { dense.run(Floats({2, 2}), y); }, "have 3 inputs; expected 2");
  check_throws([&] { dense.run(Floats({3, 3}), y); }, "output shape is [2, 2]; expected [3, 2]");
  CHECK(same(y, Floats::of({2, 2}, {7, 7, 7, 7})));

  // Only a smaller shape needs this workspace.
  Floats all({900, 2});
  CHECK(dense.planned_workspace_size() == 0);
  CHECK(dense.workspace_size() > 0);
  dense.run(Floats({900, 3}), all);

  const Floats taps({4, 1, 3, 3});
  const lw::DepthwiseConv2d<F32, lw::NHWC>::Only<3, 1> depthwise(Image({1, 9, 9, 4}).info(), Image({1, 7, 7, 4}).info(),
                                                                 {taps, Order::oihw});
  check_run(depthwise, Image({1, 1, 2, 4}), Image({1, 3, 4, 4}));
  const lw::DepthwiseConv2d<F32, lw::NHWC> any(Image({1, 9, 9, 4}).info(), Image({1, 7, 7, 4}).info(),
                                               {taps, Order::oihw});
  Image pixel({1, 1, 1, 4});
  check_throws([&] { any.run(Image({1, 3, 3, 2}), pixel); }, "input has 2 channels; the plan was made for 4");
}

TEST_CASE("smaller: options that state extents keep their meaning") {
  Random random(2);
  const lw::ResizeOptions options{.size = {5, 6}};
  const Image x = drawn<lw::NHWC>({1, 2, 3, 2}, random);
  check_run(lw::Resize<F32, lw::NHWC>(Image({1, 9, 9, 20}).info(), Image({1, 5, 6, 20}).info(), options),
            lw::resize(x, options), x);

  const Floats rows = drawn({2, 4}, random);
  check_run(lw::Reshape<F32>(Info({6, 4}), Info({12, 2}), {{-1, 2}}), Floats::of(Info({4, 2}), rows.values()), rows);
  Floats y({12, 2});
  CHECK_FALSE(error_of([&] { lw::Reshape<F32>(Info({6, 4}), Info({12, 2}), {{12, 2}}).run(rows, y); }).empty());
}

TEST_CASE("smaller: lists of tensors, chains and strided views") {
  Random random(3);
  const Floats a = drawn({2, 3}, random), b = drawn({2, 1}, random), joined = lw::concat({a, b}, {.axis = 1});
  const std::array<lw::ConstView<F32>, 2> pieces{a, b};
  check_run(lw::Concat<F32>({Info({5, 3}), Info({5, 4})}, Info({5, 7}), {.axis = 1}), joined, pieces);

  const lw::Split<F32> split(Info({5, 4}), {Info({5, 3}), Info({5, 1})}, {.axis = 1, .sizes = {3, 1}});
  Floats left(a.info()), right(b.info());
  run_within(split, [&](const lw::Context& context) { split.run(joined, {left, right}, context); });
  CHECK((same(left, a) && same(right, b)));

  const lw::ChainOptions steps{{{.kind = lw::StepKind::elementwise, .operand = 1}}};
  check_run(lw::Chain<F32>(Info({4, 8}), {Info({4, 8})}, Info({4, 8}), steps), lw::add(a, b), a,
            std::span(pieces).last(1));

  const auto corner = lw::ConstStridedView<F32>(joined).crop({0, 0}, {2, 3});
  check_run(lw::Copy<F32>(Info({4, 8}), Info({4, 8})), a, corner);
}

TEST_CASE("smaller: batch norm keeps its channels, and each copy has its own parameters") {
  using Planar = lw::Tensor<F32, lw::NCHW>;
  const std::array<float, 2> zeros{}, ones{1, 1}, shifts{10, 20};
  const Planar largest({3, 2, 4, 4}), x = Planar::of({2, 2, 1, 1}, {1, 2, 3, 4});
  const lw::BatchNorm<F32, lw::NCHW> norm(largest.info(), largest.info(), {zeros, ones, shifts}, {.epsilon = 0});
  auto copy = norm;
  copy.set_parameters({ones, ones});
  check_run(norm, Planar::of(x.shape(), {11, 22, 13, 24}), x);
  check_run(copy, Planar::of(x.shape(), {0, 1, 2, 3}), x);
  Planar one({1, 1, 2, 2});
  check_throws([&] { norm.run(one, one); }, "input has 1 channels; the plan was made for 2");
}

TEST_CASE("smaller: layers with a state take a smaller batch, and a state for that batch") {
  Random random(4);
  const Floats x = drawn({2, 3, 2}, random), taps = drawn({2, 2, 3}, random);
  lw::Conv1dOptions options{.dilation = 2, .padding = lw::Padding1d::causal()};
  const Floats filtered = lw::conv1d(x, {taps, Order::oiw}, {}, options);
  const Info largest({3, 8, 2});
  check_run(lw::Conv1d<F32>(largest, largest, {taps, Order::oiw}, {}, options), filtered, x);
  options.streaming = true;
  const lw::Conv1d<F32> stream(largest, largest, {taps, Order::oiw}, {}, options);
  Floats y(x.info());
  std::vector<float> history(stream.history_size());
  run_within(stream, [&](const lw::Context& context) { stream.run(x, std::span(history).first(16), y, context); });
  CHECK(same(y, filtered));
  check_throws([&] { stream.run(x, history, y); }, "history buffer has 24 elements; shape [2, 4, 2] needs 16");

  const Floats three = drawn({6, 2}, random), four = drawn({8, 2}, random);
  const lw::RecurrentWeights weights{{three, Order::oi}, {three, Order::oi}};
  const lw::Gru<F32> gru(largest, largest, weights);
  std::array<float, 4> hidden{}, cell{};
  run_within(gru, [&](const lw::Context& context) { gru.run(x, {hidden}, y, context); });
  CHECK(same(y, lw::gru(x, weights)));

  const lw::UnstackedGates gates({{four, Order::oi}, {four, Order::oi}});
  const Floats step = drawn({2, 2}, random), short_sequence = Floats::of(Info({2, 1, 2}), step.values());
  for (const auto& [planned, input] : {std::pair(largest, x), {largest, step}, {Info({3, 2}), short_sequence}}) {
    const lw::Lstm<F32> lstm(planned, planned, gates);
    const lw::LstmState state{hidden, cell};
    const Floats& sequence = input;
    Floats output(sequence.info());
    state.reset();
    run_within(lstm, [&](const lw::Context& context) { lstm.run(sequence, state, output, context); });
    CHECK(same(output, lw::lstm(sequence, gates)));
  }
}

TEST_CASE("smaller: fewer boxes") {
  const Floats boxes = Floats::of({2, 4}, {0, 0, 1, 1, 5, 5, 6, 6}), scores = Floats::of({2}, {1, 2});
  const lw::Nms<> nms(Info({50, 4}), Info({50}));
  std::array<std::int32_t, 2> indices{};
  run_within(nms, [&](const lw::Context& context) { nms.run(boxes, scores, indices, context); });
  CHECK(indices == std::array<std::int32_t, 2>{1, 0});

  const lw::DetectionInputInfos largest{Info({50, 4}), Info({50, 1}), Info({50, 4})};
  const lw::DetectionPostProcess<> detect(largest, lw::DetectionPostProcess<>::output_infos(largest));
  const Floats encodings({2, 4}), classes = Floats::of({2, 1}, {1, 2});
  const lw::Detections wanted = lw::detection_post_process(encodings, classes, boxes, {});
  lw::Detections found = wanted;
  std::ranges::fill(found.boxes.values(), 77.0F);
  run_within(detect, [&](const lw::Context& context) {
    detect.run({encodings, classes, boxes}, {found.boxes, found.classes, found.scores, found.count}, context);
  });
  CHECK(same(found.boxes, wanted.boxes));
}

struct GainSpec {
  struct Options {};
  struct Arguments {
    lw::ChannelValues gain{};
    Options options{};
  };
  static constexpr const char* name = "gain";
  static constexpr lw::Traits traits{};
  static void infer(lw::Checker&, lw::Descriptions inputs, const Arguments&, lw::OutputList& outputs) {
    outputs.add(inputs[0]);
  }
};

// Its one constructor reads the weights.
struct GainPlan {
  GainPlan(const lw::Signature& tensors, const GainSpec::Arguments& arguments)
      : size(tensors.inputs[0].shape.elements()), gain(*static_cast<const float*>(arguments.gain.stored.data)) {}

  void run(const lw::Buffers& buffers, const lw::Context& /*context*/) const {
    for (std::size_t i = 0; i < size; ++i) buffers.output<float>()[i] = gain * buffers.input<float>()[i];
  }

  std::size_t size;
  float gain;
};

TEST_CASE("smaller: a plan that cannot be shaped again runs at its planned shape alone") {
  const lw::Operator<GainSpec, GainPlan, Info> twice(Info({2}), Info({2}), {std::vector{2.0F}});
  check_run(twice, Floats::of({2}, {2, 6}), Floats::of({2}, {1, 3}));
  Floats y({1});
  check_throws([&] { twice.run(Floats({1}), y); }, "gain: input shape is [1]; the plan was made for [2] alone");
}

}  // namespace
}  // namespace test
