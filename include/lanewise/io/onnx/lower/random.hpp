// Operators that draw random numbers. All read the network's one generator, each from a stream of its own.
#pragma once

#include <bit>
#include <cstdint>

#include "lanewise/io/onnx/lower/arithmetic.hpp"

namespace lanewise::detail::onnx {

// The attribute `seed` chooses another stream, and the generator's own seed still counts.
inline Value draw(Context& c, RandomOptions options, const Dims& shape) {
  const auto [generator, stream] = c.builder.generator();
  options.stream = stream + std::bit_cast<std::uint32_t>(c.real("seed", 0)) * 0x9e3779b1U;
  return c.builder.add(with_option(c.builder, Operation::of<RandomSpec>(options), "shape", shape), {generator})[0];
}

// Gives y the type that the attribute `dtype` names. Without it, y gets the type numbered `otherwise`, or if that is 0,
// the type of input 0.
inline Values give_drawn(Context& c, const Value& y, std::int64_t otherwise) {
  const std::int64_t asked = c.integer("dtype", otherwise);
  const StoredType& type = stored_type(asked);
  if (asked != 0 && !c.supports_stated(type.supported(), {type.name, " tensors"})) return {};
  const Precision precision = asked != 0 ? type.precision() : c.item(0).precision;
  const DtypeInfo& dtype = asked != 0 ? *type.dtype : *c.stored(0).info().type;
  if (precision == Precision::full) return c.give({c.cast(y, dtype)});
  return c.give({.value = c.builder.add<CastSpec>({y}, {precision}, {.to = &dtype}), .precision = precision});
}

// The `Like` forms have an input, whose shape they take.
inline Values lower_random(Context& c) {
  constexpr std::int64_t float32 = 1;
  const RandomKind kind{c.variant};
  const float offset = c.real(kind == RandomKind::normal ? "mean" : "low", 0);
  const float scale = kind == RandomKind::normal ? c.real("scale", 1) : c.real("high", 1) - offset;
  const Dims shape = c.has(0) ? c.any_input(0).dims() : Dims(c.integers("shape"));
  return give_drawn(c, draw(c, {.kind = kind, .offset = offset, .scale = scale}, shape), c.has(0) ? 0 : float32);
}

inline Values lower_bernoulli(Context& c) {
  const Value chances = c.narrowed(c.reals(0));
  return give_drawn(c, c.compare(CompareKind::less, draw(c, {}, chances.dims()), chances), 0);
}

// The input holds logarithms of weights, [batch, classes]. A sample is the number of classes whose cumulative
// probability is at most a uniform number.
inline Values lower_multinomial(Context& c) {
  constexpr std::int64_t int32 = 6;
  const Value logits = c.narrowed(c.reals(0));
  const int samples = c.positive(c.integer("sample_size", 1), "sample_size");
  if (!c.require(logits.rank() == 2, {"its input has shape ", logits.info().shape, "; expected rank 2"})) return {};
  const Dim classes = extent_of(logits, 1);
  const Value sums = with_axis(c.builder, c.builder.add<CumulativeSumSpec>({c.builder.add<SoftmaxSpec>({logits})}), 1);
  const Value total = slice_of(c.builder, sums, 2, classes - 1, classes);
  const Value drawn = c.multiply(draw(c, {}, {extent_of(logits, 0), samples, 1}), total);
  const Value passed = c.compare(CompareKind::less_equal, slice_of(c.builder, sums, 2, 0, classes - 1), drawn);
  return give_drawn(c, c.reduce(ReduceKind::sum, c.cast(passed, dtype_info<I32>), {2}, false), int32);
}

inline constexpr Rule random_rules[] = {
    {"Bernoulli", lower_bernoulli},
    {"Multinomial", lower_multinomial},
    {"RandomNormal", lower_random, RandomKind::normal},
    {"RandomNormalLike", lower_random, RandomKind::normal},
    {"RandomUniform", lower_random, RandomKind::uniform},
    {"RandomUniformLike", lower_random, RandomKind::uniform},
};

}  // namespace lanewise::detail::onnx
