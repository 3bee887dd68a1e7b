// Validate and plan once, then run on your own memory, here a std::vector, with no allocation.
#include <cstdint>
#include <cstdio>
#include <vector>

#include "lanewise/ops/pool2d.hpp"

namespace lw = lanewise;

int main() try {
  using Pool = lw::Pool2d<lw::QS8, lw::NCHW>;
  const lw::Pool2dOptions options{
      .kind = lw::PoolKind::max, .window = lw::Size2d::square(2), .stride = lw::Size2d::square(2)};
  const Pool::Info in({1, 64, 56, 56}, {.fraction_bits = 3});
  const Pool::Info out(Pool::output_shape(in, options), in.params);

  // validate says what is wrong without throwing.
  std::puts(Pool::validate(in, in, options).message());

  const Pool pool(in, out, options);
  std::vector<std::int8_t> input(in.shape.elements()), output(out.shape.elements());
  for (std::int8_t frame = 1; frame <= 3; ++frame) {
    input[57] = frame;
    pool.run(lw::view(in, input), lw::view(out, output));
    std::printf("frame %d: %d\n", frame, output[0]);
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
