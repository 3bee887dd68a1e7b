// A model, exported by lanewise: where its tensors and weights lie, and then its nodes in order.
#include <limits>

#include <lanewise/net/schedule.hpp>
#include <lanewise/ops/conv1d.hpp>

#include "Streamed.hpp"

namespace lanewise::exported::of_Streamed {
namespace {

using namespace std::string_view_literals;

constexpr ScheduleSizes sizes{.arena = 0, .state = 128, .constants = 16};

// The numbers that each run works out for its shapes. An operand is the position of an earlier term.
constexpr Term terms[] = {
    {TermKind::given},  // 0: "block"
    {TermKind::number, 1},  // 1
    {TermKind::add, 0, 1},  // 2
    {TermKind::number, 2},  // 3
    {TermKind::divide, 2, 3},  // 4
};

// For each axis, the position of its term, or -1 if it is fixed.
constexpr Axes shape_0{-1, -1, 0};
constexpr Axes shape_1{-1, 0, -1};
constexpr Axes shape_2{-1, 4, -1};
constexpr Axes shape_3{-1, -1, 4};

constexpr auto input_0 = placed<F32>(Place::input(0), {1, 1, 8}).varying(shape_0);
constexpr auto state_2 = placed<F32>(Place::state(0), {1, 2, 1});
constexpr auto state_3 = placed<I64>(Place::state(64), {1});
constexpr auto reshape_1 = placed<F32>(Place::input(0), {1, 8, 1}).varying(shape_1);
constexpr auto conv1d_4 = placed<F32>(Place::output(0), {1, 4, 1}).varying(shape_2);
constexpr auto output_6 = placed<F32>(Place::output(0), {1, 1, 4}).varying(shape_3);

constexpr PlacedWeights weights_4_0{16, ElementType::float32, {1, 1, 3}, WeightOrder::oiw};

[[gnu::cold, gnu::noinline]] void add_nodes(Schedule& schedule) {
  schedule.add_terms({{"block", 2, 8, 2}}, terms);
  schedule.add_input(input_0, "dry");
  // "wet#2/reshape", a reshape, moves nothing.
  schedule.add_state(state_2, "wet#3/history"sv);
  schedule.add_initial_value(0);
  schedule.add_state(state_3, "wet#3/position"sv);
  schedule.add_varying<Conv1d<F32>>({"wet#3"}, {reshape_1, state_2, state_3}, {conv1d_4},
      {.stride = 2, .padding = Padding1d::causal(), .streaming = true}, {weights_4_0});
  // "wet#4/reshape", a reshape, moves nothing.
  schedule.add_output(output_6, "wet");
}

std::span<const std::byte> weights();  // At the end of this file.

std::unique_ptr<Schedule> schedule(const ExportedOptions& options) {
  return std::make_unique<Schedule>(sizes, add_nodes, options, weights());
}

}  // namespace
}  // namespace lanewise::exported::of_Streamed

Streamed::Streamed(const lanewise::ExportedOptions& options)
    : schedule_(lanewise::exported::of_Streamed::schedule(options)) {}

Streamed::Streamed(const Streamed& other) : schedule_(std::make_unique<lanewise::Schedule>(lanewise::held(other.schedule_))) {}
Streamed& Streamed::operator=(const Streamed& other) { return *this = Streamed(other); }
Streamed::Streamed(Streamed&&) noexcept = default;
Streamed& Streamed::operator=(Streamed&&) noexcept = default;
Streamed::~Streamed() = default;

bool Streamed::run(std::span<const float> dry, std::span<float> wet, const lanewise::Executor& executor,
    std::span<std::byte> arena) {
  return lanewise::held(schedule_).run({std::as_bytes(dry)}, {std::as_writable_bytes(wet)}, executor, arena);
}

bool Streamed::run(const Extents& extents, std::span<const float> dry, std::span<float> wet,
    const lanewise::Executor& executor, std::span<std::byte> arena) {
  return lanewise::held(schedule_).run({std::as_bytes(dry)}, {std::as_writable_bytes(wet)}, executor, arena,
      {extents.block});
}

lanewise::Status Streamed::try_run(std::span<const float> dry, std::span<float> wet, const lanewise::Executor& executor,
    std::span<std::byte> arena) {
  return lanewise::held(schedule_).try_run({std::as_bytes(dry)}, {std::as_writable_bytes(wet)}, executor, arena, {});
}

lanewise::Status Streamed::try_run(const Extents& extents, std::span<const float> dry, std::span<float> wet,
    const lanewise::Executor& executor, std::span<std::byte> arena) {
  return lanewise::held(schedule_).try_run({std::as_bytes(dry)}, {std::as_writable_bytes(wet)}, executor, arena,
      {extents.block});
}

const lanewise::Shape& Streamed::output_shape(std::size_t output_index) const {
  return lanewise::held(schedule_).output_shape(output_index);
}

void Streamed::reset_state() { lanewise::held(schedule_).reset_state(); }

std::size_t Streamed::arena_size() const { return lanewise::held(schedule_).arena_size(); }

lanewise::TensorMemory Streamed::find_state(std::string_view state_name) {
  return lanewise::held(schedule_).state(state_name);
}

lanewise::SavedState Streamed::save_state() const { return lanewise::held(schedule_).save_state(); }

void Streamed::restore_state(const lanewise::SavedState& saved_state) {
  lanewise::held(schedule_).restore_state(saved_state);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"

namespace lanewise::exported::of_Streamed {
namespace {

std::span<const std::byte> weights() {
  alignas(64) static const char bytes[] =
"\0\0\200\?\0\0\200\?\0\0\0\0\0\0\0\0\0\0\310B\0\0 A\0\0\200\?\0\0\0\0";
  return std::as_bytes(std::span(bytes, sizeof bytes - 1));
}

}  // namespace
}  // namespace lanewise::exported::of_Streamed

#pragma GCC diagnostic pop
