// Long permutations in bulk, an index in each lane.
#pragma once

#include "cpu/memory.h"
#include "rows/permutation.h"

namespace torchrand::TORCHRAND_TARGET {

inline constexpr int kWays = 12;
inline constexpr int64_t kPack = kWays * kLanes<Lanes<uint32_t, 1>>;
inline constexpr int64_t kBatch = 1152;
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

}  // namespace torchrand::TORCHRAND_TARGET
