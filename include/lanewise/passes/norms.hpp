// Recovers layer, RMS, instance and group norm from their arithmetic. `fold_bias` then takes in the scale and bias.
#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "lanewise/passes/match.hpp"
#include "lanewise/passes/moving.hpp"
#include "lanewise/spec/group_norm.hpp"
#include "lanewise/spec/layer_norm.hpp"
#include "lanewise/spec/reduce.hpp"

namespace lanewise::detail {

// The sets of x's elements over which a statistic is taken. Each set spans the axes whose bits are set in `axes`: for x
// [2, 3, 4] and axes 0b100, there are 6 sets of 4 elements.
struct Sets {
  Edge x;
  unsigned axes = 0;

  // Whether the statistics line up with x when broadcast: for x [2, 3, 4] normalised along its last axis, [2, 3, 1]
  // does and [2, 3] does not.
  bool line_up_with(Edge statistic) const {
    return with_rank(statistic.shape(), x.rank()) == reduced_dims(x.shape(), axes, true);
  }

  friend bool operator==(const Sets&, const Sets&) = default;
};

// If a tensor is a mean, perhaps reshaped, the sets that were averaged. Otherwise the result's `x` is null.
inline Sets mean_of(Edge edge) {
  const Vertex* const mean = made_by<ReduceSpec>(before_reshapes(edge), ReduceKind::mean);
  if (mean == nullptr) return {};
  Checker check(ReduceSpec::name);
  const Shape& shape = mean->inputs[0].info().shape;
  return {mean->inputs[0],
          axis_bits(check, mean->node.options<ReduceOptions>()->axes, shape) & ((1U << shape.rank()) - 1)};
}

// Matches x - mean(x), and returns the sets of the mean.
inline Sets centred(Edge edge) {
  const Operands both = operands(edge, ElementwiseKind::subtract);
  const Sets sets = mean_of(both.b);
  return both && sets.x == both.a && sets.line_up_with(both.b) ? sets : Sets();
}

// What a norm divides by: sqrt(mean(deviation^2) + epsilon).
struct Spread {
  Sets deviation;
  float epsilon = 0;

  // The sets of x, if the deviation is x - mean(x) over the same axes.
  Sets about_mean() const {
    const Sets sets = centred(deviation.x);
    return sets.axes == deviation.axes ? sets : Sets();
  }
};

// Matches a spread raised to `exponent`, which is 1 or -1.
inline std::optional<Spread> spread_of(Edge edge, double exponent) {
  Power power{before_reshapes(edge)};
  for (int depth = 0; depth < 2 && power.exponent != exponent / 2; ++depth) {
    const Power step = power_step(power.base);
    power = {before_reshapes(step.base), power.exponent * step.exponent};
  }
  const std::optional<Linear> sum = scalar_step(power.base);
  if (power.exponent != exponent / 2 || !sum || sum->scale != 1) return std::nullopt;
  // With no epsilon, equal values give NaN in the arithmetic, but 0 in a norm.
  if (sum->offset <= 0) return std::nullopt;
  const Sets squares = mean_of(sum->x);
  const Power square = power_step(squares.x);
  if (square.exponent != 2) return std::nullopt;
  return Spread{{square.base, squares.axes}, static_cast<float>(sum->offset)};
}

inline Edge add_image_norm(Graph& graph, const std::string& name, Operation norm, Edge x) {
  return graph.add(name, std::move(norm), {x}, {.layout = NHWC::name});
}

// Adds the norm over these sets. Keras's instance norm spans H and W of [N, H, W, C], and its group norm spans H, W and
// the last axis of [N, H, W, groups, C / groups]. Any other axes are transposed to the end, for a layer or RMS norm.
inline Edge add_norm(Graph& graph, const std::string& name, const Sets& sets, bool about_mean, float epsilon) {
  const Dims shape = sets.x.shape();
  if (about_mean && shape.rank() == 4 && sets.axes == 0b0110)
    return add_image_norm(graph, name, Operation::of<InstanceNormSpec>({epsilon}, {}), sets.x);
  if (about_mean && shape.rank() == 5 && sets.axes == 0b10110 && shape[3].is_fixed()) {
    const Edge image = reshaped(graph, name, sets.x, {shape[0], shape[1], shape[2], shape[3] * shape[4]});
    const Operation norm = Operation::of<GroupNormSpec>({static_cast<int>(shape[3].most()), epsilon}, {});
    return reshaped(graph, name, add_image_norm(graph, name, norm, image), shape);
  }
  if (sets.axes == 0) return {};
  Axes order;
  for (const unsigned spanned : {0U, 1U}) {
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      if ((sets.axes >> axis & 1U) == spanned) order.push_back(axis);
    }
  }
  const LayerNormOptions options{-std::popcount(sets.axes), epsilon};
  const Operation norm =
      about_mean ? Operation::of<LayerNormSpec>(options, {}) : Operation::of<RmsNormSpec>(options, {});
  return transposed(graph, name, graph.add(name, norm, {transposed(graph, name, sets.x, order)}), inverse(order));
}

// PyTorch's form: deviation / spread, or deviation * (1 / spread).
inline Edge divided_norm(Graph& graph, const std::string& name, Operands both, double exponent) {
  const std::optional<Spread> spread = spread_of(both.b, exponent);
  if (!spread || !spread->deviation.line_up_with(both.b)) return {};
  if (const Sets sets = spread->about_mean(); sets.x && centred(both.a) == sets)
    return add_norm(graph, name, sets, true, spread->epsilon);
  return both.a == spread->deviation.x ? add_norm(graph, name, spread->deviation, false, spread->epsilon) : Edge();
}

// Matches beta - mean * gain, however the sign is written. Returns beta, which is the null edge if the expression has
// none, or nothing if there is no match.
inline std::optional<Edge> beta_in(Edge offset, const Sets& sets, Edge gain) {
  Edge term = before_reshapes(offset), beta;
  double sign = 1;
  if (const Operands difference = operands(term, ElementwiseKind::subtract)) {
    beta = difference.a, term = difference.b, sign = -1;
  } else if (const Operands sum = operands(term, ElementwiseKind::add).constant_last()) {
    beta = sum.b, term = sum.a;
  } else if (const Edge negated = argument(term, UnaryKind::neg)) {
    term = negated, sign = -1;
  }
  Operands both = operands(term, ElementwiseKind::multiply);
  if (before_reshapes(both.a) == before_reshapes(gain)) both = both.swapped();
  const Linear mean = scalar_step(both.a).value_or(Linear{both.a});
  if (!both || before_reshapes(both.b) != before_reshapes(gain) || mean_of(mean.x) != sets) return std::nullopt;
  if (mean.offset != 0 || mean.scale * sign != -1 || (beta && beta.constant() == nullptr)) return std::nullopt;
  // Either nothing is reshaped, or the offset, the gain and the mean each have one element for each set.
  const bool plain = offset == before_reshapes(offset) && both.b == gain && sets.line_up_with(both.a);
  const bool per_set = sets.line_up_with(offset) && sets.line_up_with(gain) && both.a.shape() == both.b.shape() &&
                       (!beta || scalar_of(beta));
  return plain || per_set ? std::optional(beta) : std::nullopt;
}

// TensorFlow's form: x * gain + (beta - mean * gain), where gain = gamma / spread.
inline Edge shifted_norm(Graph& graph, const std::string& name, Operands scaled, Edge offset) {
  const Operands weighted = operands(scaled.b, ElementwiseKind::multiply).constant_last();
  const Edge gamma = weighted && weighted.b.constant() != nullptr ? weighted.b : Edge();
  const Edge inverse_spread = gamma ? weighted.a : scaled.b;
  const std::optional<Spread> spread = spread_of(inverse_spread, -1);
  const Sets sets = spread ? spread->about_mean() : Sets();
  if (!sets.x || sets.x != scaled.a || !sets.line_up_with(inverse_spread)) return {};
  const std::optional<Edge> beta = beta_in(offset, sets, scaled.b);
  if (!beta) return {};
  Edge y = add_norm(graph, name, sets, true, spread->epsilon);
  if (gamma) y = graph.add(name, Operation::of<ElementwiseSpec>({ElementwiseKind::multiply}), {y, gamma});
  return *beta ? graph.add(name, Operation::of<ElementwiseSpec>({ElementwiseKind::add}), {y, *beta}) : y;
}

inline void recover_norm(Graph& graph, Vertex& vertex) {
  using enum ElementwiseKind;
  if (!vertex.operation().is<ElementwiseSpec>()) return;
  const std::string name = vertex.node.name + "/norm";
  const Operands product = operands(vertex.output(), multiply), sum = operands(vertex.output(), add);
  Edge norm = divided_norm(graph, name, operands(vertex.output(), divide), 1);
  for (const Operands both : {product, product.swapped()}) {
    if (!norm) norm = divided_norm(graph, name, both, -1);
  }
  for (const Operands both : {sum, sum.swapped()}) {
    const Operands scaled = operands(both.a, multiply);
    if (!norm) norm = shifted_norm(graph, name, scaled, both.b);
    if (!norm) norm = shifted_norm(graph, name, scaled.swapped(), both.b);
  }
  substitute(graph, vertex, norm);
}

// An instance norm of `x`, which is [batch, groups, ...].
struct GroupedNorm {
  Edge x;
  const Vertex* norm = nullptr;
  float epsilon = 0;
};

// Matches an instance norm between transposes, or a layer norm with no weights over all axes but the first two.
inline GroupedNorm grouped_norm(Edge edge) {
  if (const Vertex* const norm = producer<LayerNormSpec>(edge)) {
    const auto [axis, epsilon] = *norm->node.options<LayerNormOptions>();
    const bool fits = resolve_axis(axis, edge.rank()) == 2 && norm->operation().constants.empty();
    return fits ? GroupedNorm{norm->inputs[0], norm, epsilon} : GroupedNorm();
  }
  const std::optional<Transposed> after = as_transposed(edge);
  const Vertex* const norm = after && after->order == to_planar ? producer<InstanceNormSpec>(after->source) : nullptr;
  const std::optional<Transposed> before = norm != nullptr ? as_transposed(norm->inputs[0]) : std::nullopt;
  if (!before || before->order != from_planar || norm->node.recipe.data.layout != NHWC::name) return {};
  return {before->source, norm, norm->node.options<InstanceNormOptions>()->epsilon};
}

// PyTorch writes a group norm as an instance norm of the image reshaped to [batch, groups, rest].
inline void recover_group_norm(Graph& graph, Vertex& vertex) {
  const Dims shape = vertex.output().shape();
  if (producer<ReshapeSpec>(vertex.output()) == nullptr || shape.rank() != 4 || !vertex.output().info().is<F32>())
    return;
  const auto [x, norm, epsilon] = grouped_norm(before_reshapes(vertex.output()));
  if (!x || x.shape()[0] != shape[0] || shape.elements() == 0 || !shape[1].is_fixed() || !x.shape()[1].is_fixed())
    return;
  if (!exact_quotient(shape[1], x.shape()[1])) return;
  const std::size_t groups = x.shape()[1].largest(), channels = shape[1].largest();
  std::vector<Constant> weights = norm->operation().constants;
  for (Constant& each : weights) {
    if (!each.present()) continue;
    const WeightsView of_groups = each.view();
    std::vector<float> values(channels);
    for (std::size_t c = 0; c < values.size(); ++c)
      values[c] = static_cast<float>(value_or(of_groups, c / (channels / groups), 0));
    each = Constant(ChannelValues(values));
  }
  const std::string name = vertex.node.name + "/norm";
  const Edge image = transposed(graph, name, reshaped(graph, name, x, shape), from_planar, NHWC::name);
  const Operation operation = Operation::of<GroupNormSpec>({static_cast<int>(groups), epsilon}, std::move(weights));
  substitute(graph, vertex, transposed(graph, name, add_image_norm(graph, name, operation, image), to_planar));
}

}  // namespace lanewise::detail
