// What GCC's and Clang's vector extensions cannot express, for AVX-512 F, DQ, BW and VL.
#pragma once

// GCC 12 warns about the deliberately undefined values in its own header.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#define TORCHRAND_VECTOR_BYTES 64
#define TORCHRAND_MASK_REGISTERS
#include "core/simd/vector.h"

namespace torchrand::TORCHRAND_TARGET::native {

TORCHRAND_INLINE F32 fma(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }
TORCHRAND_INLINE F64 fma(F64 a, F64 b, F64 c) { return _mm512_fmadd_pd(a, b, c); }
TORCHRAND_INLINE F32 sqrt(F32 x) { return _mm512_sqrt_ps(x); }
TORCHRAND_INLINE F64 sqrt(F64 x) { return _mm512_sqrt_pd(x); }
TORCHRAND_INLINE F32 min(F32 a, F32 b) { return _mm512_min_ps(a, b); }
TORCHRAND_INLINE F64 min(F64 a, F64 b) { return _mm512_min_pd(a, b); }
TORCHRAND_INLINE F32 max(F32 a, F32 b) { return _mm512_max_ps(a, b); }
TORCHRAND_INLINE F64 max(F64 a, F64 b) { return _mm512_max_pd(a, b); }
TORCHRAND_INLINE F64 to_double(I64 x) { return __builtin_convertvector(x, F64); }

using Mask = __mmask16;

template <int kWidth>
TORCHRAND_INLINE Mask full_mask() {
  return kWidth == 4 ? 0xffff : 0xff;
}

TORCHRAND_INLINE bool any(Mask mask) { return mask != 0; }

template <Relation kRelation, class V>
TORCHRAND_INLINE Mask compare(V a, V b) {
  constexpr int kCode = static_cast<int>(kRelation);
  if constexpr (std::is_same_v<V, F32>) return _mm512_cmp_ps_mask(a, b, kCode);
  if constexpr (std::is_same_v<V, F64>) return _mm512_cmp_pd_mask(a, b, kCode);
  if constexpr (std::is_same_v<V, U32>) return _mm512_cmp_epu32_mask((__m512i)a, (__m512i)b, kCode);
  if constexpr (std::is_same_v<V, I32>) return _mm512_cmp_epi32_mask((__m512i)a, (__m512i)b, kCode);
  if constexpr (std::is_same_v<V, U64>) return _mm512_cmp_epu64_mask((__m512i)a, (__m512i)b, kCode);
  if constexpr (std::is_same_v<V, I64>) return _mm512_cmp_epi64_mask((__m512i)a, (__m512i)b, kCode);
}

template <int kWidth>
TORCHRAND_INLINE U32 select(Mask mask, U32 chosen, U32 otherwise) {
  if constexpr (kWidth == 4)
    return (U32)_mm512_mask_blend_epi32(mask, (__m512i)otherwise, (__m512i)chosen);
  return (U32)_mm512_mask_blend_epi64(mask, (__m512i)otherwise, (__m512i)chosen);
}

TORCHRAND_INLINE U64 multiply_low_halves(U64 a, U64 b) {
  return (U64)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

// Picks from the 32 lanes of first and second.
TORCHRAND_INLINE U32 pick(U32 first, U32 second, U32 lanes) {
  return (U32)_mm512_permutex2var_epi32((__m512i)first, (__m512i)lanes, (__m512i)second);
}

TORCHRAND_INLINE void mulhilo(U32 a, U32 b, U32& high, U32& low) {
  const auto even = (U32)multiply_low_halves((U64)a, (U64)b);
  const auto odd = (U32)multiply_low_halves((U64)a >> 32, (U64)b >> 32);
  const U32 low_halves = {0, 16, 2, 18, 4, 20, 6, 22, 8, 24, 10, 26, 12, 28, 14, 30};
  high = pick(even, odd, low_halves + 1);
  low = pick(even, odd, low_halves);
}

TORCHRAND_INLINE void widen(const uint16_t* from, U32& to) {
  to = (U32)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i*)from));
}
TORCHRAND_INLINE void widen(const uint16_t* from, U64& to) {
  to = (U64)_mm512_cvtepu16_epi64(_mm_loadu_si128((const __m128i*)from));
}
TORCHRAND_INLINE void widen(F32 x, F64& front, F64& back) {
  front = _mm512_cvtps_pd(_mm512_castps512_ps256(x)),
  back = _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, 1));
}

TORCHRAND_INLINE void store_low(uint16_t* to, U32 x) {
  _mm256_storeu_si256((__m256i*)to, _mm512_cvtepi32_epi16((__m512i)x));
}
TORCHRAND_INLINE void store_low(uint8_t* to, U32 x) {
  _mm_storeu_si128((__m128i*)to, _mm512_cvtepi32_epi8((__m512i)x));
}

TORCHRAND_INLINE void store_half(void* to, F32 x) {
  _mm256_storeu_si256((__m256i*)to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

// Writes a[0], b[0], c[0], d[0], a[1], ...
TORCHRAND_INLINE void store_interleaved(void* to, U32 a, U32 b, U32 c, U32 d) {
  const U32 front = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}, back = front + 8;
  const U32 ac_front = pick(a, c, front), ac_back = pick(a, c, back);
  const U32 bd_front = pick(b, d, front), bd_back = pick(b, d, back);
  const auto out = (__m512i*)to;
  _mm512_storeu_si512(out, (__m512i)pick(ac_front, bd_front, front));
  _mm512_storeu_si512(out + 1, (__m512i)pick(ac_front, bd_front, back));
  _mm512_storeu_si512(out + 2, (__m512i)pick(ac_back, bd_back, front));
  _mm512_storeu_si512(out + 3, (__m512i)pick(ac_back, bd_back, back));
}

}  // namespace torchrand::TORCHRAND_TARGET::native
