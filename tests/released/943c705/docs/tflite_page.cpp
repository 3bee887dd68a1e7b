// The C++ blocks of docs/tflite.md.

#include <cstdio>
#include <vector>

#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/io/tflite.hpp>
int main() {
  const lw::Result<lw::Network> model = lw::read_tflite("detect.tflite");
  if (!model) std::puts(model.message().c_str());
}
