// The processor's peak rate of multiply-adds.
#pragma once

#include <cstddef>

#include "lanewise/simd/products.hpp"

namespace bench {

// Independent chains of the matrix kernel's own multiply-add, with nothing to load.
template <class Products>
struct Chains {
  using Vector = xsimd::batch<typename Products::Word, typename Products::Arch>;
  static constexpr std::size_t chains = 12, steps = 4096,
                               multiply_adds = chains * steps * Vector::size * Products::step;

  static void run() {
    using lanewise::detail::opaque;
    Vector sums[chains];
    LANEWISE_UNROLL
    for (Vector& sum : sums) sum = opaque(Vector(0));
    Vector x(1);
    for (std::size_t step = 0; step < steps; ++step) {
      LANEWISE_UNROLL
      for (Vector& sum : sums) {
        x = opaque(x);
        sum = Products::add(sum, x, x);
      }
    }
    LANEWISE_UNROLL
    for (const Vector& sum : sums) x += sum;
    [[maybe_unused]] const volatile auto total = x.first();
  }
};

}  // namespace bench
