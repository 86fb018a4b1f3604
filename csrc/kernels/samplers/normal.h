// The normal distribution, out to 6.3 standard deviations in float and 9.2 in double.
#pragma once

#include "core/normal.h"
#include "core/sampler.h"
#include "core/unit.h"

namespace torchrand::TORCHRAND_TARGET::normal {

template <Floating Real>
struct Sampler : OneWordSampler<Real, stream_tag("normal")> {
  static constexpr int kParameters = 2;

  template <class V>
  struct Plan {
    V mean, std;
    V limit;  // the dtype's largest value, or 0 if no sample can pass that

    TORCHRAND_INLINE V& regime() { return limit; }
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    require(abs(set[0]) <= largest<Real>(set.dtype), "{0} must be finite in {dtype}");
    require(is_finite(set[1]) && set[1] >= Real(0),
            "{1} must be positive or 0, and finite in {working}");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    const auto mean = set[0], std = set[1];
    const Real most = largest<Real>(set.dtype);
    return Plan<typename Set::Lanes>{mean, std,
                                     select(fma(std, Real(10), abs(mean)) < most, Real(0), most)};
  }

  template <class V, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<V>& plan, Words words) {
    // With its top bit flipped, the word counts from the nearer end, so both tails keep their
    // digits.
    constexpr auto kTopBit = ~(~UnsignedFor<Real>{0} >> 1);
    const auto word = words(0);
    const auto tail = abs(unit_signed(word ^ kTopBit));
    using U = std::decay_t<decltype(tail)>;
    U x = fma(plan.std, normal_quantile(NormalCdf<U>{tail, Real(2) - tail, unit_signed(word)}),
              plan.mean);
    if (const auto may_overflow = plan.limit != Real(0); any(may_overflow)) [[unlikely]] {
      x = select(may_overflow, clamp(x, -plan.limit, plan.limit), x);
    }
    return x;
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::normal
