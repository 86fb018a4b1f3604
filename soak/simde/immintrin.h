// Stands in for the compiler's header, so that cpu/avx512.h runs on a processor without AVX-512.
// SIMDe implements the intrinsics in portable code.
#pragma once

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>

#include <cmath>

// SIMDe's multiply-add is not fused, and it has no 512-bit conversion to half.
template <class Vector>
Vector fused(Vector a, Vector b, Vector c) {
  for (unsigned i = 0; i < sizeof a / sizeof a[0]; ++i) a[i] = std::fma(a[i], b[i], c[i]);
  return a;
}
#undef _mm512_fmadd_ps
#undef _mm512_fmadd_pd
#define _mm512_fmadd_ps fused
#define _mm512_fmadd_pd fused

inline __m256i _mm512_cvtps_ph(__m512 x, int) {
  _Float16 halves[16];
  for (int i = 0; i < 16; ++i) halves[i] = static_cast<_Float16>(x[i]);
  return _mm256_loadu_si256(halves);
}
