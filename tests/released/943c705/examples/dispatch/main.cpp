// One binary for every x86-64 processor: this file is built with the default flags, and chooses at start-up.
#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "blur.hpp"
#include "lanewise/core/tensor.hpp"

namespace lw = lanewise;

namespace {

// One test for each -m flag in the build files.
std::unique_ptr<Blur> make_best_blur(const ImageInfo& input) {
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512_vnni = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  if (has_avx512_vnni) return avx512_vnni::make_blur(input);
  return has_avx2 ? avx2::make_blur(input) : sse2::make_blur(input);
}

}  // namespace

int main() try {
  using Image = lw::Tensor<lw::QASYMM8, lw::NHWC>;
  Image ramp({1, 3, 6, 8}, {.scale = 1.0F / 255});
  for (std::size_t i = 0; i < ramp.values().size(); ++i) ramp.values()[i] = static_cast<std::uint8_t>(i / 8 % 6 * 10);

  const std::unique_ptr<Blur> blur = make_best_blur(ramp.info());
  Image blurred(blur->output_info());
  blur->run(ramp, blurred);
  std::printf("%s:", blur->instruction_set());
  for (const std::uint8_t value : blurred.values()) std::printf(" %d", value);
  std::puts("");

  // Exceptions cross the boundary as usual.
  try {
    blur->run(blurred, ramp);
  } catch (const lw::InvalidArgument& error) {
    std::printf("refused: %s\n", error.what());
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
