// The options, checks and output shapes of copying and conversion.
#pragma once

#include <cstdint>
#include <string_view>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

/// There is nothing to choose.
struct CopyOptions {};

/// How a value that lies half way between two quantised values is rounded.
enum class Ties : std::uint8_t {
  away,  ///< Away from zero, as in TFLite.
  even,  ///< To an even number of steps from the zero point, as in ONNX.
};

constexpr EnumNames names_of(Ties) { return {"Ties", "away even"}; }

struct ConvertOptions {
  Ties ties = Ties::away;
};

namespace detail {

// Reorders a list with one number for each axis from layout `from` to layout `to`. For example, [N, C, H, W] becomes
// [N, H, W, C]. If either layout is Plain, the order does not change.
inline Shape reorder(const Shape& values, std::string_view from, std::string_view to) {
  if (from == to || from == Plain::name || to == Plain::name) return values;
  const bool planar = from == NCHW::name;
  return image_shape(image_extents(values, planar ? NCHW::axes : NHWC::axes), planar ? NHWC::axes : NCHW::axes);
}

}  // namespace detail

struct CopySpec {
  using Options = CopyOptions;
  static constexpr const char* name = "copy";
  static constexpr Traits traits{.in_place = true, .moves_values = true, .axes = AxisRule::named};

  static void infer(Checker& /*check*/, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    outputs.add(inputs[0]);
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

/// The caller chooses the output's dtype and layout.
struct ConvertSpec {
  using Options = ConvertOptions;
  static constexpr const char* name = "convert";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    check.choice("ties", options.ties, Ties::even);
    const Description x = inputs[0];
    if (x.layout != outputs.layout() && !check.rank("input", x.shape, 4)) return;
    const Description y = x.as(outputs.dtype()).with_layout(outputs.layout());
    outputs.add(y.with_shape(detail::reorder(x.shape, x.layout, y.layout)),
                y.dtype == x.dtype ? OutputParams::usual : OutputParams::stated);
  }

  static void fields(auto& options, auto visit) { visit("ties", options.ties); }
};

}  // namespace lanewise
