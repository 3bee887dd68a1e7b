// SPACE_TO_BATCH_ND and its inverse, and the dilated convolution that converters write with them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lanewise/io/tflite/lower/convolutions.hpp"
#include "lanewise/io/tflite/lower/shapes.hpp"

namespace lanewise::detail::tflite {

// The operands of SPACE_TO_BATCH_ND and its inverse. A tensor of rank 3 is treated as an image of width 1.
struct BatchBlocks {
  explicit BatchBlocks(Call& m) : input(m.in(0)), flat(input.rank() == 3) {
    m.require(flat || input.rank() == 4, {"its input has shape ", input.shape(), "; expected rank 3 or 4"});
    size = m.integers(1, "block sizes", flat ? 1 : 2);
    border = m.integers(2, "amounts", flat ? 2 : 4);
    size.resize(2, 1);
    border.resize(4, 0);
    m.require(size[0] > 0 && size[1] > 0, {"a block size is not positive"});
  }

  Integers extents(std::int64_t batch, std::int64_t height, std::int64_t width, std::int64_t channels) const {
    return flat ? Integers{batch, height, channels} : Integers{batch, height, width, channels};
  }

  Value as_image(Call& m) const { return flat ? m.with_axis(input, 2) : input; }

  Value input;
  bool flat;
  Integers size, border;
};

inline void lower_space_to_batch(Call& m) {
  const BatchBlocks b(m);
  const Value x = pad(m, b.as_image(m), {0, 0, b.border[0], b.border[1], b.border[2], b.border[3], 0, 0});
  if (!m.ok()) return;
  const Integers e = integers_of(x.shape());
  const std::int64_t height = e[1] / b.size[0], width = e[2] / b.size[1];
  m.out(shuffle(m, x, {e[0], height, b.size[0], width, b.size[1], e[3]}, {2, 4, 0, 1, 3, 5},
                b.extents(-1, height, width, e[3])));
}

// The operator that wrote input 0. If that is a reshape, returns the operator that wrote the reshape's input instead.
// Null if there is none.
inline const Operator* source_of(const Call& m) {
  const Operator* const op = m.writer(0);
  if (op == nullptr || (op->name != "RESHAPE" && op->name != "EXPAND_DIMS" && op->name != "SQUEEZE")) return op;
  return Call(m.frame, *op, Scales::needed).writer(0);
}

// SPACE_TO_BATCH_ND, an unpadded convolution and BATCH_TO_SPACE_ND together make a dilated convolution. If this
// BATCH_TO_SPACE_ND ends such a chain, adds the dilated convolution and returns true. The nodes already added for the
// chain are pruned later, unless something else reads them. A tensor of rank 3 may be convolved as an image of one row
// or of one column.
inline bool lower_as_dilation(Call& m, const BatchBlocks& gathered) {
  const Operator* const middle = source_of(m);
  if (middle == nullptr || (middle->name != "CONV_2D" && middle->name != "DEPTHWISE_CONV_2D")) return false;
  Call convolution(m.frame, *middle, Scales::needed);
  const Operator* const first = source_of(convolution);
  if (first == nullptr || first->name != "SPACE_TO_BATCH_ND") return false;
  Call spreading(m.frame, *first, Scales::needed);
  const BatchBlocks spread(spreading);
  const Description read = convolution.in(0).info(), written = m.frame.value(to_size(middle->outputs[0])).info();
  const bool in_a_row = spread.flat && read.shape[1] == 1;
  const auto as_image = [&](const Shape& s) {
    return !spread.flat ? s : in_a_row ? Shape{s[0], 1, s[1], s[2]} : Shape{s[0], s[1], 1, s[2]};
  };
  DepthwiseConv2dOptions options = convolution_options(convolution);
  Integers sides = spread.border;
  for (std::size_t k = 0; k < sides.size(); ++k) sides[k] -= gathered.border[k];
  if (spread.flat != gathered.flat || spread.size != gathered.size || options.padding.automatic ||
      options.stride != Size2d{} || options.dilation != Size2d{} || std::ranges::min(gathered.border) < 0 ||
      std::ranges::min(sides) < 0 || as_image(m.frame.value(to_size(first->outputs[0])).shape()) != read.shape ||
      as_image(gathered.input.shape()) != written.shape || spread.input.info().params != read.params ||
      gathered.input.info().params != written.params)
    return false;
  const std::size_t rows = in_a_row ? 1 : 0, columns = 1 - rows;
  options.dilation = {within_int32(spread.size[rows]), within_int32(spread.size[columns])};
  options.padding = {within_int32(sides[2 * rows]), within_int32(sides[2 * rows + 1]), within_int32(sides[2 * columns]),
                     within_int32(sides[2 * columns + 1])};
  const Value y = convolve(convolution, m.reshape(spread.input, integers_of(as_image(spread.input.shape()))), options);
  const Integers e = integers_of(y.shape());
  if (m.ok()) m.convert_out(spread.flat ? m.reshape(y, {e[0], e[1] * e[2], e[3]}) : y);
  return true;
}

inline void lower_batch_to_space(Call& m) {
  const BatchBlocks b(m);
  if (!m.ok() || lower_as_dilation(m, b)) return;
  const Value image = b.as_image(m);
  const Integers e = integers_of(image.shape());
  const std::int64_t batch = e[0] / b.size[0] / b.size[1], height = e[1] * b.size[0], width = e[2] * b.size[1];
  const Value whole = shuffle(m, image, {b.size[0], b.size[1], batch, e[1], e[2], e[3]}, {2, 3, 0, 4, 1, 5},
                              {batch, height, width, e[3]});
  if (!m.ok()) return;
  const Integers kept{batch, height - b.border[0] - b.border[1], width - b.border[2] - b.border[3], e[3]};
  m.out(m.reshape(crop(m, whole, {0, b.border[0], b.border[2], 0}, kept), b.extents(batch, kept[1], kept[2], e[3])));
}

}  // namespace lanewise::detail::tflite
