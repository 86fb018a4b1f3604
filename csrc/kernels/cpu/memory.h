// Moving lanes to and from memory.
#pragma once

#include "core/formats.h"

namespace torchrand::TORCHRAND_TARGET {

// As many lanes of T as fill that many registers.
#ifdef TORCHRAND_SIMD_HEADER
template <class T, int kRegisters>
using Lanes = Pack<T, kRegisters * native::kBytes / sizeof(T)>;
#else
template <class T, int kRegisters>
using Lanes = T;
#endif

template <class V>
inline constexpr int kLanes = V::kCount;
template <Number T>
inline constexpr int kLanes<T> = 1;

template <Number V>
TORCHRAND_INLINE V load(const void* from) {
  V x;
  memcpy(&x, from, sizeof x);
  return x;
}

template <class Out, Number T>
TORCHRAND_INLINE void store(Out* to, T x) {
  *to = encode<Out>(x);
}

// Writes each lane's four words together.
TORCHRAND_INLINE void store_words(void* to, const uint32_t (&word)[4]) {
  memcpy(to, word, sizeof word);
}

#ifdef TORCHRAND_SIMD_HEADER
using native::widen;

template <class V>
  requires(!Number<V>)
TORCHRAND_INLINE V load(const void* from) {
  V x;
  TORCHRAND_FOR_PARTS (x) {
    memcpy(&x.part[i], static_cast<const char*>(from) + i * native::kBytes, native::kBytes);
  }
  return x;
}

template <class Out, class T, int N>
TORCHRAND_INLINE void store(Out* to, Pack<T, N> x) {
  constexpr int kPerPart = native::kBytes / sizeof(T);
  if constexpr (std::is_same_v<Out, T>) {
    TORCHRAND_FOR_PARTS (x) memcpy(to + i * kPerPart, &x.part[i], native::kBytes);
  } else if constexpr (std::is_same_v<Out, Half>) {
    TORCHRAND_FOR_PARTS (x) native::store_half(to + i * kPerPart, x.part[i]);
  } else if constexpr (std::is_same_v<Out, BFloat16>) {
    store(&to->bits, bfloat16_bits(x));
  } else {
    TORCHRAND_FOR_PARTS (x) native::store_low(to + i * kPerPart, x.part[i]);
  }
}

template <int N>
TORCHRAND_INLINE void store_words(void* to, const Pack<uint32_t, N> (&word)[4]) {
  const auto first = word[0];
  TORCHRAND_FOR_PARTS (first) {
    native::store_interleaved(static_cast<char*>(to) + 4 * i * native::kBytes, first.part[i],
                              word[1].part[i], word[2].part[i], word[3].part[i]);
  }
}
#endif

// Words for the lanes of V. Short ones are widened.
template <class V, class Word>
TORCHRAND_INLINE auto load_words(const Word* from) {
  using W = Like<UnsignedFor<Element<V>>, V>;
  if constexpr (sizeof(Word) == sizeof(Element<V>)) {
    return load<W>(from);
  } else if constexpr (Number<V>) {
    return W{*from};
  } else {
    W words;
    for (int i = 0; i < W::kParts; ++i) widen(from + i * kLanes<W> / W::kParts, words.part[i]);
    return words;
  }
}

// Stores no more lanes than there is room for.
template <class Out, class V>
TORCHRAND_INLINE void store_some(Out* to, V x, int64_t room) {
  if (room >= kLanes<V>) [[likely]]
    return store(to, x);
  Out all[kLanes<V>];
  store(all, x);
  memcpy(to, all, room * sizeof(Out));
}

// Combines all lanes into one, in any order.
template <class V, class Combine>
TORCHRAND_INLINE Element<V> fold(V x, Combine combine) {
  Element<V> lanes[kLanes<V>];
  store(lanes, x);
  TORCHRAND_UNROLL
  for (int half = kLanes<V> / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) lanes[i] = combine(lanes[i], lanes[i + half]);
  }
  return lanes[0];
}

// 0, 1, 2, ...
template <class V>
TORCHRAND_INLINE V lane_numbers() {
  Element<V> numbers[kLanes<V>];
  for (int i = 0; i < kLanes<V>; ++i) numbers[i] = i;
  return load<V>(numbers);
}

}  // namespace torchrand::TORCHRAND_TARGET
