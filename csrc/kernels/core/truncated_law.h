// The functions of a truncated normal, and their gradients in closed form. docs/algorithms.md
// derives them. Arguments and partial derivatives are arrays in the order that core/law.h gives.
#pragma once

#include "core/law.h"
#include "core/truncated_moments.h"

namespace torchrand::TORCHRAND_TARGET::law {

enum Argument { kLoc, kScale, kLow, kHigh, kPoint, kProbability, kOther = kPoint };

// Only the gradients of expectations need four moments. Duals are rare, and share one routine.
template <class V>
using FullWindow = TruncatedMoments<V, 4>;
template <class V>
using Window = TruncatedMoments<V, kIsDual<V> ? 4 : 2>;

// Parts of the functions

// log(mass * scale), also where the scale is subnormal or the product out of range.
template <class V>
TORCHRAND_INLINE V log_of_product(V mass, V scale) {
  const auto is_small = scale < 1.0;
  const LogArgument<V> of_scale(select(is_small, scale * 0x1p64, scale));
  LogArgument<V> product(mass * 0x1p64 * (1.0 + of_scale.fraction));
  product.exponent = product.exponent + of_scale.exponent - select(is_small, V(128.0), 64.0);
  return product.log();
}

// The mean of -log(density) over points whose offsets from the peak have that mean and variance.
template <class V>
TORCHRAND_OUT_OF_LINE V surprise(const Window<V>& p, const V& mean, const V& variance) {
  const V decay = fma(variance, 0.5, decay_to(mean, p.slope));
  return decay + log_of_product(p.mass, p.scale);
}

// Its partial derivatives by p's parameters, for points that stay where they are.
template <class V>
TORCHRAND_INLINE void surprise_gradient(const Window<V>& p, V mean, V variance, V* by) {
  const V gap = p.mean - mean, per_scale = 1.0 / p.scale, per_mass = per_scale / p.mass;
  by[kLoc] = gap * per_scale;
  by[kScale] = fma(gap, fma(p.slope, 2.0, p.mean + mean), p.variance() - variance) * per_scale;
  by[kLow] = -p.low.density * per_mass;
  by[kHigh] = p.high.density * per_mass;
}

// The scale times the partial derivatives of E g(x), for a function g that stays as it is and
// equals linear d + quadratic d^2 at d standard deviations from the mean. By loc and scale they are
// g's covariances with z and z^2, and by a bound the density there times g's gap from its mean.
template <class V>
TORCHRAND_INLINE void expectation_gradient(const FullWindow<V>& p, V linear, V quadratic, V* by) {
  const V with_d = fma(linear, p.variance(), quadratic * p.central.of[3]);
  const V with_square =
      fma(linear, p.central.of[3], quadratic * fma(-p.variance(), p.variance(), p.central.of[4]));
  const auto gap_at = [&](V d) TORCHRAND_LAMBDA {
    return fma(linear, d, quadratic * fma(d, d, -p.variance())) / p.mass;
  };
  by[kLoc] = with_d;
  by[kScale] = fma((p.slope + p.mean) * 2.0, with_d, with_square);
  by[kLow] = -p.low.density * gap_at(p.low.offset - p.mean);
  by[kHigh] = p.high.density * gap_at(p.high.offset - p.mean);
}

// The distribution cut in two at a point. Each part is measured from its own peak, and one of the
// two peaks is the point, so the masses below and above it are both right to their last digits.
template <class V>
struct Cut {
  Window<V> below, above;
  V mass_below, mass, density;  // in units of the density at the higher peak

  TORCHRAND_INLINE explicit Cut(const V* in)
      : below(in[kLoc], in[kScale], in[kLow], in[kPoint]),
        above(in[kLoc], in[kScale], in[kPoint], in[kHigh]),
        mass_below(below.mass * above.low.density),
        mass(fma(above.mass, below.high.density, mass_below)),
        density(below.high.density * above.low.density) {}

  // How the point has to move to keep its probability.
  TORCHRAND_INLINE void quantile_gradient(V* by) const {
    const V share_above = above.mass / mass, both = below.mass * share_above;
    const V gap = below.offset_of(above.peak) + (above.mean - below.mean);
    const V sum = (above.slope + above.mean) + (below.slope + below.mean);
    by[kLoc] = both * gap;
    by[kScale] = both * fma(gap, sum, above.variance() - below.variance());
    by[kLow] = below.low.density * share_above;
    by[kHigh] = above.high.density * (below.mass / mass);
  }
};

// The mean and variance of p in q's units.
template <class V>
struct SeenFrom {
  V ratio, mean, variance;

  template <int kOrder>
  TORCHRAND_INLINE SeenFrom(const Window<V>& q, const TruncatedMoments<V, kOrder>& p)
      : ratio(p.scale / q.scale),
        mean(fma(ratio, p.mean, q.offset_of(p.peak))),
        variance(ratio * p.variance() * ratio) {}
};

// Domains

template <class V>
TORCHRAND_INLINE Window<V> measure(const V* in) {
  return {in[kLoc], in[kScale], in[kLow], in[kHigh]};
}

template <class V>
TORCHRAND_INLINE Mask<V> is_distribution(const V* in) {
  return is_finite(in[kLoc]) && is_finite(in[kScale]) && in[kScale] > 0.0 && in[kLow] < in[kHigh];
}

TORCHRAND_INLINE bool takes_point(LawFunction function) {
  return function <= LawFunction::Quantile;
}

// Elsewhere a function and its derivatives are NaN.
template <class V>
TORCHRAND_INLINE Mask<V> is_defined(LawFunction function, const V* in) {
  const Mask<V> valid = is_distribution(in);
  if (takes_point(function)) return valid && in[kPoint] == in[kPoint];
  return function == LawFunction::Divergence ? valid && is_distribution(in + kOther) : valid;
}

// Where the point, or some of the first distribution, lies outside the support. There a function
// is constant.
template <class V>
TORCHRAND_INLINE Mask<V> is_outside(LawFunction function, const V* in) {
  if (takes_point(function))
    return in[kPoint] < in[kLow] || in[kPoint] > in[kHigh] || !is_finite(in[kPoint]);
  if (function != LawFunction::Divergence) return false;
  return in[kLow] < in[kOther + kLow] || in[kHigh] > in[kOther + kHigh];
}

// The functions

template <class V>
TORCHRAND_INLINE V value(LawFunction function, const V* in) {
  constexpr double kInfinity = INFINITY;
  const Mask<V> outside = is_outside(function, in);
  if (function == LawFunction::Cdf) {
    const Cut<V> cut(in);
    return select(outside, select(in[kPoint] < in[kHigh], V(0.0), 1.0), cut.mass_below / cut.mass);
  }
  const Window<V> p = measure(in);
  switch (function) {
    case LawFunction::LogProb:
      return select(outside, -kInfinity, -surprise(p, p.offset_of(in[kPoint]), V(0.0)));
    case LawFunction::Entropy:
      return surprise(p, p.mean, p.variance());
    case LawFunction::Mean:
      return fma(p.scale, p.mean, p.peak);
    case LawFunction::Variance:
      return p.variance() * p.scale * p.scale;
    case LawFunction::Stddev:
      return sqrt(p.variance()) * p.scale;
    default: {
      const Window<V> q = measure(in + kOther);
      const SeenFrom<V> seen(q, p);
      return select(outside, kInfinity,
                    surprise(q, seen.mean, seen.variance) - surprise(p, p.mean, p.variance()));
    }
  }
}

// Leaves alone the entries of `by` that belong to no argument. It holds where !is_outside().
template <class V>
TORCHRAND_OUT_OF_LINE void gradient(LawFunction function, const V* in, V* by) {
  if (function == LawFunction::Cdf || function == LawFunction::Quantile) {
    const Cut<V> cut(in);
    cut.quantile_gradient(by);
    const V span = cut.mass * in[kScale];
    if (function == LawFunction::Quantile) {
      constexpr double kFaintest = 1e-300;
      by[kPoint] = 0.0;
      by[kProbability] = span / select(cut.density < kFaintest, V(kFaintest), cut.density);
    } else {
      by[kPoint] = cut.density / span;
      for (int k = kLoc; k <= kHigh; ++k) by[k] = -by[kPoint] * by[k];
    }
    return;
  }

  if (function == LawFunction::LogProb) {
    const Window<V> p = measure(in);
    const V offset = p.offset_of(in[kPoint]);
    surprise_gradient(p, offset, V(0.0), by);
    by[kPoint] = (p.slope + offset) / p.scale;
    for (int k = kLoc; k <= kPoint; ++k) by[k] = -by[k];
    return;
  }

  // The rest are means of a quadratic. `log_weight` is how many times it includes -log p(x).
  const FullWindow<V> p(in[kLoc], in[kScale], in[kLow], in[kHigh]);
  V linear = 0.0, quadratic = 0.0;
  double log_weight = 0;
  switch (function) {
    case LawFunction::Mean:
      linear = 1.0;
      break;
    case LawFunction::Variance:
      quadratic = p.scale;
      break;
    case LawFunction::Stddev:
      quadratic = 0.5 / sqrt(p.variance());
      break;
    case LawFunction::Entropy:
      linear = (p.slope + p.mean) / p.scale, quadratic = 0.5 / p.scale, log_weight = 1;
      break;
    default: {
      const Window<V> q = measure(in + kOther);
      const SeenFrom<V> seen(q, p);
      surprise_gradient(q, seen.mean, seen.variance, by + kOther);
      linear = fma(seen.ratio, q.slope + seen.mean, -(p.slope + p.mean)) / p.scale;
      quadratic = fma(seen.ratio, seen.ratio, -1.0) * 0.5 / p.scale, log_weight = -1;
    }
  }
  expectation_gradient(p, linear, quadratic, by);
  if (log_weight != 0) {  // p itself changes too, which on average only its bounds show
    const V per_mass = log_weight / (p.mass * p.scale);
    by[kLow] = fma(-p.low.density, per_mass, by[kLow]);
    by[kHigh] = fma(p.high.density, per_mass, by[kHigh]);
  }
}

// The gradient's derivative by one argument.
template <class V>
TORCHRAND_OUT_OF_LINE void hessian_column(LawFunction function, int argument, const V* in, V* by) {
  Dual<V> moving[kMaxLawArguments], changes[kMaxLawArguments] = {};
  for (int k = 0; k < kMaxLawArguments; ++k) moving[k] = {in[k], V(k == argument ? 1.0 : 0.0)};
  if (function == LawFunction::Quantile) {  // which moves with the other arguments
    gradient(function, in, by);
    moving[kPoint].tangent = by[argument];
  }
  gradient(function, moving, changes);
  for (int k = 0; k < kMaxLawArguments; ++k) by[k] = changes[k].tangent;
}

}  // namespace torchrand::TORCHRAND_TARGET::law
