// The mass and moments of a normal between two bounds, in float64.
//
// All is measured in standard deviations from the window's densest point, where the density is
// taken to be 1, so that no result is the small difference of large terms. At an offset t from
// there it is exp(-t (slope + t / 2)). V is a lane type of doubles, or a Dual of one.
#pragma once

#include "core/dual.h"
#include "core/elementary.h"

namespace torchrand::TORCHRAND_TARGET {

// exp(-decay) for decay >= 0, and 0 where that is no longer a normal number.
template <class V>
TORCHRAND_INLINE V falloff(V decay) {
  return select(decay < 708.0, exp(-min(decay, 708.0)).value, 0.0);
}

template <class V>
TORCHRAND_INLINE Dual<V> falloff(Dual<V> decay) {
  const V value = falloff(decay.value);
  return {value, select(value == 0.0, 0.0, -value * decay.tangent)};
}

// log(density at the peak / density at offset t).
template <class V>
TORCHRAND_INLINE V decay_to(V t, V slope) {
  return t * fma(t, 0.5, slope);
}

// Integrals of t^0 to t^kOrder against a density.
template <class V, int kOrder>
struct Powers {
  V of[kOrder + 1];

  // From those of t to those of t + offset, by Pascal's triangle.
  TORCHRAND_INLINE void shift(V offset) {
    TORCHRAND_UNROLL
    for (int row = 1; row <= kOrder; ++row) {
      TORCHRAND_UNROLL
      for (int k = kOrder; k >= row; --k) of[k] = fma(offset, of[k - 1], of[k]);
    }
  }

  // Multiplies the density by `factor`, and t by `unit`.
  TORCHRAND_INLINE void rescale(V factor, V unit) {
    TORCHRAND_UNROLL
    for (int k = 0; k <= kOrder; ++k) of[k] = of[k] * factor, factor = factor * unit;
  }
};

// A tail is measured in units of 1 / (slope + kBend). The fit depends on this number.
inline constexpr double kBend = 8;

// The integrals over t > 0 under height * exp(-t (slope + t / 2)), for slope >= 0.
//
// They obey k T[k - 1] = slope T[k] + T[k + 1], and height = slope T[0] + T[1]. Upwards that
// cancels, so we fit T[4] / T[3] and go down. Taking unit^k out of each keeps them in range.
template <int kOrder, class V>
TORCHRAND_INLINE Powers<V, kOrder> tail_integrals(V slope, V height) {
  using Fit = fit::TailMoments<double>;
  const V unit = 1.0 / (slope + kBend), u = slope * unit, square = unit * unit;
  Powers<V, 4> all;
  all.of[4] = Fit::numerator()(u), all.of[3] = Fit::denominator()(u);
  TORCHRAND_UNROLL
  for (int k = 3; k > 0; --k) all.of[k - 1] = fma(u, all.of[k], square * all.of[k + 1]) * (1.0 / k);
  Powers<V, kOrder> tail;
  TORCHRAND_UNROLL
  for (int k = 0; k <= kOrder; ++k) tail.of[k] = all.of[k];
  tail.rescale(height / fma(slope, tail.of[0], unit * tail.of[1]), unit);
  return tail;
}

// The integrals over [-1, 1] under a density f(v) that is a multiple of exp(-v (a + b v / 2)), for
// |a| <= 1/2 and b <= 1/4.
//
// By parts, k J[k - 1] = f(1) - (-1)^k f(-1) + a J[k] + b J[k + 1]. Each step down shrinks an error
// so much that we can start from zeros.
template <int kOrder, class V>
TORCHRAND_INLINE Powers<V, kOrder> narrow_integrals(V a, V b, V at_left, V at_right) {
  constexpr int kSteps = 23;
  const V sum = at_right + at_left, difference = at_right - at_left;
  V upper = 0.0, lower = 0.0;
  Powers<V, kOrder> window;
  TORCHRAND_UNROLL
  for (int k = kSteps; k > 0; --k) {
    const V next = fma(a, lower, fma(b, upper, k % 2 ? sum : difference)) * (1.0 / k);
    upper = lower, lower = next;
    if (k - 1 <= kOrder) window.of[k - 1] = next;
  }
  return window;
}

// With central moments up to kOrder, which is 2 or 4.
template <class V, int kOrder>
struct TruncatedMoments {
  struct Edge {
    V offset;   // from the peak, and within kReach of it
    V density;  // 0 at an infinite bound
  };
  static constexpr double kReach = 40;  // the density beyond it underflows

  V peak, scale;  // in the caller's units
  V slope;        // the peak's signed distance from loc
  Edge low, high;
  V mass;
  V mean;  // as an offset from the peak
  Powers<V, kOrder> central;

  // Equal bounds give a mass of 0.
  TORCHRAND_OUT_OF_LINE TruncatedMoments(const V& loc, const V& std, const V& from, const V& to) {
    const auto is_above_loc = loc < from, is_below_loc = to < loc;
    peak = select(is_above_loc, from, select(is_below_loc, to, loc)), scale = std;
    slope = (peak - loc) / scale;
    const V to_low = offset_of(from), to_high = offset_of(to);
    low = edge_at(select(-kReach < to_low, to_low, V(-kReach)));
    high = edge_at(select(to_high < kReach, to_high, V(kReach)));

    // Where the density changes little across the window, two tails would cancel.
    const V half = (high.offset - low.offset) * 0.5, middle = (high.offset + low.offset) * 0.5;
    const V tilt = (slope + middle) * half;
    const auto is_narrow = half <= 0.5 && abs(value_of(tilt)) <= 0.5;
    const V height = select(is_below_loc, -slope, slope) + kBend;  // keeps a steep tail in range
    Powers<V, kOrder> integrals{};
    if (any(!is_narrow)) {
      // Each bound's tail leads away from loc. If they part ways, the whole normal lies between.
      constexpr double kRootTwoPi = 2.50662827463100050242;
      const V whole = select(is_above_loc || is_below_loc, V(0.0), V(kBend * kRootTwoPi));
      const auto at_low = tail_from(low, select(is_above_loc, V(1.0), V(-1.0)), height);
      const auto at_high = tail_from(high, select(is_below_loc, V(-1.0), V(1.0)), height);
      TORCHRAND_UNROLL
      for (int k = 0; k <= kOrder; ++k) {
        integrals.of[k] = at_low.of[k] - at_high.of[k];
        if (k % 2 == 0) integrals.of[k] = fma(whole, k == 4 ? 3.0 : 1.0, integrals.of[k]);
      }
    }
    if (any(is_narrow)) {
      const auto narrow = narrow_integrals<kOrder>(tilt, half * half, low.density, high.density);
      TORCHRAND_UNROLL
      for (int k = 0; k <= kOrder; ++k)
        integrals.of[k] = select(is_narrow, narrow.of[k], integrals.of[k]);
    }
    mass = integrals.of[0] * select(is_narrow, half, 1.0 / height);
    integrals.rescale(1.0 / integrals.of[0], select(is_narrow, half, V(1.0)));
    integrals.of[0] = 1.0;
    mean = integrals.of[1] + select(is_narrow, middle, V(0.0));
    integrals.shift(-integrals.of[1]);
    central = integrals;
  }

  TORCHRAND_INLINE V variance() const { return central.of[2]; }

  // A point's distance from the peak, in standard deviations.
  TORCHRAND_INLINE V offset_of(V x) const { return (x - peak) / scale; }

 private:
  TORCHRAND_INLINE Edge edge_at(V offset) const {
    return {offset, falloff(decay_to(offset, slope))};
  }

  // The integrals from the edge to direction * infinity, where direction is 1 or -1.
  TORCHRAND_INLINE Powers<V, kOrder> tail_from(const Edge& edge, V direction, V height) const {
    auto tail = tail_integrals<kOrder>(direction * (slope + edge.offset), height * edge.density);
    TORCHRAND_UNROLL
    for (int k = 0; k <= kOrder; k += 2) tail.of[k] = tail.of[k] * direction;
    tail.shift(edge.offset);
    return tail;
  }
};

}  // namespace torchrand::TORCHRAND_TARGET
