// From a network's description to something that runs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "lanewise/net/optimise.hpp"
#include "lanewise/net/program.hpp"

namespace lanewise {

struct CompileOptions {
  Passes passes{};
  /// The most threads that one run's executor will have. The arena has a workspace for each.
  std::size_t threads = 1;
  SizeLimits limits{};
};

/// Packed weights and a memory plan, which never change. Copies share them, and none needs the Network any more.
/// Make a Runner from it for each thread.
class CompiledNetwork {
 public:
  /// Made by `compile`.
  explicit CompiledNetwork(detail::Program program)
      : program_(std::make_shared<const detail::Program>(std::move(program))) {}

  /// In the order of running.
  std::span<const Node> nodes() const { return program().network.nodes(); }

  /// Null if no node has the name.
  const Node* find(std::string_view name) const { return program().network.find(name); }

  std::size_t input_count() const { return program().inputs.size(); }
  std::size_t output_count() const { return program().outputs.size(); }

  /// The node of an input or an output. Its tensor is described by `outputs[0]`.
  const Node& input(std::size_t index) const { return at("input", program().inputs, index); }
  const Node& output(std::size_t index) const { return at("output", program().outputs, index); }

  /// The index, among the arguments of `run`, of the input or output that has this name or alias.
  std::optional<std::size_t> find_input(std::string_view name) const { return index_of(program().inputs, name); }
  std::optional<std::size_t> find_output(std::string_view name) const { return index_of(program().outputs, name); }

  /// The bytes that a Runner needs for tensors and workspaces, at any alignment.
  std::size_t arena_size() const { return program().arena_size; }

  /// The most bytes of the arena's tensors that are alive at once, which no arena can be smaller than.
  std::size_t peak_tensor_bytes() const { return program().peak_tensor_bytes; }

 private:
  friend class Runner;

  const std::shared_ptr<const detail::Program>& shared_program() const {
    detail::check_not_moved("network", program_ != nullptr);
    return program_;
  }

  const detail::Program& program() const { return *shared_program(); }

  const Node& at(const char* what, std::span<const std::size_t> positions, std::size_t index) const {
    if (index >= positions.size()) detail::raise("network", {"no ", what, " ", index, "; it has ", positions.size()});
    return nodes()[positions[index]];
  }

  std::optional<std::size_t> index_of(std::span<const std::size_t> positions, std::string_view name) const {
    for (std::size_t index = 0; index < positions.size(); ++index) {
      if (nodes()[positions[index]].is_called(name)) return index;
    }
    return std::nullopt;
  }

  std::shared_ptr<const detail::Program> program_;
};

namespace detail {

inline Result<CompiledNetwork> compile_graph(Result<Graph> resolved, const CompileOptions& options) {
  Result<Graph> graph = optimised_graph(std::move(resolved), options.passes);
  if (!graph) return Error{graph.message()};
  Result<Program> program = ProgramBuilder(std::move(graph).value(), std::max<std::size_t>(options.threads, 1),
                                           options.limits, options.passes.share_pieces)
                                .build();
  if (!program) return Error{program.message()};
  return CompiledNetwork(std::move(program).value());
}

}  // namespace detail

/// Checks and optimises a network, plans its operators and lays out its memory. An error names the node.
inline Result<CompiledNetwork> compile(const Network& network, const CompileOptions& options = {}) {
  return detail::unless_out_of_memory([&] { return detail::compile_graph(detail::resolve(network), options); });
}

/// Like the overload above, but empties the network, so that each node's weights can be freed as soon as they are
/// packed.
inline Result<CompiledNetwork> compile(Network&& network, const CompileOptions& options = {}) {
  return detail::unless_out_of_memory([&] {
    Result<detail::Graph> resolved = detail::resolve(network);
    network = {};
    return detail::compile_graph(std::move(resolved), options);
  });
}

}  // namespace lanewise
