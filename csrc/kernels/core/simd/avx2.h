// What GCC's and Clang's vector extensions cannot express, for AVX2 with FMA and F16C.
#pragma once

#include <immintrin.h>

#define TORCHRAND_VECTOR_BYTES 32
#include "core/simd/vector.h"

namespace torchrand::TORCHRAND_TARGET::native {

TORCHRAND_INLINE F32 fma(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
TORCHRAND_INLINE F64 fma(F64 a, F64 b, F64 c) { return _mm256_fmadd_pd(a, b, c); }
TORCHRAND_INLINE F32 sqrt(F32 x) { return _mm256_sqrt_ps(x); }
TORCHRAND_INLINE F64 sqrt(F64 x) { return _mm256_sqrt_pd(x); }
TORCHRAND_INLINE F32 min(F32 a, F32 b) { return _mm256_min_ps(a, b); }
TORCHRAND_INLINE F64 min(F64 a, F64 b) { return _mm256_min_pd(a, b); }
TORCHRAND_INLINE F32 max(F32 a, F32 b) { return _mm256_max_ps(a, b); }
TORCHRAND_INLINE F64 max(F64 a, F64 b) { return _mm256_max_pd(a, b); }
TORCHRAND_INLINE bool any(U32 mask) { return _mm256_movemask_ps((__m256)mask) != 0; }

template <int kWidth>
TORCHRAND_INLINE U32 select(U32 mask, U32 chosen, U32 otherwise) {
  return (U32)_mm256_blendv_ps((__m256)otherwise, (__m256)chosen, (__m256)mask);
}

TORCHRAND_INLINE U64 multiply_low_halves(U64 a, U64 b) {
  return (U64)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

TORCHRAND_INLINE void mulhilo(U32 a, U32 b, U32& high, U32& low) {
  const auto front = [](U32 x) { return (U64)_mm256_shuffle_epi32((__m256i)x, 0x50); };
  const auto back = [](U32 x) { return (U64)_mm256_shuffle_epi32((__m256i)x, 0xfa); };
  const auto first = (__m256)multiply_low_halves(front(a), front(b));
  const auto second = (__m256)multiply_low_halves(back(a), back(b));
  high = (U32)_mm256_shuffle_ps(first, second, 0xdd);
  low = (U32)_mm256_shuffle_ps(first, second, 0x88);
}

// AVX2 has no such conversion. Both halves convert exactly, and their sum rounds once.
TORCHRAND_INLINE F64 to_double(I64 x) {
  const F64 high = (F64)((U64)x >> 32 ^ 0x4530000080000000u) - (0x1p84 + 0x1p63 + 0x1p52);
  return high + (F64)(((U64)x & 0xffffffffu) | 0x4330000000000000u);
}

TORCHRAND_INLINE void widen(const uint16_t* from, U32& to) {
  to = (U32)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i*)from));
}
TORCHRAND_INLINE void widen(const uint16_t* from, U64& to) {
  to = (U64)_mm256_cvtepu16_epi64(_mm_loadl_epi64((const __m128i*)from));
}
TORCHRAND_INLINE void widen(F32 x, F64& front, F64& back) {
  front = _mm256_cvtps_pd(_mm256_castps256_ps128(x)),
  back = _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1));
}

TORCHRAND_INLINE __m128i pack_halves(U32 x) {
  return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)x),
                          _mm256_extracti128_si256((__m256i)x, 1));
}
TORCHRAND_INLINE void store_low(uint16_t* to, U32 x) {
  _mm_storeu_si128((__m128i*)to, pack_halves(x & 0xffff));
}
TORCHRAND_INLINE void store_low(uint8_t* to, U32 x) {
  const __m128i halves = pack_halves(x & 0xff);
  _mm_storel_epi64((__m128i*)to, _mm_packus_epi16(halves, halves));
}

TORCHRAND_INLINE void store_half(void* to, F32 x) {
  _mm_storeu_si128((__m128i*)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

// Writes a[0], b[0], c[0], d[0], a[1], ...
TORCHRAND_INLINE void store_interleaved(void* to, U32 a, U32 b, U32 c, U32 d) {
  const __m256i ab_low = _mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
  const __m256i ab_high = _mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
  const __m256i cd_low = _mm256_unpacklo_epi32((__m256i)c, (__m256i)d);
  const __m256i cd_high = _mm256_unpackhi_epi32((__m256i)c, (__m256i)d);
  const __m256i lanes_0_4 = _mm256_unpacklo_epi64(ab_low, cd_low);
  const __m256i lanes_1_5 = _mm256_unpackhi_epi64(ab_low, cd_low);
  const __m256i lanes_2_6 = _mm256_unpacklo_epi64(ab_high, cd_high);
  const __m256i lanes_3_7 = _mm256_unpackhi_epi64(ab_high, cd_high);
  const auto out = (__m256i*)to;
  _mm256_storeu_si256(out, _mm256_permute2x128_si256(lanes_0_4, lanes_1_5, 0x20));
  _mm256_storeu_si256(out + 1, _mm256_permute2x128_si256(lanes_2_6, lanes_3_7, 0x20));
  _mm256_storeu_si256(out + 2, _mm256_permute2x128_si256(lanes_0_4, lanes_1_5, 0x31));
  _mm256_storeu_si256(out + 3, _mm256_permute2x128_si256(lanes_2_6, lanes_3_7, 0x31));
}

}  // namespace torchrand::TORCHRAND_TARGET::native
