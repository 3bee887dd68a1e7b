// A model, exported by lanewise: where its tensors and weights lie, and then its nodes in the order of running.
#include "Apart.hpp"

#include <limits>

#include <lanewise/net/schedule.hpp>
#include <lanewise/net/weights_file.hpp>
#include <lanewise/ops/conv2d.hpp>
#include <lanewise/ops/convert.hpp>
#include <lanewise/ops/fully_connected.hpp>
#include <lanewise/ops/pool2d.hpp>
#include <lanewise/ops/transpose.hpp>

namespace lanewise::exported::of_Apart {
namespace {

constexpr ScheduleSizes sizes{.arena = 96, .state = 0, .constants = 0};

constexpr auto input_0 = placed<F32>(Place::input(0), {1, 2, 4, 4});
constexpr auto convert_1 = placed<QASYMM8_SIGNED>(Place::arena(0), {1, 2, 4, 4}, {0.007819365F, -1});
constexpr auto transpose_2 = placed<QASYMM8_SIGNED>(Place::arena(64), {1, 4, 4, 2}, {0.007819365F, -1});
constexpr auto conv2d_3 = placed<QASYMM8_SIGNED>(Place::arena(0), {1, 4, 4, 4}, {0.007542147F, -128});
constexpr auto pool2d_4 = placed<QASYMM8_SIGNED>(Place::arena(64), {1, 2, 2, 4}, {0.007542147F, -128});
constexpr auto transpose_5 = placed<QASYMM8_SIGNED>(Place::arena(0), {1, 4, 2, 2}, {0.007542147F, -128});
constexpr auto reshape_6 = placed<QASYMM8_SIGNED>(Place::arena(0), {1, 16}, {0.007542147F, -128});
constexpr auto fully_connected_7 = placed<QASYMM8_SIGNED>(Place::arena(64), {1, 3}, {0.0124549065F, -24});
constexpr auto convert_8 = placed<F32>(Place::output(0), {1, 3});
constexpr auto output_9 = placed<F32>(Place::output(0), {1, 3});

constexpr PlacedWeights weights_3_0{0, ElementType::int8, {4, 2, 3, 3}, WeightOrder::oihw, {1.0F, 0}, 80, 4};
constexpr PlacedWeights weights_3_1{96, ElementType::float32, {4}};
constexpr PlacedWeights weights_7_0{112, ElementType::int8, {16, 3}, WeightOrder::io, {1.0F, 0}, 160, 3};
constexpr PlacedWeights weights_7_1{176, ElementType::float32, {3}};

[[gnu::cold]] void add_nodes(Schedule& schedule) {
  // "image"
  schedule.add_input(input_0);
  // "c/nhwc/quantised"
  schedule.add<Convert<F32, QASYMM8_SIGNED>>({input_0}, {convert_1});
  // "c/nhwc/quantised/transpose"
  schedule.add<Transpose<QASYMM8_SIGNED>>({convert_1}, {transpose_2}, {.order = {0, 2, 3, 1}});
  // "c"
  schedule.add<Conv2d<QASYMM8_SIGNED, NHWC>>({transpose_2}, {conv2d_3},
      {.padding = {1, 1, 1, 1}, .clamp = Clamp::relu()}, {weights_3_0, weights_3_1});
  // "p"
  schedule.add<Pool2d<QASYMM8_SIGNED, NHWC>::Only<PoolKind::max>>({conv2d_3}, {pool2d_4},
      {.window = {2, 2}, .stride = {2, 2}});
  // "p#2"
  schedule.add<Transpose<QASYMM8_SIGNED>>({pool2d_4}, {transpose_5}, {.order = {0, 3, 1, 2}});
  // "f", a reshape, moves nothing.
  // "d"
  schedule.add<FullyConnected<QASYMM8_SIGNED>>({reshape_6}, {fully_connected_7}, {.last_axis = true},
      {weights_7_0, weights_7_1});
  // "d/float"
  schedule.add<Convert<QASYMM8_SIGNED, F32>>({fully_connected_7}, {convert_8});
  // "scores"
  schedule.add_output(output_9);
}

constexpr WeightsStamp stamp{.size = 192, .checksum = 15079065016873904522U};

std::unique_ptr<Schedule> schedule(const WeightsFile& file, const ExportedOptions& options) {
  return std::make_unique<Schedule>(sizes, add_nodes, options, file.bytes(), file.keep(sizes.constants));
}

}  // namespace
}  // namespace lanewise::exported::of_Apart

Apart::Apart(const lanewise::WeightsFile& file, const lanewise::ExportedOptions& options)
    : schedule_(lanewise::exported::of_Apart::schedule(file, options)) {}

Apart::Apart(const lanewise::ExportedOptions& options) : Apart(load("Apart.weights", options).value()) {}

lanewise::Result<Apart> Apart::load(const std::string& path, const lanewise::ExportedOptions& options) {
  const auto file = lanewise::WeightsFile::read(path, lanewise::exported::of_Apart::stamp);
  if (!file) return lanewise::Error{file.message()};
  return Apart(file.value(), options);
}

lanewise::Result<Apart> Apart::load(std::span<const std::byte> file, const lanewise::ExportedOptions& options) {
  const auto copy = lanewise::WeightsFile::copy(file, lanewise::exported::of_Apart::stamp);
  if (!copy) return lanewise::Error{copy.message()};
  return Apart(copy.value(), options);
}

Apart::Apart(Apart&&) noexcept = default;
Apart& Apart::operator=(Apart&&) noexcept = default;
Apart::~Apart() = default;

bool Apart::run(std::span<const float> in_0, std::span<float> out_0, const lanewise::Executor& executor,
    std::span<std::byte> arena) {
  return schedule_->run({std::as_bytes(in_0)}, {std::as_writable_bytes(out_0)}, executor, arena);
}

void Apart::reset_state() { schedule_->reset_state(); }

std::size_t Apart::arena_size() const { return schedule_->arena_size(); }
