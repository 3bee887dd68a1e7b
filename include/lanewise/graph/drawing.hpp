// Helpers for lowerings that draw random numbers. All read the network's one generator, each from a stream of its own.
#pragma once

#include <cstdint>

#include "lanewise/graph/sizing.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/compare.hpp"
#include "lanewise/spec/cumulative_sum.hpp"
#include "lanewise/spec/random.hpp"
#include "lanewise/spec/reduce.hpp"
#include "lanewise/spec/softmax.hpp"

namespace lanewise::detail {

// `seed` is the one that the file gives the operator. It chooses another stream, and the generator's own seed still
// counts.
inline Value drawn_numbers(Builder& builder, RandomOptions options, const Dims& shape, std::uint32_t seed) {
  const auto [generator, stream] = builder.generator();
  options.stream = stream + seed * 0x9e3779b1U;
  return builder.add(with_option(builder, Operation::of<RandomSpec>(options), "shape", bounded_extents(builder, shape)),
                     {generator})[0];
}

// `logits` holds logarithms of weights, [batch, classes], and the result is I32 [batch, samples]. A sample is the
// number of classes whose cumulative probability is at most a uniform number.
inline Value drawn_classes(Builder& builder, const Value& logits, const Dim& samples, std::uint32_t seed) {
  if (!builder.require(logits.rank() == 2, {"its input has shape ", logits.info().shape, "; expected rank 2"}))
    return {};
  const Dim classes = extent_of(logits, 1);
  const Value sums = with_axis(builder, builder.add<CumulativeSumSpec>({builder.add<SoftmaxSpec>({logits})}), 1);
  const Value total = slice_of(builder, sums, 2, classes - 1, classes);
  const Value uniform = drawn_numbers(builder, {}, {extent_of(logits, 0), samples, 1}, seed);
  const Value drawn = builder.add<ElementwiseSpec>({uniform, total}, {ElementwiseKind::multiply});
  const Value passed =
      builder.add<CompareSpec>({slice_of(builder, sums, 2, 0, classes - 1), drawn}, {CompareKind::less_equal});
  return builder.add<ReduceSpec>({builder.add<CastSpec>({passed}, {}, {.to = &dtype_info<I32>})},
                                 {ReduceKind::sum, {2}, false});
}

}  // namespace lanewise::detail
