// 1 with probability p, to within 2^-64.
#pragma once

#include "core/chance.h"
#include "core/sampler.h"

namespace torchrand::TORCHRAND_TARGET::bernoulli {

// Gives kOnHit with probability p, and else the other of 0 and 1.
template <class Work, uint64_t kStreamTag, int kOnHit>
struct Coin : SamplerBase<Work, ChanceWords<kStreamTag>> {
  using Value = double;
  static constexpr int kParameters = 1;

  static bool gives(Dtype dtype) { return works_in<Work>(dtype); }

  template <class Set, class Require>
  static TORCHRAND_INLINE void check(const Set& set, Require require) {
    require(set[0] >= 0.0 && set[0] <= 1.0, "{0} must lie in [0, 1]");
  }

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    return Chance<Like<UnsignedFor<Work>, typename Set::Lanes>>::of(set[0]);
  }

  template <class W, class Words>
  static TORCHRAND_INLINE auto sample(const Chance<W>& chance, Words words) {
    return select(chance.hits(words), Work(kOnHit), Work(1 - kOnHit));
  }
};

template <class Work>
struct Sampler : Coin<Work, stream_tag("coin"), 1> {};

}  // namespace torchrand::TORCHRAND_TARGET::bernoulli
