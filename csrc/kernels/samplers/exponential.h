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
    V mean;
    V boost;  // 0 if no sample can overflow, and else a factor that `mean` leaves out of 1 / rate
    Range<V> range;

    TORCHRAND_INLINE V& regime() { return boost; }
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    require(is_finite(set[0]) && set[0] > Real(0), "{0} must be positive and finite in {working}");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    const auto rate = set[0];
    const Real most = largest<Real>(set.dtype);
    const auto boost = select(rate < by_width<Real>(0x1p-120, 0x1p-1000), Real(0x1p80), Real(1));
    return Plan<typename Set::Lanes>{
        Real(1) / (rate * boost),
        select(rate * most > Real(64) && boost == Real(1), Real(0), boost),
        {least_positive<Real>(set.dtype), most}};
  }

  template <class V, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<V>& plan, Words words) {
    auto x = unit_exponential(words(0)) * plan.mean;
    if (const auto may_overflow = plan.boost != Real(0); any(may_overflow)) [[unlikely]] {
      x = select(may_overflow, min(plan.range.last, x * plan.boost), x);
    }
    return max_of_sizes(plan.range.first, x);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::exponential
