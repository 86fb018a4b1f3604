// TensorFlow's RandomUniform.
#pragma once

#include "core/formats.h"
#include "core/philox.h"

namespace torchrand::TORCHRAND_TARGET::tensorflow_uniform {

// A word's low bits as the fraction of an Out in [0, 1). For double, the earlier of the two
// 32-bit words is the high part.
template <Floating Out, class W>
TORCHRAND_INLINE auto unit_float(W word) {
  using Real = Working<Out>;
  if constexpr (sizeof(Out) == 8) word = word << 32 | word >> 32;
  const W fraction = word & ((Element<W>{1} << kFractionBits<Out>)-1);
  constexpr int kPadding = kFractionBits<Real> - kFractionBits<Out>;
  return reinterpret<Real>(fraction << kPadding | bits_of(Real(1))) - Real(1);
}

// The base of TensorFlow's float samplers, which take no parameters and leave the counter untagged.
template <Floating Out>
struct Standard : PhiloxWords<UnsignedFor<Out>, 0> {
  using Value = Working<Out>;
  static constexpr int kParameters = 0;

  template <class V>
  struct Plan {
    V unused;
  };

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set&, Require) {}

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    return Plan<std::decay_t<decltype(set[0])>>{Value(0)};
  }
};

template <Floating Out>
struct Sampler : Standard<Out> {
  template <class Plan, class Draw>
  static TORCHRAND_INLINE auto sample(const Plan&, Draw draw) {
    return unit_float<Out>(draw(0));
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::tensorflow_uniform
