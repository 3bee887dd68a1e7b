// The order of the passes that make nodes of other kinds. A registry brings them to `optimise`.
#pragma once

#include "lanewise/net/optimise.hpp"
#include "lanewise/net/passes/activations.hpp"
#include "lanewise/net/passes/attention.hpp"
#include "lanewise/net/passes/biases.hpp"
#include "lanewise/net/passes/chains.hpp"
#include "lanewise/net/passes/indices.hpp"
#include "lanewise/net/passes/large_biases.hpp"
#include "lanewise/net/passes/large_tiles.hpp"
#include "lanewise/net/passes/layout.hpp"
#include "lanewise/net/passes/narrow_layers.hpp"
#include "lanewise/net/passes/norms.hpp"
#include "lanewise/net/passes/one_hot.hpp"
#include "lanewise/net/passes/quantisation.hpp"
#include "lanewise/net/passes/scaled_products.hpp"
#include "lanewise/net/passes/scales.hpp"
#include "lanewise/net/passes/shuffles.hpp"
#include "lanewise/net/passes/tables.hpp"

namespace lanewise::detail {

inline void restructure(Graph& graph, const Passes& passes) {
  // Patterns come first, while the graph is as its exporter wrote it.
  if (passes.recover_activations) graph.rewrite(recover_activation);
  if (passes.recover_norms) graph.rewrite(recover_norm);
  if (passes.recover_norms) graph.rewrite(recover_group_norm);
  if (passes.recover_attention) graph.rewrite(recover_attention);
  if (passes.slice_indices) graph.rewrite(slice_indices);
  if (passes.channels_last) optimise_layout(graph);
  if (passes.large_tiles) graph.rewrite(use_large_tiles);
  // Now that no transposes are in the way, layers absorb the nodes after them. That leaves each layer next to its
  // conversions, where fuse_quantisation can match it.
  if (passes.fold_biases) graph.rewrite(fold_bias);
  if (passes.fold_batch_norm) graph.rewrite(fold_batch_norm);
  if (passes.fold_pads) graph.rewrite(fold_pad);
  if (passes.fold_scales) fold_scales(graph);
  if (passes.fuse_activations) graph.rewrite(fuse_clamp);
  if (passes.fuse_quantisation) graph.rewrite(fuse_quantisation);
  if (passes.separate_large_biases) graph.rewrite(separate_large_bias);
  if (passes.absorb_transposes) graph.rewrite(absorb_transposes);
  if (passes.stack_shuffles) graph.rewrite(stack_shuffle);
  // The passes that make steps come last, since no other pass looks into steps. Before them, pads and clamps are folded
  // again, for the layers that have just become quantised.
  if (passes.fold_pads) graph.rewrite(fold_pad);
  if (passes.fuse_activations) graph.rewrite(fuse_clamp);
  if (passes.look_up_one_hot) graph.rewrite(look_up_one_hot);
  if (passes.block_narrow_layers) graph.rewrite(block_narrow_layer);
  if (passes.fuse_scaled_products) graph.rewrite(fuse_scaled_product);
  if (passes.tabulate_bytes) graph.rewrite(tabulate_bytes);
  if (passes.fuse_into_layers) graph.rewrite(fuse_into_layer);
  if (passes.fuse_chains) graph.rewrite(fuse_chain);
}

}  // namespace lanewise::detail
