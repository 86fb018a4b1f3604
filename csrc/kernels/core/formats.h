// Rounding to the floating dtypes, and their bits. 16-bit floats are computed in float32.
#pragma once

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "core/dtypes.h"

namespace torchrand::TORCHRAND_TARGET {

// The largest finite value of a dtype that works in Real.
template <Floating Real>
TORCHRAND_INLINE Real largest(Dtype dtype) {
  if (sizeof(Real) == 8 || dtype == Dtype::Float32) return Limits<Real>::kMax;
  return dtype == Dtype::Float16 ? Real(65504) : Real(0x1.fep127);
}

template <Floating Real>
TORCHRAND_INLINE Real least_positive(Dtype dtype) {
  if (sizeof(Real) == 8 || dtype == Dtype::Float32) return by_width<Real>(0x1p-149, 0x1p-1074);
  return dtype == Dtype::Float16 ? Real(0x1p-24) : Real(0x1p-133);
}

// Rounds to nearest, ties to even. It keeps any NaN that a CPU makes or that was a bfloat16.
template <class V>
TORCHRAND_INLINE auto bfloat16_bits(V x) {
  return (bits_of(x) + 0x7fffu + ((bits_of(x) >> 16) & 1u)) >> 16;
}

template <class V>
TORCHRAND_INLINE V half_spacing(V x) {
  return max(reinterpret<float>(bits_of(x) & 0x7f800000u), 0x1p-14f) * 0x1p-10f;
}

// The value of the dtype that is nearest to x, for |x| <= largest(dtype).
template <class V>
TORCHRAND_INLINE V round_to(Dtype dtype, V x) {
  if constexpr (sizeof(Element<V>) == 4) {
    if (dtype == Dtype::BFloat16) return reinterpret<float>(bfloat16_bits(x) << 16);
    if (dtype == Dtype::Float16) {
      const V shift = half_spacing(x) * 0x1.8p23f;
      return (x + shift) - shift;
    }
  }
  return x;
}

// Likewise, the greatest that is not above x.
template <class V>
TORCHRAND_INLINE V floor_to(Dtype dtype, V x) {
  if constexpr (sizeof(Element<V>) == 4) {
    if (dtype == Dtype::BFloat16) {
      const auto away_if_negative = bits_of(as_signed(x) >> 31) >> 16;
      return reinterpret<float>((bits_of(x) + away_if_negative) & 0xffff0000u);
    }
    if (dtype == Dtype::Float16) {
      const V nearest = round_to(dtype, x);
      return select(nearest > x, nearest - half_spacing(x), nearest);
    }
  }
  return x;
}

// The least and greatest finite values of a dtype in a closed interval.
template <class V>
struct Range {
  V first, last;

  TORCHRAND_INLINE auto lies_within(V low, V high) const {
    return low <= first && first <= last && last <= high;
  }

  // A constant is rounded to nearest, and so may lie outside the interval.
  TORCHRAND_INLINE Range or_constant(Dtype dtype, Mask<V> is_constant, V value) const {
    if (!any(is_constant)) [[likely]]
      return *this;
    const V rounded = round_to(dtype, value);
    return {select(is_constant, rounded, first), select(is_constant, rounded, last)};
  }
};

template <class V>
TORCHRAND_INLINE Range<V> values_between(Dtype dtype, V low, V high) {
  const Element<V> zero = 0, most = largest<Element<V>>(dtype);
  return {zero - floor_to(dtype, zero - clamp(low, -most, most)),
          floor_to(dtype, clamp(high, -most, most))};
}

// Rounds to nearest. SIMD targets and GPUs have an instruction for it.
TORCHRAND_INLINE uint16_t half_bits(float x) {
#ifdef __CUDA_ARCH__
  return __half_as_ushort(__float2half_rn(x));
#else
  if (x != x) return 0x7e00;
  const float size = min(abs(x), 0x1p16f);  // which stands for infinity
  const uint32_t subnormal = bits_of(size + 0.5f) - bits_of(0.5f);
  const uint32_t normal =
      (bits_of(size) - (112u << 23) + 0xfffu + (bits_of(size) >> 13 & 1u)) >> 13;
  return ((bits_of(x) >> 16) & 0x8000u) | (size < 0x1p-14f ? subnormal : normal);
#endif
}

// How a result gets from float32 to 16 bits.
enum class Rounding { Nearest, Down };

// Readies x for a store, which rounds to nearest.
template <class Out, Rounding kRounding, class V>
TORCHRAND_INLINE V prepare_for(V x) {
  if constexpr (kRounding == Rounding::Down && !Number<Out>) {
    return floor_to(std::is_same_v<Out, Half> ? Dtype::Float16 : Dtype::BFloat16, x);
  } else {
    return x;
  }
}

template <class Out, Number T>
TORCHRAND_INLINE Out encode(T x) {
  if constexpr (std::is_same_v<Out, Half>) {
    return {half_bits(static_cast<float>(x))};
  } else if constexpr (std::is_same_v<Out, BFloat16>) {
#ifdef __CUDA_ARCH__
    return {__bfloat16_as_ushort(__float2bfloat16_rn(static_cast<float>(x)))};
#else
    return {static_cast<uint16_t>(bfloat16_bits(static_cast<float>(x)))};
#endif
  } else {
    return static_cast<Out>(x);
  }
}

template <Number T>
TORCHRAND_INLINE T decode(T x) {
  return x;
}

TORCHRAND_INLINE float decode(BFloat16 x) { return reinterpret<float>(uint32_t{x.bits} << 16); }

TORCHRAND_INLINE float decode(Half x) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(x.bits));
#else
  const uint32_t magnitude = (x.bits & 0x7fffu) << 13;
  const uint32_t scaled = bits_of(reinterpret<float>(magnitude) * 0x1p112f);
  const uint32_t not_finite = magnitude >= (0x7c00u << 13) ? 0x7f800000u : 0;
  return reinterpret<float>(scaled | not_finite | (x.bits & 0x8000u) << 16);
#endif
}

}  // namespace torchrand::TORCHRAND_TARGET
