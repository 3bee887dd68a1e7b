// The options, checks and output shapes of a reshape.
#pragma once

#include <cstddef>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

struct ReshapeOptions {
  Extents shape{};  ///< One extent may be -1: whatever keeps the number of elements. The default is a scalar.
};

namespace detail {

// `input` must be addressable.
inline Shape reshaped(Checker& check, const Shape& input, const Extents& extents) {
  Shape shape;
  std::size_t inferred = max_rank;
  for (const std::ptrdiff_t extent : extents) {
    if (extent == -1) {
      check.that(inferred == max_rank, {"shape has two extents of -1; expected at most one"});
      inferred = shape.rank();
    }
    check.at_least("an extent", extent, -1);
    shape.push_back(extent < 0 ? 1 : extent);
  }
  if (!check.addressable("new", shape)) return {};
  const std::size_t elements = input.elements(), stated = shape.elements();
  if (inferred == max_rank) {
    check.that(stated == elements,
               {"shape ", shape, " has ", stated, " elements; expected the ", elements, " of input shape ", input});
  } else if (check.that(stated != 0 && elements % stated == 0,
                        {"the extents beside -1 make ", stated, " elements; expected a divisor of the ", elements,
                         " of input shape ", input})) {
    shape[inferred] = elements / stated;
  }
  return shape;
}

}  // namespace detail

struct ReshapeSpec {
  using Options = ReshapeOptions;
  static constexpr const char* name = "reshape";
  static constexpr Traits traits{.in_place = true, .moves_values = true};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    const Description y =
        outputs.add(x.with_shape(detail::reshaped(check, x.shape, options.shape)).with_layout(outputs.layout()));
    check.that(x.params == y.params && x.type->same_own_params(x.own_params, y.own_params),
               {"output parameters differ from the input's; expected the same"});
  }

  static void fields(auto& options, auto visit) { visit("shape", options.shape); }
};

}  // namespace lanewise
