// Operators whose data decide how many elements they give. Ours give their largest output and a count, which each run
// measures, and a slice then takes that many rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "lanewise/io/onnx/context.hpp"
#include "lanewise/io/onnx/lower/attention.hpp"

namespace lanewise::detail::onnx {

// A scalar counts as a vector of one element, as it does in ONNX Runtime.
inline Values lower_non_zero(Context& c) {
  const Value mask = c.cast(c.any_input(0), dtype_info<Bool>);
  return c.give({c.transpose(non_zero_of(c.builder, mask.rank() == 0 ? c.reshape(mask, {1}) : mask), {1, 0})});
}

// The input and its axis. Without the attribute `axis`, the input is flattened.
inline std::pair<Value, std::size_t> along_optional_axis(Context& c) {
  const Value x = c.stored(0);
  if (c.attribute("axis") == nullptr) return {c.reshape(x, {size_of(x)}), 0};
  return {x, c.axis(c.integer("axis"), x)};
}

inline Values lower_compress(Context& c) {
  const auto [x, axis] = along_optional_axis(c);
  const Value condition = c.input(1);
  if (!c.require(condition.rank() == 1, {"its condition has shape ", condition.info().shape, "; expected rank 1"}))
    return {};
  const Value kept = non_zero_of(c.builder, slice_of(c.builder, condition, 0, 0, extent_of(x, axis)));
  return {c.gather(x, c.reshape(kept, {extent_of(kept, 0)}), axis)};
}

inline Values lower_unique(Context& c) {
  const auto [x, axis] = along_optional_axis(c);
  Integers order = count_from(0, rank_of(x));
  if (!c.ok()) return {};
  std::rotate(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(axis),
              order.begin() + static_cast<std::ptrdiff_t>(axis + 1));
  const Value rows =
      c.reshape(c.transpose(x, order), {extent_of(x, axis), reduced_dims(x.dims(), 1U << axis, false).elements()});
  const Values found = c.builder.add(
      Operation::of<UniqueSpec>({.sorted = c.flag("sorted", true), .equal_nan = c.attribute("axis") == nullptr}),
      {rows});
  if (!c.ok()) return {};
  const Value first = counted_rows(c.builder, found[0], found[3]);
  return {c.gather(x, first, axis), first, found[1], counted_rows(c.builder, found[2], found[3])};
}

inline Values lower_non_max_suppression(Context& c) {
  const Value limit = c.has(2) ? c.cast(c.input(2), dtype_info<I64>) : c.whole(0);
  ClassNmsOptions options{.centred = c.flag("center_point_box")};
  if (const std::optional<Dims> most = c.builder.known_numbers(limit); most && most->size() == 1)
    options.max_per_class = std::min<std::size_t>(most->back().largest(), std::numeric_limits<std::int32_t>::max());
  const Values kept =
      c.builder.add(Operation::of<ClassNmsSpec>(options),
                    {with_extent(c.builder, c.floats(0), 2, 4), c.floats(1), limit,
                     c.has(3) ? c.floats(3) : c.number(0), c.has(4) ? c.floats(4) : c.number(masked_score())});
  return {counted_rows(c.builder, kept[0], kept.back())};
}

inline constexpr Rule selecting_rules[] = {
    {"Compress", lower_compress},
    {"NonMaxSuppression", lower_non_max_suppression},
    {"NonZero", lower_non_zero},
    {"Unique", lower_unique},
};

}  // namespace lanewise::detail::onnx
