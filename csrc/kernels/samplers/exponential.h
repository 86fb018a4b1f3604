// The exponential distribution. A sample is never 0 or infinite.
#pragma once

#include "core/sampler.h"
#include "core/unit.h"

namespace torchrand::TORCHRAND_TARGET::exponential {

template <Floating Real>
struct Sampler : OneWordSampler<Real, stream_tag("expon")> {
  static constexpr int kParameters = 1;

  template <class V>
  struct Plan {
    V rate;
    Range<V> range;
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    require(is_finite(set[0]) && set[0] > Real(0), "{0} must be positive and finite in {working}");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    return Plan<typename Set::Lanes>{set[0],
                                     {least_positive<Real>(set.dtype), largest<Real>(set.dtype)}};
  }

  template <class V, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<V>& plan, Words words) {
    return clamp(unit_exponential(words(0)) / plan.rate, plan.range.first, plan.range.last);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::exponential
