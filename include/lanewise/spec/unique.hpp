// The options, checks and output shapes of finding the distinct rows of a matrix.
#pragma once

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct UniqueOptions {
  bool sorted = true;  ///< Lists the distinct values in rising order, or else in order of first appearance.
  /// NaN equals NaN, as in ONNX without an axis. Otherwise a row that holds NaN equals no other, as in ONNX with one.
  bool equal_nan = false;
};

/// The input is [rows, width], and its rows are ordered lexicographically. -0 equals 0, and NaN comes after any number.
/// The outputs are I64:
///
///   first    [rows]  the first row that has each distinct value
///   inverse  [rows]  the position of each row's value in that list
///   counts   [rows]  the number of rows that have each distinct value
///   count    [1]     the number of distinct values, past which `first` and `counts` are 0
struct UniqueSpec {
  using Options = UniqueOptions;
  static constexpr const char* name = "unique";
  static constexpr Traits traits{};

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    const Description x = inputs[0];
    if (!detail::check_built_in(check, "input", x) || !check.rank("input", x.shape, 2)) return;
    for (const char* list : {"first", "inverse", "counts"})
      outputs.add(TensorInfo<I64>({x.shape[0]}), OutputParams::usual, list);
    outputs.add(TensorInfo<I64>({1}), OutputParams::usual, "count");
  }

  static void fields(auto& options, auto visit) {
    visit("sorted", options.sorted);
    visit("equal_nan", options.equal_nan);
  }
};

}  // namespace lanewise
