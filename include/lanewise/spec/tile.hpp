// The options, checks and output shapes of tiling and broadcasting.
#pragma once

#include <cstddef>

#include "lanewise/spec/broadcast.hpp"
#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct TileOptions {
  Index repeats{};  ///< The number of copies along each axis. The default is one.
};

struct TileSpec {
  using Options = TileOptions;
  static constexpr const char* name = "tile";
  static constexpr Traits traits{.moves_values = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    Shape shape = inputs[0].shape;
    if (!detail::check_per_axis(check, "repeats", options.repeats.rank(), shape)) return;
    for (std::size_t axis = 0; axis < options.repeats.rank(); ++axis)
      shape[axis] = detail::saturating_product(shape[axis], options.repeats[axis]);
    detail::add_moved(check, outputs, inputs[0].with_shape(shape));
  }

  static void fields(auto& options, auto visit) { visit("repeats", options.repeats, FieldRole::per_axis); }
};

struct BroadcastOptions {
  Shape shape{};  ///< This shape is broadcast with the input's shape, so an extent of 1 keeps the input's extent.
};

struct BroadcastSpec {
  using Options = BroadcastOptions;
  static constexpr const char* name = "broadcast";
  static constexpr Traits traits{.moves_values = true};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    detail::add_moved(check, outputs, x.with_shape(detail::broadcast_shape(check, x.shape, options.shape)));
  }

  static void fields(auto& options, auto visit) { visit("shape", options.shape); }
};

}  // namespace lanewise
