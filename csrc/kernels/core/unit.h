// From a random word to a fraction. Words are 32 bits for float and 64 bits for double.
#pragma once

#include "core/elementary.h"

namespace torchrand::TORCHRAND_TARGET {

template <class W>
using RealFor = std::conditional_t<sizeof(Element<W>) == 8, double, float>;

// [0, 1 - 2^-24] in steps of 2^-24 (double: 2^-53), exactly.
template <class W>
TORCHRAND_INLINE auto unit_half_open(W word) {
  using Real = RealFor<W>;
  constexpr int kDropped = 8 * sizeof(Real) - Limits<Real>::kFractionBits - 1;
  return convert<Real>(as_signed(word >> kDropped)) * (Limits<Real>::kEpsilon / 2);
}

// [2^-32, 1] in steps of 2^-31 (double: 2^-64 and 2^-63), rounded. The complement of the word
// gives one minus the result, with full relative accuracy where that is small.
template <class W>
TORCHRAND_INLINE auto unit_midpoint(W word) {
  using Real = RealFor<W>;
  constexpr Real kStep = by_width<Real>(0x1p-31, 0x1p-63);
  return fma(convert<Real>(as_signed(word >> 1)), in_register(kStep), kStep / 2);
}

// -log(1 - unit_midpoint(word)), with full relative accuracy at both ends.
template <class W>
TORCHRAND_INLINE auto unit_exponential(W word) {
  return -log(unit_midpoint(~word), -unit_midpoint(word));
}

// [-1, 1] in steps of 2^-31 (double: 2^-63), rounded; symmetric and never zero.
template <class W>
TORCHRAND_INLINE auto unit_signed(W word) {
  using Real = RealFor<W>;
  constexpr Real kStep = by_width<Real>(0x1p-31, 0x1p-63);
  return fma(convert<Real>(as_signed(word)), in_register(kStep), kStep / 2);
}

}  // namespace torchrand::TORCHRAND_TARGET
