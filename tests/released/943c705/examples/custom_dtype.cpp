// A dtype of your own, bfloat16, works with every operator that computes in float lanes.
#include <cstdint>
#include <cstdio>

#include "lanewise/ops/convert.hpp"
#include "lanewise/ops/softmax.hpp"

namespace lw = lanewise;

// The upper half of a float. The library deals with the ends of rows, so these two see whole vectors only.
struct BF16 {
  using Storage = std::uint16_t;
  using Params = lw::NoParams;
  static constexpr const char* name = "BF16";

  template <class Arch>
  static xsimd::batch<float, Arch> load(Params /*params*/, const Storage* source) {
    return xsimd::bitwise_cast<float>(xsimd::batch<std::uint32_t, Arch>::load_unaligned(source) << 16);
  }

  template <class Arch>
  static void store(Params /*params*/, Storage* target, xsimd::batch<float, Arch> values) {
    ((xsimd::bitwise_cast<std::uint32_t>(values) + 0x8000U) >> 16).store_unaligned(target);
  }
};

int main() try {
  const auto logits = lw::convert<BF16>(lw::Tensor<lw::F32>::of({3}, {1, 2, 3}));
  const auto shares = lw::convert<lw::F32>(lw::softmax(logits));
  for (const float share : shares.values()) std::printf("%.3f\n", static_cast<double>(share));
  return shares.at({2}) == 0.6640625F ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
