// The neighbourhood that a local normalisation looks at.
#pragma once

#include <cstdint>

#include "lanewise/spec/spec.hpp"

namespace lanewise {

enum class NormRegion : std::uint8_t {
  across_channels,  ///< The neighbourhood includes other channels.
  within_channel,   ///< The neighbourhood lies within one channel.
};

constexpr EnumNames names_of(NormRegion) { return {"NormRegion", "across_channels within_channel"}; }

namespace detail {

inline void check_region(Checker& check, NormRegion region, int size) {
  check.choice("region", region, NormRegion::within_channel);
  check.that(size > 0 && size % 2 == 1, {"size is ", size, "; expected a positive, odd number"});
}

}  // namespace detail
}  // namespace lanewise
