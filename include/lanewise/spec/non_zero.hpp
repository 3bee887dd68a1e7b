// The checks and output shapes of finding the true elements of a tensor.
#pragma once

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct NonZeroOptions {};

/// The input is Bool. The outputs are I64: the coordinates of the true elements in memory order, as [elements, rank],
/// and their count, as [1]. Rows past the count are 0.
struct NonZeroSpec {
  using Options = NonZeroOptions;
  static constexpr const char* name = "non_zero";
  static constexpr Traits traits{};

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    const Description x = inputs[0];
    const Shape shape{x.shape.elements(), x.rank()};
    if (!detail::check_bool(check, "input", x) || !check.addressable("coordinates", shape)) return;
    outputs.add(TensorInfo<I64>(shape), OutputParams::usual, "coordinates");
    outputs.add(TensorInfo<I64>({1}), OutputParams::usual, "count");
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

}  // namespace lanewise
