// Classifies the test images with data/model.onnx, exported under the name Fashion. The README has the commands.
#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "Fashion.hpp"

int main(int argc, char** argv) {
  const std::string data = argc > 1 ? argv[1] : "examples/fashion_mnist/data";
  std::ifstream images(data + "/images.u8", std::ios::binary), labels(data + "/labels.u8", std::ios::binary);

  Fashion model;
  std::vector<float> image(28 * 28), probabilities(10);
  int seen = 0, correct = 0;
  for (std::array<unsigned char, 28 * 28> pixels{};
       images.read(reinterpret_cast<char*>(pixels.data()), pixels.size());) {
    std::ranges::transform(pixels, image.begin(), [](float pixel) { return pixel / 255; });
    if (!model.run(image, probabilities)) return 1;  // Only a model with indices among its data can fail.
    ++seen;
    if (std::ranges::max_element(probabilities) - probabilities.begin() == labels.get()) ++correct;
  }
  if (seen == 0) {
    std::fprintf(stderr, "cannot read %s/images.u8\n", data.c_str());
    return 1;
  }
  std::printf("%d%% of %d images are right\n", 100 * correct / seen, seen);
}
