// The matrix kernel has an output channel in each lane, so a convolution with few output channels leaves most lanes
// idle. This pass makes such a layer compute a block of adjacent pixels at once, as extra output channels. The new
// window covers the windows of all the block's pixels, the new stride steps a whole block, and each pixel's weights lie
// among zeros at their own offset:
//
//   a b c, at stride 1    becomes    a b c 0, at stride 2
//                                    0 a b c
//
// The terms keep their order, so the sums are the same. The option `block` tells the kernel where the zeros are, so
// that they spread no NaN. The choice is the same on every instruction set.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/passes/moving.hpp"
#include "lanewise/spec/conv1d.hpp"
#include "lanewise/spec/conv2d.hpp"

namespace lanewise::detail {

class PixelBlocks {
 public:
  PixelBlocks(const Filter& filter, const Window& window) : filter_(filter), window_(window) {}

  // Chooses the block with the largest product of speed-ups at 4, 8 and 16 lanes. The product must exceed 1.5, and no
  // single speed-up may be below 0.9. Returns whether any block qualifies.
  bool choose() {
    const std::size_t channels = filter_.outputs.extent;
    if (channels == 0 || filter_.depth() == 0 || filter_.depth() > 4096 ||
        window_.rows.output * window_.columns.output < 256)
      return false;
    const auto most = [](const WindowAxis& axis, std::size_t room) {
      const bool overlaps = axis.dilation == 1 && axis.stride < axis.taps && axis.padded() < 1 << 30;
      return overlaps ? room : std::min<std::size_t>(room, 1);
    };
    double best = 1.5;
    for (std::size_t height = 1; height <= most(window_.rows, widths.back() / channels); ++height) {
      for (std::size_t width = 1; width <= most(window_.columns, widths.back() / channels / height); ++width) {
        double gain = 1;
        for (const std::size_t lanes : widths) {
          const double ratio = cost(1, 1, lanes) / cost(height, width, lanes);
          gain *= ratio < 0.9 ? 0 : ratio;
        }
        if (gain <= best) continue;
        best = gain;
        height_ = height;
        width_ = width;
      }
    }
    return pixels() > 1;
  }

  Size2d block() const { return {static_cast<int>(height_), static_cast<int>(width_)}; }
  WindowAxis rows() const { return in_blocks(window_.rows, height_); }
  WindowAxis columns() const { return in_blocks(window_.columns, width_); }

  // The new layer's weights and bias. Its output channel for the pixel (row, column) of a block and the old channel c
  // is (row * width_ + column) * channels + c.
  std::vector<Constant> constants(const std::vector<Constant>& old) const {
    std::vector<Constant> all{weights(old[0])};
    if (old.size() == 1 || !old[1].present()) return all;
    const Shape shape{pixels() * filter_.outputs.extent};
    const std::vector<std::byte> bias = repeated(old[1].bytes());
    all.emplace_back(old[1].info().with_shape(shape), std::span(bias));
    return all;
  }

  // Rearranges the new layer's output into the old layer's pixels, and drops the pixels that overhang the image.
  Edge unblocked(Graph& graph, const std::string& name, Edge y) const {
    const std::size_t batch = y.info().shape[0], down = rows().output, across = columns().output;
    const std::size_t channels = filter_.outputs.extent;
    if (height_ > 1) {
      y = reshaped(graph, name, y, {batch * down, across, height_, width_ * channels});
      y = transposed(graph, name, y, {0, 2, 1, 3});
    }
    y = reshaped(graph, name, y, {batch, down * height_, across * width_, channels});
    return sliced(graph, name, y, {first_corner(4), {batch, window_.rows.output, window_.columns.output, channels}});
  }

 private:
  static constexpr std::array<std::size_t, 3> widths{4, 8, 16};

  std::size_t pixels() const { return height_ * width_; }

  static WindowAxis in_blocks(WindowAxis axis, std::size_t count) {
    axis.taps += (count - 1) * axis.stride;
    axis.stride *= count;
    axis.output = divide_up(axis.output, count);
    axis.after = saturating_sub(axis.reach(axis.output), axis.before + axis.input);
    return axis;
  }

  // The layer's cost, in vector multiply-adds, with a block of `height` by `width` pixels and `lanes` elements in a
  // vector. Storing a vector, or moving a row of a block, counts as `move` multiply-adds.
  double cost(std::size_t height, std::size_t width, std::size_t lanes) const {
    constexpr std::size_t move = 8;
    const WindowAxis down = in_blocks(window_.rows, height), across = in_blocks(window_.columns, width);
    const std::size_t vectors = divide_up(height * width * filter_.outputs.extent, lanes);
    const std::size_t block = vectors * (down.taps * across.taps * filter_.inputs.extent + move) +
                              (height > 1 ? height * move : 0) +
                              (across.output * width > window_.columns.output ? move : 0);
    return static_cast<double>(down.output * across.output) * static_cast<double>(block);
  }

  template <class T>
  std::vector<T> repeated(std::span<const T> values) const {
    std::vector<T> all;
    for (std::size_t pixel = 0; pixel < pixels(); ++pixel) all.insert(all.end(), values.begin(), values.end());
    return all;
  }

  Constant weights(const Constant& old) const {
    const WeightsView given = old.view();
    const std::size_t channels = filter_.outputs.extent, inputs = filter_.inputs.extent, size = old.info().element_size;
    const std::size_t outputs = pixels() * channels, height = rows().taps, width = columns().taps;
    const bool image = given.shape.rank() == 4;
    const Description info =
        old.info().with_shape(image ? Shape{outputs, height, width, inputs} : Shape{outputs, width, inputs});
    Buffer<std::byte> memory(info.bytes());
    // Fills the weights with the real value 0. For any element type, that is stored as the low bytes of the zero point.
    for (std::size_t at = 0; at < memory.size(); at += size) std::memcpy(&memory[at], &given.affine.zero_point, size);
    for (std::size_t o = 0; o < outputs; ++o) {
      const std::size_t top = o / channels / width_ * window_.rows.stride;
      const std::size_t left = o / channels % width_ * window_.columns.stride;
      for (std::size_t tap = 0; tap < filter_.height.extent * filter_.width.extent; ++tap) {
        const std::size_t y = tap / filter_.width.extent, x = tap % filter_.width.extent;
        const std::size_t from = filter_.start_of(o % channels) + y * filter_.height.stride + x * filter_.width.stride;
        const std::size_t to = ((o * height + top + y) * width + left + x) * inputs;
        for (std::size_t i = 0; i < inputs; ++i)
          std::memcpy(&memory[(to + i) * size], &old.bytes()[(from + i * filter_.inputs.stride) * size], size);
      }
    }
    return Constant(info, std::move(memory))
        .as_weights(image ? WeightOrder::ohwi : WeightOrder::owi, repeated(given.channel_scales));
  }

  Filter filter_;
  Window window_;
  std::size_t height_ = 1, width_ = 1;
};

// Nothing unless the node is a convolution with one group and its channels last, and is not in blocks already.
inline std::optional<PixelBlocks> pixel_blocks(Vertex& layer) {
  Checker check("block_narrow_layers");
  const Operation& operation = layer.operation();
  const Description x = layer.inputs[0].info().with_layout(layer.node.recipe.data.layout);
  if (producer<Conv2dSpec>(layer.output()) != nullptr) {
    const Conv2dOptions& options = *operation.options<Conv2dOptions>();
    if (x.layout != NHWC::name || options.groups != 1 || options.block != Size2d{}) return std::nullopt;
    const ConvLayer placed = Conv2dSpec::place(check, x, operation.arguments<Conv2dSpec>());
    return PixelBlocks(placed.filter, placed.window);
  }
  if (producer<Conv1dSpec>(layer.output()) == nullptr) return std::nullopt;
  const Conv1dOptions& options = *operation.options<Conv1dOptions>();
  if (options.groups != 1 || options.channels_first || options.streaming || options.block != 1) return std::nullopt;
  const Conv1dLayer placed = Conv1dSpec::place(check, x.shape, operation.arguments<Conv1dSpec>());
  return PixelBlocks(placed.filter, {{}, placed.steps});
}

inline void block_narrow_layer(Graph& graph, Vertex& layer) {
  std::optional<PixelBlocks> blocks = layer.varies() ? std::nullopt : pixel_blocks(layer);
  if (!blocks || !blocks->choose()) return;
  Node node = layer.node;
  Operation& operation = node.recipe.operation;
  operation.constants = blocks->constants(operation.constants);
  const WindowAxis rows = blocks->rows(), columns = blocks->columns();
  const auto whole = [](std::size_t value) { return static_cast<int>(value); };
  if (auto* const image = operation.options<Conv2dOptions>()) {
    image->stride = {whole(rows.stride), whole(columns.stride)};
    image->block = blocks->block();
    image->padding = {whole(rows.before), whole(rows.after), whole(columns.before), whole(columns.after)};
  } else if (auto* const sequence = operation.options<Conv1dOptions>()) {
    sequence->stride = whole(columns.stride);
    sequence->block = blocks->block().width;
    sequence->padding = {whole(columns.before), whole(columns.after)};
  }
  const Edge blocked = graph.add(std::move(node), layer.inputs);
  if (!blocked) return;
  substitute_reshaped(graph, layer, blocks->unblocked(graph, layer.node.name, blocked));
  if (layer.removed) Graph::swap_names(layer, *blocked.from);
}

}  // namespace lanewise::detail
