// Parameter sets in bulk, one in each lane.
#pragma once

#include "core/parameters.h"
#include "cpu/memory.h"

namespace torchrand::TORCHRAND_TARGET {

// The values that sets [first, first + count) give one parameter, in the working precision.
template <class Value>
void read_parameters(const Parameter& parameter, int64_t first, int64_t count, Value* values);

template <class Sampler>
class SetBatch {
 public:
  using Value = typename Sampler::Value;
  using V = Like<Value, Lanes<typename Sampler::Word, 4>>;
  static constexpr int64_t kCapacity = 384;

  // Pads to whole packs with the last set, so that spare lanes are valid and need no other regime.
  void read(const ParameterSets& sets, int64_t first, int64_t count) {
    for (int k = 0; k < Sampler::kParameters; ++k) {
      read_parameters(sets.parameter[k], first, count, values_[k]);
      store(values_[k] + count, V(values_[k][count - 1]));
    }
  }

  TORCHRAND_INLINE auto lanes_from(int64_t set) const {
    Parameters<V, Sampler::kParameters> lanes;
    TORCHRAND_UNROLL
    for (int k = 0; k < Sampler::kParameters; ++k) lanes.value[k] = load<V>(values_[k] + set);
    return lanes;
  }

 private:
  alignas(64) Value values_[kMaxParameters][kCapacity + kLanes<V>];
};

}  // namespace torchrand::TORCHRAND_TARGET
