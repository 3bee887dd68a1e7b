// Conversions between types of stored values. `bool` stands for Bool's bytes.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "lanewise/kernels/elementwise/map_plan.hpp"
#include "lanewise/kernels/elementwise/truth.hpp"
#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class D>
using CastType = std::conditional_t<std::same_as<D, Bool>, bool, typename D::Storage>;

template <class T>
using StoredAs = std::conditional_t<std::same_as<T, bool>, Bool::Storage, T>;

// Floats lose their fractions and saturate, and NaN gives 0.
template <class To, class Arch>
LANEWISE_INLINE Ints<Arch> cast_lanes(Floats<Arch> x) {
  using F = Floats<Arch>;
  using Limits = std::numeric_limits<To>;
  if constexpr (std::same_as<To, bool>) {
    return ones_where((xsimd::bitwise_cast<std::int32_t>(x) & Ints<Arch>(0x7fffffff)) != 0);
  } else {
    constexpr float highest = sizeof(To) == 4 ? 0x1.fffffep30F : static_cast<float>(Limits::max());
    const auto whole =
        xsimd::batch_cast<std::int32_t>(clamp(nan_to(x, F(0.0F)), F(static_cast<float>(Limits::min())), F(highest)));
    return xsimd::select(xsimd::batch_bool_cast<std::int32_t>(x > F(highest)), Ints<Arch>(Limits::max()), whole);
  }
}

// Integers keep their low bits.
template <class To, class Arch>
LANEWISE_INLINE Ints<Arch> cast_lanes(Ints<Arch> x) {
  if constexpr (std::same_as<To, bool>) {
    return ones_where(x != 0);
  } else if constexpr (sizeof(To) == 4) {
    return x;
  } else {
    const Ints<Arch> mask((1 << 8 * sizeof(To)) - 1), sign(-std::numeric_limits<To>::min());
    return ((x & mask) ^ sign) - sign;
  }
}

template <class From, class To, class Arch>
void cast_elements(const Buffers& buffers, Interval part) {
  const From* const source = buffers.input<From>() + part.first;
  StoredAs<To>* const target = buffers.output<StoredAs<To>>() + part.first;
  if constexpr (sizeof(From) == 8 || sizeof(To) == 8) {
    for (std::size_t i = 0; i < part.size(); ++i) {
      if constexpr (std::floating_point<From>) target[i] = saturating_cast<To>(source[i]);
      else target[i] = static_cast<To>(source[i]);  // NOLINT(bugprone-signed-char-misuse): it is a number.
    }
  } else {
    for_each_vector<lane_count<Arch>>(part.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const auto values = [&]() LANEWISE_INLINE_LAMBDA {
        if constexpr (sizeof(From) == 4) return load<Arch>(source + i, count);
        else return load_ints<Arch>(source + i, count);
      }();
      if constexpr (std::floating_point<To>) detail::store(target + i, to_floats(values), count);
      else if constexpr (sizeof(To) == 4) detail::store(target + i, cast_lanes<To>(values), count);
      else store_ints(target + i, cast_lanes<To>(values), count);
    });
  }
}

// Calls visit(T{}) with the stored type of a built-in dtype.
template <class Visit>
auto with_element_type(ElementType type, Visit visit) {
  switch (type) {
    case ElementType::int8: return visit(std::int8_t{});
    case ElementType::uint8: return visit(std::uint8_t{});
    case ElementType::int16: return visit(std::int16_t{});
    case ElementType::int32: return visit(std::int32_t{});
    case ElementType::int64: return visit(std::int64_t{});
    default: return visit(float{});
  }
}

template <class Arch>
MapPlan::Kernel cast_kernel(const Description& from, const Description& to) {
  return with_element_type(from.element, [&]<class From>(From) {
    const auto kernel = []<class To>(To) -> MapPlan::Kernel { return cast_elements<From, To, Arch>; };
    return to.is<Bool>() ? kernel(bool{}) : with_element_type(to.element, kernel);
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
