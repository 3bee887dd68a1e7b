// Conversions between types of stored values. `bool` stands for Bool's bytes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "lanewise/kernels/elementwise/half_precision.hpp"
#include "lanewise/kernels/elementwise/map_plan.hpp"
#include "lanewise/kernels/elementwise/truth.hpp"
#include "lanewise/simd/halves.hpp"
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
    return ones_where(bits_of_abs(x) != 0);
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
  } else if constexpr (sizeof(To) >= 4) {
    return x;
  } else {
    const Ints<Arch> mask((1 << 8 * sizeof(To)) - 1), sign(-std::numeric_limits<To>::min());
    return ((x & mask) ^ sign) - sign;
  }
}

template <class To, class Arch>
LANEWISE_INLINE Ints<Arch> cast_lanes(Halves<Arch> x) {
  return cast_lanes<To>(std::same_as<To, bool> ? x.low | x.high : x.low);
}

// Few instruction sets convert between floats and 64-bit integers. So the next two functions convert through 32 bits,
// and go an element at a time from the first vector that has a value too large for that.
template <class Arch>
void cast_to_floats(const std::int64_t* source, float* target, std::size_t length) {
  std::size_t i = 0;
  for (; i + lane_count<Arch> <= length; i += lane_count<Arch>) {
    const Halves<Arch> x = load_halves<Arch>(source + i);
    if (!xsimd::all(x.fits_low())) break;
    detail::store(target + i, to_floats(x.low));
  }
  for (; i < length; ++i) target[i] = static_cast<float>(source[i]);
}

template <class Arch>
void cast_from_floats(const float* source, std::int64_t* target, std::size_t length) {
  std::size_t i = 0;
  for (; i + lane_count<Arch> <= length; i += lane_count<Arch>) {
    const Floats<Arch> x = load<Arch>(source + i);
    if (!xsimd::all(bits_of_abs(x) < std::bit_cast<std::int32_t>(0x1p31F))) break;
    store_integers(target + i, xsimd::batch_cast<std::int32_t>(x));
  }
  for (; i < length; ++i) target[i] = saturating_cast<std::int64_t>(source[i]);
}

// Converts one value, where either From or To is double.
template <class To, class From>
LANEWISE_INLINE StoredAs<To> cast_value(From value) {
  if constexpr (std::same_as<To, bool>) return magnitude_bits(value) != 0 ? 1 : 0;
  else if constexpr (std::integral<To>) return saturating_cast<To>(value);
  else return static_cast<To>(value);
}

// A vector of doubles, if the instruction set has one, has fewer lanes than a vector of the other type. So this
// converts blocks of a fixed length in plain loops, which the compiler vectorises with whatever instructions there are.
template <class From, class To, class Arch>
void cast_doubles(const From* source, StoredAs<To>* target, std::size_t length) {
  constexpr std::size_t width = lane_count<Arch>;
  std::size_t i = 0;
  for (; i + width <= length; i += width) {
    const auto values = load_word<std::array<From, width>>(source + i);
    StoredAs<To> results[width];
    for (std::size_t lane = 0; lane < width; ++lane) results[lane] = cast_value<To>(values[lane]);
    std::memcpy(target + i, results, sizeof results);
  }
  for (; i < length; ++i) target[i] = cast_value<To>(source[i]);
}

template <class From, class To, class Arch>
void cast_row(const From* source, StoredAs<To>* target, std::size_t length) {
  if constexpr (sizeof(From) == 8 && std::same_as<From, To>) {
    if (source != target) std::copy_n(source, length, target);
  } else if constexpr (std::same_as<From, double> || std::same_as<To, double>) {
    cast_doubles<From, To, Arch>(source, target, length);
  } else if constexpr (sizeof(From) == 8 && std::floating_point<To>) {
    cast_to_floats<Arch>(source, target, length);
  } else if constexpr (std::floating_point<From> && sizeof(To) == 8) {
    cast_from_floats<Arch>(source, target, length);
  } else {
    for_each_vector<lane_count<Arch>>(length, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const auto values = [&]() LANEWISE_INLINE_LAMBDA {
        if constexpr (std::floating_point<From>) return load<Arch>(source + i, count);
        else return load_integers<Arch>(source + i, count);
      }();
      if constexpr (std::floating_point<To>) detail::store(target + i, to_floats(values), count);
      else store_integers(target + i, cast_lanes<To>(values), count);
    });
  }
}

template <class From, class To, class Arch>
void cast_elements(const Buffers& buffers, Interval part) {
  cast_row<From, To, Arch>(buffers.input<From>() + part.first, buffers.output<StoredAs<To>>() + part.first,
                           part.size());
}

template <class From, Precision P, class Arch>
void cast_to_half(const Buffers& buffers, Interval part) {
  const From* const source = buffers.input<From>() + part.first;
  float* const target = buffers.output<float>() + part.first;
  if constexpr (std::same_as<From, float>) {
    round_row_to_half<P, Arch>(source, target, part.size());
  } else {
    if constexpr (sizeof(From) <= 2) cast_row<From, float, Arch>(source, target, part.size());
    else std::transform(source, source + part.size(), target, [](From value) { return round_to_odd(value); });
    round_row_to_half<P, Arch>(target, target, part.size());
  }
}

template <class From, class To, class Arch>
MapPlan::Kernel cast_kernel([[maybe_unused]] Precision precision) {
  if constexpr (std::same_as<To, float>) {
    if (precision == Precision::float16) return cast_to_half<From, Precision::float16, Arch>;
    if (precision == Precision::bfloat16) return cast_to_half<From, Precision::bfloat16, Arch>;
  }
  return cast_elements<From, To, Arch>;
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
    case ElementType::float64: return visit(double{});
    default: return visit(float{});
  }
}

template <class Arch>
MapPlan::Kernel any_cast_kernel(const Description& from, const Description& to, Precision precision) {
  return with_element_type(from.element, [&]<class From>(From) {
    const auto kernel = [precision]<class To>(To) { return cast_kernel<From, To, Arch>(precision); };
    return to.is<Bool>() ? kernel(bool{}) : with_element_type(to.element, kernel);
  });
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
