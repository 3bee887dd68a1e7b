// The options, checks and output shapes of pooling.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/spec/spec.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise {

enum class PoolKind : std::uint8_t {
  max,
  average,
  l2,  ///< The root of the mean square.
};

constexpr EnumNames names_of(PoolKind) { return {"PoolKind", "max average l2"}; }

struct Pool2dOptions {
  PoolKind kind = PoolKind::max;
  Size2d window{};
  Size2d stride{};
  Padding padding{};
  bool ceil = false;           ///< Keep a last window that overhangs the padded input.
  bool count_padding = false;  ///< Padding counts towards the divisor of an average or L2.
  bool global = false;         ///< One window over the whole image. Set no window, stride, padding or dilation.
  Size2d dilation{};           ///< The distance between a window's elements.
};

namespace detail {

// Whether a single window covers the image exactly, which makes the pool a reduction.
constexpr bool is_global(const Window& window) {
  const auto whole = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.before == 0 && axis.taps == axis.input && axis.span() == axis.input;
  };
  return whole(window.rows) && whole(window.columns);
}

// Whether some window has all its taps in the padding, which needs a dilation larger than the input's extent. Testing
// the first input + 1 windows is enough: if they all touch the input, two of them touch the same element, and from
// there on the windows' offsets repeat.
constexpr bool has_empty_window(const WindowAxis& axis) {
  for (std::size_t o = 0; axis.dilation > axis.input && o < std::min(axis.output, axis.input + 1); ++o) {
    if (axis.inside(o * axis.stride, axis.dilation, axis.taps).size() == 0) return true;
  }
  return false;
}

LANEWISE_COLD inline Window place_pool(Checker& check, const Description& input, const Pool2dOptions& options) {
  constexpr std::size_t most_terms = 65535;  // A 32-bit lane can sum this many quantised values without overflow.
  const ImageExtents image = image_extents(input.shape, input.axes());
  const bool integer_sums = input.kind() == DtypeKind::affine;
  check.choice("kind", options.kind, PoolKind::l2);
  check.at_least("window height", options.window.height, 1);
  check.at_least("window width", options.window.width, 1);
  check.that(
      !options.global || (options.window == Size2d{} && options.stride == Size2d{} && options.padding == Padding{}),
      {"global is set, and so is a window, stride or padding; expected one or the other"});
  check.that(!options.global || options.dilation == Size2d{}, {"global is set, and so is a dilation; expected one"});
  const Window window = place_window(check, image,
                                     {options.global ? image.height : to_size(options.window.height),
                                      options.global ? image.width : to_size(options.window.width), options.stride,
                                      options.dilation, options.padding, options.ceil});
  for (const WindowAxis& axis : {window.rows, window.columns}) {
    check.that(axis.before < axis.span() && axis.after < axis.span(),
               {"padding is ", axis.before, " and ", axis.after, "; expected less than the window's ", axis.span()});
    check.that(!check || !has_empty_window(axis), {"dilation is ", axis.dilation, ", so a window misses all ",
                                                   axis.input, " inputs and holds only padding"});
  }
  const std::size_t terms = std::min(window.rows.taps, image.height) * std::min(window.columns.taps, image.width);
  check.that(
      !integer_sums || options.kind != PoolKind::average || is_global(window) || terms <= most_terms,
      {"window holds ", terms, " elements, whose sum could overflow; expected at most ", most_terms, ", or global"});
  return window;
}

}  // namespace detail

struct Pool2dSpec {
  using Options = Pool2dOptions;
  static constexpr const char* name = "pool2d";
  static constexpr Traits traits{.axes = AxisRule::image};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    if (!check.image("input", x)) return;
    const detail::Window window = detail::place_pool(check, x, options);
    outputs.add(x.with_shape(detail::windowed_shape(x.shape, x.axes(), window, x.shape[x.axes().channels])));
  }

  static void narrow(const Description& input, const Options& options, auto& form) {
    Checker check(name);
    if (!detail::is_global(detail::place_pool(check, input, options))) form.only(options.kind);
    else if (input.shape[input.axes().channels] != 1) form.only(options.kind, true);
  }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("window", options.window);
    visit("stride", options.stride);
    visit("padding", options.padding);
    visit("ceil", options.ceil);
    visit("count_padding", options.count_padding);
    visit("global", options.global);
    visit("dilation", options.dilation);
  }
};

}  // namespace lanewise
