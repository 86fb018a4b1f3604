// The quantile of a normal truncated to any interval, in bounded time. docs/algorithms.md
// derives the three regimes.
#pragma once

#include "core/formats.h"
#include "core/normal.h"

namespace torchrand::TORCHRAND_TARGET {

// (x - y) / scale, also where the difference overflows.
template <class V>
TORCHRAND_INLINE V scaled_difference(V x, V y, V scale) {
  using Real = Element<V>;
  const V difference = x - y;
  const auto fits = is_finite(difference);
  if (!any(!fits)) return difference / scale;
  const V quotient = select(fits, difference, x * Real(0.5) - y * Real(0.5)) / scale;
  return select(fits, quotient, quotient * Real(2));
}

// The window starts `near` >= 0 standard deviations from the mean and leads away from it.
// Solves for the offset d from that edge, which adding to a distant mean would lose.
template <class V>
struct EdgeQuantile {
  using Real = Element<V>;
  using Fit = fit::HazardExcess<Real>;
  static constexpr int kSlopeTerms = decltype(Fit::numerator())::kTerms;

  V near, excess, inverse_hazard;
  Polynomial<V, kSlopeTerms> slope_numerator;  // of (excess(t) - excess(near)) / (t - near)
  V inside, beyond;  // the shares of the tail past `near` that lie in the window and after it

  TORCHRAND_INLINE void prepare(V distance, V width) {
    near = max(distance, Real(0));
    const V start = fitted_near(near);
    excess = hazard_excess(start);
    inverse_hazard = Real(1) / (near + excess);

    // Dividing numerator - excess * denominator by t - near gives the slope with no cancellation.
    constexpr auto top = Fit::numerator();
    constexpr auto bottom = Fit::denominator();
    V term = -excess * bottom.coefficient[kSlopeTerms];
    slope_numerator.coefficient[kSlopeTerms - 1] = term;
    TORCHRAND_UNROLL
    for (int k = kSlopeTerms - 1; k > 0; --k) {
      term = fma(term, start, fma(-excess, bottom.coefficient[k], top.coefficient[k]));
      slope_numerator.coefficient[k - 1] = term;
    }

    const V decay = advance(min(width, Real(40))).decay;
    const auto share = exp(-min(decay, by_width<Real>(60, 700)));
    inside = -share.minus_one;
    beyond = select(decay < by_width<Real>(60, 700), share.value, Real(0));
  }

  // u is the probability between the near edge and the result, and v the rest.
  template <class U>
  TORCHRAND_INLINE U offset(U u, U v) const {
    const U target = -log(fma(u, beyond, v), -u * inside);
    const U linear = target * inverse_hazard;
    U d = linear / (Real(0.5) + sqrt(fma(linear, Real(0.5) * excess, Real(0.25))));
    TORCHRAND_UNROLL
    for (int step = 0; step < (sizeof(Real) == 8 ? 2 : 1); ++step) {
      const auto at = advance(d);
      const U residual = at.decay - target;
      d = d - residual / fma(Real(-0.5) * residual, at.excess, near + d + at.excess);  // Halley
    }
    return d;
  }

 private:
  template <class U>
  struct Point {
    U decay;  // -log(P(Z > near + d) / P(Z > near))
    U excess;
  };

  static TORCHRAND_INLINE V fitted_near(V near) { return min(near, Real(kHazardReach<Real>)); }

  template <class U>
  TORCHRAND_INLINE Point<U> advance(U d) const {
    const U t = fitted_near(near) + d;
    const U slope = slope_numerator(t) / Fit::denominator()(t);
    const U growth = fma(d, slope, d) * inverse_hazard;
    return {fma(d, fma(d, Real(0.5), near), log(Real(1) + growth, growth)), fma(d, slope, excess)};
  }
};

// Everything that depends on the parameters alone. Each lane picks its regime from its own
// parameters; any() only skips the regimes that no lane uses.
template <class V>
struct TruncatedQuantile {
  using Real = Element<V>;
  static constexpr Real kCentral = 0, kFlat = 1, kEdge = 2;

  V regime;
  V mean, std, low, high;
  NormalCdf<V> at_low, at_high;
  EdgeQuantile<V> edge;

  static TORCHRAND_INLINE TruncatedQuantile make(V mean, V std, V low, V high) {
    const Real farthest = Limits<Real>::kMax / 4;
    const V a = clamp(scaled_difference(low, mean, std), -farthest, farthest);
    const V b = clamp(scaled_difference(high, mean, std), -farthest, farthest);
    const V width = scaled_difference(high, low, std);  // b - a would cancel
    const V near = select(high <= mean, -b, a);
    const auto flat = width * max(abs(a), abs(b)) < Limits<Real>::kEpsilon / 2;
    const auto on_edge = near >= Real(4) || near >= Real(16) * width;

    const V regime = select(flat, Real(kFlat), select(on_edge, Real(kEdge), Real(kCentral)));
    // The fields of an unused regime are never read, and clearing packs of them is slow.
    TruncatedQuantile plan;
    if constexpr (Number<V>) plan = {};
    plan.regime = regime, plan.mean = mean, plan.std = std, plan.low = low, plan.high = high;
    if (any(regime == Real(kCentral))) {
      plan.at_low = normal_cdf(a);
      plan.at_high = normal_cdf(b);
    }
    if (any(regime == Real(kEdge))) plan.edge.prepare(near, width);
    return plan;
  }

  // u is the probability below the result and v the probability above it. Rounding can leave the
  // result just outside the bounds.
  template <class U>
  TORCHRAND_INLINE U operator()(U u, U v) const {
    U x = Real(0);
    if (any(regime == Real(kCentral))) [[likely]] {
      const NormalCdf<U> between{fma(at_low.below, v, at_high.below * u),
                                 fma(at_low.above, v, at_high.above * u),
                                 fma(at_low.centred, v, at_high.centred * u)};
      x = fma(std, normal_quantile(between), mean);
    }
    if (const auto on_edge = regime == Real(kEdge); any(on_edge)) {
      const auto leftwards = high <= mean;
      const U d = edge.offset(select(leftwards, v, u), select(leftwards, u, v));
      x = select(on_edge, fma(select(leftwards, -std, std), d, select(leftwards, high, low)), x);
    }
    if (const auto flat = regime == Real(kFlat); any(flat)) [[unlikely]] {
      x = select(flat, select(u < v, fma(u, high - low, low), fma(v, low - high, high)), x);
    }
    return x;
  }
};

}  // namespace torchrand::TORCHRAND_TARGET
