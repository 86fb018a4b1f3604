// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and how seeds become its keys and counters.
#pragma once

#include "core/walk.h"

namespace torchrand::TORCHRAND_TARGET {

// Four 32-bit words in each lane, least significant first.
template <class W>
struct Block {
  W word[4];
};

inline constexpr int kPhiloxRounds = 10;

// A key for each lane. Its round keys are worked out as they are needed, since no CPU has the
// registers to keep them.
template <class W>
struct LaneKeys {
  W first_low, first_high;

  TORCHRAND_INLINE W low_at(uint32_t round) const { return first_low + round * 0x9E3779B9u; }
  TORCHRAND_INLINE W high_at(uint32_t round) const { return first_high + round * 0xBB67AE85u; }
};

// One key for all lanes.
template <class K>
struct RoundKeys {
  static constexpr int kRounds = kPhiloxRounds;
  K low[kRounds], high[kRounds];

  TORCHRAND_INLINE RoundKeys(K key_low, K key_high) {
    const LaneKeys<K> key{key_low, key_high};
    TORCHRAND_UNROLL
    for (int round = 0; round < kRounds; ++round)
      low[round] = key.low_at(round), high[round] = key.high_at(round);
  }

  TORCHRAND_INLINE K low_at(int round) const { return low[round]; }
  TORCHRAND_INLINE K high_at(int round) const { return high[round]; }
};

// Turns counters into blocks. Several go in lockstep, so that one's multiplies hide another's.
template <class W, int kWays, class K>
TORCHRAND_INLINE void philox(Block<W> (&blocks)[kWays], const K& keys) {
  TORCHRAND_UNROLL
  for (int round = 0; round < kPhiloxRounds; ++round) {
    TORCHRAND_UNROLL
    for (Block<W>& x : blocks) {
      const Product<W> p = mulhilo(x.word[0], 0xD2511F53u), q = mulhilo(x.word[2], 0xCD9E8D57u);
      x = {{q.high ^ (x.word[1] ^ keys.low_at(round)), q.low,
            p.high ^ (x.word[3] ^ keys.high_at(round)), p.low}};
    }
  }
}

template <class W, class K>
TORCHRAND_INLINE Block<W> philox(Block<W> counter, const K& keys) {
  Block<W> blocks[] = {counter};
  philox(blocks, keys);
  return blocks[0];
}

TORCHRAND_INLINE uint32_t low_half(uint64_t x) { return static_cast<uint32_t>(x); }
TORCHRAND_INLINE uint32_t high_half(uint64_t x) { return static_cast<uint32_t>(x >> 32); }

template <class W>
TORCHRAND_INLINE Like<uint64_t, W> join_halves(W low, W high) {
  return convert<uint64_t>(low) | convert<uint64_t>(high) << 32;
}

TORCHRAND_INLINE RoundKeys<uint32_t> round_keys(uint64_t key) {
  return {low_half(key), high_half(key)};
}

TORCHRAND_INLINE Block<uint32_t> counter_of(uint64_t lower, uint64_t upper) {
  return {{low_half(lower), high_half(lower), low_half(upper), high_half(upper)}};
}

TORCHRAND_INLINE uint64_t term_at(const KeyTerm& term, int64_t index) {
  return term.number + (term.more ? term.more[index * term.stride] : 0);
}

// For one seed this is a bijection of (seed2, step), so those two can never collide.
TORCHRAND_INLINE Key make_key(const KeyJob& job, int64_t index = 0) {
  const uint64_t seed = term_at(job.seed, index), seed2 = term_at(job.seed2, index),
                 step = term_at(job.step, index);
  if (job.verbatim) return {seed, seed2, step};
  const auto mixed = philox(counter_of(step, seed2), round_keys(seed));
  return {join_halves(mixed.word[0], mixed.word[1]), join_halves(mixed.word[2], mixed.word[3]), 0};
}

TORCHRAND_INLINE Key key_at(const Keys& keys, int64_t index) {
#ifndef __CUDA_ARCH__
  if (keys.job) return make_key(*keys.job, index);
#endif
  return keys.table ? keys.table[index] : keys.value;
}

// An item's place in its stream, and how many items from it on continue that stream.
struct Place {
  Key key;
  int64_t index, run_left;
};

TORCHRAND_INLINE Place place_of(const Streams& streams, int64_t item) {
  const int64_t run = item < streams.run_length ? 0 : item / streams.run_length;
  const int64_t within = item - run * streams.run_length;
  return {key_at(streams.keys, offset_of(streams.key_walk, run)),
          streams.first_index + offset_of(streams.index_walk, run) + within,
          streams.run_length - within};
}

// A source of random words: the base of every sampler. Word i of a stream is part i % kPerBlock
// of block i / kPerBlock. `tag` is XORed into the upper counter to keep ops independent.
template <class WordType, uint64_t tag>
struct PhiloxWords {
  using Word = WordType;
  static constexpr uint64_t kTag = tag;
  static constexpr int kPerBlock = 16 / sizeof(Word);
  static constexpr uint32_t kCountersPerBlock = 1;  // more where make_blocks rejects some
  static constexpr int kLevels = 1;  // words that one element may ask for, each from its own stream

  template <class W, int kWays, class K>
  static TORCHRAND_INLINE void make_blocks(Block<W> (&counters)[kWays], const K& keys) {
    philox(counters, keys);
  }
};

template <class Source>
TORCHRAND_INLINE Block<uint32_t> block_counter(const Key& key, uint64_t level, uint64_t block) {
  return counter_of(key.position + block * Source::kCountersPerBlock,
                    key.upper ^ (Source::kTag + level));
}

// One block's words, for code that works a lane at a time. `keys` are round_keys(key.philox_key).
template <class Source>
TORCHRAND_INLINE void read_block(const Key& key, const RoundKeys<uint32_t>& keys, uint64_t level,
                                 uint64_t block, typename Source::Word* words) {
  Block<uint32_t> made[] = {block_counter<Source>(key, level, block)};
  Source::make_blocks(made, keys);
  const Block<uint32_t>& bits = made[0];
  TORCHRAND_UNROLL
  for (int i = 0; i < Source::kPerBlock; ++i) {
    if constexpr (Source::kPerBlock == 8) {
      words[i] = bits.word[i / 2] >> 16 * (i % 2);
    } else if constexpr (Source::kPerBlock == 4) {
      words[i] = bits.word[i];
    } else {
      words[i] = join_halves(bits.word[2 * i], bits.word[2 * i + 1]);
    }
  }
}

template <class Source>
TORCHRAND_INLINE auto read_word(const Key& key, uint64_t level, uint64_t index) {
  typename Source::Word words[Source::kPerBlock];
  read_block<Source>(key, round_keys(key.philox_key), level, index / Source::kPerBlock, words);
  // Selects keep the block in registers on a GPU, where a variable index would spill it.
  auto word = words[0];
  TORCHRAND_UNROLL
  for (unsigned i = 1; i < Source::kPerBlock; ++i) {
    word = index % Source::kPerBlock == i ? words[i] : word;
  }
  return word;
}

// Up to seven letters as a tag. The low byte is left for the level.
template <int kLength>
constexpr uint64_t stream_tag(const char (&name)[kLength]) {
  static_assert(kLength <= 8);
  uint64_t tag = 0;
  for (const char letter : name) tag = tag << 8 | static_cast<uint8_t>(letter);
  return tag;
}

}  // namespace torchrand::TORCHRAND_TARGET
