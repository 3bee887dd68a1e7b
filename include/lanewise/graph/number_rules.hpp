// What the operators that compute do to Dims, for the few that exporters use on shapes. Each rule gives what the
// operator's own kernel would give.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "lanewise/graph/output_dims.hpp"
#include "lanewise/graph/vertex.hpp"

namespace lanewise::detail {

// The result of arithmetic on doubles, rounded if its tensor is F32.
inline Dim stored_as(const Description& info, const Dim& real) {
  return info.is<F32>() ? rounded(TermKind::real_narrow, real) : real;
}

// Negates a whole number, or a double's key in a way that keeps what is known of it.
inline Dim negated_number(const Description& info, const Dim& a) {
  const std::optional<Dim> whole = info.kind() == DtypeKind::real ? known_whole(a) : std::nullopt;
  return whole ? as_real(-*whole) : -a;
}

inline std::optional<Dim> arithmetic_on(ElementwiseKind kind, const Description& info, const Dim& a, const Dim& b) {
  using enum ElementwiseKind;
  if (kind == minimum || kind == maximum) return kind == minimum ? lesser(a, b) : greater(a, b);
  if (kind == prelu || kind == pow) return std::nullopt;
  const Dim second = kind == subtract ? negated_number(info, b) : b;
  if (info.kind() != DtypeKind::real)
    return kind == multiply ? a * b : kind == divide ? truncated_quotient(a, b) : a + second;
  const TermKind term = kind == multiply ? TermKind::real_multiply
                        : kind == divide ? TermKind::real_divide
                                         : TermKind::real_add;
  return stored_as(info, real_arithmetic(term, a, second));
}

inline Dim comparison_of(CompareKind kind, const Dim& a, const Dim& b) {
  switch (kind) {
    case CompareKind::equal: return is_equal(a, b);
    case CompareKind::not_equal: return 1 - is_equal(a, b);
    case CompareKind::less: return is_less(a, b);
    case CompareKind::less_equal: return 1 - is_less(b, a);
    case CompareKind::greater: return is_less(b, a);
    case CompareKind::greater_equal: break;
  }
  return 1 - is_less(a, b);
}

inline Dim cast_of(const Description& from, const Description& to, const Dim& a) {
  const bool was_real = from.kind() == DtypeKind::real;
  if (to.is<Bool>()) return 1 - is_equal(a, 0);
  if (to.kind() == DtypeKind::real) return stored_as(to, was_real ? a : as_real(a));
  return was_real ? rounded(TermKind::whole, a) : a;
}

// The whole number nearest to a float, where a tie goes to the even one. Nothing if it may be beyond 2^53.
inline std::optional<Dim> nearest_whole(const Dim& real) {
  const Dim raised = real_arithmetic(TermKind::real_add, real, key_of(0.5)),
            floor = rounded(TermKind::real_floor, raised);
  const Dim whole = rounded(TermKind::whole, floor), is_odd = whole - 2 * floor_divided(whole, 2);
  if (magnitude(whole).most() > std::int64_t{1} << 53) return std::nullopt;
  return as_real(whole - selected(is_less(floor, raised), 0, is_odd));
}

inline std::optional<Dim> function_of(UnaryKind kind, const Description& info, const Dim& a) {
  const bool real = info.kind() == DtypeKind::real;
  switch (kind) {
    case UnaryKind::neg: return negated_number(info, a);
    case UnaryKind::abs: return magnitude(a);
    case UnaryKind::square: return arithmetic_on(ElementwiseKind::multiply, info, a, a);
    case UnaryKind::reciprocal:
      return real ? arithmetic_on(ElementwiseKind::divide, info, key_of(1.0), a) : std::nullopt;
    case UnaryKind::round: return !real ? a : info.is<F32>() ? nearest_whole(a) : std::nullopt;
    case UnaryKind::floor: return real ? rounded(TermKind::real_floor, a) : a;
    case UnaryKind::ceil:
      return real ? negated_number(info, rounded(TermKind::real_floor, negated_number(info, a))) : a;
    default: return std::nullopt;
  }
}

// A limit that no 64-bit number reaches is left out, so that the number keeps its simple form.
inline std::optional<Dim> clamped_number(const Clamp& limits, const Description& info, Dim a) {
  const bool real = info.kind() == DtypeKind::real;
  for (const bool is_min : {true, false}) {
    const auto limit = static_cast<double>(is_min ? limits.min : limits.max);
    if (is_min ? limit < -0x1p63 : limit > 0x1p63) continue;
    if (!real && limit != std::floor(limit)) return std::nullopt;
    const Dim stored = real ? key_of(limit) : saturating_cast<std::int64_t>(limit);
    a = is_min ? greater(a, stored) : lesser(a, stored);
  }
  return a;
}

// One element of an element-wise node's output, from one element of each input.
inline std::optional<Dim> element_of(const Vertex& vertex, const Dims& in) {
  const Node& node = vertex.node;
  const Description &from = vertex.inputs[0].info(), &to = node.outputs[0];
  if (const auto* const options = node.options<ElementwiseOptions>())
    return is_open(options->clamp) ? arithmetic_on(options->kind, to, in[0], in[1]) : std::nullopt;
  if (const auto* const options = node.options<CompareOptions>()) return comparison_of(options->kind, in[0], in[1]);
  if (const auto* const options = node.options<UnaryOptions>()) return function_of(options->kind, to, in[0]);
  if (const auto* const options = node.options<CastOptions>();
      options != nullptr && options->precision == Precision::full)
    return cast_of(from, to, in[0]);
  if (const auto* const options = node.options<LogicOptions>()) {
    if (options->kind == LogicKind::logical_xor) return 1 - is_equal(in[0], in[1]);
    return options->kind == LogicKind::logical_and ? lesser(in[0], in[1]) : greater(in[0], in[1]);
  }
  if (const auto* const options = node.options<DivisionOptions>();
      options != nullptr && to.kind() == DtypeKind::integer) {
    const Dim quotient =
        options->kind == DivisionKind::fmod ? truncated_quotient(in[0], in[1]) : floor_divided(in[0], in[1]);
    return options->kind == DivisionKind::floor_divide ? quotient : selected(in[1], in[0] - in[1] * quotient, 0);
  }
  if (const std::optional<Clamp> limits = vertex.operation().as_clamp()) return clamped_number(*limits, to, in[0]);
  if (vertex.operation().is<WhereSpec>()) return selected(in[0], in[1], in[2]);
  return vertex.operation().is<LogicalNotSpec>() ? std::optional(1 - in[0]) : std::nullopt;
}

// The position, in a tensor of shape `own`, of the element that is broadcast to position i of `whole`.
inline std::size_t broadcast_source(std::size_t i, const Shape& own, const Shape& whole) {
  const Strides strides = broadcast_strides(own, dense_strides(own), whole.rank());
  std::size_t at = 0;
  for (std::size_t axis = whole.rank(); axis-- > 0; i /= whole[axis]) at += i % whole[axis] * strides[axis];
  return at;
}

// The elements of a reduction's output. Sums of floats are left out, since their rounding depends on their order.
inline std::vector<Dims> reduced_numbers(const ReduceOptions& options, const Description& x, const Dims& input) {
  using enum ReduceKind;
  const bool orders = options.kind == min || options.kind == max;
  if (input.empty() ||
      (!orders && (x.kind() != DtypeKind::integer || (options.kind != sum && options.kind != product))))
    return {};
  Checker check(ReduceSpec::name);
  const Shape kept = reduced_shape(x.shape, axis_bits(check, options.axes, x.shape), true);
  Dims results;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const std::size_t at = broadcast_source(i, kept, x.shape);
    if (at == results.size()) results.push_back(input[i]);
    else if (orders) results[at] = options.kind == min ? lesser(results[at], input[i]) : greater(results[at], input[i]);
    else results[at] = options.kind == sum ? results[at] + input[i] : results[at] * input[i];
  }
  return {results};
}

// The elements of each output of a node, or none if there is no rule for it.
inline std::vector<Dims> computed_numbers(const Vertex& vertex, const std::vector<Dims>& inputs) {
  if (const auto* const reduce = vertex.node.options<ReduceOptions>())
    return reduced_numbers(*reduce, vertex.inputs[0].info(), inputs[0]);
  if (!is_elementwise(vertex.operation())) return {};
  const Shape& shape = vertex.node.outputs[0].shape;
  Dims results;
  for (std::size_t i = 0; i < shape.elements(); ++i) {
    Dims operands;
    for (std::size_t k = 0; k < inputs.size(); ++k)
      operands.push_back(inputs[k][broadcast_source(i, vertex.inputs[k].info().shape, shape)]);
    const std::optional<Dim> result = element_of(vertex, operands);
    if (!result) return {};
    results.push_back(*result);
  }
  return {results};
}

}  // namespace lanewise::detail
