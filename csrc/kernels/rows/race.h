// Drawing without replacement. Each element arrives after an exponential time whose rate is its
// weight, and the order of arrival is that of successive draws.
#pragma once

#include "core/philox.h"
#include "core/unit.h"

namespace torchrand::TORCHRAND_TARGET {

using RaceWords = PhiloxWords<uint64_t, stream_tag("race")>;

inline constexpr int64_t kNever = INT64_MAX;

// The low bits of a time, which hold its index. So no two are equal, and one sort orders them all.
TORCHRAND_INLINE uint64_t index_mask(int64_t length) {
  uint64_t mask = 0;
  while (mask < static_cast<uint64_t>(length - 1)) mask = 2 * mask + 1;
  return mask;
}

// delay / weight as a float with an exponent of 12 bits, so that no ratio of weights is too large.
// Such floats order as their bits do.
template <class V>
TORCHRAND_INLINE auto time_bits(V delay, V weight) {
  constexpr uint64_t kExponent = uint64_t{0x7ff} << 52, kOne = uint64_t{1} << 52;
  const auto is_tiny = weight < 0x1p-1000;
  const auto bits = bits_of(weight * select(is_tiny, 0x1p64, 1.0));
  const V significand = reinterpret<double>((bits & ~kExponent) | bits_of(1.0));
  const auto time =
      bits_of(delay / significand) - (bits & kExponent) + select(is_tiny, 1164 * kOne, 1100 * kOne);
  return select(weight > 0.0, time >> 1, uint64_t{kNever});
}

template <class W, class V>
TORCHRAND_INLINE auto time_of(W word, V weight, W index, uint64_t mask) {
  return as_signed((time_bits(unit_exponential(word), weight) & ~mask) | index);
}

// The latest time, as a double, whose bits could be below these.
TORCHRAND_INLINE double deadline_of(int64_t time, uint64_t mask) {
  constexpr uint64_t kOne = uint64_t{1} << 52, kRebias = 77 * kOne;
  const uint64_t bits = clamp((time | mask) << 1, kRebias + kOne, kRebias + 0x7ff * kOne);
  return reinterpret<double>(bits - kRebias) * 1.001;
}

// False only if the element misses the deadline. It needs no logarithm, since -log(1 - u) >= u.
template <class W, class V>
TORCHRAND_INLINE auto may_arrive_by(double deadline, W word, V weight) {
  return unit_midpoint(word) < deadline * weight;
}

}  // namespace torchrand::TORCHRAND_TARGET
