// This is compiled for each instruction set, with the parts of the registry. Operators need no passes.
#include "harness/plan.hpp"
#include "lanewise/catalogue/parts.hpp"

const lanewise::Registry& test::registry() {
  static const lanewise::Registry all = [] {
    using enum lanewise::detail::Part;
    lanewise::Registry plans;
    lanewise::detail::register_parts<activations, byte_layers, detection, float_layers, functions, indexing, integers,
                                     logic, movers, norms, products, reductions, rare, wide>(plans);
    return plans;
  }();
  return all;
}
