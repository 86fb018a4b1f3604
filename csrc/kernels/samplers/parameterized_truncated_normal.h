// The normal distribution between any two bounds.
#pragma once

#include "core/sampler.h"
#include "core/truncated_quantile.h"
#include "core/unit.h"

namespace torchrand::TORCHRAND_TARGET::parameterized_truncated_normal {

template <Floating Real>
struct Sampler : OneWordSampler<Real, stream_tag("bounded")> {
  static constexpr int kParameters = 4, kLowerBound = 2;

  template <class V>
  struct Plan {
    TruncatedQuantile<V> quantile;
    Range<V> range;

    TORCHRAND_INLINE V& regime() { return quantile.regime; }

    template <class U>
    TORCHRAND_INLINE U operator()(U below, U above) const {
      return clamp(quantile(below, above), range.first, range.last);
    }
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    const auto mean = set[0], std = set[1], low = set[2], high = set[3];
    require(is_finite(mean), "{0} must be finite in {working}");
    require(std > Real(0) || set.allows_constant, "{1} must be positive and finite in {working}");
    require(is_finite(std) && std >= Real(0), "{1} must be positive or 0, and finite in {working}");
    const bool a_bound_moved = set.moved & 0b1100;
    const auto is_constant =
        (std == Real(0) && low <= high) || (low == high && set.allows_equal_bounds);
    require((is_constant && abs(clamp(mean, low, high)) <= largest<Real>(set.dtype)) ||
                ((low < high || a_bound_moved) &&
                 values_between(set.dtype, low, high).lies_within(low, high)),
            "{2} must be below {3}, with a finite {dtype} value in between");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    using V = typename Set::Lanes;
    const V mean = set[0], std = set[1], low = set[2], high = set[3];
    const auto is_constant = std == Real(0) || low == high;
    return Plan<V>{TruncatedQuantile<V>::make(mean, select(is_constant, Real(1), std), low, high),
                   values_between(set.dtype, low, high)
                       .or_constant(set.dtype, is_constant, clamp(mean, low, high))};
  }

  template <class V, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<V>& plan, Words words) {
    const auto word = words(0);
    return plan(unit_midpoint(word), unit_midpoint(~word));
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::parameterized_truncated_normal
