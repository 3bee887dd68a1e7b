// The part of a program that says how its shapes vary: its terms, and the steps that depend on them. Like the rest of
// the program, it never changes once it is made.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "lanewise/run/program.hpp"
#include "lanewise/run/shaper.hpp"
#include "lanewise/run/terms.hpp"

namespace lanewise {

/// An option whose numbers vary: its name, and the position of the term for each number.
struct OptionTerms {
  std::string_view field;
  Axes terms;
};

namespace detail {

struct VaryingTensor {
  Description largest;  // With the most that each extent can be. Its place has room for that.
  Axes terms;           // For each axis, the position of its term or `fixed_extent`. Empty if no extent varies.
};

struct VaryingStep {
  // Takes the shaper of `owner`, and sets aside memory for tensors up to `largest`, for which its weights were packed.
  LANEWISE_COLD void take(std::unique_ptr<const Shaper> own, const Signature& largest, std::size_t threads,
                          Step& owner) {
    shaper = std::move(own);
    const Room room = shaper->room(largest, threads);
    table_bytes = round_up(room.tables, cache_line);
    owner.workspace_size = room.workspace;
  }

  std::string_view name{};
  std::unique_ptr<const Shaper> shaper{};  // Null if there is nothing to check or to run.
  std::vector<VaryingTensor> tensors{};    // The inputs, and then the outputs.
  std::vector<OptionTerms> options{};
  std::size_t step = 0;         // Its position among all the program's steps.
  std::size_t terms_end = 0;    // It needs only the terms before this position.
  std::size_t table_bytes = 0;  // The most memory that its plan takes.
};

// A step whose output, of I64 or F64, gives the values of consecutive terms.
struct Measurement {
  std::size_t step = 0, first_term = 0, count = 0;
  bool real = false;
};

struct ShapeProgram {
  // Adds what varies about the program's step number `position`.
  LANEWISE_COLD void add(VaryingStep varying, std::size_t position) {
    const auto need = [&](const Axes& positions) {
      for (const int term : positions) varying.terms_end = std::max(varying.terms_end, to_size(term + 1));
    };
    for (const VaryingTensor& tensor : varying.tensors) need(tensor.terms);
    for (const OptionTerms& option : varying.options) need(option.terms);
    varying.step = position;
    steps.push_back(std::move(varying));
  }

  // The program's extents come first, in their order. The rest are in the order in which steps first need them, so no
  // step needs a term that comes after a number which is yet to be measured.
  std::vector<Term> terms;
  std::vector<VaryingStep> steps;         // In the order of running.
  std::vector<Measurement> measurements;  // In the order of running.
};

}  // namespace detail
}  // namespace lanewise
