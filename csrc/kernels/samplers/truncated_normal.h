// The normal distribution within two standard deviations of its mean.
#pragma once

#include "core/normal.h"
#include "core/sampler.h"
#include "core/unit.h"

namespace torchrand::TORCHRAND_TARGET::truncated_normal {

// mean + 2 * std rounded down, by way of the sum's exact rounding error.
template <class V>
TORCHRAND_INLINE V upper_limit(V mean, V std) {
  const Element<V> two = 2, zero = 0;
  const V sum = fma(two, std, mean);
  const V error =
      select(abs(mean) >= two * std, fma(two, std, mean - sum), mean + fma(two, std, -sum));
  return step_down_if(error < zero, sum);
}

template <Floating Real>
struct Sampler : OneWordSampler<Real, stream_tag("2sigma")> {
  static constexpr int kParameters = 2;

  template <class V>
  struct Plan {
    V mean, std;
    Range<V> range;
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    const auto mean = set[0], std = set[1];
    require(is_finite(mean), "{0} must be finite in {working}");
    require(is_finite(std) && std >= Real(0), "{1} must be positive or 0, and finite in {working}");
    const auto low = -upper_limit(-mean, std), high = upper_limit(mean, std);
    require(values_between(set.dtype, low, high).lies_within(low, high) ||
                (std == Real(0) && abs(mean) <= largest<Real>(set.dtype)),
            "no {dtype} value lies within twice {1} of {0}");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    const auto mean = set[0], std = set[1];
    const auto range = values_between(set.dtype, -upper_limit(-mean, std), upper_limit(mean, std));
    return Plan<typename Set::Lanes>{mean, std, range.or_constant(set.dtype, std == Real(0), mean)};
  }

  template <class V, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<V>& plan, Words words) {
    const auto x = fma(plan.std, two_sigma_quantile(unit_signed(words(0))), plan.mean);
    return clamp(x, plan.range.first, plan.range.last);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::truncated_normal
