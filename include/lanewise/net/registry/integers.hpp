// Arithmetic and reductions of integers, doubles and truth values, with division and cumulative sums of floats too.
#pragma once

#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/activation.hpp"
#include "lanewise/ops/arg_reduce.hpp"
#include "lanewise/ops/cumulative_sum.hpp"
#include "lanewise/ops/division.hpp"
#include "lanewise/ops/elementwise.hpp"
#include "lanewise/ops/reduce.hpp"
#include "lanewise/ops/unary.hpp"

namespace lanewise::inline LANEWISE_ISA {

LANEWISE_REGISTRY_PART void register_integers(Registry& registry) {
  const auto add = [&]<class... D>(D...) {
    (registry.add<Activation<D>, ArgReduce<D>, CumulativeSum<D>, Division<D>, Elementwise<D>, Reduce<D>, Unary<D>>(),
     ...);
  };
  add(I32{}, I64{}, F64{});
  registry.add<CumulativeSum<F32>, Division<F32>, ArgReduce<Bool>, Reduce<Bool>>();
}

}  // namespace lanewise::inline LANEWISE_ISA
