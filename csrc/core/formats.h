// The output types, and rounding to them. 16-bit floats are computed in float32.
#pragma once

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

#include "core/job.h"
#include "core/lanes.h"

namespace torchrand::TORCHRAND_TARGET {

struct Half {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

template <class Out>
concept Integer = std::is_integral_v<Out>;

template <class Out>
concept Floating = !Integer<Out>;

// The type that parameters are rounded to.
template <class Out>
using Working =
    std::conditional_t<Integer<Out>, int64_t, std::conditional_t<sizeof(Out) == 8, double, float>>;

// The largest finite value, and the number of stored fraction bits.
template <class Out>
inline constexpr Working<Out> kLargest = Limits<Out>::kMax;
template <>
inline constexpr float kLargest<Half> = 65504;
template <>
inline constexpr float kLargest<BFloat16> = 0x1.fep127f;

template <class Out>
inline constexpr int kFractionBits = Limits<Out>::kFractionBits;
template <>
inline constexpr int kFractionBits<Half> = 10;
template <>
inline constexpr int kFractionBits<BFloat16> = 7;

// Calls visit(T{}) with the type that `dtype` names.
#ifdef __CUDACC__
#pragma nv_exec_check_disable  // the visitor may be for the host alone
#endif
template <class Visit>
TORCHRAND_INLINE auto with_type(Dtype dtype, Visit visit) {
  switch (dtype) {
    case Dtype::Float16:
      return visit(Half{});
    case Dtype::BFloat16:
      return visit(BFloat16{});
    case Dtype::Float32:
      return visit(float{});
    case Dtype::Float64:
      return visit(double{});
    case Dtype::Int8:
      return visit(int8_t{});
    case Dtype::Int16:
      return visit(int16_t{});
    case Dtype::Int32:
      return visit(int32_t{});
    case Dtype::Int64:
      return visit(int64_t{});
    case Dtype::UInt8:
      return visit(uint8_t{});
    case Dtype::UInt16:
      return visit(uint16_t{});
    case Dtype::UInt32:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

// Rounds finite floats to nearest, ties to even.
template <class V>
TORCHRAND_INLINE auto bfloat16_bits(V x) {
  return (bits_of(x) + 0x7fffu + ((bits_of(x) >> 16) & 1u)) >> 16;
}

template <class V>
TORCHRAND_INLINE V half_spacing(V x) {
  return max(reinterpret<float>(bits_of(x) & 0x7f800000u), 0x1p-14f) * 0x1p-10f;
}

// The value of Out that is nearest to x, for |x| <= kLargest<Out>.
template <class Out, class V>
TORCHRAND_INLINE V round_to(V x) {
  if constexpr (std::is_same_v<Out, BFloat16>) {
    return reinterpret<float>(bfloat16_bits(x) << 16);
  } else if constexpr (std::is_same_v<Out, Half>) {
    const V shift = half_spacing(x) * 0x1.8p23f;
    return (x + shift) - shift;
  } else {
    return x;
  }
}

// Likewise, the greatest that is not above x.
template <class Out, class V>
TORCHRAND_INLINE V floor_to(V x) {
  if constexpr (std::is_same_v<Out, BFloat16>) {
    const auto away_if_negative = bits_of(as_signed(x) >> 31) >> 16;
    return reinterpret<float>((bits_of(x) + away_if_negative) & 0xffff0000u);
  } else if constexpr (std::is_same_v<Out, Half>) {
    const V nearest = round_to<Half>(x);
    return select(nearest > x, nearest - half_spacing(x), nearest);
  } else {
    return x;
  }
}

// The least and greatest finite values of Out in a closed interval.
template <class V>
struct Range {
  V first, last;

  TORCHRAND_INLINE auto lies_within(V low, V high) const {
    return low <= first && first <= last && last <= high;
  }

  // A constant is rounded to nearest, and so may lie outside the interval.
  template <class Out>
  TORCHRAND_INLINE Range or_constant(Mask<V> is_constant, V value) const {
    if (!any(is_constant)) [[likely]]
      return *this;
    const V rounded = round_to<Out>(value);
    return {select(is_constant, rounded, first), select(is_constant, rounded, last)};
  }
};

template <class Out, class V>
TORCHRAND_INLINE Range<V> values_between(V low, V high) {
  const Element<V> zero = 0, largest = kLargest<Out>;
  return {zero - floor_to<Out>(zero - clamp(low, -largest, largest)),
          floor_to<Out>(clamp(high, -largest, largest))};
}

// Rounds to nearest, for |x| <= kLargest<Half>. SIMD targets have an instruction for it.
TORCHRAND_INLINE uint16_t half_bits(float x) {
#ifdef __CUDA_ARCH__
  return __half_as_ushort(__float2half_rn(x));
#else
  const uint32_t magnitude = bits_of(abs(x));
  const uint32_t subnormal = bits_of(abs(x) + 0.5f) - bits_of(0.5f);
  const uint32_t normal = (magnitude - (112u << 23) + 0xfffu + ((magnitude >> 13) & 1u)) >> 13;
  return ((bits_of(x) >> 16) & 0x8000u) | (abs(x) < 0x1p-14f ? subnormal : normal);
#endif
}

template <class Out, Number T>
TORCHRAND_INLINE Out encode(T x) {
  if constexpr (std::is_same_v<Out, Half>) {
    return {half_bits(x)};
  } else if constexpr (std::is_same_v<Out, BFloat16>) {
    return {static_cast<uint16_t>(bfloat16_bits(x))};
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
  const uint32_t magnitude = (x.bits & 0x7fffu) << 13;
  const uint32_t scaled = bits_of(reinterpret<float>(magnitude) * 0x1p112f);
  const uint32_t not_finite = magnitude >= (0x7c00u << 13) ? 0x7f800000u : 0;
  return reinterpret<float>(scaled | not_finite | (x.bits & 0x8000u) << 16);
}

}  // namespace torchrand::TORCHRAND_TARGET
