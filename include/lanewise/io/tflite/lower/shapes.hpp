// The builtins that only rearrange a tensor, as reshapes, transposes, pads and crops.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lanewise/io/tflite/call.hpp"
#include "lanewise/spec/pad.hpp"
#include "lanewise/spec/slice.hpp"
#include "lanewise/spec/split.hpp"
#include "lanewise/spec/tile.hpp"

namespace lanewise::detail::tflite {

inline Value crop(Call& m, const Value& x, const Integers& origin, const Integers& extents) {
  return m.add<SplitSpec>({x}, {.boxes = {{shape_of(m, origin), shape_of(m, extents)}}});
}

// Reshapes to `split`, transposes, and reshapes to `joined`.
inline Value shuffle(Call& m, const Value& x, const Integers& split, const Axes& order, const Integers& joined) {
  return m.reshape(m.transpose(m.reshape(x, split), order), joined);
}

// As in TFLite, the shape comes from the second input if that is an int32 vector, and otherwise from the options.
inline void lower_reshape(Call& m) {
  const bool listed = m.has(1) && m.input(1).type == Type::int32 && m.in(1).rank() == 1;
  Integers extents = listed ? m.integers(1, "extents")
                            : m.options.numbers<std::int32_t>(schema::Reshape::new_shape).copy<std::int64_t>();
  if (!listed && extents == Integers{0}) extents.clear();  // Old models write a scalar's shape as [0].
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

inline void lower_transpose(Call& m) {
  const Value x = m.in(0);
  m.out(m.transpose(x, axes_of(m, m.integers(1, "axes", x.rank()))));
}

// `amounts` holds a pair for each axis: the padding before it, then the padding after it.
inline Value pad(Call& m, const Value& x, const Integers& amounts, PadOptions options = {}) {
  Integers sides[2];
  for (std::size_t i = 0; i < amounts.size(); ++i) sides[i % 2].push_back(amounts[i]);
  options.before = shape_of(m, sides[0]);
  options.after = shape_of(m, sides[1]);
  return m.last<PadSpec>({x}, options);
}

inline void lower_pad(Call& m) {
  const Value x = m.in(0);
  const Integers amounts = m.integers(1, "amounts", 2 * x.rank());
  if (!m.has(2)) return m.out(pad(m, x, amounts));
  const Value real = m.cast(m.to_real(m.in(2)), TensorInfo<F32>());
  const std::span<const float> value = m.builder.constant_of(real, "a value").values<float>();
  if (!m.require(value.size() == 1, {"it has ", value.size(), " values; expected 1"})) return;
  m.supports(x.info().kind() != DtypeKind::integer || std::abs(value[0]) < 0x1p24F, {"an integer value beyond 2^24"});
  m.out(pad(m, x, amounts, {.value = value[0]}));
}

inline void lower_mirror_pad(Call& m) {
  const Value x = m.in(0);
  const PadMode mode = m.options.flag(schema::MirrorPad::mode) ? PadMode::symmetric : PadMode::reflect;
  m.out(pad(m, x, m.integers(1, "amounts", 2 * x.rank()), {.mode = mode}));
}

inline void lower_tile(Call& m) {
  const Value x = m.in(0);
  m.out(m.add<TileSpec>({x}, {shape_of(m, m.integers(1, "repeats", x.rank()))}));
}

inline Value reversed(Call& m, const Value& x, const Integers& axes) {
  Integers steps(std::max<std::size_t>(x.rank(), 1), 1);
  for (const std::int64_t axis : axes) steps[axis_of(m, axis, x.rank())] = -1;
  return axes.empty() ? x : m.add<SliceSpec>({x}, {.step = list_of<Extents>(m, steps, -1)});
}

inline void lower_reverse(Call& m) { m.out(reversed(m, m.in(0), m.integers(1, "axes"))); }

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

}  // namespace lanewise::detail::tflite
