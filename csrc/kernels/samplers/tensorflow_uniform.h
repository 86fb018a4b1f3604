// TensorFlow's RandomUniform.
#pragma once

#include "core/sampler.h"
#include "core/unit.h"

namespace torchrand::TORCHRAND_TARGET::tensorflow_uniform {

// A word's low bits as a fraction in [0, 1). For double, the earlier of the two 32-bit words is the
// high part.
template <class W>
TORCHRAND_INLINE auto unit_float(W word) {
  using Real = RealFor<W>;
  if constexpr (sizeof(Real) == 8) word = word << 32 | word >> 32;
  const W fraction = word & ((Element<W>{1} << Limits<Real>::kFractionBits) - 1);
  return reinterpret<Real>(fraction | bits_of(Real(1))) - Real(1);
}

// The base of TensorFlow's float samplers, which take no parameters and leave the counter untagged.
template <Floating Real>
struct Standard : OneWordSampler<Real, 0> {
  static constexpr int kParameters = 0;

  template <class W>
  struct Plan {
    W padding;  // moves a word's low bits up, since a 16-bit float has a shorter fraction
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set&, Require) {}

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    const int bits = set.dtype == Dtype::Float16 ? 13 : set.dtype == Dtype::BFloat16 ? 16 : 0;
    return Plan<Like<UnsignedFor<Real>, typename Set::Lanes>>{UnsignedFor<Real>{1} << bits};
  }
};

template <Floating Real>
struct Sampler : Standard<Real> {
  template <class Plan, class Words>
  static TORCHRAND_INLINE auto sample(const Plan& plan, Words words) {
    return unit_float(sizeof(Real) == 8 ? words(0) : words(0) * plan.padding);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::tensorflow_uniform
