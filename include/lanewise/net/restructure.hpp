// The order of the passes that make nodes of other kinds. A registry brings them to `optimise`.
#pragma once

#include "lanewise/net/optimise.hpp"
#include "lanewise/net/passes/activations.hpp"
#include "lanewise/net/passes/attention.hpp"
#include "lanewise/net/passes/biases.hpp"
#include "lanewise/net/passes/layout.hpp"
#include "lanewise/net/passes/norms.hpp"
#include "lanewise/net/passes/quantisation.hpp"

namespace lanewise::detail {

inline void restructure(Graph& graph, const Passes& passes) {
  // Patterns come first, while the graph is as its exporter wrote it.
  if (passes.recover_activations) graph.rewrite(recover_activation);
  if (passes.recover_norms) graph.rewrite(recover_norm);
  if (passes.recover_norms) graph.rewrite(recover_group_norm);
  if (passes.recover_attention) graph.rewrite(recover_attention);
  if (passes.channels_last) optimise_layout(graph);
  // With no transposes between them, layers take in what follows, and so come next to their conversions.
  if (passes.fold_biases) graph.rewrite(fold_bias);
  if (passes.fold_batch_norm) graph.rewrite(fold_batch_norm);
  if (passes.fuse_activations) graph.rewrite(fuse_clamp);
  if (passes.fuse_quantisation) graph.rewrite(fuse_quantisation);
  if (passes.absorb_transposes) graph.rewrite(absorb_transposes);
}

}  // namespace lanewise::detail
