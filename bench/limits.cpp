// What the machine can do at best.
#include <cstdint>
#include <cstring>

#include "peak.hpp"
#include "race.hpp"

namespace bench {
namespace {

namespace simd = lw::detail;

template <class Storage>
Limit peak(double multiply_adds) {
  using Peak = Chains<simd::UsualProducts<Storage, lw::DefaultArch>>;
  return {Peak::run, multiply_adds / static_cast<double>(Peak::multiply_adds)};
}

}  // namespace

Limit copy_limit(std::size_t bytes) {
  const auto source = random_tensor<lw::QS8>({bytes}), target = random_tensor<lw::QS8>({bytes});
  return {[=] { std::memcpy(target->data(), source->data(), bytes); }};
}

Limit arithmetic_limit(double multiply_adds, std::size_t element_size) {
  if (element_size == 1) return peak<std::int8_t>(multiply_adds);
  return element_size == 2 ? peak<std::int16_t>(multiply_adds) : peak<float>(multiply_adds);
}

}  // namespace bench
