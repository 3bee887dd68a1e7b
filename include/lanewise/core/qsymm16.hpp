// The dtype of a TFLite model's int16 tensors.
#pragma once

#include <cstdint>

#include "lanewise/core/dtype.hpp"

namespace lanewise {

/// Signed 16-bit with any scale. It has no layers of its own: a network computes in F32 between conversions.
struct QSYMM16 : detail::AffineType<std::int16_t> {
  static constexpr const char* name = "QSYMM16";
};

}  // namespace lanewise
