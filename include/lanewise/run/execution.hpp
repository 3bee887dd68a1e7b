// The one executor, under both Runner and Schedule. It holds the memory for one run at a time of a Program, checks the
// caller's buffers, runs the steps and keeps the state.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lanewise/core/memory/large_buffer.hpp"
#include "lanewise/core/result.hpp"
#include "lanewise/core/view_checks.hpp"
#include "lanewise/run/program.hpp"
#include "lanewise/run/state.hpp"

namespace lanewise::detail {

class Execution {
 public:
  using Inputs = std::span<const std::span<const std::byte>>;
  using Outputs = std::span<const std::span<std::byte>>;

  // Called as watcher(step, work) in place of each step. It must call work() once.
  using Watcher = Callback<const Step&, Callback<>>;

  // Without an arena of its own, each run must be given one.
  LANEWISE_COLD Execution(std::shared_ptr<const Program> program, bool own_arena)
      : program_(std::move(program)), own_arena_(own_arena ? program_->arena_size : 0), state_(program_->state_size) {
    // Touching the arena now keeps page faults out of the first run.
    own_arena_.prefault(own_arena_.bytes());
    std::fill_n(own_arena_.bytes().data(), own_arena_.bytes().size(), std::byte{0});
    starts(MemorySpace::arena) = Buffer<std::byte*>(1);
    starts(MemorySpace::input) = Buffer<std::byte*>(program_->inputs.size());
    starts(MemorySpace::output) = Buffer<std::byte*>(program_->outputs.size());
    auto& constants = starts(MemorySpace::constant) = Buffer<std::byte*>(program_->constants.size());
    auto& states = starts(MemorySpace::state) = Buffer<std::byte*>(program_->state_offsets.size());
    for (std::size_t k = 0; k < constants.size(); ++k) constants[k] = writable(program_->constants[k]);
    for (std::size_t k = 0; k < states.size(); ++k) states[k] = state_.data() + program_->state_offsets[k];
    std::size_t most = 0;
    for (const Step& step : program_->steps) most = std::max(most, step.tensors.size());
    pointers_ = Buffer<void*>(most);
    reset_state();
  }

  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  Execution(Execution&&) noexcept = default;
  Execution& operator=(Execution&&) noexcept = default;
  ~Execution() = default;

  // Another execution of the same program, whose state starts as this one's is now.
  LANEWISE_COLD Execution fork() const {
    Execution other(program_, !own_arena_.bytes().empty());
    for (const ProgramState& state : program_->states)
      std::ranges::copy(memory_of(state).bytes, other.memory_of(state).bytes.begin());
    return other;
  }

  // Only a Runner moves its execution.
  void check_not_moved() const { detail::check_not_moved("runner", program_ != nullptr); }

  const Program& program() const {
    check_not_moved();
    return *program_;
  }

  // During a run or after it, where a tensor of that run is.
  std::byte* address(const Place& place) const {
    return starts_[static_cast<std::size_t>(place.space)][place.buffer] + place.offset;
  }

  void reset_state() {
    for (const ProgramState& state : program().states) clear_state(memory_of(state));
  }

  // The memory that holds the named state until the next run, which may move the state to another buffer. If `name` is
  // one state's name and another's alias, the former is chosen.
  TensorMemory state(std::string_view name) {
    for (const ProgramState& state : program().states) {
      if (name == state.name) return memory_of(state);
    }
    for (const ProgramState& state : program_->states) {
      if (!name.empty() && name == state.alias) return memory_of(state);
    }
    refuse({"it has no state '", name, "'"});
  }

  SavedState save_state() const {
    SavedState saved;
    for (const ProgramState& state : program().states) {
      const std::span<const std::byte> bytes = memory_of(state).bytes;
      saved[std::string(state.name)].assign(bytes.begin(), bytes.end());
    }
    return saved;
  }

  // Checks every name and size before it changes any state.
  void restore_state(const SavedState& saved) {
    for (const auto& [name, bytes] : saved) {
      if (const std::size_t size = state(name).bytes.size(); size != bytes.size())
        refuse({"the saved state '", name, "' has ", bytes.size(), " bytes; expected ", size});
    }
    for (const auto& [name, bytes] : saved) std::ranges::copy(bytes, state(name).bytes.begin());
  }

  void check_counts(std::size_t inputs, std::size_t outputs) const {
    if (inputs == program().inputs.size() && outputs == program_->outputs.size()) return;
    refuse({"got ", inputs, " input and ", outputs, " output buffers; expected ", program_->inputs.size(), " and ",
            program_->outputs.size()});
  }

  void check_arena(std::span<const std::byte> arena) const {
    if (arena.size() < program().arena_size)
      refuse({"arena has ", arena.size(), " bytes; expected at least ", program_->arena_size});
  }

  // Allocates nothing, and checks every buffer before it writes any. An empty `arena` stands for the execution's own.
  // Returns the first step that was given an index out of range, or null if there was none.
  const Step* run(Inputs inputs, Outputs outputs, const Executor& executor, std::span<std::byte> arena,
                  const Watcher* watcher = nullptr) {
    if (arena.empty()) arena = own_arena_.bytes();
    check_counts(inputs.size(), outputs.size());
    check_arena(arena);
    if (executor.threads() > program_->threads)
      refuse({"executor has ", executor.threads(), " threads; the ", program_->subject, " was made for ",
              program_->threads});
    check_buffers(inputs, outputs, arena.first(program_->arena_size));

    starts(MemorySpace::arena)[0] = program_->arena_size == 0 ? nullptr : align_to_cache_line(arena.data());
    for (std::size_t k = 0; k < inputs.size(); ++k) starts(MemorySpace::input)[k] = writable(inputs[k].data());
    for (std::size_t k = 0; k < outputs.size(); ++k) starts(MemorySpace::output)[k] = outputs[k].data();
    const Step* fault = nullptr;
    const auto run_all = [&](const Executor& threads) {
      for (const Step& step : program_->steps) {
        const auto work = [&] {
          if (step.plan && !run_step(step, threads) && fault == nullptr) fault = &step;
        };
        if (watcher != nullptr) (*watcher)(step, work);
        else work();
      }
    };
    wants_team_ = executor.with_team(run_all, wants_team_);
    Buffer<std::byte*>& buffers = starts(MemorySpace::state);
    for (const ProgramState& state : program_->states) {
      if (state.next_buffer) std::swap(buffers[state.buffer], buffers[*state.next_buffer]);
    }
    return fault;
  }

  [[noreturn]] LANEWISE_COLD void refuse(Words words) const {
    raise(text({program_->subject, ": ", text(words)}).c_str());
  }

 private:
  // Casting away const is safe, because plans write only to outputs and to state.
  static std::byte* writable(const std::byte* bytes) { return const_cast<std::byte*>(bytes); }

  Buffer<std::byte*>& starts(MemorySpace space) { return starts_[static_cast<std::size_t>(space)]; }

  TensorMemory memory_of(const ProgramState& state) const {
    return {state.info, {address({MemorySpace::state, 0, state.buffer}), state.info.bytes()}};
  }

  void check_buffer(const ProgramPort& port, Footprint buffer, Footprint arena) const {
    const Description& info = port.info;
    if (buffer.size() != info.bytes()) {
      const bool whole = buffer.size() % info.element_size == 0;
      const std::size_t unit = whole ? info.element_size : 1;
      refuse({port.label(), " has ", buffer.size() / unit, whole ? " elements" : " bytes", "; shape ", info.shape,
              " needs ", info.bytes() / unit});
    }
    if (reinterpret_cast<std::uintptr_t>(buffer.data()) % info.element_size != 0)
      refuse({port.label(), " is not aligned to ", info.element_size, " bytes"});
    if (overlap(buffer, arena)) refuse({port.label(), " overlaps the arena"});
  }

  void check_buffers(Inputs inputs, Outputs outputs, Footprint arena) const {
    for (std::size_t k = 0; k < inputs.size(); ++k) check_buffer(program_->inputs[k], inputs[k], arena);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      const ProgramPort& port = program_->outputs[k];
      check_buffer(port, outputs[k], arena);
      for (std::size_t j = 0; j < inputs.size(); ++j) {
        if (overlap(outputs[k], inputs[j])) refuse({port.label(), " overlaps ", program_->inputs[j].label()});
      }
      for (std::size_t j = 0; j < k; ++j) {
        const ProgramPort& other = program_->outputs[j];
        if (overlap(outputs[k], outputs[j]) && (port.twin != other.twin || outputs[k].data() != outputs[j].data()))
          refuse({port.label(), " overlaps ", other.label()});
      }
    }
  }

  bool run_step(const Step& step, const Executor& executor) {
    const std::span<void*> tensors(pointers_.data(), step.tensors.size());
    for (std::size_t k = 0; k < tensors.size(); ++k) tensors[k] = address(step.tensors[k]);
    return step.plan->run({{tensors.data(), step.inputs}, tensors.subspan(step.inputs)},
                          {executor, {address(Place::arena(step.workspace_offset)), step.workspace_size}});
  }

  std::shared_ptr<const Program> program_;
  LargeBuffer own_arena_;
  Buffer<std::byte> state_;
  std::array<Buffer<std::byte*>, 5> starts_;  // For each MemorySpace, where each of its buffers starts.
  Buffer<void*> pointers_;                    // The tensors of the step that is running.
  bool wants_team_ = true;
};

}  // namespace lanewise::detail
