// What the machine can do at best.
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "peak.hpp"
#include "race.hpp"

namespace bench {
namespace {

namespace simd = lw::detail;
using Arch = lw::DefaultArch;
using ByteProducts = std::conditional_t<simd::Native<Arch>::has.clipped_quads, simd::ClippedProducts<Arch>,
                                        simd::ProductsFor<std::int8_t, Arch>>;

template <class Products>
Limit peak(double multiply_adds) {
  return {Chains<Products>::run, multiply_adds / static_cast<double>(Chains<Products>::multiply_adds)};
}

}  // namespace

Limit copy_limit(std::size_t bytes) {
  const auto source = random_tensor<lw::QS8>({bytes}), target = random_tensor<lw::QS8>({bytes});
  return {[=] { std::memcpy(target->data(), source->data(), bytes); }};
}

Limit arithmetic_limit(double multiply_adds, std::size_t element_size) {
  if (element_size == 1) return peak<ByteProducts>(multiply_adds);
  return element_size == 2 ? peak<simd::PairProducts<Arch>>(multiply_adds)
                           : peak<simd::FloatProducts<Arch>>(multiply_adds);
}

}  // namespace bench
