// The fold of a product. Each partial product is held as a mantissa and a separate power of two, since otherwise one
// lane could overflow while another underflows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "lanewise/kernels/reduction/fold.hpp"
#include "lanewise/simd/fold_each.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A term is first * 2^second. The magnitude of `first` is in [0.5, 1), unless it is 0, infinite or NaN.
struct ProductFold {
  template <class Lanes, class Count>
  LANEWISE_INLINE static auto load(Source<Lanes> source, std::size_t i, Count count) {
    using F = Floats<typename Lanes::Arch>;
    using I = Ints<typename Lanes::Arch>;
    const F real = source.load(i, count);
    const auto tiny = xsimd::abs(real) < F(std::numeric_limits<float>::min());
    const I bits = xsimd::bitwise_cast<std::int32_t>(xsimd::select(tiny, real * F(0x1p24F), real));
    const I field = bits & I(0x7f800000);
    const I shift = xsimd::select((field == I(0)) | (field == I(0x7f800000)), I(0), field - I(126 << 23));
    return Pair<F>{xsimd::bitwise_cast<float>(bits - shift),
                   to_floats(shift >> 23) - xsimd::select(tiny, F(24.0F), F(0.0F))};
  }

  // Folds adjacent vectors by plain multiplication, or returns false if a partial product leaves the normal range.
  template <std::size_t Vectors, class Lanes, class F>
  LANEWISE_INLINE static bool try_group(Source<Lanes> source, Pair<F>& result) {
    F product = source.load(0, Full{}), least(1.0F);
    LANEWISE_UNROLL
    for (std::size_t v = 1; v < Vectors; ++v) {
      product = opaque(product * source.load(v * Lanes::width, Full{}));
      least = xsimd::min(least, xsimd::abs(product));
    }
    if (!xsimd::all((least > F(std::numeric_limits<float>::min())) & (xsimd::abs(product) < F(0x1p127F)))) return false;
    const auto bits = xsimd::bitwise_cast<std::int32_t>(product), shift = (bits & 0x7f800000) - (126 << 23);
    result = combine(result, {xsimd::bitwise_cast<float>(bits - shift), to_floats(shift >> 23)});
    return true;
  }

  template <class F>
  LANEWISE_INLINE static Pair<F> combine(Pair<F> a, Pair<F> b) {
    const F product = a.first * b.first, exponent = a.second + b.second;
    const auto low = xsimd::abs(product) < F(0.5F);
    return {xsimd::select(low, product + product, product), xsimd::select(low, exponent - F(1.0F), exponent)};
  }

  template <class Terms>
  LANEWISE_INLINE static Terms start() {
    return {0.5F, 1.0F};
  }

  // The power of two is applied as two factors of half the exponent each, since a float may not hold the whole power.
  template <class Arch>
  LANEWISE_INLINE static Floats<Arch> total(Pair<Floats<Arch>> terms) {
    using F = Floats<Arch>;
    using I = Ints<Arch>;
    const I exponent = xsimd::batch_cast<std::int32_t>(clamp(terms.second, F(-200.0F), F(200.0F)));
    const auto power = [](I n) LANEWISE_INLINE_LAMBDA { return xsimd::bitwise_cast<float>((n + I(127)) << 23); };
    return opaque(opaque(terms.first * power(exponent >> 1)) * power(exponent - (exponent >> 1)));
  }

  template <class F>
  LANEWISE_INLINE static F finish(F total, F /*divisor*/, F /*scale*/) {
    return total;
  }
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
