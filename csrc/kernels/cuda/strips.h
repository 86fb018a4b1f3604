// How samplers and maps deal their elements out to threads.
//
// The elements fall into equal panels, each with one key and evenly spaced addresses. A panel is
// cut into chunks, one for each Philox block, and folded into lines of `across` chunks. A thread
// takes a strip: the same chunk of `depth` successive lines. So neighbouring threads touch
// neighbouring memory, and a thread finds its key, its plan and its address once for many elements.
#pragma once

#include <cassert>

#include "core/formats.h"
#include "core/philox.h"
#include "cuda/grid.h"

namespace torchrand::TORCHRAND_TARGET {

struct Strip {
  int64_t panel_start;  // the number of the panel's first element
  int64_t chunk;        // the first one, counted within the panel
};

struct Strips {
  int64_t panel_length, threads;
  int depth;
  // Panels that are neighbours in memory go to neighbouring threads. They come in groups of
  // `interleaved`, whose members are `spacing` panels apart in row-major order.
  Divisor across, bands, interleaved, spacing;

  struct Wishes {
    int64_t count, panel_length;
    int chunk_length;
    bool is_aligned;     // every panel starts at the start of a Philox block
    int64_t period = 0;  // in chunks; if not 0, lines must be a multiple of it
    int64_t interleaved = 1, spacing = 1;
  };

  explicit Strips(const Wishes& wish)
      : panel_length(wish.panel_length), interleaved(wish.interleaved), spacing(wish.spacing) {
    const int64_t panels = wish.count / panel_length;
    const int64_t chunks =
        ceil_div(panel_length + (wish.is_aligned ? 0 : wish.chunk_length - 1), wish.chunk_length);
    const int64_t most_depth = clamp<int64_t, int64_t>(panels * chunks / kBusyThreads, 1, 32);
    // A warp's worth, or for short panels as little as fills two 32-byte sectors.
    int64_t width =
        min(max(ceil_div(chunks, most_depth), int64_t{4}), ceil_div(kWarp, wish.interleaved));
    if (wish.period) width = ceil_div(width, wish.period) * wish.period;
    across = min(width, chunks);
    const int64_t lines = ceil_div(chunks, across.value);
    bands = ceil_div(lines, most_depth);
    depth = ceil_div(lines, bands.value);
    threads = panels * across.value * bands.value;
  }

  TORCHRAND_INLINE Strip operator[](int64_t thread) const {
    const int64_t member = interleaved.take_digit(thread), lane = across.take_digit(thread);
    const int64_t band = bands.take_digit(thread), between = spacing.take_digit(thread);
    const int64_t panel = (thread * interleaved.value + member) * spacing.value + between;
    return {panel * panel_length, band * depth * across.value + lane};
  }
};

inline bool starts_at_blocks(const Streams& streams, int64_t panel_length, int per_block) {
  int64_t starts = streams.first_index | (panel_length < streams.run_length ? panel_length : 0);
  for (int dim = 0; dim < streams.index_walk.rank; ++dim) starts |= streams.index_walk.stride[dim];
  return starts % per_block == 0;
}

// Walks down a strip. `column` is where the chunk starts in its panel, which may be just before it.
template <class Source>
struct StripReader {
  using Word = typename Source::Word;
  static constexpr int kCount = Source::kPerBlock;

  Key key;
  RoundKeys<uint32_t> rounds;
  uint64_t block;
  int64_t column, across;

  TORCHRAND_INLINE StripReader(const Place& panel, const Strips& strips, const Strip& strip)
      : key(panel.key),
        rounds(round_keys(key.philox_key)),
        block(static_cast<uint64_t>(panel.index) / kCount + strip.chunk),
        column(strip.chunk * kCount - static_cast<uint64_t>(panel.index) % kCount),
        across(strips.across.value) {
#ifdef __CUDA_ARCH__
    // ptxas would save these registers by adding the round keys up again for every block.
#pragma unroll
    for (int round = 0; Source::kLevels > 0 && round < rounds.kRounds; ++round) {
      rounds.low[round] = __shfl_sync(__activemask(), rounds.low[round], threadIdx.x % kWarp);
      rounds.high[round] = __shfl_sync(__activemask(), rounds.high[round], threadIdx.x % kWarp);
    }
#endif
  }

  // Calls visit(i, words) for each element of the chunk.
  template <class Visit>
  TORCHRAND_INLINE void for_each_element(Visit visit) const {
    Word words[kCount];
    if constexpr (Source::kLevels > 0) read_block<Source>(key, rounds, 0, block, words);
    TORCHRAND_UNROLL
    for (int i = 0; i < kCount; ++i) {
      visit(i, [&](auto level) -> UnsignedFor<typename Source::Work> {
        return level == 0 ? words[i] : later_word(key, level, block, i);
      });
    }
  }

  TORCHRAND_INLINE void next_line() { block += across, column += across * kCount; }

  // How many of the next `most` chunks lie wholly inside the panel.
  TORCHRAND_INLINE int whole_chunks(int64_t panel_length, int most) const {
    const int64_t room = panel_length - kCount - column;
    if (column < 0 || room < 0) return 0;
    return room >= (most - 1) * across * kCount ? most : room / (across * kCount) + 1;
  }

 private:
  static TORCHRAND_OUT_OF_LINE Word later_word(Key key, int level, uint64_t block, int i) {
    if constexpr (Source::kLevels > 1) return read_word<Source>(key, level, block * kCount + i);
    return 0;
  }
};

// Values that a thread loads or stores with as few instructions as there can be.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Chunk {
  T value[kCount];

  static TORCHRAND_INLINE bool fits_at(const void* address) {
    return reinterpret_cast<uintptr_t>(address) % alignof(Chunk) == 0;
  }

#ifdef __CUDA_ARCH__
  using Wide = std::conditional_t<sizeof value >= 16, uint4, uint2>;
  using Unit = std::conditional_t<sizeof value >= 8, Wide,
                                  std::conditional_t<sizeof value == 4, uint32_t, T>>;
#else
  using Unit = T;
#endif
  static constexpr int kUnits = sizeof value / sizeof(Unit);

  TORCHRAND_INLINE void load(const void* from) {
    TORCHRAND_HOST_ASSERT(fits_at(from));
    Unit units[kUnits];
    TORCHRAND_UNROLL
    for (int i = 0; i < kUnits; ++i) units[i] = static_cast<const Unit*>(from)[i];
    memcpy(value, units, sizeof value);
  }

  TORCHRAND_INLINE void store(void* to) const {
    TORCHRAND_HOST_ASSERT(fits_at(to));
    Unit units[kUnits];
    memcpy(units, value, sizeof value);
    TORCHRAND_UNROLL
    for (int i = 0; i < kUnits; ++i) static_cast<Unit*>(to)[i] = units[i];
  }

  // Stores those values that lie inside the panel, from `column` on.
  TORCHRAND_INLINE void store_inside(T* panel, int64_t length, int64_t column,
                                     int64_t stride) const {
    const bool is_whole = column >= 0 && column + kCount <= length;
    if (is_whole && stride == 1 && fits_at(panel + column)) return store(panel + column);
    TORCHRAND_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (column + i >= 0 && column + i < length) panel[(column + i) * stride] = value[i];
    }
  }
};

// Rounds working values to Out.
template <class Out, Rounding kRounding, class Work, int kCount>
TORCHRAND_INLINE Chunk<Out, kCount> encode_chunk(const Work (&values)[kCount]) {
  Chunk<Out, kCount> chunk;
  TORCHRAND_UNROLL
  for (int i = 0; i < kCount; ++i)
    chunk.value[i] = encode<Out>(prepare_for<Out, kRounding>(values[i]));
  return chunk;
}

}  // namespace torchrand::TORCHRAND_TARGET
