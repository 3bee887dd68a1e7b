#include <cstdio>
#include <exception>
#include <vector>

#include "lanewise/io/onnx.hpp"

int main() try {
  const std::vector<float> x = {1, 2, 3, 4};
  std::vector<float> y(4);
  lanewise::Runner(lanewise::compile(lanewise::read_onnx("gain.onnx").value()).value()).run({x}, {y});
  std::printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
