// The CPU kernels that permute. The build compiles this file for each CPU target.
#include "core/kernels.h"
#include "core/permutation.h"
#include "cpu/threads.h"
#include "cpu/words.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

constexpr int kWays = 12;
constexpr int64_t kPack = kWays * kLanes<Lanes<uint32_t, 1>>;
constexpr int64_t kBatch = 1152;
static_assert(kBatch % kPack == 0);

// Takes that many registers of indices one step. Returns whether any now lies past the length.
template <int kRegisters, class Index>
TORCHRAND_INLINE bool encipher_pack(const Feistel& cipher, int64_t length, Index* indices) {
  using V = Like<Index, Lanes<uint32_t, 1>>;
  V index[kRegisters], greatest = Index{0};
  TORCHRAND_UNROLL
  for (int i = 0; i < kRegisters; ++i) index[i] = load<V>(indices + i * kLanes<V>);
  cipher.step(index);
  TORCHRAND_UNROLL
  for (int i = 0; i < kRegisters; ++i) {
    store(indices + i * kLanes<V>, index[i]);
    greatest = max(greatest, index[i]);
  }
  return any(greatest >= static_cast<Index>(length));
}

// Entries start, start + stride, ... of a long permutation, for count <= kBatch. Calls
// after_pack(i, n) as soon as entries [i, i + n) are known, but for the few that have to walk on.
template <class Index, class AfterPack>
TORCHRAND_INLINE void encipher_batch(const Feistel& cipher, int64_t length, Index start,
                                     Index stride, int64_t count, Index* order,
                                     AfterPack after_pack) {
  int32_t walking[kBatch + 1];
  int64_t walkers = 0;
  for (int64_t first = 0; first < count; first += kPack) {
    const int64_t size = min(kPack, count - first);
    for (uint32_t i = 0; i < kPack; ++i) order[first + i] = start + (Index(first) + i) * stride;
    if (encipher_pack<kWays>(cipher, length, order + first)) {
      for (int64_t i = first; i < first + size; ++i) {
        walking[walkers] = i;
        walkers += order[i] >= static_cast<Index>(length);
      }
    }
    after_pack(first, size);
  }
  constexpr int64_t kFew = 2 * kPack / kWays;
  while (walkers > 0) {
    const int64_t size = min(walkers, kFew), first = walkers - size;
    Index indices[kFew] = {};
    for (int64_t i = 0; i < size; ++i) indices[i] = order[walking[first + i]];
    encipher_pack<2>(cipher, length, indices);
    walkers = first;
    for (int64_t i = 0; i < size; ++i) {
      const int32_t place = walking[first + i];
      order[place] = indices[i];
      walking[walkers] = place;
      walkers += indices[i] >= static_cast<Index>(length);
    }
  }
}

// Calls visit(Index{}) with the narrowest type that holds the cipher's whole domain.
template <class Visit>
void with_cipher_index(int64_t length, Visit visit) {
  length <= INT32_MAX ? visit(uint32_t{}) : visit(uint64_t{});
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
      if (all.length <= kLongestSwapped) {
        const Scratch<WordBuffer<uint64_t>> buffer;
        const auto* words =
            stream_words<PermutationWords>(key, 0, 0, swap_word_count(all.length), *buffer);
        uint8_t order[kLongestSwapped];
        place_by_swaps(
            order, 1, all.length, [&](int64_t k) { return words[k]; },
            [](int64_t i) { return static_cast<uint8_t>(i); });
        for (int64_t i = 0; i < count; ++i) output[i] = order[start + i * job.stride];
        return;
      }
      Feistel cipher(all.length);
      cipher.set_key(key, 0);
      with_cipher_index(all.length, [&]<class Narrow>(Narrow) {
        const Scratch<Narrow[kBatch]> scratch;
        Narrow* const order = *scratch;
        for (int64_t done = 0; done < count; done += kBatch) {
          const int64_t size = min(kBatch, count - done);
          encipher_batch<Narrow>(cipher, all.length, start + done * job.stride, job.stride, size,
                                 order, [](int64_t, int64_t) {});
          for (int64_t i = 0; i < size; ++i) output[done + i] = order[i];
        }
      });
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
    const Scratch<WordBuffer<uint64_t>> buffer;
    for_each_piece(begin, end, all.per_key, [&](int64_t row, int64_t first, int64_t count) {
      const Key key = key_at(all.keys, row);
      for (int64_t tile = first; tile < first + count; tile += per_tile) {
        const int64_t slices = min(per_tile, first + count - tile);
        const uint64_t* words =
            stream_words<PermutationWords>(key, 0, tile * word_count, slices * word_count, *buffer);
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

template <class Unit, class Index>
void shuffle_long(const ShuffleJob& job) {
  const Permutations& all = job.permutations;
  const int64_t length = all.length, inner = job.data.inner;
  const bool beyond_cache = length * inner * sizeof(Unit) > (512 << 10);
  parallel_for(all.key_count * all.per_key * length, kGrain, [&](int64_t begin, int64_t end) {
    Feistel cipher(length);
    for_each_piece(begin, end, length, [&](int64_t slice, int64_t first, int64_t count) {
      cipher.set_key(key_at(all.keys, slice / all.per_key), slice % all.per_key);
      const int64_t start = slice_start(slice, length, inner);
      const Unit* const input = static_cast<const Unit*>(job.data.input) + start;
      Unit* output = static_cast<Unit*>(job.data.output) + start + first * inner;
      const Scratch<Index[kBatch]> scratch;
      Index* const order = *scratch;
      for (int64_t done = 0; done < count; done += kBatch, output += kBatch * inner) {
        const int64_t size = min(kBatch, count - done);
        // One pack's data is on its way from memory while the next pack is enciphered.
        encipher_batch<Index>(cipher, length, first + done, 1, size, order,
                              [&](int64_t at, int64_t n) {
                                if (!beyond_cache) return;
                                for (int64_t i = at; i < at + n; ++i)
                                  __builtin_prefetch(input + order[i] * inner, 0, 2);
                              });
        if (inner == 1) {
#pragma GCC unroll 8
          for (int64_t i = 0; i < size; ++i) output[i] = input[order[i]];
        } else {
          for (int64_t i = 0; i < size; ++i) output[i * inner] = input[order[i] * inner];
        }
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
template <class Unit>
void swap_like_tensorflow(const Key& key, int64_t length, Unit* all_items) {
  const Scratch<WordBuffer<uint32_t>> buffer;
  uint32_t distance[kTile];
  for (int64_t first = 0; first < length - 1; first += kTile) {
    const int32_t count = min(kTile, length - 1 - first);
    const uint32_t* words = stream_words<PhiloxWords<uint32_t, 0>>(key, 0, first, count, *buffer);
    // Doubles hold all of this exactly, and unlike integers they divide in vectors.
    const double remaining = length - first;
    for (int32_t i = 0; i < count; ++i) {
      const double word = double(int32_t(words[i] ^ 0x80000000u)) + 0x1p31, left = remaining - i;
      const double nearest_quotient = (word / left + 0x1p52) - 0x1p52;
      const double remainder = word - nearest_quotient * left;
      distance[i] = low_half(bits_of(remainder + (remainder < 0 ? left : 0.0) + 0x1p52));
    }
    constexpr int32_t kAhead = 32;
    Unit* const items = all_items + first;
    for (int32_t i = 0; i < count; ++i) {
      const int32_t coming = min(i + kAhead, count - 1);
      __builtin_prefetch(items + coming + distance[coming], 1);
      const Unit item = items[i];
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
    if (job.permutations.length <= kLongestSwapped) return shuffle_short<Unit>(job);
    with_cipher_index(job.permutations.length,
                      [&]<class Index>(Index) { shuffle_long<Unit, Index>(job); });
  });
}

void gather(const GatherJob& job, Stream) {
  with_unit(job.data.unit_bytes, [&]<class Unit>(Unit) {
    with_index(job.wide, [&]<class Index>(Index) { gather_rows<Unit, Index>(job); });
  });
}

void tensorflow_swaps(const Key& key, int64_t length, void* items, int unit_bytes) {
  with_unit(unit_bytes, [&]<class Unit>(Unit) {
    swap_like_tensorflow(key, length, static_cast<Unit*>(items));
  });
}

}  // namespace

ShuffleKernels shuffle_kernels() { return {order, shuffle, gather, tensorflow_swaps}; }

}  // namespace torchrand::TORCHRAND_TARGET
