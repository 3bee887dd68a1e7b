// The value that a state starts with.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lanewise/core/description.hpp"

namespace lanewise::detail {

// Sets each element to the real value 0.
inline void clear_state(const Description& info, std::span<std::byte> bytes) {
  const int zero = info.affine().zero_point;
  const auto fill = [&]<class T>(T value) {
    std::fill_n(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T), value);
  };
  if (zero == 0 || info.element_size == 1) fill(static_cast<std::byte>(zero));
  else if (info.element_size == 2) fill(static_cast<std::int16_t>(zero));
  else fill(std::int32_t{zero});
}

}  // namespace lanewise::detail
