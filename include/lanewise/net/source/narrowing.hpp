// Chooses the narrowed form of an operator, such as `Pool2d<...>::Only<PoolKind::max>`. It compiles only the kernels
// that the node could use, on any processor.
#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>

#include "lanewise/kernels/convolution/shape.hpp"
#include "lanewise/kernels/normalisation/softmax_shape.hpp"
#include "lanewise/net/node.hpp"
#include "lanewise/net/source/literals.hpp"
#include "lanewise/spec/fused_layers.hpp"
#include "lanewise/spec/pool2d.hpp"
#include "lanewise/spec/resize.hpp"
#include "lanewise/spec/softmax.hpp"

namespace lanewise::detail {

// The kinds of the steps. They are sorted, so that more nodes share a type.
inline std::string kinds_of(std::span<const ChainStep> steps) {
  std::set<std::string> kinds;
  for (const ChainStep& step : steps) {
    if (step.kind == StepKind::activation) kinds.insert(literal(step.activation.kind));
    if (step.kind == StepKind::unary) kinds.insert(literal(step.unary.kind));
    if (step.kind == StepKind::elementwise) kinds.insert(literal(step.elementwise.kind));
  }
  std::string list;
  for (const std::string& kind : kinds) append_item(list, kind);
  return list.empty() ? literal(StepKind::table) : list;
}

// A depthwise layer's window side and stride, such as "3, 1". Empty if the layer needs more than the kernels of one
// square window.
inline std::string square_of(const Description& input, const DepthwiseConv2dSpec::Arguments& arguments) {
  Checker check(DepthwiseConv2dSpec::name);
  const auto [filter, window, output] = DepthwiseConv2dSpec::place(check, input, arguments);
  if (!is_plain_square(ConvShape::of_images(input.shape, input.axes(), window, filter.outputs.extent, 1))) return "";
  return text({window.rows.taps, ", ", window.rows.stride});
}

// The template arguments for the operator's `Only`. Empty if no narrowed form can run this node.
inline std::string arguments_of_only(const Operation& operation, const Description& input) {
  using Depthwise = FusedDepthwiseConv2dSpec;
  if (operation.is<DepthwiseConv2dSpec>()) return square_of(input, operation.arguments<DepthwiseConv2dSpec>());
  if (const auto* const fused = operation.options<Depthwise::Options>()) {
    const std::string square = square_of(input, Depthwise::layer(operation.arguments<Depthwise>()));
    return square.empty() ? "" : text({square, ", ", kinds_of(fused->steps)});
  }
  if (const auto* const fused = operation.options<FusedConv2dSpec::Options>()) return kinds_of(fused->steps);
  if (const auto* const fused = operation.options<FusedFullyConnectedSpec::Options>()) return kinds_of(fused->steps);
  if (const auto* const chain = operation.options<ChainOptions>()) return kinds_of(chain->steps);
  if (const auto* const resize = operation.options<ResizeOptions>())
    return needs_filter(*resize) ? "" : literal(resize->kind);
  if (const auto* const pool = operation.options<Pool2dOptions>()) {
    Checker check(Pool2dSpec::name);
    if (!is_global(place_pool(check, input, *pool))) return literal(pool->kind);
    return input.shape[input.axes().channels] == 1 ? "" : literal(pool->kind) + ", true";
  }
  if (!input.is<F32>() && input.kind() != DtypeKind::affine) return "";
  if (const auto* const function = operation.options<ActivationOptions>()) return literal(function->kind);
  if (const auto* const function = operation.options<UnaryOptions>()) return literal(function->kind);
  if (const auto* const function = operation.options<ElementwiseOptions>()) return literal(function->kind);
  return "";
}

// What follows the operator's type, such as "::Only<PoolKind::max>".
inline std::string narrowing(const Node& node, const Description& input) {
  if (const auto* const softmax = node.options<SoftmaxOptions>()) {
    const AxisSplit rows = split_at(input.shape, softmax->axis);
    constexpr std::size_t fewest_lanes = 4;
    return is_brief_softmax(rows, softmax->log) && !transposes_rows(rows, fewest_lanes) ? "::OnlyRows" : "";
  }
  const std::string arguments = arguments_of_only(node.recipe.operation, input.with_layout(node.recipe.data.layout));
  return arguments.empty() ? "" : text({"::Only<", arguments, ">"});
}

}  // namespace lanewise::detail
