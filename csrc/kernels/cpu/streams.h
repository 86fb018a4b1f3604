// Random words in bulk, a Philox block in each lane.
#pragma once

#include "core/philox.h"
#include "cpu/memory.h"
#include "cpu/scratch.h"
#include "cpu/spread.h"
#include "cpu/values.h"

namespace torchrand::TORCHRAND_TARGET {

using PhiloxLanes = Lanes<uint32_t, 3>;

// Runs shorter than this go many at a time.
inline constexpr int64_t kLongRun = 96;

// A tile of words. The spare room takes what whole runs, blocks and packs overshoot by.
template <class Word>
struct alignas(64) WordBuffer {
  Word word[kTile + 8 * kLanes<PhiloxLanes> + 2 * kLongRun + 8];
};

// Philox alone fits in the registers if each of them goes through a round by itself.
#if TORCHRAND_VECTOR_BYTES == 64
using PhiloxRegister = SpreadWords;
#else
using PhiloxRegister = Lanes<uint32_t, 1>;
#endif

// Words [first, first + count) of one stream, for count <= kTile. Returns where they start.
template <class Source>
const typename Source::Word* stream_words(const Key& key, uint64_t level, uint64_t first,
                                          int64_t count,
                                          WordBuffer<typename Source::Word>& buffer) {
  constexpr uint32_t kStep = Source::kCountersPerBlock;
  using W = std::conditional_t<kStep == 1, PhiloxRegister, PhiloxLanes>;
  constexpr int kWays = kLanes<PhiloxLanes> / kLanes<W>;
  const auto keys = round_keys(key.philox_key);
  const int64_t skipped = first % Source::kPerBlock;
  const int64_t blocks = ceil_div(skipped + count, Source::kPerBlock);
  if (blocks <= 2) {  // too few to pay for the lanes
    for (int64_t i = 0; i < blocks; ++i) {
      read_block<Source>(key, keys, level, first / Source::kPerBlock + i,
                         buffer.word + i * Source::kPerBlock);
    }
    return buffer.word + skipped;
  }
  for (int64_t done = 0; done < blocks;) {
    const auto start = block_counter<Source>(key, level, first / Source::kPerBlock + done);
    // Until the lowest word wraps, the others are constant and part of Philox leaves the loop.
    const int64_t end = min(blocks, done + int64_t{~start.word[0] / kStep} + 1);
    W lowest = lane_numbers<W>() * kStep + start.word[0];
    const auto make = [&]<int kCount>(Block<W>(&made)[kCount]) TORCHRAND_LAMBDA {
      TORCHRAND_UNROLL
      for (Block<W>& counter : made) {
        counter = {{lowest, start.word[1], start.word[2], start.word[3]}};
        lowest = lowest + kLanes<W> * kStep;
      }
      Source::make_blocks(made, keys);
      TORCHRAND_UNROLL
      for (int way = 0; way < kCount; ++way, done += kLanes<W>)
        store_words(buffer.word + done * Source::kPerBlock, made[way].word);
    };
    for (Block<W> made[kWays]; done + (kWays > 1) * kLanes<W> < end;) make(made);
    if (Block<W> made[1]; kWays > 1 && done < end) make(made);
    done = end;
  }
  return buffer.word + skipped;
}

// The streams of keys first, first + 1, ..., one in each lane. Lanes past `count` repeat the last.
struct StreamStarts {
  Block<PhiloxLanes> counter;
  LaneKeys<PhiloxLanes> key;

  StreamStarts(const Keys& keys, int64_t first, int64_t count);
};

// The words of output elements [first, first + count) where each short run starts a stream, under
// the next key. That is a step for each sample. The lanes hold runs.
template <class Source>
const typename Source::Word* short_run_words(const Streams& streams, uint64_t level, int64_t first,
                                             int64_t count,
                                             WordBuffer<typename Source::Word>& buffer) {
  using W = PhiloxLanes;
  using Word = typename Source::Word;
  constexpr int kPerBlock = Source::kPerBlock;
  const int64_t length = streams.run_length, blocks = ceil_div(length, kPerBlock);
  const int64_t first_run = first / length, runs = (first + count - 1) / length - first_run + 1;
  const Scratch<Word[kLongRun / kPerBlock][kLanes<W>][kPerBlock]> made;
  const uint64_t tag = Source::kTag + level;
  for (int64_t done = 0; done < runs; done += kLanes<W>) {
    const int64_t some = min(int64_t{kLanes<W>}, runs - done);
    StreamStarts keys(streams.keys, first_run + done, some);
    W(&counter)[4] = keys.counter.word;
    counter[2] = counter[2] ^ low_half(tag), counter[3] = counter[3] ^ high_half(tag);
    Word* to = buffer.word + done * length;
    const bool is_one_word = length == 1 && sizeof(Word) == 4;
    for (int64_t block = 0; block < blocks; ++block) {
      Block<W> bits[] = {keys.counter};
      Source::make_blocks(bits, keys.key);
      if (is_one_word) {
        store(reinterpret_cast<uint32_t*>(to), bits[0].word[0]);
      } else {
        store_words((*made)[block], bits[0].word);
      }
      counter[0] = counter[0] + Source::kCountersPerBlock;
      counter[1] = counter[1] + select(counter[0] < Source::kCountersPerBlock, 1u, 0u);
    }
    // Whole blocks are copied; the next run overwrites the excess.
    for (int64_t lane = 0; lane < some && !is_one_word; ++lane, to += length) {
      memcpy(to, (*made)[0][lane], 16);
      for (int64_t block = 1; block < blocks; ++block)
        memcpy(to + block * kPerBlock, (*made)[block][lane], 16);
    }
  }
  return buffer.word + (first - first_run * length);
}

// Likewise for any other elements that span several runs. The lanes hold blocks of different
// streams.
template <class Source>
const typename Source::Word* mixed_words(const Streams& streams, uint64_t level, int64_t first,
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
    Source::make_blocks(counters, LaneKeys<W>{row(4), row(5)});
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

template <class Source>
const typename Source::Word* tile_words(const Streams& streams, uint64_t level, int64_t first,
                                        int64_t count, WordBuffer<typename Source::Word>& buffer) {
  const Place place = place_of(streams, first);
  if (count <= place.run_left)
    return stream_words<Source>(place.key, level, place.index, count, buffer);
  // With a key for each run, no run can continue the stream of another.
  if (streams.run_length < kLongRun && streams.first_index == 0 &&
      is_contiguous(streams.key_walk)) {
    return short_run_words<Source>(streams, level, first, count, buffer);
  }
  return mixed_words<Source>(streams, level, first, count, buffer);
}

}  // namespace torchrand::TORCHRAND_TARGET
