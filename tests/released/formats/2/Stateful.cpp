// A model, exported by lanewise: where its tensors and weights lie, and then its nodes in order.
#include <limits>

#include <lanewise/net/schedule.hpp>
#include <lanewise/net/weights_file.hpp>
#include <lanewise/ops/elementwise.hpp>
#include <lanewise/ops/fully_connected.hpp>
#include <lanewise/ops/fused_fully_connected.hpp>
#include <lanewise/ops/softmax.hpp>

#include "Stateful.hpp"

namespace lanewise::exported::of_Stateful {
namespace {

using namespace std::string_view_literals;

constexpr ScheduleSizes sizes{.arena = 76, .state = 256, .constants = 0};

constexpr auto input_0 = placed<F32>(Place::input(0), {1, 4});
constexpr auto state_1 = placed<F32>(Place::state(0), {1, 3});
constexpr auto state_2 = placed<F32>(Place::state(64), {1, 4});
constexpr auto elementwise_3 = placed<F32>(Place::arena(0), {1, 4});
constexpr auto fully_connected_4 = placed<F32>(Place::arena(64), {1, 3});
constexpr auto fused_fully_connected_5 = placed<F32>(Place::state(128), {1, 3});
constexpr auto softmax_6 = placed<F32>(Place::output(0), {1, 3});
constexpr auto output_7 = placed<F32>(Place::output(0), {1, 3});
constexpr auto feedback_8 = placed<F32>(Place::state(128), {1, 3});
constexpr auto feedback_9 = placed<F32>(Place::state(192), {1, 4});

constexpr PlacedWeights weights_4_0{0, ElementType::float32, {4, 3}, WeightOrder::io};
constexpr PlacedWeights weights_5_0{48, ElementType::float32, {3, 3}, WeightOrder::io};

[[gnu::cold, gnu::noinline]] void add_nodes(Schedule& schedule) {
  // "x"
  schedule.add_input(input_0);
  schedule.add_state(state_1, "memory"sv);
  schedule.add_state(state_2, "last"sv);
  // "d"
  schedule.add<Elementwise<F32>::Only<ElementwiseKind::subtract>>({input_0, state_2}, {elementwise_3},
      {.kind = ElementwiseKind::subtract});
  // "p"
  schedule.add<FullyConnected<F32>>({elementwise_3}, {fully_connected_4}, {.last_axis = true}, {weights_4_0});
  // "q"
  schedule.add<FusedFullyConnected<F32>::Only<ActivationKind::tanh, ElementwiseKind::add>>({state_1, fully_connected_4},
      {fused_fully_connected_5}, {.layer = {.last_axis = true},
      .steps = {{.kind = StepKind::elementwise, .operand = 1, .reversed = true},
      {.activation = {.kind = ActivationKind::tanh}}}}, {weights_5_0});
  // "y#2"
  schedule.add<Softmax<F32>::OnlyRows>({fused_fully_connected_5}, {softmax_6}, {.axis = 1});
  // "y"
  schedule.add_output(output_7);
  // "next"
  schedule.add_feedback(feedback_8, state_1);
  // "now"
  schedule.add_feedback(feedback_9, state_2);
  schedule.add_copy(input_0, feedback_9);
}

constexpr WeightsStamp stamp{.size = 96, .checksum = 4293148153694188323U};

std::unique_ptr<Schedule> schedule(const WeightsFile& file, const ExportedOptions& options) {
  return std::make_unique<Schedule>(sizes, add_nodes, options, file.bytes(), file.keep(sizes.constants));
}

}  // namespace
}  // namespace lanewise::exported::of_Stateful

Stateful::Stateful(const lanewise::WeightsFile& file, const lanewise::ExportedOptions& options)
    : schedule_(lanewise::exported::of_Stateful::schedule(file, options)) {}

Stateful::Stateful(const lanewise::ExportedOptions& options) : Stateful(load("Stateful.weights", options).value()) {}

lanewise::Result<Stateful> Stateful::load(const std::string& path, const lanewise::ExportedOptions& options) {
  const auto file = lanewise::WeightsFile::read(path, lanewise::exported::of_Stateful::stamp);
  if (!file) return lanewise::Error{file.message()};
  return Stateful(file.value(), options);
}

lanewise::Result<Stateful> Stateful::load(std::span<const std::byte> file, const lanewise::ExportedOptions& options) {
  const auto copy = lanewise::WeightsFile::copy(file, lanewise::exported::of_Stateful::stamp);
  if (!copy) return lanewise::Error{copy.message()};
  return Stateful(copy.value(), options);
}

Stateful::Stateful(const Stateful& other) : schedule_(std::make_unique<lanewise::Schedule>(lanewise::held(other.schedule_))) {}
Stateful& Stateful::operator=(const Stateful& other) { return *this = Stateful(other); }
Stateful::Stateful(Stateful&&) noexcept = default;
Stateful& Stateful::operator=(Stateful&&) noexcept = default;
Stateful::~Stateful() = default;

bool Stateful::run(std::span<const float> in_0, std::span<float> out_0, const lanewise::Executor& executor,
    std::span<std::byte> arena) {
  return lanewise::held(schedule_).run({std::as_bytes(in_0)}, {std::as_writable_bytes(out_0)}, executor, arena);
}

void Stateful::reset_state() { lanewise::held(schedule_).reset_state(); }

std::size_t Stateful::arena_size() const { return lanewise::held(schedule_).arena_size(); }

lanewise::TensorMemory Stateful::find_state(std::string_view state_name) {
  return lanewise::held(schedule_).state(state_name);
}

lanewise::SavedState Stateful::save_state() const { return lanewise::held(schedule_).save_state(); }

void Stateful::restore_state(const lanewise::SavedState& saved_state) {
  lanewise::held(schedule_).restore_state(saved_state);
}
