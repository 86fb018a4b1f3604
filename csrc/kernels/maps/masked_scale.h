// Dropout with a ready mask, which may be broadcast.
#pragma once

#include "core/map.h"

namespace torchrand::TORCHRAND_TARGET::masked_scale {

template <Floating Real>
struct Map : NoWords<8> {
  using Work = Real;
  static constexpr int kInputs = 3, kOutputs = 1, kRegisters = 4;

  struct Plan {};
  static Plan plan(double) { return {}; }

  template <class V, class Words>
  static TORCHRAND_INLINE void apply(const Plan&, const V* in, V* out, Words) {
    const V &x = in[0], &is_kept = in[1], &scale = in[2];
    out[0] = select(is_kept == Real(0), Real(0), x * scale);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::masked_scale
