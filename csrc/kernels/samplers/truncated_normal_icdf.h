// The parameterized sampler with a given probability, its fifth parameter, for the random one.
#pragma once

#include "samplers/parameterized_truncated_normal.h"

namespace torchrand::TORCHRAND_TARGET::truncated_normal_icdf {

template <class Real>
  requires std::is_same_v<Real, double>
struct Sampler : parameterized_truncated_normal::Sampler<Real> {
  using Base = parameterized_truncated_normal::Sampler<Real>;
  static constexpr int kParameters = 5;

  template <class V>
  struct Plan {
    V quantile;
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    Base::check(set, require);
    require(set[4] >= 0.0 && set[4] <= 1.0, "{4} must be a probability");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    constexpr double kSmallest = 1e-290;  // keeps the tail probability a normal number
    const auto below = set[4], above = 1.0 - below;
    return Plan<typename Set::Lanes>{Base::plan(set)(max(below, kSmallest), max(above, kSmallest))};
  }

  template <class V, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<V>& plan, [[maybe_unused]] Words words) {
    return Like<double, decltype(words(0))>(plan.quantile);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::truncated_normal_icdf
