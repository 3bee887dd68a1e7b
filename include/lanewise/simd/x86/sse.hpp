// The SSE instructions that xsimd lacks. instructions.hpp says what each member means.
#pragma once

#include "lanewise/simd/x86/common.hpp"

#if XSIMD_WITH_SSE2

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace lanewise::detail::inline LANEWISE_ISA {

template <>
struct Instructions<16> : X86 {
  static constexpr std::size_t tile_rows = 5, tile_vectors = 2;
  static constexpr Has has = [] {
    Has all = X86::has;
    all.masks_are_vectors = true;
#if XSIMD_WITH_SSSE3
    all.pick_bytes = all.clipped_quads = true;
#endif
    return all;
  }();

#if XSIMD_WITH_SSE4_1
  LANEWISE_INLINE static __m128i load_shorts(const std::int8_t* p) { return _mm_cvtepi8_epi16(load64(p)); }
  LANEWISE_INLINE static __m128i load_shorts(const std::uint8_t* p) { return _mm_cvtepu8_epi16(load64(p)); }
  LANEWISE_INLINE static __m128i load_ints(const std::int8_t* p) { return _mm_cvtepi8_epi32(load32(p)); }
  LANEWISE_INLINE static __m128i load_ints(const std::uint8_t* p) { return _mm_cvtepu8_epi32(load32(p)); }
  LANEWISE_INLINE static __m128i load_ints(const std::int16_t* p) { return _mm_cvtepi16_epi32(load64(p)); }
#else
  // Each value is repeated to fill its wider lane, then shifted down.
  LANEWISE_INLINE static __m128i twice8(__m128i v) { return _mm_unpacklo_epi8(v, v); }
  LANEWISE_INLINE static __m128i twice16(__m128i v) { return _mm_unpacklo_epi16(v, v); }
  LANEWISE_INLINE static __m128i load_shorts(const std::int8_t* p) { return _mm_srai_epi16(twice8(load64(p)), 8); }
  LANEWISE_INLINE static __m128i load_shorts(const std::uint8_t* p) { return _mm_srli_epi16(twice8(load64(p)), 8); }
  LANEWISE_INLINE static __m128i load_ints(const std::int8_t* p) {
    return _mm_srai_epi32(twice16(twice8(load32(p))), 24);
  }
  LANEWISE_INLINE static __m128i load_ints(const std::uint8_t* p) {
    return _mm_srli_epi32(twice16(twice8(load32(p))), 24);
  }
  LANEWISE_INLINE static __m128i load_ints(const std::int16_t* p) { return _mm_srai_epi32(twice16(load64(p)), 16); }
#endif

  LANEWISE_INLINE static __m128i shorts(__m128i v) { return _mm_packs_epi32(v, v); }
  LANEWISE_INLINE static void store_ints(std::int8_t* p, __m128i v) {
    store32(p, _mm_packs_epi16(shorts(v), shorts(v)));
  }
  LANEWISE_INLINE static void store_ints(std::uint8_t* p, __m128i v) {
    store32(p, _mm_packus_epi16(shorts(v), shorts(v)));
  }
  LANEWISE_INLINE static void store_ints(std::int16_t* p, __m128i v) { store64(p, shorts(v)); }

  template <Byte T>
  LANEWISE_INLINE static void store_ints(T* p, __m128i a, __m128i b, __m128i c, __m128i d) {
    const __m128i low = _mm_packs_epi32(a, b), high = _mm_packs_epi32(c, d);
    store128(p, std::signed_integral<T> ? _mm_packs_epi16(low, high) : _mm_packus_epi16(low, high));
  }

  LANEWISE_INLINE static __m128i dot_pairs(__m128i sum, __m128i x, __m128i w) {
    return _mm_add_epi32(sum, _mm_madd_epi16(x, w));
  }

  LANEWISE_INLINE static __m128 even_lanes(__m128 a, __m128 b) { return _mm_shuffle_ps(a, b, 0x88); }

#if XSIMD_WITH_SSSE3
  LANEWISE_INLINE static __m128i multiply_bytes(__m128i x, __m128i w) { return _mm_maddubs_epi16(x, w); }
  LANEWISE_INLINE static __m128i add_halves(__m128i sum, __m128i halves) {
    return dot_pairs(sum, halves, _mm_set1_epi16(1));
  }

  LANEWISE_INLINE static __m128i pick_bytes(const std::uint8_t* row, __m128i index) {
    return _mm_shuffle_epi8(load128(row), index);
  }
#endif
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

#endif
