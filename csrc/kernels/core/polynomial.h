#pragma once

#include "core/lanes.h"

namespace torchrand::TORCHRAND_TARGET {

// Coefficients from the constant term up. They are numbers, or lanes if they differ by element.
template <class C, int kCount>
struct Polynomial {
  static constexpr int kTerms = kCount;
  C coefficient[kCount];

  template <class V>
  TORCHRAND_INLINE V operator()(V x) const {
    if constexpr (kCount < 20) {
      return horner<0, 1>(x);
    } else {  // even and odd terms apart, which halves the chain of dependent steps
      const V square = x * x;
      return fma(horner<1, 2>(square), x, horner<0, 2>(square));
    }
  }

 private:
  template <int kFirst, int kStep, class V>
  TORCHRAND_INLINE V horner(V x) const {
    constexpr int kLast = kFirst + (kCount - 1 - kFirst) / kStep * kStep;
    V sum = in_register(coefficient[kLast]);
    TORCHRAND_UNROLL
    for (int k = kLast - kStep; k >= 0; k -= kStep) sum = fma(sum, x, coefficient[k]);
    return sum;
  }
};

}  // namespace torchrand::TORCHRAND_TARGET
