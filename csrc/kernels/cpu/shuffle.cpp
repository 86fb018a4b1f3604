// The CPU kernels that permute. The build compiles this file for each CPU target.
#include "cpu/cipher.h"
#include "cpu/rows.h"
#include "cpu/transpose.h"
#include "cpu/words.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

template <class Item, class ItemAt>
TORCHRAND_INLINE void place_by_swaps(Item* places, int64_t stride, int64_t length,
                                     const uint64_t* words, ItemAt item_at) {
  places[0] = item_at(0);
  for (int64_t k = 0; k * kSwapsPerWord + 1 < length; ++k) {
    choose_places(words[k], k, length, [&](int64_t i, int64_t place) TORCHRAND_LAMBDA {
      swap_in(places, stride, i, place, item_at(i));
    });
  }
}

TORCHRAND_INLINE Feistel cipher_of(const Permutations& all, int64_t row) {
  const Place place = place_of(all.streams, row);
  Feistel cipher(all.length);
  cipher.set_key(place.key, place.index);
  return cipher;
}

template <class Index>
void write_orders(const OrderJob& job) {
  const Permutations& all = job.permutations;
  for_each_piece(all.rows, job.count, kGrain, [&](int64_t row, int64_t first, int64_t count) {
    Index* const output = static_cast<Index*>(job.output) + row * job.count + first;
    const int64_t start = job.start + first * job.stride;
    if (all.length <= kLongestSwapped) {
      const Place place = place_of(all.streams, row);
      const int64_t word_count = swap_word_count(all.length);
      const Scratch<WordBuffer<uint64_t>> buffer;
      const auto* words = stream_words<Untagged<uint64_t>>(
          place.key, PermutationWords::kTag, place.index * word_count, word_count, *buffer);
      uint8_t order[kLongestSwapped];
      place_by_swaps(order, 1, all.length, words,
                     [](int64_t i) { return static_cast<uint8_t>(i); });
      for (int64_t i = 0; i < count; ++i) output[i] = order[start + i * job.stride];
      return;
    }
    const Feistel cipher = cipher_of(all, row);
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
}

// Where the slices of rows first_row, first_row + 1, ... lie.
template <class Unit>
struct Slices {
  const Unit* input;
  Unit* output;
  int64_t first_row, inner;
};

template <class Unit>
TORCHRAND_OUT_OF_LINE void shuffle_short(const Permutations& all, const Slices<Unit> slices,
                                         int64_t row, int64_t end) {
  const int64_t length = all.length, inner = slices.inner;
  const int64_t word_count = swap_word_count(length),
                per_tile = kTile / max(word_count, int64_t{1});
  const Scratch<WordBuffer<uint64_t>> buffer;
  while (row < end) {
    const Place place = place_of(all.streams, row);
    const int64_t rows = min(min(per_tile, place.run_left), end - row);
    const uint64_t* words = stream_words<Untagged<uint64_t>>(
        place.key, PermutationWords::kTag, place.index * word_count, rows * word_count, *buffer);
    for (int64_t i = 0; i < rows; ++i, ++row, words += word_count) {
      const int64_t start = slice_start(row - slices.first_row, length, inner);
      place_by_swaps(slices.output + start, inner, length, words,
                     [=](int64_t k) { return slices.input[start + k * inner]; });
    }
  }
}

template <class Unit, class Index>
TORCHRAND_OUT_OF_LINE void shuffle_long(const Permutations& all, const Slices<Unit>& slices,
                                        int64_t row, int64_t first, int64_t count) {
  const int64_t length = all.length, inner = slices.inner;
  const bool beyond_cache = length * inner * sizeof(Unit) > (512 << 10);
  const Feistel cipher = cipher_of(all, row);
  const int64_t start = slice_start(row - slices.first_row, length, inner);
  const Unit* const input = slices.input + start;
  Unit* output = slices.output + start + first * inner;
  const Scratch<Index[kBatch]> scratch;
  Index* const order = *scratch;
  // One pack's data is on its way from memory while the next pack is enciphered.
  const auto prefetch = [&](int64_t at, int64_t n) {
    if (!beyond_cache) return;
    for (int64_t i = at; i < at + n; ++i) __builtin_prefetch(input + order[i] * inner, 0, 2);
  };
  for (int64_t done = 0; done < count; done += kBatch, output += kBatch * inner) {
    const int64_t size = min(kBatch, count - done);
    encipher_batch<Index>(cipher, length, first + done, 1, size, order, prefetch);
    if (inner == 1) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < size; ++i) output[i] = input[order[i]];
    } else {
      for (int64_t i = 0; i < size; ++i) output[i * inner] = input[order[i] * inner];
    }
  }
}

// Slices that lie side by side are transposed a group at a time, and shuffled in the cache.
template <class Unit>
void shuffle_columns(const ShuffleJob& job) {
  constexpr int64_t kGroup = 128 / sizeof(Unit);
  const Permutations& all = job.permutations;
  const int64_t length = all.length, inner = job.data.inner;
  for_each_piece(
      job.data.outer, ceil_div(inner, kGroup), ceil_div(kGrain, kGroup * length),
      [&](int64_t plane, int64_t first, int64_t groups) {
        const Buffer before(kGroup * length * sizeof(Unit)), after(kGroup * length * sizeof(Unit));
        for (int64_t column = first * kGroup; column < (first + groups) * kGroup;
             column += kGroup) {
          const int64_t count = min(kGroup, inner - column), row = plane * inner + column;
          const int64_t start = plane * length * inner + column;
          transpose(static_cast<const Unit*>(job.data.input) + start, inner, before.as<Unit>(),
                    length, length, count, sizeof(Unit));
          const Slices<Unit> slices{before.as<Unit>(), after.as<Unit>(), row, 1};
          if (length <= kLongestSwapped) {
            shuffle_short(all, slices, row, row + count);
          } else {
            for (int64_t i = 0; i < count; ++i)
              shuffle_long<Unit, uint32_t>(all, slices, row + i, 0, length);
          }
          transpose(after.as<Unit>(), length, static_cast<Unit*>(job.data.output) + start, inner,
                    count, length, sizeof(Unit));
        }
      });
}

template <class Unit>
void shuffle_slices(const ShuffleJob& job) {
  const Permutations& all = job.permutations;
  const Slices<Unit> slices{static_cast<const Unit*>(job.data.input),
                            static_cast<Unit*>(job.data.output), 0, job.data.inner};
  if (sizeof(Unit) <= 8 && slices.inner * sizeof(Unit) >= 64 && all.length >= 16 &&
      all.length <= 1 << 17) {
    shuffle_columns<Unit>(job);
  } else if (all.length <=
             kLongestSwapped) {  // such rows cannot be cut, so they are dealt out whole
    for_each_piece(1, all.rows, kGrain / all.length, [&](int64_t, int64_t first, int64_t count) {
      shuffle_short(all, slices, first, first + count);
    });
  } else {
    for_each_piece(all.rows, all.length, kGrain, [&](int64_t row, int64_t first, int64_t count) {
      with_cipher_index(all.length, [&]<class Index>(Index) {
        shuffle_long<Unit, Index>(all, slices, row, first, count);
      });
    });
  }
}

template <class Unit, class Index>
void gather_rows(const GatherJob& job) {
  constexpr int64_t kAhead = 16;
  const int64_t length = job.length, inner = job.data.inner, row_bytes = inner * sizeof(Unit);
  const int64_t per_order = job.data.outer / job.order_count;
  const int64_t grain = ceil_div(4 * kGrain, row_bytes);
  for_each_piece(job.data.outer, length, grain, [&](int64_t plane, int64_t first, int64_t count) {
    const Index* order = static_cast<const Index*>(job.orders) + plane / per_order * length + first;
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
}

// TensorFlow's RandomShuffle: item i changes places with item i + word i % (length - i).
template <class Unit>
void swap_like_tensorflow(const Key& key, int64_t length, Unit* all_items) {
  const Scratch<WordBuffer<uint32_t>> buffer;
  uint32_t distance[kTile];
  for (int64_t first = 0; first < length - 1; first += kTile) {
    const int32_t count = min(kTile, length - 1 - first);
    const uint32_t* words = stream_words<Untagged<uint32_t>>(key, 0, first, count, *buffer);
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

void order(const OrderJob& job, Queue) {
  with_index(job.wide, [&]<class Index>(Index) { write_orders<Index>(job); });
}

void shuffle(const ShuffleJob& job, Queue) {
  with_unit<Bytes16>(job.data.unit_bytes, [&]<class Unit>(Unit) { shuffle_slices<Unit>(job); });
}

void gather(const GatherJob& job, Queue) {
  with_unit<Bytes16>(job.data.unit_bytes, [&]<class Unit>(Unit) {
    with_index(job.wide, [&]<class Index>(Index) { gather_rows<Unit, Index>(job); });
  });
}

void tensorflow_swaps(const Key& key, int64_t length, void* items, int unit_bytes) {
  with_unit<Bytes16>(unit_bytes, [&]<class Unit>(Unit) {
    swap_like_tensorflow(key, length, static_cast<Unit*>(items));
  });
}

}  // namespace

ShuffleKernels shuffle_kernels() { return {order, shuffle, gather, tensorflow_swaps}; }

}  // namespace torchrand::TORCHRAND_TARGET
