#pragma once

#include "core/sampler.h"

namespace torchrand::TORCHRAND_TARGET {

// The parameters and rules of a sampler of integers in [low, high).
template <Integer Work, uint64_t kStreamTag>
struct IntegerRange : OneWordSampler<Work, kStreamTag> {
  static constexpr int kParameters = 2;

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    const bool is_signed = is_signed_integer(set.dtype);
    const int value_bits = 8 * size_of(set.dtype) - is_signed;
    const int64_t end = value_bits < 63 ? int64_t{1} << value_bits : INT64_MAX;
    const int64_t lowest = !is_signed ? 0 : value_bits < 63 ? -end : INT64_MIN;
    require(set[0] < set[1] || (set[0] == set[1] && set.allows_constant),
            "{0} must be below {1}, and both must fit in int64");
    require(set[0] >= lowest, "{0} is below the range of {dtype}");
    require(set[1] <= end, "{1} is above the range of {dtype}");
  }
};

}  // namespace torchrand::TORCHRAND_TARGET
