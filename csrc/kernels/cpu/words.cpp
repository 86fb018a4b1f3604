#include "cpu/words.h"

namespace torchrand::TORCHRAND_TARGET {

template const uint16_t* tile_words<Untagged<uint16_t>>(const Streams&, uint64_t, int64_t, int64_t,
                                                        WordBuffer<uint16_t>&);
template const uint32_t* tile_words<Untagged<uint32_t>>(const Streams&, uint64_t, int64_t, int64_t,
                                                        WordBuffer<uint32_t>&);
template const uint64_t* tile_words<Untagged<uint64_t>>(const Streams&, uint64_t, int64_t, int64_t,
                                                        WordBuffer<uint64_t>&);
template const uint32_t* stream_words<Untagged<uint32_t>>(const Key&, uint64_t, uint64_t, int64_t,
                                                          WordBuffer<uint32_t>&);
template const uint64_t* stream_words<Untagged<uint64_t>>(const Key&, uint64_t, uint64_t, int64_t,
                                                          WordBuffer<uint64_t>&);

StreamStarts::StreamStarts(const Keys& keys, int64_t first, int64_t count) {
  using W = PhiloxLanes;
  W halves[3][2];
  const auto split = [&](int k, uint64_t number, const int64_t* more,
                         int64_t stride) TORCHRAND_LAMBDA {
    if (stride == 0) {
      const uint64_t value = number + (more ? *more : 0);
      halves[k][0] = low_half(value), halves[k][1] = high_half(value);
      return;
    }
    uint64_t values[kLanes<W>];
    if (stride == 1 && count == kLanes<W>) {
      for (int i = 0; i < kLanes<W>; ++i) values[i] = number + more[first + i];
    } else {
      for (int i = 0; i < kLanes<W>; ++i)
        values[i] = number + more[(first + min(int64_t{i}, count - 1)) * stride];
    }
    uint32_t low[kLanes<W>], high[kLanes<W>];
    for (int i = 0; i < kLanes<W>; ++i)
      low[i] = low_half(values[i]), high[i] = high_half(values[i]);
    halves[k][0] = load<W>(low), halves[k][1] = load<W>(high);
  };
  TORCHRAND_UNROLL
  for (int k = 0; k < 3; ++k) {
    const KeyTerm term =
        keys.table ? KeyTerm{0, reinterpret_cast<const int64_t*>(keys.table) + k, kKeyWords}
        : k == 0   ? keys.job->seed
        : k == 1   ? keys.job->seed2
                   : keys.job->step;
    split(k, term.number, term.more, term.stride);
  }
  auto& [first_word, second_word, third_word] = halves;
  counter = {{third_word[0], third_word[1], second_word[0], second_word[1]}};
  key = {first_word[0], first_word[1]};
  if (keys.table) return;
  // As make_key does.
  const Block<W> mixed = philox(counter, key);
  counter = {{0u, 0u, mixed.word[2], mixed.word[3]}};
  key = {mixed.word[0], mixed.word[1]};
}

}  // namespace torchrand::TORCHRAND_TARGET
