// From a network's description to one that does less work, and to something that runs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "lanewise/graph/compiled_network.hpp"
#include "lanewise/graph/resolve.hpp"
#include "lanewise/passes/table.hpp"

namespace lanewise {

struct CompileOptions {
  Passes passes{};
  /// The most threads that one run's executor will have. The arena has a workspace for each.
  std::size_t threads = 1;
  SizeLimits limits{};
};

namespace detail {

inline Result<Graph> optimised_graph(Result<Graph> resolved, const Passes& passes) {
  if (!resolved) return resolved;
  Graph graph = std::move(resolved).value();
  if (graph.registry == nullptr) graph.registry = passes.registry;
  if (graph.registry != nullptr && graph.registry->run_passes != nullptr) graph.registry->run_passes(graph, passes);
  else run_passes<false>(graph, passes);
  return graph;
}

inline Result<CompiledNetwork> compile_graph(Result<Graph> resolved, const CompileOptions& options) {
  Result<Graph> graph = optimised_graph(std::move(resolved), options.passes);
  if (!graph) return Error{graph.message()};
  Result<Compiled> compiled =
      plan_graph(std::move(graph).value(), std::max<std::size_t>(options.threads, 1), options.passes.share_pieces);
  if (!compiled) return Error{compiled.message()};
  return CompiledNetwork(std::move(compiled).value());
}

}  // namespace detail

/// The network in running order, with its shapes inferred and the passes applied. `compile` does this itself.
inline Result<Network> optimise(const Network& network, const Passes& passes = {}) {
  return detail::unless_out_of_memory([&]() -> Result<Network> {
    Result<detail::Graph> graph = detail::optimised_graph(detail::resolve(network), passes);
    if (!graph) return Error{graph.message()};
    return std::move(graph).value().network();
  });
}

/// Checks and optimises a network, plans its operators and lays out its memory. An error names the node.
inline Result<CompiledNetwork> compile(const Network& network, const CompileOptions& options = {}) {
  return detail::unless_out_of_memory(
      [&] { return detail::compile_graph(detail::resolve(network, options.limits), options); });
}

/// Like the overload above, but empties the network, so that each node's weights can be freed as soon as they are
/// packed.
inline Result<CompiledNetwork> compile(Network&& network, const CompileOptions& options = {}) {
  return detail::unless_out_of_memory([&] {
    Result<detail::Graph> resolved = detail::resolve(network, options.limits);
    network = {};
    return detail::compile_graph(std::move(resolved), options);
  });
}

}  // namespace lanewise
