// Depth-to-space and space-to-depth, which move values between an image's channels and square blocks of its pixels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

/// The order of channels in the image that has more of them. If the other image has C channels, each formula gives the
/// channel that holds its channel c at row i and column j of a block.
enum class BlockOrder : std::uint8_t {
  dcr,  ///< (i * block + j) * C + c, as in TFLite and by default in ONNX
  crd,  ///< (c * block + i) * block + j, as in PyTorch
};

constexpr EnumNames names_of(BlockOrder) { return {"BlockOrder", "dcr crd"}; }

struct BlockOptions {
  int block = 2;  ///< The side of a block, in pixels.
  BlockOrder order = BlockOrder::dcr;
};

namespace detail {

template <bool ToSpace>
struct BlockSpec {
  using Options = BlockOptions;
  static constexpr Traits traits{.moves_values = true, .axes = AxisRule::image};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    check.choice("order", options.order, BlockOrder::crd);
    if (!check.at_least("block", options.block, 1) || !check.image("input", x)) return;
    const std::size_t block = to_size(options.block), area = saturating_product(block, block);
    const auto divided = [&](const char* what, std::size_t extent, std::size_t by) {
      check.that(extent % by == 0, {"input has ", extent, " ", what, "; expected a multiple of ", by});
      return extent / by;
    };
    const auto [batch, channels, height, width] = image_extents(x.shape, x.axes());
    const ImageExtents image = ToSpace
                                   ? ImageExtents{batch, divided("channels", channels, area),
                                                  saturating_product(height, block), saturating_product(width, block)}
                                   : ImageExtents{batch, saturating_product(channels, area),
                                                  divided("rows", height, block), divided("columns", width, block)};
    add_moved(check, outputs, x.with_shape(image_shape(image, x.axes())));
  }

  static void fields(auto& options, auto visit) {
    visit("block", options.block);
    visit("order", options.order);
  }
};

}  // namespace detail

struct DepthToSpaceSpec : detail::BlockSpec<true> {
  static constexpr const char* name = "depth_to_space";
};

struct SpaceToDepthSpec : detail::BlockSpec<false> {
  static constexpr const char* name = "space_to_depth";
};

}  // namespace lanewise
