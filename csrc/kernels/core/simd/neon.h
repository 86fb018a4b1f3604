// What GCC's and Clang's vector extensions cannot express, for 64-bit Arm.
#pragma once

#include <arm_neon.h>

#define TORCHRAND_VECTOR_BYTES 16
#include "core/simd/vector.h"

namespace torchrand::TORCHRAND_TARGET::native {

TORCHRAND_INLINE F32 fma(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
TORCHRAND_INLINE F64 fma(F64 a, F64 b, F64 c) { return vfmaq_f64(c, a, b); }
TORCHRAND_INLINE F32 sqrt(F32 x) { return vsqrtq_f32(x); }
TORCHRAND_INLINE F64 sqrt(F64 x) { return vsqrtq_f64(x); }
TORCHRAND_INLINE bool any(U32 mask) { return vmaxvq_u32(mask) != 0; }
TORCHRAND_INLINE F64 to_double(I64 x) { return __builtin_convertvector(x, F64); }

template <int kWidth>
TORCHRAND_INLINE U32 select(U32 mask, U32 chosen, U32 otherwise) {
  return vbslq_u32(mask, chosen, otherwise);
}

TORCHRAND_INLINE U64 multiply_low_halves(U64 a, U64 b) {
  return vmull_u32(vmovn_u64(a), vmovn_u64(b));
}

TORCHRAND_INLINE void mulhilo(U32 a, U32 b, U32& high, U32& low) {
  const auto first = (U32)vmull_u32(vget_low_u32(a), vget_low_u32(b));
  const auto second = (U32)vmull_high_u32(a, b);
  high = vuzp2q_u32(first, second);
  low = vuzp1q_u32(first, second);
}

TORCHRAND_INLINE void widen(const uint16_t* from, U32& to) { to = vmovl_u16(vld1_u16(from)); }
TORCHRAND_INLINE void widen(const uint16_t* from, U64& to) { to = U64{from[0], from[1]}; }
TORCHRAND_INLINE void widen(F32 x, F64& front, F64& back) {
  front = vcvt_f64_f32(vget_low_f32(x)), back = vcvt_high_f64_f32(x);
}

template <class Narrow>
TORCHRAND_INLINE void store_low(Narrow* to, U32 x) {
  const auto narrow = __builtin_convertvector(x, Vector<Narrow, 4 * sizeof(Narrow)>);
  memcpy(to, &narrow, sizeof narrow);
}

TORCHRAND_INLINE void store_half(void* to, F32 x) {
  const float16x4_t halves = vcvt_f16_f32(x);
  memcpy(to, &halves, sizeof halves);
}

// Writes a[0], b[0], c[0], d[0], a[1], ...
TORCHRAND_INLINE void store_interleaved(void* to, U32 a, U32 b, U32 c, U32 d) {
  const uint32x4x4_t columns = {{a, b, c, d}};
  vst4q_u32((uint32_t*)to, columns);
}

}  // namespace torchrand::TORCHRAND_TARGET::native
