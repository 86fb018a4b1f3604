// The normal distribution between any two bounds.
#pragma once

#include "core/philox.h"
#include "core/truncated_quantile.h"
#include "core/unit.h"

namespace torchrand::TORCHRAND_TARGET::parameterized_truncated_normal {

template <Floating Out>
struct Sampler : PhiloxWords<UnsignedFor<Out>, stream_tag("bounded")> {
  using Value = Working<Out>;
  static constexpr int kParameters = 4;

  template <class V>
  struct Plan {
    TruncatedQuantile<V> quantile;
    Range<V> range;

    template <class U>
    TORCHRAND_INLINE U operator()(U below, U above) const {
      return clamp(quantile(below, above), range.first, range.last);
    }
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    const auto mean = set[0], std = set[1], low = set[2], high = set[3];
    require(is_finite(mean), "{0} must be finite in {working}");
    require(is_finite(std) && std > Value(0), "{1} must be positive and finite in {working}");
    const bool a_bound_moved = set.moved & 0b1100;
    require((low < high || a_bound_moved) && values_between<Out>(low, high).lies_within(low, high),
            "{2} must be below {3}, with a finite {dtype} value in between");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    using V = std::decay_t<decltype(set[0])>;
    return Plan<V>{TruncatedQuantile<V>::make(set[0], set[1], set[2], set[3]),
                   values_between<Out>(set[2], set[3])};
  }

  template <class V, class Draw>
  static TORCHRAND_INLINE auto sample(const Plan<V>& plan, Draw draw) {
    const auto word = draw(0);
    return plan(unit_midpoint(word), unit_midpoint(~word));
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::parameterized_truncated_normal
