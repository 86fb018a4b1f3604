// Parameter sets in bulk, one in each lane.
#pragma once

#include "core/parameters.h"
#include "cpu/memory.h"

namespace torchrand::TORCHRAND_TARGET {

// The values that sets [first, first + count) give one parameter, in the working precision. They
// are written to `buffer`, unless `may_borrow` and the tensor already holds just those.
template <class Value>
const Value* read_parameters(const Parameter& parameter, int64_t first, int64_t count,
                             bool may_borrow, Value* buffer);

template <class Sampler>
class SetBatch {
 public:
  using Value = typename Sampler::Value;
  using V = Like<Value, Lanes<typename Sampler::Word, 4>>;
  static constexpr int64_t kCapacity = 384;

  // Pads to whole packs with the last set, so that spare lanes are valid and need no other regime.
  void read(const ParameterSets& sets, int64_t first, int64_t count) {
    for (int k = 0; k < Sampler::kParameters; ++k) {
      const bool is_whole = count % kLanes<V> == 0;
      values_[k] = read_parameters(sets.parameter[k], first, count, is_whole, buffers_[k]);
      if (!is_whole) store(buffers_[k] + count, V(buffers_[k][count - 1]));
    }
  }

  TORCHRAND_INLINE auto lanes_from(int64_t set) const {
    Parameters<V, Sampler::kParameters> lanes{};
    TORCHRAND_UNROLL
    for (int k = 0; k < Sampler::kParameters; ++k) lanes.value[k] = load<V>(values_[k] + set);
    return lanes;
  }

 private:
  const Value* values_[kMaxParameters];
  alignas(64) Value buffers_[kMaxParameters][kCapacity + kLanes<V>];
};

}  // namespace torchrand::TORCHRAND_TARGET
