// Softmax in three passes over each line: its peak, the sum of its exponentials, and the result.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/shape.hpp"
#include "lanewise/kernels/copy/staging.hpp"
#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/simd/elementary.hpp"
#include "lanewise/simd/fold_each.hpp"
#include "lanewise/simd/lanes.hpp"
#include "lanewise/simd/long_sum.hpp"
#include "lanewise/spec/softmax_shape.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// beta * x is computed as gain * (half * x), with half = ±0.5 and gain >= 0. The product half * x is exact, and the
// difference of two such products cannot overflow.
struct SoftmaxTerms {
  float half, gain;
  bool log;
};

// `step` is the input's quantisation scale, or 1 for floats. It is multiplied into the gain.
inline SoftmaxTerms softmax_terms(float beta, float step, bool log) {
  return {beta < 0 ? -0.5F : 0.5F, to_finite_float(2.0 * std::abs(beta) * step), log};
}

// A line is the elements that share one softmax. A sweep walks along one or more lines, and each of its steps covers
// `slots` vectors. `visit` calls body(offset, step, slot, count) for each vector, and `generate` stores make(step,
// slot) in each. `across` combines the lanes that belong to one line.

// One line of adjacent elements.
template <class Arch>
struct RowSweep {
  static constexpr std::size_t slots = 1, width = lane_count<Arch>;
  std::size_t length;

  std::size_t steps() const { return divide_up(length, width); }

  template <class Body>
  LANEWISE_INLINE void visit(std::size_t first, std::size_t last, Body body) const {
    const std::size_t whole = std::min(last, length / width);
    for (std::size_t step = first; step < whole; ++step) body(step * width, step, std::size_t{0}, Full{});
    if (whole < last) body(whole * width, whole, std::size_t{0}, length - whole * width);
  }

  template <class Lanes, class Make>
  LANEWISE_INLINE void generate(Target<Lanes> target, Make make) const {
    target.generate(length, [&](std::size_t i, auto) LANEWISE_INLINE_LAMBDA { return make(i / width, 0); });
  }

  template <class Combine>
  LANEWISE_INLINE static Floats<Arch> across(Floats<Arch> values, Combine combine) {
    return fold_lanes(values, combine);
  }
};

// A line in each lane of adjacent vectors.
template <class Arch, std::size_t Slots, class Count>
struct ColumnSweep {
  static constexpr std::size_t slots = Slots;
  std::size_t length, stride;
  Count count;

  std::size_t steps() const { return length; }

  template <class Body>
  LANEWISE_INLINE void visit(std::size_t first, std::size_t last, Body body) const {
    for (std::size_t step = first; step < last; ++step) {
      LANEWISE_UNROLL
      for (std::size_t slot = 0; slot < Slots; ++slot) body(step * stride + slot * lane_count<Arch>, step, slot, count);
    }
  }

  template <class Lanes, class Make>
  LANEWISE_INLINE void generate(Target<Lanes> target, Make make) const {
    for (std::size_t step = 0; step < length; ++step) {
      Floats<Arch> values[Slots];
      LANEWISE_UNROLL
      for (std::size_t slot = 0; slot < Slots; ++slot) values[slot] = make(step, slot);
      target.lanes.store(target.data + step * stride, values, count);
    }
  }

  template <class Combine>
  LANEWISE_INLINE static Floats<Arch> across(Floats<Arch> values, Combine /*combine*/) {
    return values;
  }
};

// Computes the softmax of each line of `sweep`. `Brief` compiles only the simplest case: the lines must be no longer
// than `cached_exponentials`, and `terms.log` must be false.
template <class Lanes, class Sweep, bool Brief = false>
LANEWISE_NOINLINE void softmax_lines(Source<Lanes> source, Target<Lanes> target, Sweep sweep, SoftmaxTerms terms) {
  using F = Floats<typename Lanes::Arch>;
  using Index = std::size_t;
  constexpr std::size_t slots = Sweep::slots, block = 64;
  constexpr bool float_output = std::same_as<Lanes, FloatLanes<typename Lanes::Arch>>;
  constexpr std::size_t cache_steps = (float_output ? 1 : 2) * cached_exponentials / (slots * Lanes::width);
  const std::size_t steps = sweep.steps();
  const F half(terms.half), gain(terms.gain);
  const auto halved = [&](Index at, auto count)
                          LANEWISE_INLINE_LAMBDA { return to_floats(source.load_exact(at, count)) * half; };

  // The maximum may drop a NaN. That is harmless, since the NaN still makes the sum NaN.
  F peak[slots];
  std::fill_n(peak, slots, F(-unbounded));
  sweep.visit(0, steps, [&](Index at, Index, Index slot, auto count) LANEWISE_INLINE_LAMBDA {
    peak[slot] = xsimd::max(peak[slot], fill_unused(halved(at, count), count, F(-unbounded)));
  });
  for (F& value : peak) value = Sweep::across(value, [](F a, F b) LANEWISE_INLINE_LAMBDA { return xsimd::max(a, b); });
  const auto exponent = [&](Index at, Index slot, auto count)
                            LANEWISE_INLINE_LAMBDA { return opaque(opaque(halved(at, count)) - peak[slot]) * gain; };

  // Exponentials are kept for the last pass: on the stack if they fit, or else in the output if that is float.
  const bool cached = Brief || steps <= cache_steps;
  F cache[cache_steps][slots];
  LongSum<F> sums[slots];
  for (std::size_t first = 0; first < steps; first += block) {
    F parts[slots];
    std::fill_n(parts, slots, F(0.0F));
    sweep.visit(first, std::min(first + block, steps),
                [&](Index at, Index step, Index slot, auto count) LANEWISE_INLINE_LAMBDA {
                  const F power = exp_of_nonpositive(exponent(at, slot, count));
                  parts[slot] += fill_unused(power, count, F(0.0F));
                  if (cached) cache[step][slot] = power;
                  else if constexpr (float_output && !Brief) {
                    if (!terms.log) target.store(at, power, count);
                  }
                });
    for (std::size_t slot = 0; slot < slots; ++slot) sums[slot].add(parts[slot]);
  }

  F factor[slots];
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const F sum = Sweep::across(sums[slot].total(), [](F a, F b) LANEWISE_INLINE_LAMBDA { return a + b; });
    if constexpr (Brief) factor[slot] = divide(F(1.0F), sum);
    else factor[slot] = terms.log ? logarithm(sum) : divide(F(1.0F), sum);
  }
  if (Brief || (cached && !terms.log)) {
    return sweep.generate(
        target, [&](Index step, Index slot) LANEWISE_INLINE_LAMBDA { return cache[step][slot] * factor[slot]; });
  }
  if constexpr (!Brief) {
    sweep.visit(0, steps, [&](Index at, Index, Index slot, auto count) LANEWISE_INLINE_LAMBDA {
      F y;
      if (terms.log) y = exponent(at, slot, count) - factor[slot];
      else if constexpr (float_output) y = target.load(at, count) * factor[slot];
      else y = exp_of_nonpositive(exponent(at, slot, count)) * factor[slot];
      target.store(at, y, count);
    });
  }
}

// A unit is one contiguous row, or a strip of columns. Short rows are transposed into such a strip first.
template <class Arch, bool Brief = false>
struct SoftmaxGeometry {
  static constexpr std::size_t slots = vectors_in_strip, strip = slots * lane_count<Arch>;
  AxisSplit split;

  Chunks strips() const { return {split.inner, strip}; }
  bool transposes() const { return !Brief && transposes_rows(split, lane_count<Arch>); }

  Work work() const {
    if (transposes() && split.extent != 0) return Chunks{split.outer, strip}.work(6 * split.extent);
    return {split.extent == 0 ? 0 : split.outer * strips().count(), 6 * split.extent * std::min(split.inner, strip)};
  }
};

template <class Lanes, class Arch>
LANEWISE_NOINLINE void softmax_transposed(Source<Lanes> source, Target<Lanes> target, Interval units,
                                          SoftmaxGeometry<Arch> geometry, SoftmaxTerms terms) {
  constexpr std::size_t strip = geometry.strip;
  const std::size_t length = geometry.split.extent;
  alignas(cache_line) float columns[longest_transposed_row * strip];
  std::fill_n(columns, length * strip, 0.0F);
  for (std::size_t unit = units.first; unit < units.last; ++unit) {
    const Interval lines = Chunks{geometry.split.outer, strip}[unit];
    transpose_rows(to_steps(source.lanes), source.data + lines.first * length, columns,
                   {lines.size(), length, length, strip});
    softmax_lines<FloatLanes<Arch>>({{}, columns}, {{}, columns},
                                    ColumnSweep<Arch, geometry.slots, Full>{length, strip, {}}, terms);
    transpose_rows(from_reals(target.lanes), columns, target.data + lines.first * length,
                   {length, lines.size(), strip, length});
  }
}

template <class Lanes, class Arch>
void softmax_units(Source<Lanes> source, Target<Lanes> target, Interval units, SoftmaxGeometry<Arch> geometry,
                   SoftmaxTerms terms) {
  if (geometry.transposes()) return softmax_transposed(source, target, units, geometry, terms);
  const std::size_t length = geometry.split.extent, stride = geometry.split.inner;
  const Chunks strips = geometry.strips();
  for (std::size_t unit = units.first; unit < units.last; ++unit) {
    if (stride == 1) {
      softmax_lines(source + unit * length, target + unit * length, RowSweep<Arch>{length}, terms);
      continue;
    }
    const Interval columns = strips[unit % strips.count()];
    const std::size_t start = unit / strips.count() * length * stride + columns.first;
    if (columns.size() == strips.chunk) {
      softmax_lines(source + start, target + start, ColumnSweep<Arch, geometry.slots, Full>{length, stride, {}}, terms);
      continue;
    }
    for (std::size_t i = 0; i < columns.size(); i += Lanes::width) {
      const ColumnSweep<Arch, 1, std::size_t> sweep{length, stride, std::min(columns.size() - i, Lanes::width)};
      softmax_lines(source + (start + i), target + (start + i), sweep, terms);
    }
  }
}

template <class Lanes, class Arch>
void softmax_units(Source<Lanes> source, Target<Lanes> target, Interval units, SoftmaxGeometry<Arch, true> geometry,
                   SoftmaxTerms terms) {
  const std::size_t length = geometry.split.extent;
  for (std::size_t at = units.first * length; at < units.last * length; at += length)
    softmax_lines<Lanes, RowSweep<Arch>, true>(source + at, target + at, {length}, terms);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
