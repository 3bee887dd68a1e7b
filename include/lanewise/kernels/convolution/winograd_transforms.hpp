// The one-dimensional transforms of Winograd's F(m x m, 3x3), for a vector of channels at a time.
//
// Each tile d of (m + 2) x (m + 2) inputs becomes B'dB and each filter g becomes GgG'. Their products are summed over
// the input channels, position by position, and A'sA turns those sums s into m x m outputs. Here `inputs`, `filter` and
// `outputs` multiply one row or column by B', G and A'.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <std::size_t Side, class Arch>
struct FloatTransforms;

// F(2, 3), which interpolates at the points 0, 1, -1 and infinity. With the additions in this order, no output depends
// on an input outside its window.
template <class Arch>
struct FloatTransforms<2, Arch> {
  using F = Floats<Arch>;
  using Line = std::array<F, 4>;

  LANEWISE_INLINE static Line inputs(const Line& d) {
    return {opaque(d[0] - d[2]), opaque(d[1] + d[2]), opaque(d[2] - d[1]), opaque(d[1] - d[3])};
  }
  LANEWISE_INLINE static Line filter(F first, F middle, F last) {
    const F even = multiply_add(first, F(0.5F), last * F(0.5F)), odd = middle * F(0.5F);
    return {first, even + odd, even - odd, last};
  }
  LANEWISE_INLINE static std::array<F, 2> outputs(const Line& s) {
    return {opaque(s[0] + s[1]) + s[2], opaque(s[1] - s[2]) - s[3]};
  }
};

// F(4, 3), which interpolates at the points 0, a, -a, b, -b and infinity. These values of a and b magnify rounding
// errors far less than the textbook's 1 and 2, and floats hold their powers exactly.
template <class Arch>
struct FloatTransforms<4, Arch> {
  using F = Floats<Arch>;
  using Line = std::array<F, 6>;
  static constexpr float a = 0.625F, b = 1.5F, aa = a * a, bb = b * b;

  LANEWISE_INLINE static F plus(F x, float factor, F y) { return multiply_add(F(factor), y, x); }

  LANEWISE_INLINE static Line inputs(const Line& d) {
    const F even_a = plus(d[4], -bb, d[2]), odd_a = plus(d[3], -bb, d[1]);
    const F even_b = plus(d[4], -aa, d[2]), odd_b = plus(d[3], -aa, d[1]);
    const auto end = [&](std::size_t i)
                         LANEWISE_INLINE_LAMBDA { return plus(plus(d[i + 4], -aa - bb, d[i + 2]), aa * bb, d[i]); };
    return {end(0), plus(even_a, a, odd_a), plus(even_a, -a, odd_a), plus(even_b, b, odd_b), plus(even_b, -b, odd_b),
            end(1)};
  }
  LANEWISE_INLINE static Line filter(F first, F middle, F last) {
    const auto at = [&](float point, float divisor) LANEWISE_INLINE_LAMBDA {
      return plus(plus(first * F(1 / divisor), point / divisor, middle), point * point / divisor, last);
    };
    constexpr float over_a = 2 * aa * (aa - bb), over_b = 2 * bb * (bb - aa);
    return {first * F(1 / (aa * bb)), at(a, over_a), at(-a, over_a), at(b, over_b), at(-b, over_b), last};
  }
  LANEWISE_INLINE static std::array<F, 4> outputs(const Line& s) {
    const F even_a = s[1] + s[2], odd_a = s[1] - s[2], even_b = s[3] + s[4], odd_b = s[3] - s[4];
    return {opaque(s[0] + even_a) + even_b, plus(odd_a * F(a), b, odd_b), plus(even_a * F(aa), bb, even_b),
            plus(plus(s[5], aa * a, odd_a), bb * b, odd_b)};
  }
};

// The same for 8-bit layers. Transformed inputs and filters fit in 16 bits, and the sums wrap round at 32. The rows of
// G are scaled to whole numbers, and A' is scaled so that every output is the same multiple of the true sum. `unscale`
// divides by that multiple, which gives the true sum if its magnitude is below `limit`.
template <std::size_t Side, class Arch>
struct IntegerTransforms;

// The outputs are 2 * 2 times the true sums.
template <class Arch>
struct IntegerTransforms<2, Arch> {
  using Shorts = xsimd::batch<std::int16_t, Arch>;
  using Sums = xsimd::batch<std::uint32_t, Arch>;
  using Line = std::array<Shorts, 4>;
  static constexpr std::int64_t limit = 1 << 29;

  LANEWISE_INLINE static Line inputs(const Line& d) { return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]}; }
  LANEWISE_INLINE static Line filter(Shorts first, Shorts middle, Shorts last) {
    return {first, first + last + middle, first + last - middle, last};
  }
  LANEWISE_INLINE static std::array<Sums, 2> outputs(const std::array<Sums, 4>& s) {
    return {(s[0] << 1) + s[1] + s[2], s[1] - s[2] - (s[3] << 1)};
  }
  LANEWISE_INLINE static Ints<Arch> unscale(Sums output) { return xsimd::bitwise_cast<std::int32_t>(output) >> 2; }
};

// This interpolates at 0, 1, -1, 2, -2 and infinity. A transformed input is at most 10 * 10 * 128, and a transformed
// weight 7 * 7 * 255. The outputs are 24 * 24 = 9 * 64 times the true sums.
template <class Arch>
struct IntegerTransforms<4, Arch> {
  using Shorts = xsimd::batch<std::int16_t, Arch>;
  using Sums = xsimd::batch<std::uint32_t, Arch>;
  using Line = std::array<Shorts, 6>;
  static constexpr std::int64_t limit = 1 << 25;

  LANEWISE_INLINE static Line inputs(const Line& d) {
    const Shorts even_1 = d[4] - (d[2] << 2), odd_1 = d[3] - (d[1] << 2);
    const Shorts even_2 = d[4] - d[2], odd_2 = (d[3] - d[1]) << 1;
    return {((d[0] - d[2]) << 2) + even_2, even_1 + odd_1, even_1 - odd_1, even_2 + odd_2, even_2 - odd_2,
            d[5] - d[3] - (odd_2 << 1)};
  }
  LANEWISE_INLINE static Line filter(Shorts first, Shorts middle, Shorts last) {
    const Shorts even_1 = first + last, even_2 = first + (last << 2), odd_2 = middle << 1;
    return {first, even_1 + middle, even_1 - middle, even_2 + odd_2, even_2 - odd_2, last};
  }
  // The textbook's A', with its columns times 6, -4, -4, 1, 1 and 24.
  LANEWISE_INLINE static std::array<Sums, 4> outputs(const std::array<Sums, 6>& s) {
    const Sums even_1 = (s[1] + s[2]) << 2, odd_1 = (s[1] - s[2]) << 2, even_2 = s[3] + s[4], odd_2 = s[3] - s[4];
    return {(((s[0] << 1) + s[0]) << 1) + even_2 - even_1, (odd_2 << 1) - odd_1, (even_2 << 2) - even_1,
            (((s[5] << 1) + s[5] + odd_2) << 3) - odd_1};
  }
  // 9 times the constant is 1 modulo 2^32, so the product divides by 9 even if the output has wrapped round.
  LANEWISE_INLINE static Ints<Arch> unscale(Sums output) {
    return xsimd::bitwise_cast<std::int32_t>(output * Sums(0x38e38e39)) >> 6;
  }
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
