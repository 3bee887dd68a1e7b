// The builtins that only rearrange a tensor, as reshapes, transposes, pads and crops.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lanewise/io/tflite/call.hpp"
#include "lanewise/spec/pad.hpp"
#include "lanewise/spec/split.hpp"

namespace lanewise::detail::tflite {

inline Value crop(Call& m, const Value& x, const Integers& origin, const Integers& extents) {
  return m.add<SplitSpec>({x}, {.boxes = {{shape_of(m, origin), shape_of(m, extents)}}});
}

// Reshapes to `split`, transposes, and reshapes to `joined`.
inline Value shuffle(Call& m, const Value& x, const Integers& split, const Axes& order, const Integers& joined) {
  return m.reshape(m.transpose(m.reshape(x, split), order), joined);
}

// As TFLite does, it takes the shape from the second input if that is a list, and from the options if not.
inline void lower_reshape(Call& m) {
  const bool listed = m.has(1) && m.input(1).type == Type::int32 && m.in(1).rank() == 1;
  Integers extents = listed ? m.integers(1, "extents")
                            : m.options.numbers<std::int32_t>(schema::Reshape::new_shape).copy<std::int64_t>();
  if (!listed && extents == Integers{0}) extents.clear();  // How old models wrote a scalar.
  m.out(m.reshape(m.in(0), extents));
}

inline void lower_squeeze(Call& m) {
  const Value x = m.in(0);
  const Integers named = m.options.numbers<std::int32_t>(schema::Squeeze::axes).copy<std::int64_t>();
  bool dropped[max_rank] = {};
  for (const std::int64_t number : named) {
    const std::size_t axis = axis_of(m, number, x.rank());
    dropped[axis] = m.require(x.shape()[axis] == 1, {"axis ", number, " of shape ", x.shape(), " is not 1"});
  }
  Shape kept;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (named.empty() ? x.shape()[axis] != 1 : !dropped[axis]) kept.push_back(x.shape()[axis]);
  }
  m.out(m.reshape(x, integers_of(kept)));
}

inline void lower_expand_dims(Call& m) { m.out(m.with_axis(m.in(0), m.axis(1))); }

inline void lower_shape(Call& m) {
  const Shape shape = m.in(0).shape();
  std::vector<std::int32_t> extents;
  for (const std::int64_t extent : integers_of(shape)) extents.push_back(within_int32(extent));
  m.convert_out(constant_from<I32>(m, {shape.rank()}, extents));
}

inline void lower_transpose(Call& m) {
  const Value x = m.in(0);
  m.out(m.transpose(x, axes_of(m, m.integers(1, "axes", x.rank()))));
}

// `amounts` holds a pair for each axis.
inline Value pad(Call& m, const Value& x, const Integers& amounts, float value) {
  Integers sides[2];
  for (std::size_t i = 0; i < amounts.size(); ++i) sides[i % 2].push_back(amounts[i]);
  return m.last<PadSpec>({x}, {shape_of(m, sides[0]), shape_of(m, sides[1]), value});
}

inline void lower_pad(Call& m) {
  const Value x = m.in(0);
  const Integers amounts = m.integers(1, "amounts", 2 * x.rank());
  if (!m.has(2)) return m.out(pad(m, x, amounts, 0));
  const Value real = m.to_real(m.in(2));
  const std::span<const float> value = m.builder.constant_of(real, "a value").values<float>();
  if (m.require(value.size() == 1, {"it has ", value.size(), " values; expected 1"}))
    m.out(pad(m, x, amounts, value[0]));
}

template <class Fields>
void lower_depth_blocks(Call& m) {
  const Value x = m.in(0);
  const std::int64_t size = m.options.integer(Fields::block_size);
  if (!m.require(x.rank() == 4 && size > 0, {"it has shape ", x.shape(), " and blocks of ", size})) return;
  const Integers e = integers_of(x.shape());
  const std::int64_t area = within_int32(size * size);
  const Axes order{0, 1, 3, 2, 4, 5};
  if constexpr (std::same_as<Fields, schema::SpaceToDepth>) {
    m.out(shuffle(m, x, {e[0], e[1] / size, size, e[2] / size, size, e[3]}, order,
                  {e[0], e[1] / size, e[2] / size, e[3] * area}));
  } else {
    m.out(shuffle(m, x, {e[0], e[1], e[2], size, size, e[3] / area}, order,
                  {e[0], e[1] * size, e[2] * size, e[3] / area}));
  }
}

// The operands of SPACE_TO_BATCH_ND and its inverse. A tensor of rank 3 is treated as an image of width 1.
struct BatchBlocks {
  explicit BatchBlocks(Call& m) : image(m.in(0)), flat(image.rank() == 3) {
    m.require(flat || image.rank() == 4, {"its input has shape ", image.shape(), "; expected rank 3 or 4"});
    size = m.integers(1, "block sizes", flat ? 1 : 2);
    border = m.integers(2, "amounts", flat ? 2 : 4);
    size.resize(2, 1);
    border.resize(4, 0);
    m.require(size[0] > 0 && size[1] > 0, {"a block size is not positive"});
    if (flat) image = m.with_axis(image, 2);
  }

  Integers extents(std::int64_t batch, std::int64_t height, std::int64_t width, std::int64_t channels) const {
    return flat ? Integers{batch, height, channels} : Integers{batch, height, width, channels};
  }

  Value image;
  bool flat;
  Integers size, border;
};

inline void lower_space_to_batch(Call& m) {
  const BatchBlocks b(m);
  const Value x = pad(m, b.image, {0, 0, b.border[0], b.border[1], b.border[2], b.border[3], 0, 0}, 0);
  if (!m.ok()) return;
  const Integers e = integers_of(x.shape());
  const std::int64_t height = e[1] / b.size[0], width = e[2] / b.size[1];
  m.out(shuffle(m, x, {e[0], height, b.size[0], width, b.size[1], e[3]}, {2, 4, 0, 1, 3, 5},
                b.extents(-1, height, width, e[3])));
}

inline void lower_batch_to_space(Call& m) {
  const BatchBlocks b(m);
  if (!m.ok()) return;
  const Integers e = integers_of(b.image.shape());
  const std::int64_t batch = e[0] / b.size[0] / b.size[1], height = e[1] * b.size[0], width = e[2] * b.size[1];
  const Value whole = shuffle(m, b.image, {b.size[0], b.size[1], batch, e[1], e[2], e[3]}, {2, 3, 0, 4, 1, 5},
                              {batch, height, width, e[3]});
  if (!m.ok()) return;
  const Integers kept{batch, height - b.border[0] - b.border[1], width - b.border[2] - b.border[3], e[3]};
  m.out(m.reshape(crop(m, whole, {0, b.border[0], b.border[2], 0}, kept), b.extents(batch, kept[1], kept[2], e[3])));
}

}  // namespace lanewise::detail::tflite
