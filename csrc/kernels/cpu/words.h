// Random words in bulk, a Philox block in each lane.
#pragma once

#include "core/philox.h"
#include "cpu/memory.h"
#include "cpu/scratch.h"
#include "cpu/values.h"

namespace torchrand::TORCHRAND_TARGET {

using PhiloxLanes = Lanes<uint32_t, 3>;

// A tile of words. The spare room takes what whole blocks and whole packs overshoot by.
template <class Word>
struct alignas(64) WordBuffer {
  Word word[kTile + 8 * kLanes<PhiloxLanes> + 8];
};

// Words [first, first + count) of one stream, for count <= kTile. Returns where they start.
template <class Source>
const typename Source::Word* stream_words(const Key& key, int level, uint64_t first, int64_t count,
                                          WordBuffer<typename Source::Word>& buffer) {
  constexpr uint32_t kStep = Source::kCountersPerBlock;
  // Philox alone fits in the registers if each of them goes through a round by itself.
  using W = std::conditional_t<kStep == 1, Lanes<uint32_t, 1>, PhiloxLanes>;
  constexpr int kWays = kLanes<PhiloxLanes> / kLanes<W>;
  const RoundKeys<W> keys(low_half(key.philox_key), high_half(key.philox_key));
  const int64_t skipped = first % Source::kPerBlock;
  const int64_t blocks = ceil_div(skipped + count, Source::kPerBlock);
  for (int64_t done = 0; done < blocks;) {
    const auto start = block_counter<Source>(key, level, first / Source::kPerBlock + done);
    // Until the lowest word wraps, the others are constant and part of Philox leaves the loop.
    const int64_t end = min(blocks, done + int64_t{~start.word[0] / kStep} + 1);
    W lowest = lane_numbers<W>() * kStep + start.word[0];
    for (; done < end; done += kWays * kLanes<W>) {
      Block<W> made[kWays];
      for (Block<W>& counter : made) {
        counter = {{lowest, start.word[1], start.word[2], start.word[3]}};
        lowest = lowest + kLanes<W> * kStep;
      }
      Source::make_blocks(made, keys);
      TORCHRAND_UNROLL
      for (int way = 0; way < kWays; ++way) {
        store_words(buffer.word + (done + way * kLanes<W>)*Source::kPerBlock, made[way].word);
      }
    }
    done = end;
  }
  return buffer.word + skipped;
}

// The words of output elements [first, first + count) that span many runs. The lanes then hold
// blocks of different streams.
template <class Source>
const typename Source::Word* mixed_words(const Streams& streams, int level, int64_t first,
                                         int64_t count, WordBuffer<typename Source::Word>& buffer) {
  using W = PhiloxLanes;
  using Word = typename Source::Word;
  constexpr int kPerBlock = Source::kPerBlock;
  constexpr int64_t kCapacity = kTile + kLanes<W>;  // a block for each element at the most

  const int64_t first_run = first / streams.run_length;
  const int64_t runs = (first + count - 1) / streams.run_length - first_run + 1;
  struct Tables {
    alignas(64) uint32_t input[6][kCapacity];  // the counter's four words and the key's two
    alignas(64) Word made[(kCapacity + 1) * kPerBlock];
    int64_t key_index[kTile], stream_index[kTile];
    int32_t run_start[kTile];
  };
  const Scratch<Tables> tables;
  auto& input = tables->input;
  Word* const made = tables->made;
  int64_t *const key_index = tables->key_index, *const stream_index = tables->stream_index;
  int32_t* const run_start = tables->run_start;

  for_each_offset(streams.key_walk, first_run, runs,
                  [&](int64_t i, int64_t at) { key_index[i] = at; });
  for_each_offset(streams.index_walk, first_run, runs,
                  [&](int64_t i, int64_t at) { stream_index[i] = streams.first_index + at; });

  int64_t blocks = 0, skipped = first - first_run * streams.run_length, remaining = count;
  for (int64_t run = 0; run < runs; ++run, skipped = 0) {
    const Key key = key_at(streams.keys, key_index[run]);
    const uint64_t index = stream_index[run] + skipped;
    const int64_t length = min(streams.run_length - skipped, remaining);
    remaining -= length;
    run_start[run] = blocks * kPerBlock + index % kPerBlock;
    for (uint64_t block = index / kPerBlock; block <= (index + length - 1) / kPerBlock; ++block) {
      const auto counter = block_counter<Source>(key, level, block);
      for (int row = 0; row < 4; ++row) input[row][blocks] = counter.word[row];
      input[4][blocks] = low_half(key.philox_key);
      input[5][blocks++] = high_half(key.philox_key);
    }
  }
  for (auto& row : input) store(row + blocks, W(0));

  for (int64_t i = 0; i < blocks; i += kLanes<W>) {
    const auto row = [&](int r) { return load<W>(input[r] + i); };
    Block<W> counters[] = {{{row(0), row(1), row(2), row(3)}}};
    Source::make_blocks(counters, RoundKeys<W>(row(4), row(5)));
    store_words(made + i * kPerBlock, counters[0].word);
  }

  // Whole blocks are copied; the next run overwrites the excess.
  int64_t at = 0, end = (first_run + 1) * streams.run_length - first;
  for (int64_t run = 0; run < runs; ++run, at = end, end += streams.run_length) {
    for (int64_t i = at; i < min(end, count); i += kPerBlock) {
      memcpy(buffer.word + i, made + run_start[run] + (i - at), kPerBlock * sizeof(Word));
    }
  }
  return buffer.word;
}

// How many of the elements [first, end) to take as one tile. Runs are kept apart unless they are so
// short that it is better to have many of them in the lanes.
TORCHRAND_INLINE int64_t tile_length(const Streams& streams, int64_t first, int64_t end) {
  constexpr int64_t kLongRun = 96;
  const int64_t count = min(kTile, end - first), run = streams.run_length;
  return run < kLongRun ? count : min(count, run - first % run);
}

// The words of up to kTile output elements. Levels after the first are made when first asked for.
template <class Source>
class TileWords {
 public:
  using Word = typename Source::Word;

  TileWords(const Streams& streams, int64_t first, int64_t count)
      : streams_(streams), first_(first), count_(count) {
    if constexpr (Source::kLevels > 0) words_[0] = make(0);
  }

  TORCHRAND_INLINE const Word* operator[](int level) {
    if (level > 0 && !words_[level]) words_[level] = make(level);
    return words_[level];
  }

 private:
  static constexpr int kKept = Source::kLevels > 0 ? Source::kLevels : 1;

  const Word* make(int level) {
    const Place place = place_of(streams_, first_);
    auto& buffer = (*buffers_)[level];
    if (count_ > place.run_left)
      return mixed_words<Source>(streams_, level, first_, count_, buffer);
    return stream_words<Source>(place.key, level, place.index, count_, buffer);
  }

  const Streams& streams_;
  const int64_t first_, count_;
  const Word* words_[kKept] = {};
  const Scratch<WordBuffer<Word>[kKept]> buffers_;
};

}  // namespace torchrand::TORCHRAND_TARGET
