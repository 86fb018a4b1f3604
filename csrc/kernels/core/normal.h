// The standard normal's CDF, hazard and quantile, in forms that keep their relative accuracy.
#pragma once

#include "core/elementary.h"

namespace torchrand::TORCHRAND_TARGET {

// Within its domain, both parts of every fit lie between 1/2 and 2^60 in float.
template <class Fit, class V>
TORCHRAND_INLINE V rational(V x) {
  return moderate_quotient(Fit::numerator()(x), Fit::denominator()(x));
}

template <class Fit, class V>
TORCHRAND_INLINE V about_centre(V x) {
  return Fit::polynomial()(x - Fit::kCentre);
}

// The hazard is density(t) / P(Z > t). Its excess over t is below t's last bit from here on.
template <class Real>
inline constexpr Real kHazardReach = by_width<Real>(0x1p13, 0x1p28);

// hazard(t) - t for t in [0, kHazardReach].
template <class V>
TORCHRAND_INLINE V hazard_excess(V t) {
  return rational<fit::HazardExcess<Element<V>>>(t);
}

// One point's place in the distribution, three ways, since each is exact where the others cancel.
template <class V>
struct NormalCdf {
  V below;    // 2 P(Z < z)
  V above;    // 2 P(Z > z)
  V centred;  // P(Z < z) - P(Z > z)
};

// For any z, infinities included.
template <class V>
TORCHRAND_INLINE NormalCdf<V> normal_cdf(V z) {
  using Real = Element<V>;
  // No sample can tell the mass beyond this from zero, and subnormal numbers are slow.
  constexpr Real kEmptyTail = by_width<Real>(10, 37);
  const V t = min(abs(z), kEmptyTail);
  const V twice_density = exp(Real(-0.5) * t * t).value * Real(0.79788456080286535588);
  using Excess = fit::HazardExcess<Real>;
  const V denominator = Excess::denominator()(t);
  const V tail = twice_density * denominator / fma(t, denominator, Excess::numerator()(t));
  const V outside = select(t < kEmptyTail, tail, Real(0));
  const V inside =
      select(t < Real(1), t * fit::CentralMass<Real>::polynomial()(t * t), Real(1) - outside);
  const auto negative = z < Real(0);
  return {select(negative, outside, Real(2) - outside),
          select(negative, Real(2) - outside, outside), select(negative, -inside, inside)};
}

// The ratio of the quantile to `centred` for y = below * above < 2^-9.
template <class V>
TORCHRAND_RARE V tail_ratio(V y) {
  using Real = Element<V>;
  const V root = sqrt(-log(y));
  const V ratio = about_centre<fit::QuantileTail<Real>>(root);
  if constexpr (sizeof(Real) == 8) {
    if (const auto deep = root > Real(7.5); any(deep)) {
      return select(deep, about_centre<fit::QuantileDeepTail<Real>>(root), ratio);
    }
  }
  return ratio;
}

// The inverse of normal_cdf, down to tail probabilities of 3e-15 (float) or 1e-307 (double).
template <class V>
TORCHRAND_INLINE V normal_quantile(const NormalCdf<V>& cdf) {
  using Real = Element<V>;
  const V y = cdf.below * cdf.above;
  V ratio = rational<fit::QuantileBody<Real>>(y);
  if (const auto in_tail = y < Real(0x1p-9); any(in_tail)) [[unlikely]] {
    ratio = select(in_tail, tail_ratio(y), ratio);
  }
  return cdf.centred * ratio;
}

// The quantile of the normal truncated to [-2, 2], at probability (1 + x) / 2.
template <class V>
TORCHRAND_INLINE V two_sigma_quantile(V x) {
  return x * rational<fit::TwoSigma<Element<V>>>(fma(-x, x, Element<V>(1)));
}

}  // namespace torchrand::TORCHRAND_TARGET
