#pragma once

#include "core/philox.h"

namespace torchrand::TORCHRAND_TARGET {

// Whether a random fraction of 64 bits lies below p. The fraction comes 16 bits at a time, and a
// later part is read only after a tie.
template <uint64_t kStreamTag>
struct ChanceWords : PhiloxWords<uint16_t, kStreamTag> {
  static constexpr int kLevels = 4;
};

template <class W>
struct Chance {
  W part[4];  // of p; the first is 2^16 if p is 1

  template <class V>
  static TORCHRAND_INLINE Chance of(V p) {
    Chance chance;
    TORCHRAND_UNROLL
    for (W& part : chance.part) {
      const auto whole = convert<int32_t>(p * 0x1p16);
      p = p * 0x1p16 - convert<double>(whole);
      part = convert<Element<W>>(whole);
    }
    return chance;
  }

  template <class Words>
  TORCHRAND_INLINE auto hits(Words words) const {
    if (any(words(0) == part[0])) [[unlikely]]
      return hits_after_a_tie(words);
    return as_signed(words(0)) < as_signed(part[0]);  // signed, since AVX2 has no other comparison
  }

 private:
  template <class Words>
  TORCHRAND_INLINE auto hits_after_a_tie(Words words) const {
    auto is_below = words(0) < part[0], is_tied = words(0) == part[0];
    TORCHRAND_UNROLL
    for (int level = 1; level < 4; ++level) {
      if (!any(is_tied)) break;
      const auto later = words(level);
      is_below = is_below || (is_tied && later < part[level]);
      is_tied = is_tied && later == part[level];
    }
    return is_below;
  }
};

}  // namespace torchrand::TORCHRAND_TARGET
