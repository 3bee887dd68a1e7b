// Rewrites a network into one that gives the same results with less work.
#pragma once

#include <cstddef>
#include <iterator>
#include <string_view>
#include <utility>

#include "lanewise/net/limits.hpp"
#include "lanewise/net/node_list.hpp"
#include "lanewise/net/passes/batch_norm.hpp"
#include "lanewise/net/passes/clamps.hpp"
#include "lanewise/net/passes/pads.hpp"
#include "lanewise/net/passes/prune.hpp"
#include "lanewise/net/passes/split_reductions.hpp"
#include "lanewise/net/resolve.hpp"

namespace lanewise {

/// A switch for each pass.
struct Passes {
  bool drop_dead_nodes = true;
  bool fold_pads = true;          ///< A border of zeros becomes the next convolution's padding.
  bool fold_batch_norm = true;    ///< F32 batch norm goes into the weights of the convolution before it.
  bool fuse_activations = true;   ///< ReLU, ReLU6 and clamp become the `clamp` option of the node before them.
  bool free_reshapes = true;      ///< A reshape shares its input's memory.
  bool split_reductions = false;  ///< An F32 reduce becomes one node for each axis, which is slower.

  /// The passes below make nodes of other kinds, so they run only with a registry that has them and their plans. A
  /// reader's network brings its own. For one built by hand, `all_passes()` sets this.
  const Registry* registry = nullptr;
  bool channels_last = true;        ///< Convolutions run in NHWC, and transposes are moved until they cancel.
  bool recover_activations = true;  ///< SiLU, GELU, hard swish and Mish that are spelt out become one node.
  bool recover_norms = true;        ///< Layer, RMS, instance and group norm that are spelt out become one node.
  bool recover_attention = true;    ///< Two products with a softmax between them become one attention node.
  bool fold_biases = true;          ///< A constant added after a layer or a norm goes into its bias.
  bool fuse_quantisation = true;    ///< A float node between two conversions runs on the quantised values.
  bool absorb_transposes = true;    ///< Products and attention read through a transpose, with no copy.
  bool large_tiles = true;          ///< F32 convolutions use Winograd's larger tiles, whose error bound is wider.
  bool fold_scales = true;  ///< Arithmetic with a constant goes into the weights of the layer before or after it.
  bool fuse_scaled_products = true;  ///< An integer product, its cast, its scale and its bias become one node.
  bool tabulate_bytes = true;        ///< Nodes from one 8-bit tensor to another, element by element, become a table.
  bool fuse_into_layers = true;      ///< Element-wise functions become steps of the layer before them.
  bool fuse_chains = true;           ///< Consecutive element-wise functions become the steps of one chain.

  /// Contiguous pieces of a concat, a split or a slice lie in the whole's memory. It needs no registry.
  bool share_pieces = true;

  /// The passes below need a registry.
  bool slice_indices = true;          ///< Gathers and scatters whose indices are constant and regular become slices.
  bool look_up_one_hot = true;        ///< A fully connected layer on one-hot rows becomes a gather.
  bool stack_shuffles = true;         ///< A shuffle of channels reads the pieces of a concat, which then moves nothing.
  bool block_narrow_layers = true;    ///< A convolution with few output channels computes several pixels at a time.
  bool separate_large_biases = true;  ///< An F32 layer's bias is added after its sum, if it is large or may cancel.

  /// Every switch off.
  static constexpr Passes none();
};

/// One of the switches of Passes, with the name of its field.
struct PassSwitch {
  std::string_view name;
  bool Passes::* on;
};

/// Every switch. A new pass needs a row here.
inline constexpr PassSwitch pass_switches[] = {
    {"drop_dead_nodes", &Passes::drop_dead_nodes},
    {"fold_pads", &Passes::fold_pads},
    {"fold_batch_norm", &Passes::fold_batch_norm},
    {"fuse_activations", &Passes::fuse_activations},
    {"free_reshapes", &Passes::free_reshapes},
    {"split_reductions", &Passes::split_reductions},
    {"channels_last", &Passes::channels_last},
    {"recover_activations", &Passes::recover_activations},
    {"recover_norms", &Passes::recover_norms},
    {"recover_attention", &Passes::recover_attention},
    {"fold_biases", &Passes::fold_biases},
    {"fuse_quantisation", &Passes::fuse_quantisation},
    {"absorb_transposes", &Passes::absorb_transposes},
    {"large_tiles", &Passes::large_tiles},
    {"fold_scales", &Passes::fold_scales},
    {"fuse_scaled_products", &Passes::fuse_scaled_products},
    {"tabulate_bytes", &Passes::tabulate_bytes},
    {"fuse_into_layers", &Passes::fuse_into_layers},
    {"fuse_chains", &Passes::fuse_chains},
    {"share_pieces", &Passes::share_pieces},
    {"slice_indices", &Passes::slice_indices},
    {"look_up_one_hot", &Passes::look_up_one_hot},
    {"stack_shuffles", &Passes::stack_shuffles},
    {"block_narrow_layers", &Passes::block_narrow_layers},
    {"separate_large_biases", &Passes::separate_large_biases},
};

constexpr Passes Passes::none() {
  Passes passes;
  for (const PassSwitch& each : pass_switches) passes.*each.on = false;
  return passes;
}

namespace detail {

// Passes has one field for each switch, plus the registry. If it accepts more initialisers than that, a switch is
// missing from pass_switches. AnyField can initialise a field of any type.
struct AnyField {
  template <class T>
  operator T() const;
};

template <std::size_t... K>
constexpr bool passes_has_fields(std::index_sequence<K...>) {
  return requires { Passes{(void(K), AnyField())...}; };
}

static_assert(!passes_has_fields(std::make_index_sequence<std::size(pass_switches) + 2>()),
              "lanewise: a switch of Passes has no row in pass_switches");

inline Result<Graph> optimised_graph(Result<Graph> resolved, const Passes& passes) {
  if (!resolved) return resolved;
  Graph graph = std::move(resolved).value();
  if (graph.registry == nullptr) graph.registry = passes.registry;
  if (passes.drop_dead_nodes) drop_dead_nodes(graph);
  if (graph.registry != nullptr && graph.registry->restructure != nullptr) graph.registry->restructure(graph, passes);
  if (passes.fold_pads) graph.rewrite(fold_pad);
  if (passes.fold_batch_norm) graph.rewrite(fold_batch_norm);
  if (passes.fuse_activations) graph.rewrite(fuse_clamp);
  if (passes.free_reshapes) graph.rewrite(free_reshape);
  if (passes.split_reductions) graph.rewrite(split_reduction);
  return graph;
}

}  // namespace detail

/// The network in running order, with its shapes inferred and the passes applied. `compile` does this itself.
inline Result<Network> optimise(const Network& network, const Passes& passes = {}) {
  return detail::unless_out_of_memory([&]() -> Result<Network> {
    Result<detail::Graph> graph = detail::optimised_graph(detail::resolve(network), passes);
    if (!graph) return Error{graph.message()};
    return Network(std::move(graph).value().nodes());
  });
}

}  // namespace lanewise
