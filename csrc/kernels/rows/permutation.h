// Keyed permutations of 0 .. length - 1: swaps for short ones and a cipher for the rest.
#pragma once

#include "core/dtypes.h"
#include "core/philox.h"

namespace torchrand::TORCHRAND_TARGET {

// Permutation p under one key reads words from p * (its word count) on.
using PermutationWords = PhiloxWords<uint64_t, stream_tag("permute")>;

// A cipher needs a domain of at least 16 x 16 to mix well, and swaps are faster below that.
inline constexpr int64_t kLongestSwapped = 256;
inline constexpr int kSwapsPerWord = 4;

TORCHRAND_INLINE int64_t swap_word_count(int64_t length) {
  return (length + kSwapsPerWord - 2) / kSwapsPerWord;
}

// Calls visit(i, place) with a place up to i for each item i that word k serves. A word's four
// choices use at most 32 of its 64 bits, so their bias is below 2^-32.
template <class Visit>
TORCHRAND_INLINE void choose_places(uint64_t word, int64_t k, int64_t length, Visit visit) {
  TORCHRAND_UNROLL
  for (int part = 1; part <= kSwapsPerWord; ++part) {
    const int64_t i = k * kSwapsPerWord + part;
    if (i == length) break;
    const auto choice = mulhilo(word, static_cast<uint64_t>(i + 1));
    word = choice.low;
    visit(i, static_cast<int64_t>(choice.high));
  }
}

// A step of Fisher-Yates, inside out: item i takes its place, whose occupant moves to place i.
template <class Item>
TORCHRAND_INLINE void swap_in(Item* places, int64_t stride, int64_t i, int64_t place, Item item) {
  places[i * stride] = places[place * stride];
  places[place * stride] = item;
}

// A Feistel network on index = high * 2^low_bits + low. The domain exceeds the length by less than
// 2^low_bits; results past the length are enciphered again until they fall inside (cycle walking).
// Rounds add rather than XOR, and one side is even: without both, parity is biased.
struct Feistel {
  static constexpr int kMostRounds = 16, kFewestRounds = 12;
  static constexpr int kWordCount = kMostRounds / 2;

  int rounds, low_bits;
  uint32_t high_size;
  uint32_t round_key[kMostRounds];

  // For lengths above kLongestSwapped.
  TORCHRAND_INLINE explicit Feistel(int64_t length) {
    int bits = 8;
    while ((length - 1) >> bits) ++bits;
    rounds = length <= 4096 ? kMostRounds : kFewestRounds;
    low_bits = max(bits / 2, bits - 31);
    high_size = static_cast<uint32_t>((length - 1) >> low_bits) + 1;
  }

  TORCHRAND_INLINE void set_key(const Key& key, int64_t permutation) {
    TORCHRAND_UNROLL
    for (int block = 0; block < kWordCount / 2; ++block) {
      uint64_t words[2];
      read_block<PermutationWords>(key, round_keys(key.philox_key), 0,
                                   uint64_t(permutation) * (kWordCount / 2) + block, words);
      memcpy(round_key + 4 * block, words, sizeof words);
    }
  }

  TORCHRAND_INLINE uint32_t low_mask() const { return ~0u >> (32 - low_bits); }

  // Several indices go in lockstep, since each is one long chain of dependent steps.
  template <class W, int kWays>
  TORCHRAND_INLINE void encipher(W (&high)[kWays], W (&low)[kWays]) const {
    // Unrolling keeps the keys in a GPU's registers; on a CPU it only makes vectors spill.
#ifdef __CUDA_ARCH__
#pragma unroll
#elif !defined(__CUDACC__)
#pragma GCC unroll 1
#endif
    for (int round = 0; round < kMostRounds; round += 2) {
      if (round == kFewestRounds && rounds == kFewestRounds) break;
      TORCHRAND_UNROLL
      for (int i = 0; i < kWays; ++i) {
        low[i] = (low[i] + (mix(high[i] ^ round_key[round]) >> (32 - low_bits))) & low_mask();
      }
      TORCHRAND_UNROLL
      for (int i = 0; i < kWays; ++i) {
        const W sum = high[i] + mulhilo(mix(low[i] ^ round_key[round + 1]), high_size).high;
        high[i] = min(sum, sum - high_size);
      }
    }
  }

  // One step of the walk, for indices of 32 or 64 bits.
  template <class V, int kWays>
  TORCHRAND_INLINE void step(V (&index)[kWays]) const {
    Like<uint32_t, V> high[kWays], low[kWays];
    TORCHRAND_UNROLL
    for (int i = 0; i < kWays; ++i) {
      high[i] = convert<uint32_t>(index[i] >> low_bits);
      low[i] = convert<uint32_t>(index[i]) & low_mask();
    }
    encipher(high, low);
    TORCHRAND_UNROLL
    for (int i = 0; i < kWays; ++i) {
      index[i] = convert<Element<V>>(high[i]) << low_bits | convert<Element<V>>(low[i]);
    }
  }

  TORCHRAND_INLINE uint64_t walk(uint64_t start, uint64_t length) const {
    uint64_t index[] = {start};
    do step(index);
    while (index[0] >= length);
    return index[0];
  }

 private:
  // Only the high bits of the result are well mixed.
  template <class W>
  static TORCHRAND_INLINE W mix(W x) {
    x = x * 0x9E3779B1u;
    return (x ^ (x >> 15)) * 0x85EBCA6Bu;
  }
};

// Where a 1-D slice of an [outer, length, inner] array starts.
TORCHRAND_INLINE int64_t slice_start(int64_t slice, int64_t length, int64_t inner) {
  return inner == 1 ? slice * length : slice / inner * inner * length + slice % inner;
}

template <class Visit>
inline void with_index(bool wide, Visit visit) {
  return wide ? visit(int64_t{}) : visit(int32_t{});
}

}  // namespace torchrand::TORCHRAND_TARGET
