// Folds any set of axes away, reading the input once. Sums go in blocks, so that long axes neither drift nor wrap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/loop_nest.hpp"
#include "lanewise/kernels/reduction/fold.hpp"
#include "lanewise/simd/fold_each.hpp"
#include "lanewise/simd/long_sum.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The innermost run of adjacent elements is either folded away or kept; the other axes are loops around it.
struct ReduceGeometry {
  static constexpr std::size_t strip = 1024;

  LoopNest<1> kept, folded;
  LoopNest<1>::Axis rows;  // The innermost of the folded axes, if the run is kept. `folded` has the others.
  std::size_t run = 1;
  bool folds_run = false;
  float divisor = 1;

  ReduceGeometry() = default;

  // Bit `axis` of `axes` says whether that axis is folded.
  ReduceGeometry(const Shape& shape, unsigned axes) {
    const Strides strides = dense_strides(shape);
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      const bool folds = (axes >> axis & 1U) != 0;
      (folds ? folded : kept).push({shape[axis], {strides[axis]}});
      if (shape[axis] != 1) folds_run = folds;
    }
    run = (folds_run ? folded : kept).take_innermost().extent;
    if (!folds_run) rows = folded.take_innermost();
  }

  std::size_t terms() const { return folded.iterations() * (folds_run ? run : rows.extent); }
  Chunks strips() const { return {run, strip}; }

  // Whether each output is one short run. These follow one another, and are folded a vector of them at a time.
  bool is_short() const { return folds_run && run <= 512 && folded.iterations() == 1; }
  Chunks batches() const { return {kept.iterations(), 16}; }

  // A unit is one output, a batch of short ones, or a strip of a kept run.
  Work work() const {
    if (is_short()) return batches().work(terms());
    if (folds_run) return {kept.iterations(), terms()};
    return {kept.iterations() * strips().count(), terms() * std::min(run, strip)};
  }
};

// The partial results of a fold that is not a sum.
template <class Fold, class Vector>
struct RunningFold {
  Vector value = identity_of<Fold, Vector>();
  LANEWISE_INLINE void add(Vector part) { value = Fold::combine(value, part); }
  LANEWISE_INLINE auto total() const { return total_of<Fold>(value); }
};

template <class Fold, class Lanes, class Count>
LANEWISE_INLINE void store_folded(Target<Lanes> target, std::size_t i, Count count, Floats<typename Lanes::Arch> totals,
                                  float divisor, float step) {
  using F = Floats<typename Lanes::Arch>;
  target.store(i, Fold::finish(totals, F(divisor), F(step)), count);
}

// A run, folded into one vector.
template <class Fold, class Lanes>
LANEWISE_INLINE auto fold_run(Source<Lanes> source, std::size_t length) {
  using Vector = TermsOf<Fold, Lanes>;
  const Vector identity = identity_of<Fold, Vector>();
  Vector result = identity;
  if constexpr (requires { Fold::template try_group<8>(source, result); }) {
    for (; length >= 8 * Lanes::width && Fold::template try_group<8>(source, result); length -= 8 * Lanes::width)
      source = source + 8 * Lanes::width;
  }
  for_each_group<Lanes::width, 4>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
    Vector part = fill_unused(Fold::load(source, i, count), count, identity);
    LANEWISE_UNROLL
    for (std::size_t v = 1; v < vectors.value; ++v)
      part = Fold::combine(part, Fold::load(source, i + v * Lanes::width, count));
    result = Fold::combine(result, part);
  });
  return result;
}

// The totals of a vector of runs, each of at most Span terms. Span is a vector or half of one, in which case two runs
// share it. Each is read as a whole vector.
template <class Fold, std::size_t Span, class Lanes>
LANEWISE_INLINE auto fold_tiny_runs(Source<Lanes> source, std::size_t run) {
  using Vector = TermsOf<Fold, Lanes>;
  const Vector identity = identity_of<Fold, Vector>();
  Vector parts[Span];
  LANEWISE_UNROLL
  for (std::size_t i = 0; i < Span; ++i) {
    parts[i] = Fold::load(source, i * run, Full{});
    if constexpr (Span < Lanes::width)
      parts[i] = select_by_bit<Span>(Fold::load(source, (i + Span) * run - Span, Full{}), parts[i]);
    parts[i] = keep_first_of_each<Span>(run, parts[i], identity);
  }
  return total_of<Fold>(fold_each<Fold, Vector, Span>(parts));
}

template <class Fold, class Lanes>
LANEWISE_NOINLINE void reduce_short_runs(Source<Lanes> source, Target<Lanes> target, Interval outputs,
                                         const ReduceGeometry& geometry) {
  using Vector = TermsOf<Fold, Lanes>;
  constexpr std::size_t width = Lanes::width;
  const std::size_t run = geometry.run;
  std::size_t first = outputs.first;
  const auto reduce_tiny = [&, divisor = geometry.divisor](auto span) LANEWISE_INLINE_LAMBDA {
    // They stop early, so that what is read stays inside the later runs.
    for (; run != 0 && run <= span.value && first + 2 * width <= outputs.last; first += width) {
      store_folded<Fold>(target, first, Full{}, fold_tiny_runs<Fold, span.value>(source + first * run, run), divisor,
                         source.lanes.step());
    }
  };
  reduce_tiny(Fixed<width / 2>{});
  reduce_tiny(Fixed<width>{});
  for (; first < outputs.last; first += width) {
    const std::size_t size = std::min(width, outputs.last - first);
    Vector parts[width];
    for (std::size_t i = 0; i < size; ++i) parts[i] = fold_run<Fold>(source + (first + i) * run, run);
    std::fill(parts + size, parts + width, identity_of<Fold, Vector>());
    store_folded<Fold>(target, first, size, total_of<Fold>(fold_each<Fold>(parts)), geometry.divisor,
                       source.lanes.step());
  }
}

template <class Fold, class Lanes>
LANEWISE_NOINLINE void reduce_runs(Source<Lanes> source, Target<Lanes> target, Interval outputs,
                                   const ReduceGeometry& geometry) {
  using Vector = TermsOf<Fold, Lanes>;
  constexpr std::size_t block = 128 * Lanes::width, batch = 128;
  const std::size_t run = geometry.run, runs = geometry.folded.iterations();
  LoopNest<1>::Cursor output(geometry.kept, outputs.first), folded(geometry.folded);
  for (std::size_t first = outputs.first; first < outputs.last; first += batch) {
    const std::size_t size = std::min(batch, outputs.last - first);
    float totals[batch];
    for (std::size_t i = 0; i < size; ++i, output.advance()) {
      double sum = 0;  // Exact for integers.
      RunningFold<Fold, Vector> other;
      for (std::size_t r = 0; r < runs; ++r, folded.advance()) {
        for (std::size_t start = 0; start < run; start += block) {
          const Vector part = fold_run<Fold>(source + (output[0] + folded[0] + start), std::min(block, run - start));
          if constexpr (Summing<Fold>) sum += static_cast<double>(fold_all<Fold>(part).first());
          else other.add(part);
        }
      }
      totals[i] = Summing<Fold> ? static_cast<float>(sum) : total_of<Fold>(fold_all<Fold>(other.value)).first();
    }
    for_each_vector<Lanes::width>(size, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      store_folded<Fold>(target, first + i, count, load<typename Lanes::Arch>(totals + i, count), geometry.divisor,
                         source.lanes.step());
    });
  }
}

// Folds Groups * width rows that are narrower than a vector and have no gaps. `width` of them fill whole vectors, so
// the groups are folded onto one another first, and then the rows of the one that is left.
template <class Fold, std::size_t Groups, class Lanes>
LANEWISE_INLINE auto fold_narrow_rows(Source<Lanes> source, std::size_t length) {
  using Vector = TermsOf<Fold, Lanes>;
  constexpr std::size_t width = Lanes::width;
  typename Vector::value_type rows[width * width];
  for (std::size_t v = 0; v < length; ++v) {
    Vector part = Fold::load(source, v * width, Full{});
    for (std::size_t g = 1; g < Groups; ++g)
      part = Fold::combine(part, Fold::load(source, (g * length + v) * width, Full{}));
    detail::store(rows + v * width, part);
  }
  detail::store(rows + length * width, identity_of<Fold, Vector>());
  Vector result = load<typename Lanes::Arch>(rows);
  for (std::size_t r = 1; r < width; ++r) result = Fold::combine(result, load<typename Lanes::Arch>(rows + r * length));
  return result;
}

// Rows go a few at a time, so that each is read in order and the totals stay in the nearest cache.
template <class Fold, class Lanes>
LANEWISE_NOINLINE void reduce_strip(Source<Lanes> source, Target<Lanes> target, std::size_t length,
                                    const ReduceGeometry& geometry) {
  using Vector = TermsOf<Fold, Lanes>;
  using Total = std::conditional_t<Summing<Fold>, LongSum<Vector>, RunningFold<Fold, Vector>>;
  constexpr std::size_t width = Lanes::width, block = 16;
  // Only the totals that are used get initialised.
  alignas(Total) std::byte memory[ReduceGeometry::strip / width * sizeof(Total)];
  Total* const totals = reinterpret_cast<Total*>(memory);
  std::uninitialized_fill_n(totals, divide_up(length, width), Total{});
  const std::size_t height = geometry.rows.extent, stride = geometry.rows.strides[0];
  LoopNest<1>::Cursor matrix(geometry.folded);
  for (std::size_t left = geometry.folded.iterations(), top = 0; left > 0;) {
    if constexpr (requires { typename Vector::value_type; }) {
      for (; length < width && stride == length && top + block * width < height; top += block * width)
        totals[0].add(fold_narrow_rows<Fold, block>(source + (matrix[0] + top * stride), length));
    }
    const std::size_t rows = std::min(height - top, block), start = matrix[0] + top * stride;
    top += rows;
    // A last vector may run on into the rows that follow.
    const std::size_t padded = round_up(length, width),
                      read = padded - length <= (height - top) * stride ? padded : length;
    if (top == height) {
      top = 0;
      matrix.advance();
      --left;
    }
    for_each_group<width, 4>(read, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
      Vector parts[vectors];
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v) parts[v] = identity_of<Fold, Vector>();
      for (std::size_t r = 0; r < rows; ++r) {
        LANEWISE_UNROLL
        for (std::size_t v = 0; v < vectors.value; ++v)
          parts[v] = Fold::combine(parts[v], Fold::load(source, start + r * stride + i + v * width, count));
      }
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < vectors.value; ++v) totals[i / width + v].add(parts[v]);
    });
  }
  for_each_vector<width>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
    store_folded<Fold>(target, i, count, totals[i / width].total(), geometry.divisor, source.lanes.step());
  });
}

template <class Fold, class Lanes>
void reduce_units(Source<Lanes> source, Target<Lanes> target, Interval units, const ReduceGeometry& geometry) {
  if (geometry.is_short())
    return reduce_short_runs<Fold>(source, target, geometry.batches().elements(units.first, units.last), geometry);
  if (geometry.folds_run) return reduce_runs<Fold>(source, target, units, geometry);
  const Chunks strips = geometry.strips();
  for (std::size_t unit = units.first; unit < units.last; ++unit) {
    const std::size_t outer = unit / strips.count();
    const Interval columns = strips[unit % strips.count()];
    reduce_strip<Fold>(source + (LoopNest<1>::Cursor(geometry.kept, outer)[0] + columns.first),
                       target + (outer * geometry.run + columns.first), columns.size(), geometry);
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
