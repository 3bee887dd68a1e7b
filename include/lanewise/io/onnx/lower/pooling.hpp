// Lowers ONNX's pooling operators.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/io/onnx/lower/windows.hpp"
#include "lanewise/spec/pool2d.hpp"

namespace lanewise::detail::onnx {

// With ceil_mode, even the first window may overhang the padded input, by less than a stride. The overhang never counts
// towards the result, so the window is shortened to the extent of the padded input, which gives the same result.
inline Dims trimmed_window(const Pool2dOptions& options, const Value& x) {
  const Padding& padding = options.padding;
  const auto trimmed = [&](const Dim& taps, const Dim& padded, int stride) {
    const bool fits = stride > 0 && padded.most() > 0 && (taps - padded).least() < stride;
    if (!fits || !options.ceil || padding.automatic || options.dilation != Size2d{}) return taps;
    return greater(lesser(taps, padded), taps - stride + 1);
  };
  const Dim height = x.rank() == 4 ? extent_of(x, 2) + padding.top + padding.bottom : 1;
  return {
      trimmed(options.window.height, height, options.stride.height),
      trimmed(options.window.width, extent_of(x, x.rank() - 1) + padding.left + padding.right, options.stride.width)};
}

inline Values lower_pool(Context& c) {
  const PoolKind kind{c.variant};
  c.narrow_input(0);
  const Value x = kind == PoolKind::max ? c.stored(0) : c.floats(0);
  const WindowAttributes window(c, x);
  c.require(!c.integers("kernel_shape").empty(), {"it has no kernel_shape"});
  c.supports_stated(!c.wants(1), {"indices"});
  c.ignore({"storage_order"});
  const Pool2dOptions options{.kind = kind,
                              .window = window_size(c, "kernel_shape", window.axes),
                              .stride = window.stride,
                              .padding = window.padding,
                              .ceil = c.flag("ceil_mode") && !window.valid,
                              .count_padding = kind == PoolKind::average && c.flag("count_include_pad"),
                              .dilation = window.dilation};
  Operation pool = Operation::of<Pool2dSpec>(options);
  pool.set("window", trimmed_window(options, x));
  return {add_window(c, std::move(pool), {x})};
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
