// The geometry of a window that slides over an image, shared by pooling and convolution.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/layout.hpp"

namespace lanewise {

/// A window, a stride or a dilation: `Size2d::square(2)`, or `{.height = 1, .width = 3}`. A plain `{2}` is 2 by 1.
struct Size2d {
  int height = 1;
  int width = 1;

  /// The same on both axes, as PyTorch's `kernel_size=side`.
  static constexpr Size2d square(int side) { return {side, side}; }

  friend constexpr bool operator==(const Size2d&, const Size2d&) = default;
};

/// Rows and columns added around an image. The default is none.
struct Padding {
  int top = 0, bottom = 0, left = 0, right = 0;
  /// If set, the four amounts are computed from the input and the window: see same().
  bool automatic = false;
  /// With `automatic`: see same_lower().
  bool lower = false;

  /// No padding.
  static constexpr Padding valid() { return {}; }
  /// The padding that gives ceil(input / stride) outputs. If the total is odd, the extra row or column goes at the
  /// bottom or right, as in TFLite.
  static constexpr Padding same() { return {.automatic = true}; }
  /// As same(), with the odd row or column at the top or left: ONNX's SAME_LOWER.
  static constexpr Padding same_lower() { return {.automatic = true, .lower = true}; }
  /// The same amount on every side, as PyTorch's `padding=amount`.
  static constexpr Padding all(int amount) { return {amount, amount, amount, amount}; }
  /// Rows above and below, and columns left and right, as PyTorch's `padding=(height, width)`.
  static constexpr Padding symmetric(int height, int width) { return {height, height, width, width}; }

  friend constexpr bool operator==(const Padding&, const Padding&) = default;
};

/// Steps added at the ends of a sequence. The default is none.
struct Padding1d {
  enum class Rule : std::uint8_t { given, same, same_lower, causal };

  int before = 0, after = 0;
  Rule rule = Rule::given;

  /// The padding that gives ceil(input / stride) outputs. If the total is odd, the extra step goes at the end.
  static constexpr Padding1d same() { return {.rule = Rule::same}; }
  /// As same(), with the odd step at the start.
  static constexpr Padding1d same_lower() { return {.rule = Rule::same_lower}; }
  /// (taps - 1) * dilation steps at the start, so that no output depends on a later input.
  static constexpr Padding1d causal() { return {.rule = Rule::causal}; }
  /// The same amount at both ends, as PyTorch's `padding=amount`.
  static constexpr Padding1d all(int amount) { return {amount, amount}; }

  friend constexpr bool operator==(const Padding1d&, const Padding1d&) = default;
};

namespace detail {

// Output `o` reads the inputs o * stride + k * dilation - before, for k below `taps`.
struct WindowAxis {
  std::size_t input = 1, output = 1, taps = 1, stride = 1, dilation = 1, before = 0, after = 0;
  bool automatic = false;  // Whether `before` and `after` were worked out from `input`.

  constexpr std::size_t padded() const { return before + input + after; }
  constexpr std::size_t span() const { return (taps - 1) * dilation + 1; }
  // The number of positions, padding included, from the first that `outputs` consecutive outputs read to the last.
  constexpr std::size_t reach(std::size_t outputs) const { return (outputs - 1) * stride + span(); }
  constexpr bool reads_padding() const { return before != 0 || reach(output) > input; }
  // Whether the same window may read padding, on this input or a shorter one.
  constexpr bool may_read_padding() const { return before != 0 || after != 0 || (automatic && span() > 1); }

  // The indices of the inputs that lie in positions [start, start + count) of the padded axis. For example, if `before`
  // is 2 and `input` is 5, the positions 1, 2 and 3 hold padding, input 0 and input 1, so inputs_among(1, 3) is [0, 2).
  constexpr Interval inputs_among(std::size_t start, std::size_t count) const {
    return {std::min(saturating_sub(start, before), input), std::min(saturating_sub(start + count, before), input)};
  }

  // The numbers i below `count` for which position start + i * spacing of the padded axis is an input rather than
  // padding. For example, with before = 2 and input = 5, inside(0, 2, 5) tests positions 0, 2, 4, 6 and 8, and gives
  // [1, 4).
  constexpr Interval inside(std::size_t start, std::size_t spacing, std::size_t count) const {
    const auto reaching = [&](std::size_t position) {
      const std::size_t distance = saturating_sub(position, start);
      return std::min(spacing == 1 ? distance : divide_up(distance, spacing), count);
    };
    return {reaching(before), reaching(before + input)};
  }
};

struct Window {
  WindowAxis rows, columns;
};

struct WindowRequest {
  std::size_t height = 1, width = 1;
  Size2d stride{}, dilation{};
  Padding padding{};
  bool round_up = false;
};

inline bool check_window_taps(Checker& check, const char* name, const WindowAxis& axis) {
  check.that(axis.taps > 0, {"window ", name, " is 0; expected at least 1"});
  return check.that(saturating_product(axis.taps, axis.dilation) <= max_elements && axis.before <= max_elements &&
                        axis.after <= max_elements,
                    {"window ", name, " ", axis.taps, " overflows with dilation ", axis.dilation, " and padding ",
                     axis.before, ", ", axis.after});
}

LANEWISE_COLD inline void place_window(Checker& check, const char* name, WindowAxis& axis,
                                       const WindowRequest& request) {
  check.that(axis.input > 0, {"input ", name, " is 0; expected at least 1"});
  if (!check_window_taps(check, name, axis)) return;
  if (request.padding.automatic) {
    const std::size_t total = std::max(axis.reach(divide_up(axis.input, axis.stride)), axis.input) - axis.input;
    axis.before = request.padding.lower ? total - total / 2 : total / 2;
    axis.after = total - axis.before;
    axis.automatic = true;
  }
  const std::size_t padded = axis.padded();
  if (!check.that(axis.span() <= padded,
                  {"window ", name, " spans ", axis.span(), "; expected at most the padded input's ", padded})) {
    return;
  }
  const std::size_t slack = padded - axis.span();
  const bool round_up = request.round_up && !request.padding.automatic;
  axis.output = (round_up ? divide_up(slack, axis.stride) : slack / axis.stride) + 1;
  // Rounding up must not add a window that starts past the data.
  if (round_up && (axis.output - 1) * axis.stride >= axis.before + axis.input) --axis.output;
}

inline bool check_window_options(Checker& check, Size2d stride, Size2d dilation, const Padding& padding) {
  check.at_least("stride height", stride.height, 1);
  check.at_least("stride width", stride.width, 1);
  check.at_least("dilation height", dilation.height, 1);
  check.at_least("dilation width", dilation.width, 1);
  check.that(!padding.automatic || padding == Padding::same() || padding == Padding::same_lower(),
             {"padding is automatic and has amounts too; expected one"});
  return check.that(padding.automatic || !padding.lower, {"padding is lower but not automatic; see same_lower()"});
}

LANEWISE_COLD inline Window place_window(Checker& check, const ImageExtents& image, const WindowRequest& request) {
  const Padding& padding = request.padding;
  check_window_options(check, request.stride, request.dilation, padding);
  check.at_least("padding top", padding.top, 0);
  check.at_least("padding bottom", padding.bottom, 0);
  check.at_least("padding left", padding.left, 0);
  check.at_least("padding right", padding.right, 0);
  if (!check) return {};
  Window window{{image.height, 0, request.height, to_size(request.stride.height), to_size(request.dilation.height),
                 to_size(padding.top), to_size(padding.bottom)},
                {image.width, 0, request.width, to_size(request.stride.width), to_size(request.dilation.width),
                 to_size(padding.left), to_size(padding.right)}};
  place_window(check, "height", window.rows, request);
  place_window(check, "width", window.columns, request);
  return check ? window : Window{};
}

constexpr Shape windowed_shape(const Shape& input, ImageAxes axes, const Window& window, std::size_t channels) {
  return image_shape({input[axes.batch], channels, window.rows.output, window.columns.output}, axes);
}

}  // namespace detail
}  // namespace lanewise
