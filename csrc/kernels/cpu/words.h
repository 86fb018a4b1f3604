// How the CPU loops get their random words: a tile at a time.
#pragma once

#include "cpu/streams.h"

namespace torchrand::TORCHRAND_TARGET {

// All sources of plain Philox words share one copy of the code, which takes the tag as its level.
template <class Word>
using Untagged = PhiloxWords<Word, 0>;

extern template const uint16_t* tile_words<Untagged<uint16_t>>(const Streams&, uint64_t, int64_t,
                                                               int64_t, WordBuffer<uint16_t>&);
extern template const uint32_t* tile_words<Untagged<uint32_t>>(const Streams&, uint64_t, int64_t,
                                                               int64_t, WordBuffer<uint32_t>&);
extern template const uint64_t* tile_words<Untagged<uint64_t>>(const Streams&, uint64_t, int64_t,
                                                               int64_t, WordBuffer<uint64_t>&);
extern template const uint32_t* stream_words<Untagged<uint32_t>>(const Key&, uint64_t, uint64_t,
                                                                 int64_t, WordBuffer<uint32_t>&);
extern template const uint64_t* stream_words<Untagged<uint64_t>>(const Key&, uint64_t, uint64_t,
                                                                 int64_t, WordBuffer<uint64_t>&);

// How many of the elements [first, end) to take as one tile. Runs are kept apart unless they are so
// short that it is better to have many of them in the lanes.
TORCHRAND_INLINE int64_t tile_length(const Streams& streams, int64_t first, int64_t end) {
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
    using Maker = std::conditional_t<Source::kCountersPerBlock == 1, Untagged<Word>, Source>;
    return tile_words<Maker>(streams_, Source::kTag - Maker::kTag + level, first_, count_,
                             (*buffers_)[level]);
  }

  const Streams& streams_;
  const int64_t first_, count_;
  const Word* words_[kKept] = {};
  const Scratch<WordBuffer<Word>[kKept]> buffers_;
};

}  // namespace torchrand::TORCHRAND_TARGET
