// log, exp, sine and cosine. The platform's differ in their last bits, so we carry our own.
// None handles infinities or NaN: each states its domain, and callers keep to it.
#pragma once

#include "core/coefficients.h"

namespace torchrand::TORCHRAND_TARGET {

// Adding 1.5 * 2^(fraction bits) rounds to an integer and leaves that integer in the low bits.
template <class Real>
inline constexpr Real kRoundingShift = by_width<Real>(0x1.8p23, 0x1.8p52);

template <class Real>
inline constexpr Real kLog2 = static_cast<Real>(0.693147180559945309417);

// x = 2^exponent * (1 + fraction), with 1 + fraction in [sqrt(1/2), sqrt(2)).
template <class V>
struct LogArgument {
  using Real = Element<V>;
  V exponent, fraction;

  TORCHRAND_INLINE explicit LogArgument(V x) {
    using Bits = UnsignedFor<Real>;
    constexpr int kShift = Limits<Real>::kFractionBits;
    const Bits root_half = bits_of(Real(0.70710678118654752440));
    const auto moved = bits_of(x) + (bits_of(Real(1)) - root_half);
    const Real shift = kRoundingShift<Real>;
    exponent = reinterpret<Real>((moved >> kShift) | bits_of(shift)) -
               (shift + Limits<Real>::kExponentBias);
    fraction = reinterpret<Real>((moved & ((Bits{1} << kShift) - 1)) + root_half) - Real(1);
  }

  TORCHRAND_INLINE V log() const {
    const V near_one = fma(fraction * fraction, fit::Log<Real>::polynomial()(fraction), fraction);
    return fma(exponent, Real(kLog2<Real>), near_one);
  }
};

// For normal, positive x.
template <class V>
TORCHRAND_INLINE V log(V x) {
  return LogArgument<V>(x).log();
}

// log(x) where the caller also knows x - 1, to more digits than x holds when x is near 1.
template <class V>
TORCHRAND_INLINE V log(V x, V x_minus_one) {
  LogArgument<V> argument(x);
  argument.fraction = select(argument.exponent == Element<V>(0), x_minus_one, argument.fraction);
  return argument.log();
}

template <class V>
struct Exponential {
  V value, minus_one;
};

// exp(x) and exp(x) - 1, for x whose result is a normal number.
template <class V>
TORCHRAND_INLINE Exponential<V> exp(V x) {
  using Real = Element<V>;
  constexpr Real kLog2Rest = by_width<Real>(-0x1.05c61p-29, 0x1.abc9e3b39803fp-56);
  const Real shift = kRoundingShift<Real>;
  const V shifted = fma(x, Real(1.44269504088896340736), shift);
  const V power = shifted - shift;
  const V r = fma(power, -kLog2Rest, fma(power, -kLog2<Real>, x));
  const V growth = fma(r * r, fit::Exp<Real>::polynomial()(r), r);
  const V scale =
      reinterpret<Real>((bits_of(shifted) << Limits<Real>::kFractionBits) + bits_of(Real(1)));
  return {fma(scale, growth, scale), fma(scale, growth, scale - Real(1))};
}

template <class V>
struct SineCosine {
  V sine, cosine;
};

// For angles in [0, 2 pi].
template <class V>
TORCHRAND_INLINE SineCosine<V> sincos(V angle) {
  using Real = Element<V>;
  using Bits = UnsignedFor<Real>;
  constexpr Real kQuarterTurn = Real(1.57079632679489661923);
  constexpr Real kQuarterTurnRest = by_width<Real>(-0x1.777a5cp-25, 0x1.1a62633145c07p-54);
  const Real shift = kRoundingShift<Real>;
  const V shifted = fma(angle, Real(0.63661977236758134308), shift);
  const V quarters = shifted - shift;
  // The third term matters only at the multiples of pi / 2 themselves, where r is all rounding
  // error.
  constexpr Real kQuarterTurnLast = by_width<Real>(-0x1.ee59dap-50, -0x1.f1976b7ed8fbcp-110);
  const V r = fma(quarters, -kQuarterTurnLast,
                  fma(quarters, -kQuarterTurnRest, fma(quarters, -kQuarterTurn, angle)));
  const V square = r * r;
  const V sine = fma(r * square, fit::Sine<Real>::polynomial()(square), r);
  const V cosine = fma(square, fit::Cosine<Real>::polynomial()(square), Real(1));

  const auto quadrant = bits_of(shifted);
  const auto even = (quadrant & Bits{1}) == Bits{0};
  constexpr int kToSignBit = 8 * sizeof(Bits) - 2;
  const auto sine_sign = (quadrant & Bits{2}) << kToSignBit;
  const auto cosine_sign = ((quadrant + Bits{1}) & Bits{2}) << kToSignBit;
  return {reinterpret<Real>(bits_of(select(even, sine, cosine)) ^ sine_sign),
          reinterpret<Real>(bits_of(select(even, cosine, sine)) ^ cosine_sign)};
}

}  // namespace torchrand::TORCHRAND_TARGET
