// 0 with probability p, and else x / (1 - p).
#pragma once

#include "core/chance.h"
#include "core/map.h"

namespace torchrand::TORCHRAND_TARGET::dropout {

template <Floating Real>
struct Map : ChanceWords<stream_tag("dropout")> {
  using Work = Real;
  static constexpr int kInputs = 1, kOutputs = 1, kRegisters = 4;

  struct Plan {
    Chance<UnsignedFor<Real>> of_dropping;
    Real scale;
  };

  static Plan plan(double p) { return {Chance<UnsignedFor<Real>>::of(p), Real(1 / (1 - p))}; }

  template <class V, class Words>
  static TORCHRAND_INLINE void apply(const Plan& plan, const V* in, V* out, Words words) {
    const auto is_dropped = plan.of_dropping.hits(words);
    out[0] = select(is_dropped, Real(0), in[0] * plan.scale);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::dropout
