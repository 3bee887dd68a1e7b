// Arithmetic, reductions and casts of integers the size of tokens. The limit is a memcpy of an input.
#include <algorithm>
#include <utility>

#include "lanewise/ops/cast.hpp"
#include "lanewise/ops/compare.hpp"
#include "lanewise/ops/elementwise.hpp"
#include "lanewise/ops/reduce.hpp"
#include "race.hpp"

namespace bench {
namespace {

template <class D>
auto tokens() {
  auto x = random_tensor<D>({64, 256});
  for (auto& value : x->values()) value %= 30000;
  return x;
}

template <class Op, class Output, class... Inputs>
Race race_of(const typename Op::Options& options, const Output& y, const Inputs&... x) {
  const auto bytes = std::max({x->values().size_bytes()...});
  return {job_of(Op(x->info()..., y->info(), options), x..., y), {}, copy_limit(bytes)};
}

template <class D>
void add_integers() {
  const auto name = name_of<D, lw::Plain>;
  for (const auto& [label, kind] :
       {std::pair{"add", lw::ElementwiseKind::add}, {"divide", lw::ElementwiseKind::divide}})
    add(name("integer_arithmetic", label),
        [kind] { return race_of<lw::Elementwise<D>>({kind}, tokens<D>(), tokens<D>(), tokens<D>()); });
  for (const auto& [label, kind] : {std::pair{"sum", lw::ReduceKind::sum}, {"mean", lw::ReduceKind::mean}})
    add(name("integer_reduce", label),
        [kind] { return race_of<lw::Reduce<D>>({kind, {1}}, random_tensor<D>({64}), tokens<D>()); });
  add(name("integer_compare", "less"), [] {
    return race_of<lw::Compare<D>>({lw::CompareKind::less}, random_tensor<lw::Bool>({64, 256}), tokens<D>(),
                                   tokens<D>());
  });
  add(name("integer_cast", "to_floats"),
      [] { return race_of<lw::Cast<D, lw::F32>>({}, random_tensor<lw::F32>({64, 256}), tokens<D>()); });
}

const Suite suite([] {
  add_integers<lw::I32>();
  add_integers<lw::I64>();
});

}  // namespace
}  // namespace bench
