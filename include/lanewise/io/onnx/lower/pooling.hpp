// Pools.
#pragma once

#include <cstddef>

#include "lanewise/io/onnx/lower/windows.hpp"
#include "lanewise/spec/pool2d.hpp"

namespace lanewise::detail::onnx {

inline Values lower_pool(Context& c) {
  const PoolKind kind{c.variant};
  const Value x = kind == PoolKind::max ? c.stored(0) : c.floats(0);
  const WindowAttributes window(c, x);
  c.require(!c.integers("kernel_shape").empty(), {"it has no kernel_shape"});
  c.supports(!c.wants(1), {"indices"});
  c.ignore({"storage_order"});
  const Pool2dOptions options{.kind = kind,
                              .window = window_size(c, "kernel_shape", window.axes),
                              .stride = window.stride,
                              .padding = window.padding,
                              .ceil = c.flag("ceil_mode") && !window.valid,
                              .count_padding = kind == PoolKind::average && c.flag("count_include_pad"),
                              .dilation = window.dilation};
  return {add_window(c, Operation::of<Pool2dSpec>(options), {x})};
}

inline Values lower_global_pool(Context& c) {
  const PoolKind kind{c.variant};
  const Value x = c.floats(0);
  if (x.rank() == 4) return {add_planar(c.builder, Operation::of<Pool2dSpec>({.kind = kind, .global = true}), {x})};
  return {c.reduce(kind == PoolKind::max ? ReduceKind::max : ReduceKind::mean, x, count_from(2, rank_of(x)), true)};
}

inline constexpr Rule pooling_rules[] = {
    {"AveragePool", lower_pool, PoolKind::average},
    {"GlobalAveragePool", lower_global_pool, PoolKind::average},
    {"GlobalMaxPool", lower_global_pool, PoolKind::max},
    {"MaxPool", lower_pool, PoolKind::max},
};

}  // namespace lanewise::detail::onnx
