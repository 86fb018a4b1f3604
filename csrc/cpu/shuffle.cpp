// The CPU kernels that permute. The build compiles this file for each CPU target.
#include "core/kernels.h"
#include "core/permutation.h"
#include "cpu/threads.h"
#include "cpu/words.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

using CipherLanes = Lanes<uint32_t, 4>;

// Indices are made, and their data prefetched, this many ahead of their use.
constexpr int64_t kBatch = 256;

// Entries start, start + stride, ... of a long permutation, for count <= kBatch.
void encipher_batch(const Feistel& cipher, int64_t length, int64_t start, int64_t stride,
                    int64_t count, int64_t* order) {
  using W = CipherLanes;
  alignas(64) uint32_t high[kBatch + kLanes<W>], low[kBatch + kLanes<W>];
  const int low_bits = cipher.low_bits;
  const uint32_t low_mask = cipher.low_mask();
  const auto split = [&](int64_t i, uint64_t index) {
    high[i] = static_cast<uint32_t>(index >> low_bits);
    low[i] = low_half(index) & low_mask;
  };
  const auto join = [&](int64_t i) { return int64_t(uint64_t{high[i]} << low_bits | low[i]); };
  // Only the last value of `high` can lie past the length.
  const uint32_t last_high = cipher.high_size - 1, last_low = low_half(length - 1) & low_mask;
  const auto encipher_all = [&](int64_t lanes) {
    store(high + lanes, W(high[0]));
    store(low + lanes, W(low[0]));
    Mask<W> outside = false;
    for (int64_t i = 0; i < lanes; i += kLanes<W>) {
      W left = load<W>(high + i), right = load<W>(low + i);
      cipher.encipher(left, right);
      store(high + i, left);
      store(low + i, right);
      outside = outside || (left == last_high && right > last_low);
    }
    return any(outside);
  };

  uint64_t next = start;
  for (int64_t i = 0; i < count; ++i, next += stride) split(i, next);
  const bool some_outside = encipher_all(count);
  for (int64_t i = 0; i < count; ++i) order[i] = join(i);
  if (!some_outside) return;

  int32_t walking[kBatch];
  int64_t walkers = 0;
  for (int64_t i = 0; i < count; ++i) {
    walking[walkers] = i;
    walkers += order[i] >= length;
  }
  while (walkers > 0) {
    for (int64_t i = 0; i < walkers; ++i) split(i, order[walking[i]]);
    encipher_all(walkers);
    int64_t still_walking = 0;
    for (int64_t i = 0; i < walkers; ++i) {
      order[walking[i]] = join(i);
      walking[still_walking] = walking[i];
      still_walking += join(i) >= length;
    }
    walkers = still_walking;
  }
}

// Splits [begin, end) of a row-major [*, row_length] array into visit(row, column, count).
template <class Visit>
TORCHRAND_INLINE void for_each_piece(int64_t begin, int64_t end, int64_t row_length, Visit visit) {
  int64_t row = begin / row_length, column = begin % row_length;
  for (int64_t count; begin < end; begin += count, ++row, column = 0) {
    count = min(row_length - column, end - begin);
    visit(row, column, count);
  }
}

template <class Index>
void write_orders(const OrderJob& job) {
  const Permutations& all = job.permutations;
  parallel_for(all.key_count * job.count, kGrain, [&](int64_t begin, int64_t end) {
    for_each_piece(begin, end, job.count, [&](int64_t row, int64_t first, int64_t count) {
      const Key key = key_at(all.keys, row);
      Index* const output = static_cast<Index*>(job.output) + row * job.count + first;
      const int64_t start = job.start + first * job.stride;
      int64_t order[kBatch];
      if (all.length <= kLongestSwapped) {
        WordBuffer<uint64_t> buffer;
        const auto* words =
            stream_words<PermutationWords>(key, 0, 0, swap_word_count(all.length), buffer);
        place_by_swaps(
            order, 1, all.length, [&](int64_t k) { return words[k]; }, [](int64_t i) { return i; });
        for (int64_t i = 0; i < count; ++i) output[i] = order[start + i * job.stride];
        return;
      }
      Feistel cipher(all.length);
      cipher.set_key(key, 0);
      for (int64_t done = 0; done < count; done += kBatch) {
        const int64_t size = min(kBatch, count - done);
        encipher_batch(cipher, all.length, start + done * job.stride, job.stride, size, order);
        for (int64_t i = 0; i < size; ++i) output[done + i] = order[i];
      }
    });
  });
}

template <class Unit>
void shuffle_short(const ShuffleJob& job) {
  const Permutations& all = job.permutations;
  const int64_t length = all.length, inner = job.data.inner;
  const int64_t word_count = swap_word_count(length),
                per_tile = kTile / max(word_count, int64_t{1});
  const auto input = static_cast<const Unit*>(job.data.input);
  const auto output = static_cast<Unit*>(job.data.output);
  parallel_for(all.key_count * all.per_key, kGrain / length, [&](int64_t begin, int64_t end) {
    WordBuffer<uint64_t> buffer;
    for_each_piece(begin, end, all.per_key, [&](int64_t row, int64_t first, int64_t count) {
      const Key key = key_at(all.keys, row);
      for (int64_t tile = first; tile < first + count; tile += per_tile) {
        const int64_t slices = min(per_tile, first + count - tile);
        const uint64_t* words =
            stream_words<PermutationWords>(key, 0, tile * word_count, slices * word_count, buffer);
        for (int64_t i = 0; i < slices; ++i, words += word_count) {
          const int64_t start = slice_start(row * all.per_key + tile + i, length, inner);
          place_by_swaps(
              output + start, inner, length, [=](int64_t k) { return words[k]; },
              [=](int64_t k) { return input[start + k * inner]; });
        }
      }
    });
  });
}

template <class Unit>
void shuffle_long(const ShuffleJob& job) {
  const Permutations& all = job.permutations;
  const int64_t length = all.length, inner = job.data.inner;
  const bool beyond_cache = length * inner * sizeof(Unit) > (256 << 10);
  parallel_for(all.key_count * all.per_key * length, kGrain, [&](int64_t begin, int64_t end) {
    Feistel cipher(length);
    for_each_piece(begin, end, length, [&](int64_t slice, int64_t first, int64_t count) {
      cipher.set_key(key_at(all.keys, slice / all.per_key), slice % all.per_key);
      const int64_t start = slice_start(slice, length, inner);
      const Unit* const input = static_cast<const Unit*>(job.data.input) + start;
      Unit* output = static_cast<Unit*>(job.data.output) + start + first * inner;
      // One batch's data is on its way from memory while the next batch is enciphered.
      int64_t orders[2][kBatch], waiting = 0;
      for (int64_t done = 0, turn = 0; done < count || waiting > 0; turn ^= 1) {
        const int64_t size = min(kBatch, count - done);
        int64_t *const fresh = orders[turn], *const ready = orders[turn ^ 1];
        if (size > 0) encipher_batch(cipher, length, first + done, 1, size, fresh);
        for (int64_t i = 0; i < waiting; ++i) output[i * inner] = input[ready[i] * inner];
        if (beyond_cache) {
          for (int64_t i = 0; i < size; ++i) __builtin_prefetch(input + fresh[i] * inner);
        }
        output += waiting * inner;
        waiting = size;
        done += size;
      }
    });
  });
}

template <class Unit, class Index>
void gather_rows(const GatherJob& job) {
  constexpr int64_t kAhead = 16;
  const int64_t length = job.length, inner = job.data.inner, row_bytes = inner * sizeof(Unit);
  const int64_t rows = job.key_count * job.data.outer * length;
  parallel_for(rows, ceil_div(4 * kGrain, row_bytes), [&](int64_t begin, int64_t end) {
    for_each_piece(begin, end, length, [&](int64_t plane, int64_t first, int64_t count) {
      const Index* order =
          static_cast<const Index*>(job.orders) + plane / job.data.outer * length + first;
      const Unit* input = static_cast<const Unit*>(job.data.input) + plane * length * inner;
      Unit* output = static_cast<Unit*>(job.data.output) + (plane * length + first) * inner;
      if (inner == 1) {
        for (int64_t i = 0; i < count; ++i) output[i] = input[order[i]];
        return;
      }
      for (int64_t i = 0; i < count; ++i, output += inner) {
        const Unit* coming = input + order[min(i + kAhead, count - 1)] * inner;
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + min(inner - 1, int64_t{64 / sizeof(Unit)}));
        const Unit* row = input + order[i] * inner;
        if (inner <= 4) {  // too short to pay for a call
          for (int k = 0; k < 4; ++k)
            output[min(int64_t{k}, inner - 1)] = row[min(int64_t{k}, inner - 1)];
        } else {
          memcpy(output, row, row_bytes);
        }
      }
    });
  });
}

// TensorFlow's RandomShuffle: item i changes places with item i + word i % (length - i).
template <class Index>
void write_tensorflow_order(const Key& key, int64_t length, Index* order) {
  for (int64_t i = 0; i < length; ++i) order[i] = i;
  WordBuffer<uint32_t> buffer;
  uint32_t distance[kTile];
  for (int64_t first = 0; first < length - 1; first += kTile) {
    const int32_t count = min(kTile, length - 1 - first);
    const uint32_t* words = stream_words<PhiloxWords<uint32_t, 0>>(key, 0, first, count, buffer);
    // Doubles hold all of this exactly, and unlike integers they divide in vectors.
    const double remaining = length - first;
    for (int32_t i = 0; i < count; ++i) {
      const double word = double(int32_t(words[i] ^ 0x80000000u)) + 0x1p31, left = remaining - i;
      const double nearest_quotient = (word / left + 0x1p52) - 0x1p52;
      const double remainder = word - nearest_quotient * left;
      distance[i] = low_half(bits_of(remainder + (remainder < 0 ? left : 0.0) + 0x1p52));
    }
    constexpr int32_t kAhead = 32;
    Index* const items = order + first;
    for (int32_t i = 0; i < count; ++i) {
      const int32_t coming = min(i + kAhead, count - 1);
      __builtin_prefetch(items + coming + distance[coming], 1);
      const Index item = items[i];
      items[i] = items[i + int64_t{distance[i]}];
      items[i + int64_t{distance[i]}] = item;
    }
  }
}

void order(const OrderJob& job, Stream) {
  with_index(job.wide, [&]<class Index>(Index) { write_orders<Index>(job); });
}

void shuffle(const ShuffleJob& job, Stream) {
  with_unit(job.data.unit_bytes, [&]<class Unit>(Unit) {
    job.permutations.length <= kLongestSwapped ? shuffle_short<Unit>(job) : shuffle_long<Unit>(job);
  });
}

void gather(const GatherJob& job, Stream) {
  with_unit(job.data.unit_bytes, [&]<class Unit>(Unit) {
    with_index(job.wide, [&]<class Index>(Index) { gather_rows<Unit, Index>(job); });
  });
}

void tensorflow_order(const OrderJob& job) {
  const Permutations& all = job.permutations;
  with_index(job.wide, [&]<class Index>(Index) {
    for (int64_t row = 0; row < all.key_count; ++row) {
      write_tensorflow_order(key_at(all.keys, row), all.length,
                             static_cast<Index*>(job.output) + row * all.length);
    }
  });
}

}  // namespace

ShuffleKernels shuffle_kernels() { return {order, shuffle, gather, tensorflow_order}; }

}  // namespace torchrand::TORCHRAND_TARGET
