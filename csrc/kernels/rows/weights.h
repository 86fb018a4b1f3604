// Drawing an index by its weight. Weights become integers, whose sums do not depend on the order of
// adding, so threads, lanes and GPUs may cut a row up as they like and still agree.
#pragma once

#include "core/dtypes.h"
#include "core/elementary.h"
#include "core/philox.h"

namespace torchrand::TORCHRAND_TARGET {

using ChoiceWords = PhiloxWords<uint64_t, stream_tag("choice")>;
using Sum = unsigned __int128;

// Calls visit(Real{}) with the type that the weights are read in.
template <class Visit>
void with_weight_type(Dtype dtype, Visit visit) {
  dtype < Dtype::Float64 ? visit(float{}) : visit(double{});
}

// The value that is never drawn.
template <class Real>
TORCHRAND_INLINE Real no_weight(bool are_logits) {
  return are_logits ? -Real(INFINITY) : Real(0);
}

// Turns NaN and negative weights into infinity, so that a row's peak shows whether it has a flaw.
template <class V>
TORCHRAND_INLINE V flaws_as_infinity(V x, bool are_logits) {
  return select(x >= no_weight<Element<V>>(are_logits), x, Element<V>(INFINITY));
}

// A Survey in the making, lane by lane. A float can count no further than 2^24.
template <class V>
struct Tally {
  bool are_logits;
  V peak, drawable = Element<V>(0);

  TORCHRAND_INLINE explicit Tally(bool of_logits)
      : are_logits(of_logits), peak(no_weight<Element<V>>(of_logits)) {}

  TORCHRAND_INLINE void add(V x) {
    using Real = Element<V>;
    peak = max(flaws_as_infinity(x, are_logits), peak);
    drawable = drawable + select(x > no_weight<Real>(are_logits), Real(1), Real(0));
  }
};

TORCHRAND_INLINE uint64_t ordered_bits(double x) {
  return bits_of(x) >> 63 ? ~bits_of(x) : bits_of(x) | uint64_t{1} << 63;
}

TORCHRAND_INLINE double peak_of(const Survey& survey) {
  return reinterpret<double>(survey.peak >> 63 ? survey.peak << 1 >> 1 : ~survey.peak);
}

TORCHRAND_INLINE bool can_give(const Survey& survey, int64_t distinct_samples) {
  return survey.drawable >= static_cast<uint64_t>(distinct_samples) && is_finite(peak_of(survey));
}

// Each weight over the row's greatest, in units of 2^-52 and rounded to nearest.
template <class V, class Peak>
TORCHRAND_INLINE auto share_of(V x, Peak peak, bool are_logits) {
  constexpr Element<V> kNegligible = -40;  // whose exponential rounds to no share at all
  const V ratio = are_logits ? exp(max(x - peak, kNegligible)).value : x / peak;
  return bits_of(convert<double>(ratio) + 1.0) - bits_of(1.0);
}

// A word draws the first element whose running sum of shares exceeds this.
TORCHRAND_INLINE Sum threshold_of(uint64_t word, Sum total) {
  return Sum{word} * static_cast<uint64_t>(total >> 64) +
         mulhilo(word, static_cast<uint64_t>(total)).high;
}

// The first of sums[first], ..., sums[last] that exceeds the threshold, as the last one must.
TORCHRAND_INLINE int64_t first_above(const Sum* sums, int64_t first, int64_t last, Sum threshold) {
  for (int64_t count = last - first + 1; count > 1; count -= count / 2) {
    first += count / 2 & -int64_t{sums[first + count / 2 - 1] <= threshold};
  }
  return first;
}

}  // namespace torchrand::TORCHRAND_TARGET
