// Philox's words for AVX-512, each in the low half of a 64-bit lane. A product is then one multiply
// and one shift, and no round has to shuffle its results back together.
#pragma once

#include "cpu/memory.h"

#if TORCHRAND_VECTOR_BYTES == 64
namespace torchrand::TORCHRAND_TARGET {

struct SpreadWords {
  static constexpr int kCount = 8;
  native::U32 bits;  // the odd lanes mean nothing

  SpreadWords() = default;
  TORCHRAND_INLINE SpreadWords(native::U32 all) : bits(all) {}
  TORCHRAND_INLINE SpreadWords(uint32_t word) : bits(native::U32{} + word) {}

  friend TORCHRAND_INLINE SpreadWords operator^(SpreadWords a, SpreadWords b) {
    return a.bits ^ b.bits;
  }
  friend TORCHRAND_INLINE SpreadWords operator+(SpreadWords a, SpreadWords b) {
    return a.bits + b.bits;
  }
  friend TORCHRAND_INLINE SpreadWords operator*(SpreadWords a, SpreadWords b) {
    return a.bits * b.bits;
  }
  friend TORCHRAND_INLINE Product<SpreadWords> mulhilo(SpreadWords a, uint32_t b) {
    const native::U64 product = native::multiply_low_halves((native::U64)a.bits, native::U64{} + b);
    return {(native::U32)(product >> 32), (native::U32)product};
  }
};

template <>
TORCHRAND_INLINE SpreadWords lane_numbers() {
  return (native::U32)native::U64{0, 1, 2, 3, 4, 5, 6, 7};
}

TORCHRAND_INLINE void store_words(void* to, const SpreadWords (&word)[4]) {
  using native::pick, native::U32;
  const U32 pairs = {0, 16, 2, 18, 4, 20, 6, 22, 8, 24, 10, 26, 12, 28, 14, 30};
  const U32 front = {0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23};
  const U32 low = pick(word[0].bits, word[1].bits, pairs),
            high = pick(word[2].bits, word[3].bits, pairs);
  const U32 blocks[] = {pick(low, high, front), pick(low, high, front + 8)};
  memcpy(to, blocks, sizeof *blocks);
  memcpy(static_cast<char*>(to) + sizeof *blocks, blocks + 1, sizeof *blocks);
}

}  // namespace torchrand::TORCHRAND_TARGET
#endif
