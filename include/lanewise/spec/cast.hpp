// The options, checks and output shapes of a cast.
#pragma once

#include <cstdint>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

/// The floating-point format to whose values an F32 output is rounded. The output is still stored as float32.
enum class Precision : std::uint8_t {
  full,
  float16,   ///< The values of IEEE half precision: 11 significant bits, up to 65504.
  bfloat16,  ///< The values that have 8 significant bits.
};

constexpr EnumNames names_of(Precision) { return {"Precision", "full float16 bfloat16"}; }

struct CastOptions {
  /// Each value is rounded once, to the nearest with ties to even. One that is too large becomes infinite.
  Precision precision = Precision::full;
};

/// Converts the stored values themselves, ignoring any scale and zero point. The caller chooses the output's dtype.
struct CastSpec {
  using Options = CastOptions;
  static constexpr const char* name = "cast";
  static constexpr Traits traits{.in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0], y(outputs.dtype(), x.shape, outputs.dtype().params, x.layout);
    detail::check_built_in(check, "input", x);
    detail::check_built_in(check, "output", y);
    check.choice("precision", options.precision, Precision::bfloat16);
    check.that(options.precision == Precision::full || y.is<F32>(),
               {"output is ", y.dtype, "; expected F32 with a 16-bit precision"});
    outputs.add(y);
  }

  static void fields(auto& options, auto visit) { visit("precision", options.precision); }
};

}  // namespace lanewise
