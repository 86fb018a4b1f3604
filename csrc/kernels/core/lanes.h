// The vocabulary that the maths is written in. A lane type V is a plain number or a Pack of
// them, and the two mix freely: a number stands for that value in every lane.
#pragma once

#include "core/scalar.h"
#ifdef TORCHRAND_SIMD_HEADER
#include "core/simd/pack.h"
#endif

namespace torchrand::TORCHRAND_TARGET {

template <class V>
using Element = typename LaneTraits<V>::Element;

// As many lanes as V has, each a T.
template <class T, class V>
using Like = typename LaneTraits<V>::template With<T>;

template <class V>
using Mask = decltype(V() < V());

template <class T>
using UnsignedFor = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
using SignedFor = std::make_signed_t<UnsignedFor<T>>;

template <class Real>
struct Limits;

template <>
struct Limits<float> {
  static constexpr int kFractionBits = 23;
  static constexpr int kExponentBias = 127;
  static constexpr float kEpsilon = 0x1p-23f;
  static constexpr float kMax = 0x1.fffffep127f;
};

template <>
struct Limits<double> {
  static constexpr int kFractionBits = 52;
  static constexpr int kExponentBias = 1023;
  static constexpr double kEpsilon = 0x1p-52;
  static constexpr double kMax = 0x1.fffffffffffffp1023;
};

// The first value for 32-bit T, the second for 64-bit T.
template <class T>
TORCHRAND_INLINE constexpr T by_width(double narrow, double wide) {
  return static_cast<T>(sizeof(T) == 4 ? narrow : wide);
}

template <class A, class B, class C>
TORCHRAND_INLINE auto fma(A a, B b, C c) {
  using V = decltype(a * b + c);
  return lane_fma(V(a), V(b), V(c));
}

template <class A, class B>
TORCHRAND_INLINE auto mulhilo(A a, B b) {
  using V = decltype(a * b);
  return lane_mulhilo(V(a), V(b));
}

// The same number. A GPU's instruction can name only one constant, and ptxas loads any other anew
// for every use unless it seems to differ between threads. Our blocks have one dimension.
template <class T>
TORCHRAND_INLINE T in_register(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) return reinterpret<T>(reinterpret<uint32_t>(x) + threadIdx.z);
#endif
  return x;
}

// a / b, for a and b between 2^-60 and 2^60.
template <class V>
TORCHRAND_INLINE V moderate_quotient(V a, V b) {
#ifdef __CUDA_ARCH__
  // The steps of nvcc's correctly rounded division, without its branch for extreme exponents.
  if constexpr (std::is_same_v<V, float>) {
    float guess;
    asm("{ .reg .f32 to_refine; rcp.approx.ftz.f32 to_refine, %1; mov.f32 %0, to_refine; }"
        : "=f"(guess)
        : "f"(b));
    const float inverse = fma(guess, fma(-b, guess, 1.0f), guess), rough = fma(a, inverse, 0.0f);
    return fma(inverse, fma(-b, rough, a), rough);
  }
#endif
  return a / b;
}

template <class M, class A, class B>
TORCHRAND_INLINE auto select(M condition, A chosen, B otherwise) {
  using V = decltype(chosen + otherwise);
  using Result = std::conditional_t<Number<M>, V, Like<Element<V>, M>>;
  return lane_select(condition, Result(chosen), Result(otherwise));
}

// On a tie or a NaN, min and max return their second argument, on every target.
template <class A, class B>
TORCHRAND_INLINE auto min(A a, B b) {
  using V = decltype(a + b);
  return lane_min(V(a), V(b));
}

template <class A, class B>
TORCHRAND_INLINE auto max(A a, B b) {
  using V = decltype(a + b);
  return lane_max(V(a), V(b));
}

// min and max for numbers whose sign bit is clear, and that are not NaN. A GPU compares their bits
// in one instruction instead of two, and then knows the sign of the lesser.
template <class A, class B>
TORCHRAND_INLINE auto min_of_sizes(A limit, B x) {
  return min(limit, x);
}

template <class A, class B>
TORCHRAND_INLINE auto max_of_sizes(A limit, B x) {
  return max(limit, x);
}

#ifdef __CUDA_ARCH__
TORCHRAND_INLINE float min_of_sizes(float limit, float x) {
  return reinterpret<float>(min(reinterpret<uint32_t>(limit) & ~0u >> 1, reinterpret<uint32_t>(x)));
}

TORCHRAND_INLINE float max_of_sizes(float limit, float x) {
  return reinterpret<float>(max(reinterpret<uint32_t>(limit), reinterpret<uint32_t>(x)));
}
#endif

template <class V, class B>
TORCHRAND_INLINE V clamp(V x, B low, B high) {
  return min(high, max(low, x));
}

template <class V>
TORCHRAND_INLINE auto bits_of(V x) {
  return reinterpret<UnsignedFor<Element<V>>>(x);
}

template <class V>
TORCHRAND_INLINE auto as_signed(V x) {
  return reinterpret<SignedFor<Element<V>>>(x);
}

template <class V>
TORCHRAND_INLINE V abs(V x) {
  return reinterpret<Element<V>>(bits_of(x) & (~UnsignedFor<Element<V>>{0} >> 1));
}

template <class V>
TORCHRAND_INLINE auto is_finite(V x) {
  return abs(x) <= Limits<Element<V>>::kMax;
}

// The next float below x in the lanes where `condition` holds.
template <class M, class V>
TORCHRAND_INLINE V step_down_if(M condition, V x) {
  using Real = Element<V>;
  using Bits = UnsignedFor<Real>;
  const auto below = select(x > Real(0), bits_of(x) - 1, bits_of(-abs(x)) + Bits{1});
  return select(condition, reinterpret<Real>(below), x);
}

template <class M, class V>
TORCHRAND_INLINE V step_up_if(M condition, V x) {
  return -step_down_if(condition, -x);
}

TORCHRAND_INLINE constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }

}  // namespace torchrand::TORCHRAND_TARGET
