// Operators that work on each element: functions, arithmetic, comparisons and casts.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "lanewise/io/onnx/context.hpp"
#include "lanewise/spec/division.hpp"

namespace lanewise::detail::onnx {

inline Values lower_function(Context& c) { return {c.unary(UnaryKind{c.variant}, c.floats(0))}; }

// Abs, Neg and Sign, which take integers too.
inline Values lower_signed_function(Context& c) { return {c.like_input(c.unary(UnaryKind{c.variant}, c.numbers(0)))}; }

inline Values lower_activation(Context& c) {
  using enum ActivationKind;
  ActivationOptions options{ActivationKind{c.variant}};
  const ActivationKind kind = options.kind;
  if (kind == gelu && c.choice("approximate", {"none", "tanh"}) == 1) options.kind = gelu_tanh;
  if (kind == leaky_relu) options.slope = c.real("alpha", options.slope);
  const bool has_alpha = kind == silu || kind == elu || kind == selu || kind == celu || kind == hard_sigmoid;
  if (has_alpha && c.attribute("alpha") != nullptr) options.alpha = c.real("alpha", 0);
  const char* const beta = kind == selu ? "gamma" : "beta";
  if ((kind == selu || kind == hard_sigmoid) && c.attribute(beta) != nullptr) options.beta = c.real(beta, 0);
  return {c.activation(c.floats(0), options)};
}

inline Values lower_relu(Context& c) { return {c.like_input(c.activation(c.numbers(0), {ActivationKind::relu}))}; }

// Where the bounds cross, the upper one wins.
inline Values lower_clip(Context& c) {
  Value x = c.numbers(0);
  const auto is_fixed = [&](std::size_t k) {
    return !c.has(k) || (c.stored(k).is_constant() && size_of(c.stored(k)) == 1);
  };
  if (x.info().is<F32>() && is_fixed(1) && is_fixed(2)) {
    const auto bound = [&](const char* name, std::size_t k, float otherwise) {
      if (c.opset < 11) return c.real(name, otherwise);
      const std::vector<float> values = c.has(k) ? c.reals_at(k, name) : std::vector<float>();
      return values.empty() ? otherwise : values[0];
    };
    const float low = bound("min", 1, Clamp().min), high = bound("max", 2, Clamp().max);
    return {c.clamp(x, {std::min(low, high), high})};
  }
  if (c.has(1)) x = c.binary(ElementwiseKind::maximum, x, c.reshape(c.numbers(1), {}));
  if (c.has(2)) x = c.binary(ElementwiseKind::minimum, x, c.reshape(c.numbers(2), {}));
  return {c.like_input(x)};
}

// Before opset 7, an attribute says with which axis of the first operand the second one starts.
inline Value aligned(Context& c, const Value& second) {
  if (c.opset >= 7) return second;
  const Value first = c.stored(0);
  const bool broadcasts = c.flag("broadcast");
  if (c.attribute("axis") == nullptr || !broadcasts) return second;
  Integers extents = integers_of(second.shape());
  extents.resize(std::max(extents.size(), first.rank() - c.axis(c.integer("axis"), first)), 1);
  return c.reshape(second, extents);
}

inline Values lower_arithmetic(Context& c) {
  const Value a = c.numbers(0), b = aligned(c, c.numbers(1));
  return {c.like_input(c.binary(ElementwiseKind{c.variant}, a, b))};
}

inline Values lower_variadic(Context& c) {
  Value y = c.numbers(0);
  for (std::size_t k = 1; k < c.inputs.size(); ++k) y = c.binary(ElementwiseKind{c.variant}, y, c.numbers(k));
  return {c.like_input(y)};
}

inline Values lower_mean(Context& c) {
  c.floats(0);
  return {c.divide(lower_variadic(c)[0], c.number(static_cast<float>(c.inputs.size())))};
}

// Whether it is a constant of whole numbers that are not negative, and that an I32 holds.
inline bool has_natural_numbers(Context& c, const Value& x) {
  const auto is_natural = [](float value) { return value >= 0 && value < 0x1p31F && value == std::floor(value); };
  return x.is_constant() && std::ranges::all_of(c.reals_of(x, "an exponent"), is_natural);
}

// The exponent's type may differ from the base's, which is the result's. An integer's whole powers stay exact.
inline Values lower_pow(Context& c) {
  const Value base = c.numbers(0), exponent = aligned(c, c.numbers(1));
  if (base.info().is<F32>() && exponent.is_constant() && exponent.rank() <= base.rank() && size_of(exponent) == 1 &&
      c.reals_of(exponent, "an exponent") == std::vector<float>{2})
    return {c.unary(UnaryKind::square, base)};
  const bool in_floats = exponent.info().is<F32>() && !has_natural_numbers(c, exponent);
  const DtypeInfo& type = *(in_floats ? exponent : base).info().type;
  return {c.like_input(c.binary(ElementwiseKind::pow, c.cast(base, type), c.cast(exponent, type)))};
}

// Before opset 7, a vector has a slope for each channel.
inline Values lower_prelu(Context& c) {
  const Value x = c.numbers(0), slope = c.numbers(1);
  return {c.like_input(
      c.binary(ElementwiseKind::prelu, x, c.opset < 7 && slope.rank() == 1 ? c.along(slope, 1, x.rank()) : slope))};
}

inline Values lower_mod(Context& c) {
  const DivisionKind kind = c.flag("fmod") ? DivisionKind::fmod : DivisionKind::floor_modulo;
  return {c.like_input(c.builder.add<DivisionSpec>({c.numbers(0), c.numbers(1)}, {kind}))};
}

inline Values lower_comparison(Context& c) {
  const Value a = c.input(0), b = aligned(c, c.input(1));
  return {c.compare(CompareKind{c.variant}, a, b)};
}

inline Values lower_logic(Context& c) {
  const Value a = c.input(0), b = aligned(c, c.input(1));
  return {c.logic(LogicKind{c.variant}, a, b)};
}

inline Values lower_not(Context& c) { return {c.builder.add<LogicalNotSpec>({c.input(0)})}; }
inline Values lower_is_nan(Context& c) { return {c.builder.add<ClassifySpec>({c.floats(0)}, {ClassifyKind::nan})}; }

inline Values lower_is_inf(Context& c) {
  using enum ClassifyKind;
  const Value x = c.floats(0);
  const bool negative = c.flag("detect_negative", true), positive = c.flag("detect_positive", true);
  if (!negative && !positive) return {c.broadcast(c.cast(c.whole(0), dtype_info<Bool>), integers_of(x.shape()))};
  return {c.builder.add<ClassifySpec>({x}, {!negative ? positive_infinity : positive ? infinite : negative_infinity})};
}

inline Values lower_where(Context& c) {
  const Values inputs{c.input(0), c.input(1), c.input(2)};
  return {c.where(inputs[0], inputs[1], inputs[2])};
}

// All real types are held in F32, so a cast between them changes nothing. The attributes are for 8-bit floats.
inline Values cast_to(Context& c, const DtypeInfo& dtype) {
  c.ignore({"saturate", "round_mode"});
  return {c.cast(c.any_input(0), dtype)};
}

inline Values lower_cast(Context& c) {
  const StoredType& type = stored_type(c.integer("to"));
  return c.supports(type.supported(), {type.name, " tensors"}) ? cast_to(c, *type.dtype) : Values();
}

inline Values lower_cast_like(Context& c) { return cast_to(c, *c.stored(1).info().type); }

inline constexpr Rule arithmetic_rules[] = {
    {"Abs", lower_signed_function, UnaryKind::abs},
    {"Add", lower_arithmetic, ElementwiseKind::add},
    {"And", lower_logic, LogicKind::logical_and},
    {"Cast", lower_cast},
    {"CastLike", lower_cast_like},
    {"Ceil", lower_function, UnaryKind::ceil},
    {"Celu", lower_activation, ActivationKind::celu},
    {"Clip", lower_clip},
    {"Cos", lower_function, UnaryKind::cos},
    {"Div", lower_arithmetic, ElementwiseKind::divide},
    {"Elu", lower_activation, ActivationKind::elu},
    {"Equal", lower_comparison, CompareKind::equal},
    {"Erf", lower_function, UnaryKind::erf},
    {"Exp", lower_function, UnaryKind::exp},
    {"Floor", lower_function, UnaryKind::floor},
    {"Gelu", lower_activation, ActivationKind::gelu},
    {"Greater", lower_comparison, CompareKind::greater},
    {"GreaterOrEqual", lower_comparison, CompareKind::greater_equal},
    {"HardSigmoid", lower_activation, ActivationKind::hard_sigmoid},
    {"HardSwish", lower_activation, ActivationKind::hard_swish},
    {"IsInf", lower_is_inf},
    {"IsNaN", lower_is_nan},
    {"LeakyRelu", lower_activation, ActivationKind::leaky_relu},
    {"Less", lower_comparison, CompareKind::less},
    {"LessOrEqual", lower_comparison, CompareKind::less_equal},
    {"Log", lower_function, UnaryKind::log},
    {"Max", lower_variadic, ElementwiseKind::maximum},
    {"Mean", lower_mean, ElementwiseKind::add},
    {"Min", lower_variadic, ElementwiseKind::minimum},
    {"Mish", lower_activation, ActivationKind::mish},
    {"Mod", lower_mod},
    {"Mul", lower_arithmetic, ElementwiseKind::multiply},
    {"Neg", lower_signed_function, UnaryKind::neg},
    {"Not", lower_not},
    {"Or", lower_logic, LogicKind::logical_or},
    {"PRelu", lower_prelu},
    {"Pow", lower_pow},
    {"Reciprocal", lower_function, UnaryKind::reciprocal},
    {"Relu", lower_relu},
    {"Round", lower_function, UnaryKind::round},
    {"Selu", lower_activation, ActivationKind::selu},
    {"Sigmoid", lower_activation, ActivationKind::sigmoid},
    {"Sign", lower_signed_function, UnaryKind::sign},
    {"Sin", lower_function, UnaryKind::sin},
    {"Softplus", lower_activation, ActivationKind::softplus},
    {"Softsign", lower_activation, ActivationKind::softsign},
    {"Sqrt", lower_function, UnaryKind::sqrt},
    {"Sub", lower_arithmetic, ElementwiseKind::subtract},
    {"Sum", lower_variadic, ElementwiseKind::add},
    {"Swish", lower_activation, ActivationKind::silu},
    {"Tanh", lower_activation, ActivationKind::tanh},
    {"Where", lower_where},
    {"Xor", lower_logic, LogicKind::logical_xor},
};

}  // namespace lanewise::detail::onnx
