// Included ahead of everything else in an AVX2 build, this selects the AVX-VNNI kernels and spells their two
// instructions in AVX2. Those kernels can then be tested on a processor that lacks them, which qemu cannot do.
#pragma once

#include <immintrin.h>

// Adds to each lane the four products of x's unsigned bytes and w's signed bytes, with no saturation.
inline __m256i emulated_dpbusd(__m256i sum, __m256i x, __m256i w) {
  const __m256i even_x = _mm256_and_si256(x, _mm256_set1_epi16(0xff)), odd_x = _mm256_srli_epi16(x, 8);
  const __m256i even_w = _mm256_srai_epi16(_mm256_slli_epi16(w, 8), 8), odd_w = _mm256_srai_epi16(w, 8);
  return _mm256_add_epi32(sum, _mm256_add_epi32(_mm256_madd_epi16(even_x, even_w), _mm256_madd_epi16(odd_x, odd_w)));
}

// NOLINTBEGIN(bugprone-reserved-identifier): these stand in for the compiler's own names.
#undef _mm256_dpbusd_avx_epi32
#undef _mm256_dpwssd_avx_epi32
#define __AVXVNNI__ 1
#define _mm256_dpbusd_avx_epi32(sum, x, w) emulated_dpbusd(sum, x, w)
#define _mm256_dpwssd_avx_epi32(sum, x, w) _mm256_add_epi32(sum, _mm256_madd_epi16(x, w))
// NOLINTEND(bugprone-reserved-identifier)
