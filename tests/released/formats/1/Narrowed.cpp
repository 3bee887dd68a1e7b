// A model, exported by lanewise: where its tensors and weights lie, and then its nodes in order.
#include "Narrowed.hpp"

#include <limits>

#include <lanewise/net/schedule.hpp>
#include <lanewise/ops/depthwise_conv2d.hpp>
#include <lanewise/ops/fused_conv2d.hpp>
#include <lanewise/ops/fused_depthwise_conv2d.hpp>
#include <lanewise/ops/pool2d.hpp>
#include <lanewise/ops/resize.hpp>
#include <lanewise/ops/transpose.hpp>
#include <lanewise/ops/unary.hpp>

namespace lanewise::exported::of_Narrowed {
namespace {

constexpr ScheduleSizes sizes{.arena = 960, .state = 0, .constants = 0};

constexpr auto input_0 = placed<F32>(Place::input(0), {1, 3, 4, 4});
constexpr auto transpose_1 = placed<F32>(Place::arena(0), {1, 4, 4, 3});
constexpr auto depthwise_conv2d_2 = placed<F32>(Place::arena(768), {1, 4, 4, 3});
constexpr auto resize_3 = placed<F32>(Place::arena(0), {1, 8, 8, 3});
constexpr auto fused_depthwise_conv2d_4 = placed<F32>(Place::arena(768), {1, 3, 3, 3});
constexpr auto fused_conv2d_5 = placed<F32>(Place::arena(0), {1, 3, 3, 3});
constexpr auto pool2d_6 = placed<F32>(Place::output(0), {1, 1, 1, 3});
constexpr auto reshape_7 = placed<F32>(Place::output(0), {1, 3});
constexpr auto unary_8 = placed<F32>(Place::output(0), {1, 3});
constexpr auto output_9 = placed<F32>(Place::output(0), {1, 3});

constexpr PlacedWeights weights_2_0{0, ElementType::float32, {3, 1, 3, 3}, WeightOrder::oihw};
constexpr PlacedWeights weights_4_0{112, ElementType::float32, {3, 1, 3, 3}, WeightOrder::oihw};
constexpr PlacedWeights weights_5_0{224, ElementType::float32, {3, 3, 1, 1}, WeightOrder::oihw};

[[gnu::cold, gnu::noinline]] void add_nodes(Schedule& schedule) {
  // "x"
  schedule.add_input(input_0);
  // "depthwise/nhwc"
  schedule.add<Transpose<F32>>({input_0}, {transpose_1}, {.order = {0, 2, 3, 1}});
  // "depthwise"
  schedule.add<DepthwiseConv2d<F32, NHWC>::Only<3, 1>>({transpose_1}, {depthwise_conv2d_2}, {.padding = {1, 1, 1, 1}},
      {weights_2_0});
  // "resize"
  schedule.add<Resize<F32, NHWC>::Only<ResizeKind::nearest>>({depthwise_conv2d_2}, {resize_3},
      {.kind = ResizeKind::nearest, .size = {8, 8}, .coordinates = ResizeCoordinates::half_pixel,
      .scales = {2.0F, 2.0F}});
  // "strided"
  schedule.add<FusedDepthwiseConv2d<F32, NHWC>::Only<3, 2, ActivationKind::tanh>>({resize_3},
      {fused_depthwise_conv2d_4}, {.layer = {.stride = {2, 2}},
      .steps = {{.activation = {.kind = ActivationKind::tanh}}}}, {weights_4_0});
  // "conv"
  schedule.add<FusedConv2d<F32, NHWC>::Only<ActivationKind::sigmoid, ElementwiseKind::add>>({fused_depthwise_conv2d_4},
      {fused_conv2d_5}, {.steps = {{.activation = {.kind = ActivationKind::sigmoid}}, {.kind = StepKind::elementwise}}},
      {weights_5_0});
  // "pool"
  schedule.add<Pool2d<F32, NHWC>::Only<PoolKind::average, true>>({fused_conv2d_5}, {pool2d_6},
      {.kind = PoolKind::average, .global = true});
  // "flatten/reshape#2", a reshape, moves nothing.
  // "exp"
  schedule.add<Unary<F32>::Only<UnaryKind::exp>>({reshape_7}, {unary_8}, {.kind = UnaryKind::exp});
  // "y"
  schedule.add_output(output_9);
}

std::span<const std::byte> weights();  // At the end of this file.

std::unique_ptr<Schedule> schedule(const ExportedOptions& options) {
  return std::make_unique<Schedule>(sizes, add_nodes, options, weights());
}

}  // namespace
}  // namespace lanewise::exported::of_Narrowed

Narrowed::Narrowed(const lanewise::ExportedOptions& options)
    : schedule_(lanewise::exported::of_Narrowed::schedule(options)) {}

Narrowed::Narrowed(Narrowed&&) noexcept = default;
Narrowed& Narrowed::operator=(Narrowed&&) noexcept = default;
Narrowed::~Narrowed() = default;

bool Narrowed::run(std::span<const float> in_0, std::span<float> out_0, const lanewise::Executor& executor,
    std::span<std::byte> arena) {
  return schedule_->run({std::as_bytes(in_0)}, {std::as_writable_bytes(out_0)}, executor, arena);
}

void Narrowed::reset_state() { schedule_->reset_state(); }

std::size_t Narrowed::arena_size() const { return schedule_->arena_size(); }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"

namespace lanewise::exported::of_Narrowed {
namespace {

std::span<const std::byte> weights() {
  alignas(64) static const char bytes[] =
"\0\0\0\0\0\0\0\0\0\0\200>\0\0\0\?\0\0\0\277\0\0\300\276\0\0\240>\0\0\0\?\0\0\200\276\0\0@\276\0\0\300>\0\0\200\275"
"\0\0\200\276\0\0\300>\0\0\200\276\0\0\0\276\0\0\0>\0\0\200=\0\0\340\276\0\0\0\277\0\0\300>\0\0\200>\0\0\300>\0\0\200"
"=\0\0\240>\0\0@\276\0\0\200\275\0\0\0\0\0\0\240>\0\0\300\276\0\0@\276\0\0\300\276\0\0\200\275\0\0\0\?\0\0\300\276\0"
"\0\0\276\0\0\0\276\0\0\340>\0\0\240\276\0\0\0\0\0\0\200\276\0\0\0\277\0\0\200>\0\0\340\276\0\0\200\276\0\0\0\0\0\0"
"\0\0\0\0\340\276\0\0\0\?\0\0\200>\0\0\0\?\0\0\340\276\0\0\200>\0\0\200\276\0\0\200=\0\0\0\0\0\0\340>\0\0\200\276\0"
"\0\200>\0\0\300\276\0\0@\276\0\0\0\?\0\0\200\275\0\0\0\0\0\0\200\276\0\0\0\0\0\0\0\0\0\0\0\0";
  return std::as_bytes(std::span(bytes, sizeof bytes - 1));
}

}  // namespace
}  // namespace lanewise::exported::of_Narrowed

#pragma GCC diagnostic pop
