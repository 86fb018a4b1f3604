// A lane type that carries a derivative along, so that running a formula also differentiates it.
#pragma once

#include "core/lanes.h"

namespace torchrand::TORCHRAND_TARGET {

template <class V>
struct Dual {
  V value, tangent;

  Dual() = default;
  TORCHRAND_INLINE Dual(V value, V tangent) : value(value), tangent(tangent) {}
  TORCHRAND_INLINE Dual(Element<V> constant) : value(constant), tangent(Element<V>(0)) {}

  friend TORCHRAND_INLINE Dual operator-(Dual a) { return {-a.value, -a.tangent}; }
  friend TORCHRAND_INLINE Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.tangent + b.tangent};
  }
  friend TORCHRAND_INLINE Dual operator-(Dual a, Dual b) {
    return {a.value - b.value, a.tangent - b.tangent};
  }
  friend TORCHRAND_INLINE Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, fma(a.value, b.tangent, a.tangent * b.value)};
  }
  friend TORCHRAND_INLINE Dual operator/(Dual a, Dual b) {
    const V quotient = a.value / b.value;
    return {quotient, fma(-quotient, b.tangent, a.tangent) / b.value};
  }
  friend TORCHRAND_INLINE Dual lane_fma(Dual a, Dual b, Dual c) {
    return {fma(a.value, b.value, c.value),
            fma(a.value, b.tangent, fma(a.tangent, b.value, c.tangent))};
  }
  friend TORCHRAND_INLINE Mask<V> operator<(Dual a, Dual b) { return a.value < b.value; }
  friend TORCHRAND_INLINE Mask<V> operator<=(Dual a, Dual b) { return a.value <= b.value; }
};

template <class V>
inline constexpr bool kIsDual = false;
template <class V>
inline constexpr bool kIsDual<Dual<V>> = true;

template <class V>
TORCHRAND_INLINE V value_of(V x) {
  return x;
}

template <class V>
TORCHRAND_INLINE V value_of(Dual<V> x) {
  return x.value;
}

// The side that is not chosen may hold anything, NaN included, in either part.
template <class M, class V>
TORCHRAND_INLINE Dual<V> select(M condition, Dual<V> chosen, Dual<V> otherwise) {
  return {select(condition, chosen.value, otherwise.value),
          select(condition, chosen.tangent, otherwise.tangent)};
}

template <class V>
TORCHRAND_INLINE Dual<V> sqrt(Dual<V> x) {
  const V root = sqrt(x.value);
  return {root, x.tangent / (root + root)};
}

}  // namespace torchrand::TORCHRAND_TARGET
