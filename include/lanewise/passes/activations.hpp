// Recovers the activations that are x times a gate: SiLU, GELU, hard swish and Mish.
//
// Exporters spell these in many ways. So the arithmetic around the gate is multiplied out, and the coefficients are
// compared.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numbers>
#include <optional>

#include "lanewise/passes/match.hpp"
#include "lanewise/spec/activation.hpp"

namespace lanewise::detail {

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

inline std::optional<Cubic> times(const std::optional<Cubic>& a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  Cubic product{};
  for (std::size_t i = 0; i < 4; ++i) {
    for (std::size_t j = 0; j < 4; ++j) {
      if (i + j < 4) product[i + j] += (*a)[i] * (*b)[j];
      else if ((*a)[i] != 0 && (*b)[j] != 0) return std::nullopt;
    }
  }
  return product;
}

// The sum, or nothing if like terms have opposite signs: merging those would lose the rounding of the part that
// cancels.
inline std::optional<Cubic> plus(const std::optional<Cubic>& a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  Cubic sum{};
  for (std::size_t i = 0; i < 4; ++i) {
    if ((*a)[i] * (*b)[i] < 0) return std::nullopt;
    sum[i] = (*a)[i] + (*b)[i];
  }
  return sum;
}

// A tensor as a polynomial in x, if it is one.
inline std::optional<Cubic> cubic_in(Edge x, Edge edge, int depth = pattern_depth) {
  if (edge == x) return Cubic{0, 1};
  if (!edge || depth == 0) return std::nullopt;
  const auto inner = [&](Edge operand) { return cubic_in(x, operand, depth - 1); };
  if (const std::optional<Linear> step = scalar_step(edge))
    return plus(times(inner(step->x), Cubic{step->scale}), Cubic{step->offset});
  if (const Power power = power_step(edge); power.exponent == 2 || power.exponent == 3) {
    const std::optional<Cubic> base = inner(power.base), square = times(base, base);
    return power.exponent == 2 ? square : times(square, base);
  }
  if (const Operands both = operands(edge, ElementwiseKind::multiply)) return times(inner(both.a), inner(both.b));
  const Operands both = operands(edge, ElementwiseKind::add);
  return plus(inner(both.a), inner(both.b));
}

inline bool is_close(const std::optional<Cubic>& given, const Cubic& wanted) {
  return given &&
         std::equal(given->begin(), given->end(), wanted.begin(), [](double a, double b) { return is_close(a, b); });
}

inline Edge argument(Edge edge, ActivationKind kind) {
  const Vertex* const vertex = made_by<ActivationSpec>(edge, kind);
  return vertex != nullptr ? vertex->inputs[0] : Edge();
}

// Whether `gate` is clamp(x / 6 + 1 / 2, 0, 1).
inline bool is_hard_gate(Edge x, const Linear& gate) {
  const Vertex* const vertex = producer(gate.x);
  if (vertex == nullptr || gate.offset != 0) return false;
  std::optional<Clamp> limits = vertex->operation().as_clamp();
  std::optional<Cubic> inside = cubic_in(x, vertex->inputs[0]);
  if (made_by<ActivationSpec>(gate.x, ActivationKind::hard_sigmoid) != nullptr) {
    const ActivationOptions& options = *vertex->node.options<ActivationOptions>();
    limits = Clamp{0, 1};
    inside = plus(times(inside, Cubic{alpha_of(options)}), Cubic{beta_of(options)});
  } else if (made_by<ElementwiseSpec>(gate.x, ElementwiseKind::add) != nullptr) {
    const Operands both = Operands{vertex->inputs[0], vertex->inputs[1]}.constant_last();
    limits = vertex->node.options<ElementwiseOptions>()->clamp;
    inside = both.a == x && scalar_of(both.b) ? std::optional(Cubic{*scalar_of(both.b), 1}) : std::nullopt;
  }
  return limits && limits->min == 0 && is_close(static_cast<double>(limits->max) * gate.scale, 1) &&
         is_close(times(inside, Cubic{gate.scale}), {0.5, 1.0 / 6});
}

// The activation that is x * gate, if there is one.
inline std::optional<ActivationOptions> gated_activation(Edge x, const Linear& gate) {
  using enum ActivationKind;
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Edge inside_tanh = argument(gate.x, tanh);
  if (is_close(gate.scale, 0.5) && is_close(gate.offset, 0.5)) {
    if (is_close(cubic_in(x, argument(gate.x, UnaryKind::erf)), {0, 1 / sqrt2})) return {{gelu}};
    if (is_close(cubic_in(x, inside_tanh), {0, sqrt2 * inv_sqrtpi, 0, 0.044715 * sqrt2 * inv_sqrtpi}))
      return {{gelu_tanh}};
  }
  if (is_close(gate.scale, 1) && gate.offset == 0) {
    if (const auto inside = cubic_in(x, argument(gate.x, sigmoid)); inside && is_close(inside, {0, (*inside)[1]})) {
      const auto alpha = static_cast<float>((*inside)[1]);
      return {{.kind = silu, .alpha = alpha == 1 ? std::nullopt : std::optional(alpha)}};
    }
    if (argument(inside_tanh, softplus) == x) return {{mish}};
  }
  return is_hard_gate(x, gate) ? std::optional(ActivationOptions{hard_swish}) : std::nullopt;
}

// Matches x * gate, with any scalar factors on x, on the gate or on the product. All are moved into the gate.
inline void recover_activation(Graph& graph, Vertex& vertex) {
  Linear whole{vertex.output()};
  if (const std::optional<Linear> last = scalar_step(whole.x); last && last->offset == 0) {
    whole = linear(last->x);
    whole.scale *= last->scale;
  }
  const Operands factors = operands(whole.x, ElementwiseKind::multiply);
  if (!factors || whole.offset != 0) return;
  for (const Operands both : {factors, factors.swapped()}) {
    const Linear first = linear(both.a), second = linear(both.b);
    const double scale = whole.scale * first.scale;
    auto options = gated_activation(first.x, {second.x, scale * second.scale, scale * second.offset});
    if (first.offset != 0 || !options) continue;
    options->as_product = options->kind != ActivationKind::hard_swish;
    const std::string name = vertex.node.name + "/activation";
    return substitute(graph, vertex, graph.add(name, Operation::of<ActivationSpec>(*options), {first.x}));
  }
}

}  // namespace lanewise::detail
