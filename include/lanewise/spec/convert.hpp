// What copying and conversion are.
#pragma once

#include <string_view>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

/// There is nothing to choose.
struct CopyOptions {};

/// There is nothing to choose.
struct ConvertOptions {};

namespace detail {

// One number for each axis, moved from one layout's order to another's. Plain keeps the order.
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

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    const Description x = inputs[0];
    if (x.layout != outputs.layout() && !check.rank("input", x.shape, 4)) return;
    const Description y = x.as(outputs.dtype()).with_layout(outputs.layout());
    outputs.add(y.with_shape(detail::reorder(x.shape, x.layout, y.layout)),
                y.dtype == x.dtype ? OutputParams::usual : OutputParams::stated);
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

}  // namespace lanewise
