// What a network keeps from one run to the next, as its user sees it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/core/description.hpp"

namespace lanewise {

/// A copy of each state's stored elements, by the state's name.
using SavedState = std::map<std::string, std::vector<std::byte>, std::less<>>;

/// A tensor's memory within a runner or an exported model.
struct TensorMemory {
  /// Raises an error unless the tensor has dtype D.
  template <DataType D, Layout L>
  View<D, L> as(const char* subject) const {
    if (!info.is<D>()) detail::raise(subject, {"it is ", info.dtype, "; expected ", D::name});
    return {TensorInfo<D, L>(info.shape, detail::params_of<D>(info)),
            {reinterpret_cast<typename D::Storage*>(bytes.data()), info.shape.elements()}};
  }

  const Description& info;
  std::span<std::byte> bytes;
};

namespace detail {

// The name of the state that random operators read. It is I64 [2]: the seed, and the number of runs since seeding.
inline constexpr std::string_view generator_state = "lanewise/random";

// Sets each element to the real value 0.
inline void clear_state(const TensorMemory& state) {
  const Description& info = state.info;
  const std::span<std::byte> bytes = state.bytes;
  const int zero = info.affine().zero_point;
  const auto fill = [&]<class T>(T value) {
    std::fill_n(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T), value);
  };
  if (zero == 0 || info.element_size == 1) fill(static_cast<std::byte>(zero));
  else if (info.element_size == 2) fill(static_cast<std::int16_t>(zero));
  else fill(std::int32_t{zero});
}

}  // namespace detail
}  // namespace lanewise
