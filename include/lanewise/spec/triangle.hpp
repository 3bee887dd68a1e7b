// The options, checks and output shapes of the triangular part of a matrix.
#pragma once

#include <cstdint>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct TriangleOptions {
  /// If set, keeps the elements where column - row >= diagonal. Otherwise keeps those where column - row <= diagonal.
  bool upper = true;
  std::int64_t diagonal = 0;  ///< 0 is the main diagonal, and positive diagonals lie above it.
};

/// The last two axes are rows and columns. What is not kept becomes 0.
struct TriangleSpec {
  using Options = TriangleOptions;
  static constexpr const char* name = "triangle";
  static constexpr Traits traits{.in_place = true};

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    const Description x = inputs[0];
    check.that(x.rank() >= 2, {"input shape ", x.shape, " has rank ", x.rank(), "; expected at least 2"});
    detail::add_moved(check, outputs, x);
  }

  static void fields(auto& options, auto visit) {
    visit("upper", options.upper);
    visit("diagonal", options.diagonal);
  }
};

}  // namespace lanewise
