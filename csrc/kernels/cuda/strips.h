// How samplers and maps deal their elements out to threads.
//
// The elements fall into equal panels, each with one key and evenly spaced addresses. A panel is
// cut into chunks, one for each Philox block, and folded into lines of `across` chunks. A thread
// takes a strip: the same chunk of `depth` successive lines. So neighbouring threads touch
// neighbouring memory, and a thread finds its key, its plan and its address once for many elements.
#pragma once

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
    bool is_aligned;  // every panel starts at the start of a Philox block
    int64_t most_depth, least_width;
    int64_t period = 0;  // in chunks; if not 0, lines must be a multiple of it
    int64_t interleaved = 1, spacing = 1;
  };

  explicit Strips(const Wishes& wish)
      : panel_length(wish.panel_length), interleaved(wish.interleaved), spacing(wish.spacing) {
    const int64_t panels = wish.count / panel_length;
    const int64_t chunks =
        ceil_div(panel_length + (wish.is_aligned ? 0 : wish.chunk_length - 1), wish.chunk_length);
    const int64_t most_depth =
        clamp<int64_t, int64_t>(panels * chunks / kBusyThreads, 1, wish.most_depth);
    // A block's worth, or less for short panels, whose threads would otherwise do little each.
    int64_t width = min(max(ceil_div(chunks, most_depth), wish.least_width),
                        ceil_div(kThreads, wish.interleaved));
    if (wish.period) width = ceil_div(width, wish.period) * wish.period;
    across = min(width, chunks);
    const int64_t lines = ceil_div(chunks, across.value);
    bands = ceil_div(lines, most_depth);
    depth = ceil_div(lines, bands.value);
    threads = panels * across.value * bands.value;
  }

  TORCHRAND_INLINE Strip operator[](int64_t thread) const {
    if (interleaved.value > 1) return among_interleaved(thread);
    const int64_t chunk = take_chunk(thread);
    return {thread * panel_length, chunk};
  }

 private:
  TORCHRAND_INLINE int64_t take_chunk(int64_t& thread) const {
    const int64_t lane = across.take_digit(thread), band = bands.take_digit(thread);
    return band * depth * across.value + lane;
  }

  TORCHRAND_RARE Strip among_interleaved(int64_t thread) const {
    const int64_t member = interleaved.take_digit(thread), chunk = take_chunk(thread);
    const int64_t between = spacing.take_digit(thread);
    const int64_t panel = (thread * interleaved.value + member) * spacing.value + between;
    return {panel * panel_length, chunk};
  }
};

inline bool starts_at_blocks(const Streams& streams, int64_t panel_length, int per_block) {
  int64_t starts = streams.first_index | (panel_length < streams.run_length ? panel_length : 0);
  for (int dim = 0; dim < streams.index_walk.rank; ++dim) starts |= streams.index_walk.stride[dim];
  return starts % per_block == 0;
}

// Keeps nvcc from taking an address apart, and adding its terms up again inside a loop.
template <class T>
TORCHRAND_INLINE T* settled(T* address) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
#endif
  return address;
}

// Lines [begin, end) of a strip.
struct Lines {
  int begin = 0, end = 0;
};

// Stands at one chunk of a strip. `column` is where that starts in its panel, which may be just
// before the panel does.
template <class Source>
struct StripReader {
  using Word = typename Source::Word;
  static constexpr int kCount = Source::kPerBlock;

  const Strips& strips;
  Key key;  // moved on, so that the chunk is its block 0
  RoundKeys<uint32_t> rounds;
  int64_t column;

  static TORCHRAND_INLINE int64_t column_of(const Place& panel, const Strip& strip) {
    return strip.chunk * kCount - static_cast<uint64_t>(panel.index) % kCount;
  }

  TORCHRAND_INLINE StripReader(const Place& panel, const Strips& strips, const Strip& strip)
      : strips(strips),
        key(panel.key),
        rounds(round_keys(key.philox_key)),
        column(column_of(panel, strip)) {
    key.position +=
        (static_cast<uint64_t>(panel.index) / kCount + strip.chunk) * Source::kCountersPerBlock;
  }

  // ptxas would save these registers by adding the round keys up again for every block. Each thread
  // reads its own lane, which hides where they came from.
  TORCHRAND_INLINE void hold_round_keys() {
#ifdef __CUDA_ARCH__
#pragma unroll
    for (int round = 1; round < rounds.kRounds; ++round) {
      rounds.low[round] = __shfl_sync(__activemask(), rounds.low[round], threadIdx.x % kWarp);
      rounds.high[round] = __shfl_sync(__activemask(), rounds.high[round], threadIdx.x % kWarp);
    }
#endif
  }

  // Calls visit(i, words) for each element of the chunk.
  template <class Visit>
  TORCHRAND_INLINE void for_each_element(Visit visit) const {
    Word words[kCount];
    if constexpr (Source::kLevels > 0) read_block<Source>(key, rounds, 0, 0, words);
    TORCHRAND_UNROLL
    for (int i = 0; i < kCount; ++i) {
      visit(i, [&](auto level) -> UnsignedFor<typename Source::Work> {
        return level == 0 ? words[i] : later_word(key, level, i);
      });
    }
  }

  // Those that a main loop can take: their chunks lie wholly inside the panel, and their counters
  // differ in the lowest word alone, which takes part of Philox out of the loop.
  TORCHRAND_INLINE Lines plain_lines() const {
    const int64_t room = strips.panel_length - kCount - column;
    const bool carries = high_half(low_half(key.position) + strips.depth * counter_step());
    if (room < 0 || carries) return {};
    return {column < 0, int(min(strips.across.quotient(room / kCount) + 1, strips.depth))};
  }

  // The main loop. Calls visit(reader, places...) for each of the plain lines, with the addresses
  // of its chunk in each of the panels.
  template <class Visit, class... T>
  TORCHRAND_INLINE void for_each_of(Lines plain, Visit visit, T*... panels) const {
    StripReader reader = *this;
    ((panels = settled(panels + column)), ...);
    const uint32_t across = in_register(low_half(strips.across.value));
    TORCHRAND_KEEP_LOOP
    for (uint32_t chunk = plain.begin * across; chunk < plain.end * across; chunk += across) {
      const uint32_t low = low_half(key.position) + chunk * Source::kCountersPerBlock;
      reader.key.position = join_halves(low, high_half(key.position));
      visit(reader, panels + uint64_t{chunk} * kCount...);
    }
  }

  // Calls visit(reader) for each of the other lines that reach into the panel.
  template <class Visit>
  TORCHRAND_INLINE void for_each_but(Lines done, Visit visit) const {
    if (done.end - done.begin == strips.depth) return;
    TORCHRAND_KEEP_LOOP
    for (int line = 0;; ++line) {
      if (line == done.begin) line = done.end;
      const StripReader reader = below(line);
      if (line >= strips.depth || reader.column >= strips.panel_length) return;
      visit(reader);
    }
  }

 private:
  TORCHRAND_INLINE uint64_t counter_step() const {
    return strips.across.value * Source::kCountersPerBlock;
  }

  TORCHRAND_INLINE StripReader below(uint32_t lines) const {
    StripReader reader = *this;
    reader.key.position += lines * counter_step();
    reader.column += lines * strips.across.value * kCount;
    return reader;
  }

  static TORCHRAND_OUT_OF_LINE Word later_word(Key key, int level, int i) {
    if constexpr (Source::kLevels > 1) return read_word<Source>(key, level, i);
    return 0;
  }
};

}  // namespace torchrand::TORCHRAND_TARGET
