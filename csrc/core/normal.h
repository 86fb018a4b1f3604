// The standard normal's CDF, hazard and quantile, in forms that keep their relative accuracy.
#pragma once

#include "core/elementary.h"

namespace torchrand::TORCHRAND_TARGET {

// The hazard is density(t) / P(Z > t). Its excess over t is below t's last bit from here on.
template <class Real>
inline constexpr Real kHazardReach = by_width<Real>(0x1p13, 0x1p28);

// hazard(t) - t for t in [0, kHazardReach].
template <class V>
TORCHRAND_INLINE V hazard_excess(V t) {
  using Fit = fit::HazardExcess<Element<V>>;
  return Fit::numerator()(t) / Fit::denominator()(t);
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
  const V outside = select(t < kEmptyTail, twice_density / (t + hazard_excess(t)), Real(0));
  const V inside =
      select(t < Real(1), t * fit::CentralMass<Real>::polynomial()(t * t), Real(1) - outside);
  const auto negative = z < Real(0);
  return {select(negative, outside, Real(2) - outside),
          select(negative, Real(2) - outside, outside), select(negative, -inside, inside)};
}

template <class Fit, class V>
TORCHRAND_INLINE V about_centre(V x) {
  return Fit::polynomial()(x - Fit::kCentre);
}

// The inverse of normal_cdf, down to tail probabilities of 3e-15 (float) or 1e-307 (double).
template <class V>
TORCHRAND_INLINE V normal_quantile(const NormalCdf<V>& cdf) {
  using Real = Element<V>;
  const V t = -log(cdf.below * cdf.above);
  V ratio = about_centre<fit::QuantileBody<Real>>(t);
  if (const auto in_tail = t > Real(6.25); any(in_tail)) [[unlikely]] {
    const V root = sqrt(t);
    ratio = select(in_tail, about_centre<fit::QuantileTail<Real>>(root), ratio);
    if constexpr (sizeof(Real) == 8) {
      if (const auto deep = root > Real(7.5); any(deep)) {
        ratio = select(deep, about_centre<fit::QuantileDeepTail<Real>>(root), ratio);
      }
    }
  }
  return cdf.centred * ratio;
}

// The quantile of the normal truncated to [-2, 2], at probability (1 + x) / 2.
template <class V>
TORCHRAND_INLINE V two_sigma_quantile(V x) {
  using Fit = fit::TwoSigma<Element<V>>;
  const V y = fma(-x, x, Element<V>(1));
  return x * Fit::numerator()(y) / Fit::denominator()(y);
}

}  // namespace torchrand::TORCHRAND_TARGET
