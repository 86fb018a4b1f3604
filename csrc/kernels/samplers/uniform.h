// Uniform on [low, high), for floats and integers.
#pragma once

#include "core/integer_range.h"
#include "core/sampler.h"
#include "core/unit.h"

namespace torchrand::TORCHRAND_TARGET::uniform {

template <class Work>
struct Sampler;

// Rounds down, so that each value is as likely as the gap to the next one is wide.
template <Floating Real>
struct Sampler<Real> : OneWordSampler<Real, stream_tag("uniform")> {
  static constexpr int kParameters = 2, kLowerBound = 0;
  static constexpr Rounding kRounding = Rounding::Down;
  static constexpr bool kIsOftenUnusual = true;  // layers start from a uniform about 0

  template <class V>
  struct Plan {
    V origin, width, scale;  // a sample is scale * (origin + u * width)
    V zoom;                  // keeps the rounding error of that sum from underflowing; 0 ignores it
    Range<V> range;

    TORCHRAND_INLINE V& regime() { return zoom; }
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    const auto low = set[0], high = set[1];
    require(abs(low) <= largest<Real>(set.dtype), "{0} must be finite in {dtype}");
    require(abs(high) <= largest<Real>(set.dtype), "{1} must be finite in {dtype}");
    const auto first = values_between(set.dtype, low, high).first;
    const bool high_moved = set.moved & 2;
    require(
        first < high || (first == high && high_moved) || (low == high && set.allows_equal_bounds),
        "{0} must be below {1}, with a {dtype} value in between");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    const auto low = set[0], high = set[1];
    const auto fits = is_finite(high - low);
    const auto shrink = select(fits, Real(1), Real(0.5));
    auto range = values_between(set.dtype, low, step_down_if(true, high));
    range.last = max(range.first, range.last);
    range = range.or_constant(set.dtype, low == high, low);
    const auto width = high * shrink - low * shrink;
    // From 0, rounding to nearest misplaces no more mass than the spacing of u does.
    const auto zoom =
        select(width < by_width<Real>(0x1p-60, 0x1p-500), by_width<Real>(0x1p60, 0x1p500),
               select(low == Real(0), Real(0), Real(1)));
    return Plan<typename Set::Lanes>{low * shrink, width, select(fits, Real(1), Real(2)), zoom,
                                     range};
  }

  template <class V, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<V>& plan, Words words) {
    const auto u = unit_half_open(words(0));
    const auto x = fma(u, plan.width, plan.origin);
    if (!any(plan.zoom != Real(0))) return min_of_sizes(plan.range.last, x);
    const auto error = fma(u, plan.width * plan.zoom, (plan.origin - x) * plan.zoom);
    return clamp(step_down_if(error < Real(0), x) * plan.scale, plan.range.first, plan.range.last);
  }
};

// low + floor(U * (high - low)), where U has 64 more random bits than a word. The later words are
// read only when they could still carry into the result.
template <Integer Word>
struct Sampler<Word> : IntegerRange<Word, stream_tag("integer")> {
  static constexpr int kLevels = 1 + 8 / sizeof(Word);

  template <class W>
  struct Plan {
    W low, count;  // count wraps to 0 when every word is a result
  };

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    const auto low = convert<Word>(set[0]);
    return Plan<std::decay_t<decltype(low)>>{low, convert<Word>(set[1]) - low};
  }

  template <class W, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<W>& plan, Words words) {
    const auto word = words(0);
    const W safe = Word{0} - plan.count;  // no carry can reach a fraction up to this
    auto product = mulhilo(word, plan.count);
    auto offset = product.high | (word & select(plan.count == Word{0}, ~Word{0}, Word{0}));
    auto undecided = product.low > safe;
    TORCHRAND_UNROLL
    for (int k = 1; k < kLevels; ++k) {
      if (!any(undecided)) [[likely]]
        break;
      const auto fraction = product.low;
      product = mulhilo(words(k), plan.count);
      const auto sum = fraction + product.high;
      offset = select(undecided && sum < fraction, offset + Word{1}, offset);
      undecided = undecided && sum == ~Word{0} && product.low > safe;
    }
    return plan.low + offset;
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::uniform
