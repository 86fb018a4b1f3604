// The lane primitives for one lane: what CUDA threads and the scalar target compute with.
// simd/pack.h has the same set for SIMD vectors. Each is exact or correctly rounded.
#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "core/compiler.h"

namespace torchrand::TORCHRAND_TARGET {

template <class V>
struct LaneTraits {
  using Element = V;
  template <class T>
  using With = T;
};

template <class W>
struct Product {
  W high, low;
};

template <class T>
concept Number = std::is_arithmetic_v<T>;

template <class To, Number From>
TORCHRAND_INLINE To reinterpret(From x) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &x, sizeof result);
  return result;
}

template <class To, Number From>
TORCHRAND_INLINE To convert(From x) {
  return static_cast<To>(x);
}

template <Number T>
TORCHRAND_INLINE T lane_select(bool condition, T chosen, T otherwise) {
  return condition ? chosen : otherwise;
}

template <Number T>
TORCHRAND_INLINE T lane_min(T a, T b) {
  return a < b ? a : b;
}

template <Number T>
TORCHRAND_INLINE T lane_max(T a, T b) {
  return a > b ? a : b;
}

TORCHRAND_INLINE bool any(bool condition) { return condition; }
TORCHRAND_INLINE float lane_fma(float a, float b, float c) { return ::fmaf(a, b, c); }
TORCHRAND_INLINE double lane_fma(double a, double b, double c) { return ::fma(a, b, c); }
TORCHRAND_INLINE float abs(float x) { return ::fabsf(x); }
TORCHRAND_INLINE double abs(double x) { return ::fabs(x); }
TORCHRAND_INLINE float sqrt(float x) { return ::sqrtf(x); }
TORCHRAND_INLINE double sqrt(double x) { return ::sqrt(x); }

TORCHRAND_INLINE Product<uint32_t> lane_mulhilo(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  Product<uint32_t> product;  // written out, since nvcc's own shift leaves stray additions
  asm("{ .reg .u64 wide; mul.wide.u32 wide, %2, %3; mov.b64 {%0, %1}, wide; }"
      : "=r"(product.low), "=r"(product.high)
      : "r"(a), "r"(b));
  return product;
#else
  const uint64_t product = uint64_t{a} * b;
  return {static_cast<uint32_t>(product >> 32), static_cast<uint32_t>(product)};
#endif
}

TORCHRAND_INLINE Product<uint64_t> lane_mulhilo(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return {__umul64hi(a, b), a * b};
#else
  const auto product = static_cast<unsigned __int128>(a) * b;
  return {static_cast<uint64_t>(product >> 64), static_cast<uint64_t>(product)};
#endif
}

}  // namespace torchrand::TORCHRAND_TARGET
