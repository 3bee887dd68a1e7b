// Ordinary lanewise code, compiled once for each instruction set.
#include "blur.hpp"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "lanewise/ops/conv2d.hpp"

namespace lw = lanewise;

namespace {

using Conv = lw::Conv2d<lw::QASYMM8, lw::NHWC>;

class ConvBlur final : public Blur {
 public:
  ConvBlur(const ImageInfo& input, const lw::Weights& weights)
      : output_(Conv::output_shape(input, weights), input.params),
        conv_(input, output_, weights),
        workspace_(conv_.workspace_size()) {}

  const char* instruction_set() const override { return lw::instruction_set; }
  ImageInfo output_info() const override { return output_; }

  void run(const lw::ConstView<lw::QASYMM8, lw::NHWC>& input, const lw::View<lw::QASYMM8, lw::NHWC>& output) override {
    conv_.run(input, output, {.workspace = workspace_});
  }

 private:
  ImageInfo output_;
  Conv conv_;
  std::vector<std::byte> workspace_;
};

}  // namespace

// sse2, avx2 or avx512_vnni, according to the compiler's flags.
namespace LANEWISE_ISA_NAME {

std::unique_ptr<Blur> make_blur(const ImageInfo& input) {
  lw::Tensor<lw::F32> taps({1, 3, 3, lw::image_extents<lw::NHWC>(input.shape).channels});
  std::ranges::fill(taps.values(), 1 / static_cast<float>(taps.values().size()));
  return std::make_unique<ConvBlur>(input, lw::Weights(taps, lw::WeightOrder::ohwi));
}

}  // namespace LANEWISE_ISA_NAME
