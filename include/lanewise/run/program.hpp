// What the executor runs: steps in order, and the place of each tensor. A program never changes once it is made, so any
// number of executions may share it. `compile` makes one from a graph, and a Schedule makes one from exported source.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/core/result.hpp"
#include "lanewise/run/erased_plan.hpp"
#include "lanewise/run/place.hpp"

namespace lanewise::detail {

struct Step {
  std::unique_ptr<const Plan>
      plan{};               // Null if there is nothing to do, as for a reshape that shares its input's memory.
  Buffer<Place> tensors{};  // The inputs, and then the outputs.
  std::size_t inputs = 0;
  std::size_t workspace_offset = 0, workspace_size = 0;  // In the arena.
  std::size_t node = 0;                                  // The position of its node, if the program has a network.
};

// A step that copies one tensor to another, which may be the very same memory.
inline Step copy_step(const Place& from, const Place& to, std::size_t bytes) {
  struct Copy final : Plan {
    explicit Copy(std::size_t size) : bytes(size) {}
    std::size_t workspace_size(std::size_t /*threads*/) const override { return 0; }

    bool run(const Buffers& buffers, const Context& /*context*/) const override {
      if (bytes != 0) std::memmove(buffers.outputs[0], buffers.inputs[0], bytes);
      return true;
    }

    std::size_t bytes;
  };
  Step step{std::make_unique<Copy>(bytes), Buffer<Place>(2), 1};
  step.tensors[0] = from;
  step.tensors[1] = to;
  return step;
}

// One of the caller's buffers.
struct ProgramPort {
  // For messages, such as "input 0" or "output 'scores'".
  std::string label() const { return name.empty() ? text({kind, " ", number}) : text({kind, " '", name, "'"}); }

  const char* kind;
  std::size_t number = 0;
  std::string_view name;
  Description info;
  // For an output, the number of the first output that has the same tensor. The two may share a buffer.
  std::size_t twin = 0;
};

struct ProgramState {
  std::string_view name, alias;
  Description info;
  std::size_t buffer = 0;
  // The buffer that receives the state's next value, unless an operator updates it in place. The two swap after a run.
  std::optional<std::size_t> next_buffer{};
};

struct Program {
  const char* subject = "network";  // What messages call it.
  std::vector<Step> steps;
  std::vector<ProgramPort> inputs, outputs;
  std::vector<ProgramState> states;
  std::vector<const std::byte*> constants;  // Where each buffer of constants starts.
  std::vector<std::size_t> state_offsets;   // Where each buffer of state starts, within `state_size` bytes.
  std::size_t state_size = 0;
  std::size_t arena_size = 0;  // With room to align its start.
  std::size_t threads = 1;
  std::shared_ptr<const void> owner;  // Keeps the constants alive, if need be. Names must outlive the program too.
};

}  // namespace lanewise::detail
