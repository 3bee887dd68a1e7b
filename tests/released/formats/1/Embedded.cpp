// A model, exported by lanewise: where its tensors and weights lie, and then its nodes in the order of running.
#include "Embedded.hpp"

#include <limits>

#include <lanewise/net/schedule.hpp>
#include <lanewise/ops/elementwise.hpp>
#include <lanewise/ops/fully_connected.hpp>
#include <lanewise/ops/fused_fully_connected.hpp>
#include <lanewise/ops/softmax.hpp>

namespace lanewise::exported::of_Embedded {
namespace {

constexpr ScheduleSizes sizes{.arena = 12, .state = 128, .constants = 16};

constexpr auto input_0 = placed<F32>(Place::input(0), {1, 4});
constexpr auto state_1 = placed<F32>(Place::state(0), {1, 3});
constexpr auto fully_connected_2 = placed<F32>(Place::arena(0), {1, 3});
constexpr auto fused_fully_connected_3 = placed<F32>(Place::state(64), {1, 3});
constexpr auto constant_4 = placed<F32>(Place::constant(0), {3});
constexpr auto elementwise_5 = placed<F32>(Place::output(0), {1, 3});
constexpr auto softmax_6 = placed<F32>(Place::output(0), {1, 3});
constexpr auto output_7 = placed<F32>(Place::output(0), {1, 3});
constexpr auto feedback_8 = placed<F32>(Place::state(64), {1, 3});

constexpr PlacedWeights weights_2_0{16, ElementType::float32, {4, 3}, WeightOrder::io};
constexpr PlacedWeights weights_3_0{64, ElementType::float32, {3, 3}, WeightOrder::io};

[[gnu::cold]] void add_nodes(Schedule& schedule) {
  // "x"
  schedule.add_input(input_0);
  // "memory"
  schedule.add_state(state_1);
  // "p"
  schedule.add<FullyConnected<F32>>({input_0}, {fully_connected_2}, {.last_axis = true}, {weights_2_0});
  // "q"
  schedule.add<FusedFullyConnected<F32>>({state_1, fully_connected_2}, {fused_fully_connected_3},
      {.layer = {.last_axis = true}, .steps = {{.kind = StepKind::elementwise, .operand = 1, .reversed = true},
      {.activation = {.kind = ActivationKind::tanh}}}}, {weights_3_0});
  // "t"
  schedule.add<Elementwise<F32>>({fused_fully_connected_3, constant_4}, {elementwise_5},
      {.kind = ElementwiseKind::multiply});
  // "y#2"
  schedule.add<Softmax<F32>::OnlyRows>({elementwise_5}, {softmax_6}, {.axis = 1});
  // "y"
  schedule.add_output(output_7);
  schedule.add_copy(feedback_8, state_1);
}

std::span<const std::byte> weights();  // At the end of this file.

std::unique_ptr<Schedule> schedule(const ExportedOptions& options) {
  return std::make_unique<Schedule>(sizes, add_nodes, options, weights());
}

}  // namespace
}  // namespace lanewise::exported::of_Embedded

Embedded::Embedded(const lanewise::ExportedOptions& options)
    : schedule_(lanewise::exported::of_Embedded::schedule(options)) {}

Embedded::Embedded(Embedded&&) noexcept = default;
Embedded& Embedded::operator=(Embedded&&) noexcept = default;
Embedded::~Embedded() = default;

bool Embedded::run(std::span<const float> in_0, std::span<float> out_0, const lanewise::Executor& executor,
    std::span<std::byte> arena) {
  return schedule_->run({std::as_bytes(in_0)}, {std::as_writable_bytes(out_0)}, executor, arena);
}

void Embedded::reset_state() { schedule_->reset_state(); }

std::size_t Embedded::arena_size() const { return schedule_->arena_size(); }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"

namespace lanewise::exported::of_Embedded {
namespace {

std::span<const std::byte> weights() {
  alignas(64) static const char bytes[] =
"\0\0\200\?\0\0\0@\0\0@@\0\0\0\0{\24.>\205\353\321>{\24.>ff&\277ff\346>\256Ga>q=\212\276\341z\224>\354Q8>\232\231\31"
">\12\327#<q=\212>\244p\275\276\12\327\243\275\217\302u\276\232\231\231>\12\327\243<\232\231\31\276\24\256\307\276\270"
"\36\5\276\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
  return std::as_bytes(std::span(bytes, sizeof bytes - 1));
}

}  // namespace
}  // namespace lanewise::exported::of_Embedded

#pragma GCC diagnostic pop
