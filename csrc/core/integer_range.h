#pragma once

#include "core/formats.h"

namespace torchrand::TORCHRAND_TARGET {

// The parameters and rules of a sampler of integers in [low, high).
template <Integer Out>
struct IntegerRange {
  using Value = int64_t;
  static constexpr int kParameters = 2;

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    constexpr int kValueBits = 8 * sizeof(Out) - std::is_signed_v<Out>;
    constexpr Value kEnd = kValueBits < 63 ? Value{1} << kValueBits % 63 : INT64_MAX;
    constexpr Value kLowest = std::is_unsigned_v<Out> ? 0 : sizeof(Out) < 8 ? -kEnd : INT64_MIN;
    require(set[0] < set[1] || (set[0] == set[1] && set.allows_constant),
            "{0} must be below {1}, and both must fit in int64");
    require(set[0] >= kLowest, "{0} is below the range of {dtype}");
    require(set[1] <= kEnd, "{1} is above the range of {dtype}");
  }
};

}  // namespace torchrand::TORCHRAND_TARGET
