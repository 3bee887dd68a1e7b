// This is compiled for each instruction set, with the parts of the registry. Operators need no passes.
#include "harness/plan.hpp"
#include "lanewise/catalogue/parts.hpp"

namespace {

// Every plan of the library can be shaped again.
template <class S, lanewise::detail::Part P, class... Ops>
void check_shapes_again(lanewise::detail::Plans<P, Ops...> /*plans*/) {
  static_assert((Ops::runs_smaller && ...), "a plan that owns memory needs `room`");
}

template <class S, lanewise::detail::Part P, class Plan>
void check_shapes_again(lanewise::detail::OnePlan<P, Plan> /*plan*/) {
  static_assert(lanewise::detail::ShapesAgain<S, Plan>, "a plan that owns memory needs `room`");
}

}  // namespace

const lanewise::Registry& test::registry() {
  static const lanewise::Registry all = [] {
    using enum lanewise::detail::Part;
    lanewise::detail::for_each_operator(
        []<class S>(lanewise::detail::Entry<S>, auto... lists) { (check_shapes_again<S>(lists), ...); });
    lanewise::Registry plans;
    lanewise::detail::register_parts<activations, byte_layers, detection, float_layers, functions, indexing, integers,
                                     logic, movers, norms, products, reductions, rare, wide>(plans);
    return plans;
  }();
  return all;
}
