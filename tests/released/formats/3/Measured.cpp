// A model, exported by lanewise: where its tensors and weights lie, and then its nodes in order.
#include <limits>

#include <lanewise/net/schedule.hpp>
#include <lanewise/ops/cast.hpp>
#include <lanewise/ops/elementwise.hpp>
#include <lanewise/ops/random.hpp>
#include <lanewise/ops/range.hpp>

#include "Measured.hpp"

namespace lanewise::exported::of_Measured {
namespace {

using namespace std::string_view_literals;

constexpr ScheduleSizes sizes{.arena = 72, .state = 256, .constants = 80};

// The numbers that each run works out for its shapes. An operand is the position of an earlier term.
constexpr Term terms[] = {
    {TermKind::given},  // 0: "rows"
    {TermKind::given},  // 1: "columns"
    {TermKind::given},  // 2: "width"
    {TermKind::broadcast, 1, 2},  // 3
    {TermKind::given},  // 4: measured
    {TermKind::number, 0},  // 5
    {TermKind::number, -1},  // 6
    {TermKind::multiply, 4, 6},  // 7
    {TermKind::real_add, 5, 7},  // 8
    {TermKind::number, 4602678819172646912},  // 9
    {TermKind::real_divide, 8, 9},  // 10
    {TermKind::real_floor, 10},  // 11
    {TermKind::whole, 11},  // 12
    {TermKind::multiply, 12, 6},  // 13
    {TermKind::maximum, 13, 5},  // 14
    {TermKind::number, 6},  // 15
    {TermKind::bounded, 14, 5, 15},  // 16
};

// For each axis, the position of its term, or -1 if it is fixed.
constexpr Axes shape_0{0, 1};
constexpr Axes shape_1{2};
constexpr Axes shape_2{0, 3};
constexpr Axes shape_3{16};

constexpr auto input_0 = placed<F32>(Place::input(0), {2, 4}).varying(shape_0);
constexpr auto input_1 = placed<F32>(Place::input(1), {3}).varying(shape_1);
constexpr auto input_2 = placed<F32>(Place::input(2), {});
constexpr auto state_3 = placed<F32>(Place::state(0), {1});
constexpr auto elementwise_4 = placed<F32>(Place::arena(0), {2, 4}).varying(shape_2);
constexpr auto cast_5 = placed<F64>(Place::arena(64), {});
constexpr auto constant_6 = placed<F32>(Place::constant(16), {});
constexpr auto constant_7 = placed<F32>(Place::constant(32), {});
constexpr auto range_8 = placed<F32>(Place::output(1), {6}).varying(shape_3);
constexpr auto elementwise_9 = placed<F32>(Place::output(1), {6}).varying(shape_3);
constexpr auto state_10 = placed<I64>(Place::state(64), {2});
constexpr auto constant_11 = placed<I64>(Place::constant(64), {2});
constexpr auto elementwise_12 = placed<I64>(Place::state(128), {2});
constexpr auto random_13 = placed<F32>(Place::output(2), {6}).varying(shape_3);
constexpr auto elementwise_14 = placed<F32>(Place::state(192), {1});
constexpr auto feedback_15 = placed<I64>(Place::state(128), {2});
constexpr auto output_16 = placed<F32>(Place::output(0), {2, 4}).varying(shape_2);
constexpr auto output_17 = placed<F32>(Place::output(1), {6}).varying(shape_3);
constexpr auto output_18 = placed<F32>(Place::output(2), {6}).varying(shape_3);
constexpr auto feedback_19 = placed<F32>(Place::state(192), {1});

[[gnu::cold, gnu::noinline]] void add_nodes(Schedule& schedule) {
  schedule.add_terms({{"rows", 1, 2}, {"columns", 1, 4}, {"width", 1, 3}}, terms);
  schedule.add_input(input_0, "x");
  schedule.add_input(input_1, "offsets");
  schedule.add_input(input_2, "limit");
  schedule.add_state(state_3, "level"sv);
  schedule.add_initial_value(0);
  schedule.add_varying<Elementwise<F32>::Only<ElementwiseKind::add>>({"moved#2", {},
      {Shape{2, 4}, Shape{4}, Shape{2, 4}}}, {input_0, input_1}, {elementwise_4});
  // "limit/measure"
  schedule.add<Cast<F32, F64>>({input_2}, {cast_5});
  schedule.add_measurement(cast_5, 4);
  schedule.add_varying<Range<F32>>({"steps", {{"count", {16}}}}, {constant_6, constant_7}, {range_8}, {.count = 6});
  schedule.add_varying<Elementwise<F32>::Only<ElementwiseKind::add>>({"ramp#2"}, {range_8, state_3}, {elementwise_9});
  schedule.add_state(state_10, "lanewise/random"sv);
  schedule.add_initial_value(48);
  // "noise/runs"
  schedule.add<Elementwise<I64>>({state_10, constant_11}, {elementwise_12});
  schedule.add_varying<Random<>>({"noise#2", {{"shape", {16}}}}, {state_10}, {random_13}, {.shape = {6}});
  // "next_level#2"
  schedule.add<Elementwise<F32>::Only<ElementwiseKind::add>>({state_3, state_3}, {elementwise_14});
  // "lanewise/random/next"
  schedule.add_feedback(feedback_15, state_10);
  schedule.add_output(output_16, "moved");
  schedule.add_varying_copy(elementwise_4, output_16);
  schedule.add_output(output_17, "ramp");
  schedule.add_output(output_18, "noise");
  // "next_level"
  schedule.add_feedback(feedback_19, state_3);
}

std::span<const std::byte> weights();  // At the end of this file.

std::unique_ptr<Schedule> schedule(const ExportedOptions& options) {
  return std::make_unique<Schedule>(sizes, add_nodes, options, weights());
}

}  // namespace
}  // namespace lanewise::exported::of_Measured

Measured::Measured(const lanewise::ExportedOptions& options)
    : schedule_(lanewise::exported::of_Measured::schedule(options)) {}

Measured::Measured(const Measured& other) : schedule_(std::make_unique<lanewise::Schedule>(lanewise::held(other.schedule_))) {}
Measured& Measured::operator=(const Measured& other) { return *this = Measured(other); }
Measured::Measured(Measured&&) noexcept = default;
Measured& Measured::operator=(Measured&&) noexcept = default;
Measured::~Measured() = default;

bool Measured::run(std::span<const float> x, std::span<const float> offsets, std::span<const float> limit,
    std::span<float> moved, std::span<float> ramp, std::span<float> noise, const lanewise::Executor& executor,
    std::span<std::byte> arena) {
  return lanewise::held(schedule_).run({std::as_bytes(x), std::as_bytes(offsets), std::as_bytes(limit)},
      {std::as_writable_bytes(moved), std::as_writable_bytes(ramp), std::as_writable_bytes(noise)}, executor, arena);
}

bool Measured::run(const Extents& extents, std::span<const float> x, std::span<const float> offsets,
    std::span<const float> limit, std::span<float> moved, std::span<float> ramp, std::span<float> noise,
    const lanewise::Executor& executor, std::span<std::byte> arena) {
  return lanewise::held(schedule_).run({std::as_bytes(x), std::as_bytes(offsets), std::as_bytes(limit)},
      {std::as_writable_bytes(moved), std::as_writable_bytes(ramp), std::as_writable_bytes(noise)}, executor, arena,
      {extents.rows, extents.columns, extents.width});
}

lanewise::Status Measured::try_run(std::span<const float> x, std::span<const float> offsets,
    std::span<const float> limit, std::span<float> moved, std::span<float> ramp, std::span<float> noise,
    const lanewise::Executor& executor, std::span<std::byte> arena) {
  return lanewise::held(schedule_).try_run({std::as_bytes(x), std::as_bytes(offsets), std::as_bytes(limit)},
      {std::as_writable_bytes(moved), std::as_writable_bytes(ramp), std::as_writable_bytes(noise)}, executor, arena,
      {});
}

lanewise::Status Measured::try_run(const Extents& extents, std::span<const float> x, std::span<const float> offsets,
    std::span<const float> limit, std::span<float> moved, std::span<float> ramp, std::span<float> noise,
    const lanewise::Executor& executor, std::span<std::byte> arena) {
  return lanewise::held(schedule_).try_run({std::as_bytes(x), std::as_bytes(offsets), std::as_bytes(limit)},
      {std::as_writable_bytes(moved), std::as_writable_bytes(ramp), std::as_writable_bytes(noise)}, executor, arena,
      {extents.rows, extents.columns, extents.width});
}

const lanewise::Shape& Measured::output_shape(std::size_t output_index) const {
  return lanewise::held(schedule_).output_shape(output_index);
}

void Measured::reset_state() { lanewise::held(schedule_).reset_state(); }

std::size_t Measured::arena_size() const { return lanewise::held(schedule_).arena_size(); }

lanewise::TensorMemory Measured::find_state(std::string_view state_name) {
  return lanewise::held(schedule_).state(state_name);
}

lanewise::SavedState Measured::save_state() const { return lanewise::held(schedule_).save_state(); }

void Measured::restore_state(const lanewise::SavedState& saved_state) {
  lanewise::held(schedule_).restore_state(saved_state);
}

void Measured::seed(std::uint64_t seed_value) { lanewise::held(schedule_).seed(seed_value); }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"

namespace lanewise::exported::of_Measured {
namespace {

std::span<const std::byte> weights() {
  alignas(64) static const char bytes[] =
"\0\0@@\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\?\0\0\0\0\0\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0\0\0"
"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0";
  return std::as_bytes(std::span(bytes, sizeof bytes - 1));
}

}  // namespace
}  // namespace lanewise::exported::of_Measured

#pragma GCC diagnostic pop
