// SPACE_TO_BATCH_ND and its inverse, and the dilated convolution that converters write with them.
#pragma once

#include <cstddef>
#include <string_view>

#include "lanewise/io/tflite/lower/convolutions.hpp"
#include "lanewise/io/tflite/lower/shapes.hpp"

namespace lanewise::detail::tflite {

// The operands of SPACE_TO_BATCH_ND and its inverse. A tensor of rank 3 is treated as an image of width 1.
struct BatchBlocks {
  explicit BatchBlocks(Call& m) : input(m.in(0)), flat(input.rank() == 3) {
    m.require(flat || input.rank() == 4, {"its input has shape ", input.info().shape, "; expected rank 3 or 4"});
    size = m.integers(1, "block sizes", flat ? 1 : 2);
    border = m.dims(2, "amounts", flat ? 2 : 4);
    size.resize(2, 1);
    border.resize(4, 0);
    m.require(size[0] > 0 && size[1] > 0, {"a block size is not positive"});
  }

  Dims extents(const Dim& batch, const Dim& height, const Dim& width, const Dim& channels) const {
    return flat ? Dims{batch, height, channels} : Dims{batch, height, width, channels};
  }

  Value as_image(Call& m) const { return flat ? m.with_axis(input, 2) : input; }

  Value input;
  bool flat;
  Integers size;
  Dims border;
};

inline void lower_space_to_batch(Call& m) {
  const BatchBlocks b(m);
  const Value x = pad(m, b.as_image(m), {0, 0, b.border[0], b.border[1], b.border[2], b.border[3], 0, 0});
  if (!m.ok()) return;
  const Dims e = x.dims();
  const Dim height = floor_divided(e[1], b.size[0]), width = floor_divided(e[2], b.size[1]);
  m.out(shuffle(m, x, {e[0], height, b.size[0], width, b.size[1], e[3]}, {2, 4, 0, 1, 3, 5},
                b.extents(e[0] * b.size[0] * b.size[1], height, width, e[3])));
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
//
// If the extents vary, so do the padding and the crop that make them multiples of the block, but by the same amounts.
inline bool lower_as_dilation(Call& m, const BatchBlocks& gathered) {
  const Operator* const middle = source_of(m);
  if (middle == nullptr || (middle->name != "CONV_2D" && middle->name != "DEPTHWISE_CONV_2D")) return false;
  Call convolution(m.frame, *middle, Scales::needed);
  const Operator* const first = source_of(convolution);
  if (first == nullptr || first->name != "SPACE_TO_BATCH_ND") return false;
  Call spreading(m.frame, *first, Scales::needed);
  const BatchBlocks spread(spreading);
  const Value read = convolution.in(0), written = m.frame.value(to_size(middle->outputs[0]));
  const bool in_a_row = spread.flat && extent_of(read, 1) == 1;
  const auto as_image = [&](const Value& x) {
    const Dims e = x.dims();
    return spread.flat ? e.part(0, in_a_row ? 1 : 2).then({1}).then(e.part(in_a_row ? 1 : 2)) : e;
  };
  DepthwiseConv2dOptions options = convolution_options(convolution);
  Integers sides;
  for (std::size_t k = 0; k < spread.border.size(); ++k) {
    const Dim side = spread.border[k] - gathered.border[k];
    if (!side.is_fixed() || side.most() < 0 || gathered.border[k].most() < 0) return false;
    sides.push_back(side.most());
  }
  if (spread.flat != gathered.flat || spread.size != gathered.size || options.padding.automatic ||
      options.stride != Size2d{} || options.dilation != Size2d{} ||
      as_image(m.frame.value(to_size(first->outputs[0]))) != read.dims() ||
      as_image(gathered.input) != written.dims() || spread.input.info().params != read.info().params ||
      gathered.input.info().params != written.info().params)
    return false;
  const std::size_t rows = in_a_row ? 1 : 0, columns = 1 - rows;
  options.dilation = {within_int32(spread.size[rows]), within_int32(spread.size[columns])};
  options.padding = {within_int32(sides[2 * rows]), within_int32(sides[2 * rows + 1]), within_int32(sides[2 * columns]),
                     within_int32(sides[2 * columns + 1])};
  const Value y = convolve(convolution, m.reshape(spread.input, as_image(spread.input)), options);
  const Dims e = y.dims();
  if (m.ok()) m.convert_out(spread.flat ? m.reshape(y, {e[0], e[1] * e[2], e[3]}) : y);
  return true;
}

inline void lower_batch_to_space(Call& m) {
  const BatchBlocks b(m);
  if (!m.ok() || lower_as_dilation(m, b)) return;
  const Value image = b.as_image(m);
  if (!m.ok()) return;
  const Dims e = image.dims();
  const Dim batch = floor_divided(e[0], b.size[0] * b.size[1]), height = e[1] * b.size[0], width = e[2] * b.size[1];
  const Value whole = shuffle(m, image, {b.size[0], b.size[1], batch, e[1], e[2], e[3]}, {2, 3, 0, 4, 1, 5},
                              {batch, height, width, e[3]});
  const Value kept = crop(m, whole, {0, b.border[0], b.border[2], 0},
                          {batch, height - b.border[0] - b.border[1], width - b.border[2] - b.border[3], e[3]});
  m.out(m.reshape(kept, b.extents(batch, extent_of(kept, 1), extent_of(kept, 2), e[3])));
}

}  // namespace lanewise::detail::tflite
