// The accuracy of a real network after quantising. It is apart from the tests that instantiate kernels unoptimised.
#include <algorithm>
#include <cstdint>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "../../examples/fashion_mnist/test_set.hpp"
#include "lanewise/io/onnx.hpp"
#include "lanewise/net/quantise.hpp"

namespace lw = lanewise;

TEST_CASE("quantise: the demo's network stays within half a point of F32 in each dtype") {
  const fashion_mnist::TestSet set("examples/fashion_mnist/data");  // Meson runs it from the checkout's root.
  std::vector images(fashion_mnist::count, lw::Tensor<lw::F32>({1, 1, 28, 28}));
  const std::uint8_t* grey = set.images.data();
  for (auto& image : images) {
    for (float& pixel : image.values()) pixel = static_cast<float>(*grey++) / 255;
  }
  const auto correct = [&](const lw::Network& network) {
    lw::Runner runner(lw::compile(network).value());
    int right = 0;
    std::vector<float> found(10);
    for (std::size_t i = 0; i < images.size(); ++i) {
      runner.run({images[i]}, {found});
      right += std::ranges::max_element(found) - found.begin() == set.labels.values()[i] ? 1 : 0;
    }
    return right;
  };
  const lw::Network network = lw::read_onnx(set.folder / "model.onnx").value();
  const int best = correct(network);
  CHECK(best >= 880);
  for (const auto* dtype : {&lw::dtype_info<lw::QASYMM8>, &lw::dtype_info<lw::QASYMM8_SIGNED>, &lw::dtype_info<lw::QS8>,
                            &lw::dtype_info<lw::QS16>}) {
    const lw::QuantisedNetwork result = lw::quantise(network, std::span(images).first(100), {.dtype = dtype}).value();
    CHECK(result.nodes.size() >= 4);
    CHECK(correct(result.network) >= best - 5);
  }
}
