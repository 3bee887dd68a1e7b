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

// The numbers must be fixed.
inline Shape fixed_shape(Call& m, const Dims& numbers) {
  Integers values;
  for (const Dim& number : numbers) values.push_back(number.most());
  return shape_of(m, values);
}

// The size of a piece of x along an axis. If it depends on data, the extent of x bounds it.
inline Dim within_extent(const Dim& size, const Value& x, std::size_t axis) {
  return is_unbounded(size) ? bounded(size, {0, extent_of(x, axis).most()}) : size;
}

// The box of x that starts at `origin`. Where anything varies, it is a slice. A slice stops short at the end of x, so
// the reshape is what fails a run whose box does not fit.
inline Value crop(Call& m, const Value& x, const Dims& origin, Dims extents) {
  if (!x.varies() && origin.is_fixed() && extents.is_fixed())
    return m.add<SplitSpec>({x}, {.boxes = {{fixed_shape(m, origin), fixed_shape(m, extents)}}});
  if (!m.ok() || (extents == x.dims() && origin == Dims(x.rank(), 0))) return x;
  Dims stops;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    extents[axis] = within_extent(extents[axis], x, axis);
    m.require(origin[axis].most() >= 0 && extents[axis].most() >= 0, {"a start or a size is negative on axis ", axis});
    stops.push_back(origin[axis] + extents[axis]);
  }
  return m.reshape(slice_of(m, x, origin, stops, Dims(x.rank(), 1)), extents);
}

// Reshapes to `split`, transposes, and reshapes to `joined`.
inline Value shuffle(Call& m, const Value& x, const Dims& split, const Axes& order, const Dims& joined) {
  return m.reshape(m.transpose(m.reshape(x, split), order), joined);
}

// As in TFLite, the shape comes from the second input if that is an int32 vector, and otherwise from the options.
inline void lower_reshape(Call& m) {
  const bool listed = m.has(1) && m.input(1).type == Type::int32 && m.in(1).rank() == 1;
  Dims extents = listed ? m.dims(1, "extents")
                        : Dims(m.options.numbers<std::int32_t>(schema::Reshape::new_shape).copy<std::int64_t>());
  if (!listed && extents == Dims{0}) extents.clear();  // Old models write a scalar's shape as [0].
  const Value x = m.in(0);
  m.out(m.reshape(x, settled_extents(m, x.dims(), extents, false)));
}

inline void lower_squeeze(Call& m) {
  const Value x = m.in(0);
  const Integers named = m.options.numbers<std::int32_t>(schema::Squeeze::axes).copy<std::int64_t>();
  unsigned dropped = 0;
  for (const std::int64_t number : named) {
    const std::size_t axis = axis_of(m, number, x.rank());
    m.require(may_equal(extent_of(x, axis), 1), {"axis ", number, " of shape ", x.info().shape, " is not 1"});
    dropped |= 1U << axis;
  }
  for (std::size_t axis = 0; named.empty() && axis < x.rank(); ++axis)
    dropped |= fixed_number(m, is_equal(extent_of(x, axis), 1), "no axes, and so a rank") != 0 ? 1U << axis : 0;
  m.out(m.reshape(x, reduced_dims(x.dims(), dropped, false)));
}

inline void lower_expand_dims(Call& m) { m.out(m.with_axis(m.in(0), m.axis(1))); }

inline void lower_transpose(Call& m) {
  const Value x = m.in(0);
  m.out(m.transpose(x, axes_of(m, m.integers(1, "axes", x.rank()))));
}

// `amounts` holds a pair for each axis: the padding before it, then the padding after it.
inline Value pad(Call& m, const Value& x, const Dims& amounts, const PadOptions& options = {}) {
  Dims sides[2];
  for (std::size_t i = 0; i < amounts.size(); ++i) sides[i % 2].push_back(m.builder.bounded_extent(amounts[i]));
  const Operation before = with_option(m, Operation::of<PadSpec>(options), "before", sides[0]);
  return m.last(with_option(m, before, "after", sides[1]), {x});
}

inline void lower_pad(Call& m) {
  const Value x = m.in(0);
  const Dims amounts = m.dims(1, "amounts", 2 * x.rank());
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
  m.out(pad(m, x, m.dims(1, "amounts", 2 * x.rank()), {.mode = mode}));
}

inline void lower_tile(Call& m) {
  const Value x = m.in(0);
  m.out(tile_of(m, x, m.dims(1, "repeats", x.rank())));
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
  if (!m.require(x.rank() == 4 && size > 0, {"it has shape ", x.info().shape, " and blocks of ", size})) return;
  const Dims e = x.dims();
  const std::int64_t area = within_int32(size * size);
  const Axes order{0, 1, 3, 2, 4, 5};
  if constexpr (std::same_as<Fields, schema::SpaceToDepth>) {
    const Dim height = floor_divided(e[1], size), width = floor_divided(e[2], size);
    m.out(shuffle(m, x, {e[0], height, size, width, size, e[3]}, order, {e[0], height, width, e[3] * area}));
  } else {
    const Dim channels = floor_divided(e[3], area);
    m.out(shuffle(m, x, {e[0], e[1], e[2], size, size, channels}, order, {e[0], e[1] * size, e[2] * size, channels}));
  }
}

}  // namespace lanewise::detail::tflite
