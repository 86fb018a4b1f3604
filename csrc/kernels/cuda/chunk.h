// The few neighbouring values that a thread reads or writes at a time.
#pragma once

#include <cassert>

#include "core/formats.h"

namespace torchrand::TORCHRAND_TARGET {

// Loaded and stored with as few instructions as there can be.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Chunk {
  T value[kCount];

  static TORCHRAND_INLINE bool fits_at(const void* address) {
    return reinterpret_cast<uintptr_t>(address) % alignof(Chunk) == 0;
  }

  TORCHRAND_INLINE void load(const void* from) {
    TORCHRAND_HOST_ASSERT(fits_at(from));
#ifdef __CUDA_ARCH__
    static_assert(sizeof value % sizeof(uint4) == 0);
#pragma unroll
    for (int i = 0; i < sizeof value / sizeof(uint4); ++i) {
      const uint4 part = __ldg(static_cast<const uint4*>(from) + i);
      memcpy(reinterpret_cast<uint4*>(value) + i, &part, sizeof part);
    }
#else
    memcpy(value, from, sizeof value);
#endif
  }

  TORCHRAND_INLINE void store(void* to) const {
    TORCHRAND_HOST_ASSERT(fits_at(to));
#ifdef __CUDA_ARCH__
    // Written out, since nvcc may split an assignment into a store for each word.
    if constexpr (sizeof value >= 8) {
      uint32_t word[sizeof value / 4];
      memcpy(word, value, sizeof value);
      const size_t at = __cvta_generic_to_global(to);
      if constexpr (sizeof value == 8)
        asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(at), "r"(word[0]), "r"(word[1]));
#pragma unroll
      for (int i = 0; i + 4 <= int{sizeof value / 4}; i += 4) {
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(at + 4 * i), "r"(word[i]),
                     "r"(word[i + 1]), "r"(word[i + 2]), "r"(word[i + 3]));
      }
      return;
    }
#endif
    *static_cast<Chunk*>(to) = *this;
  }

  // Stores those values that lie inside the panel, from `column` on.
  TORCHRAND_INLINE void store_inside(T* panel, int64_t length, int64_t column,
                                     int64_t stride) const {
    T* to = panel + column * stride;
    const auto store_where = [&](auto is_inside) {
      TORCHRAND_UNROLL
      for (int i = 0; i < kCount; ++i, to += stride) {
        if (is_inside(column + i)) *to = value[i];
      }
    };
    if (column < 0 || column + kCount > length)
      return store_where([&](uint64_t at) { return at < static_cast<uint64_t>(length); });
    stride == 1 && fits_at(to) ? store(to) : store_where([](int64_t) { return true; });
  }
};

#ifdef __CUDA_ARCH__
// Rounds two floats to 16 bits each, with the GPU's own conversions.
template <class Out, Rounding kRounding>
__device__ __forceinline__ uint32_t encode_pair(float first, float second) {
  const auto bits = [](auto pair) { return reinterpret_cast<const uint32_t&>(pair); };
  if constexpr (std::is_same_v<Out, BFloat16> && kRounding == Rounding::Nearest) {
    return bits(__floats2bfloat162_rn(first, second));
  } else if constexpr (std::is_same_v<Out, BFloat16>) {  // that has no paired instruction
    return bits_of(floor_to(Dtype::BFloat16, first)) >> 16 |
           bits_of(floor_to(Dtype::BFloat16, second));
  } else if constexpr (kRounding == Rounding::Nearest) {
    return bits(__floats2half2_rn(first, second));
  } else {  // adding 0 turns -0 into 0, as floor_to does
    return bits(__halves2half2(__float2half_rd(first + 0.0f), __float2half_rd(second + 0.0f)));
  }
}
#endif

// Rounds working values to Out.
template <class Out, Rounding kRounding, class Work, int kCount>
TORCHRAND_INLINE Chunk<Out, kCount> encode_chunk(const Work (&values)[kCount]) {
  Chunk<Out, kCount> chunk;
#ifdef __CUDA_ARCH__
  if constexpr (!Number<Out> && kCount % 2 == 0) {
#pragma unroll
    for (int i = 0; i < kCount; i += 2) {
      const uint32_t pair = encode_pair<Out, kRounding>(values[i], values[i + 1]);
      memcpy(chunk.value + i, &pair, sizeof pair);
    }
  } else
#endif
  {
    TORCHRAND_UNROLL
    for (int i = 0; i < kCount; ++i)
      chunk.value[i] = encode<Out>(prepare_for<Out, kRounding>(values[i]));
  }
  return chunk;
}

}  // namespace torchrand::TORCHRAND_TARGET
