// Parameter sets in bulk, one in each lane.
#pragma once

#include "core/sampler.h"
#include "cpu/memory.h"
#include "cpu/scratch.h"
#include "cpu/values.h"

namespace torchrand::TORCHRAND_TARGET {

template <class Sampler>
class SetBatch {
 public:
  using Value = typename Sampler::Value;
  using V = Like<Value, Lanes<typename Sampler::Work, 4>>;
  static constexpr int64_t kCapacity = 384;

  // Pads to whole packs with the last set, so that spare lanes are valid and need no other regime.
  void read(const ParameterSets& sets, int64_t first, int64_t count) {
    auto& buffers = *buffers_;
    const bool is_whole = count % kLanes<V> == 0;
    for (int k = 0; k < Sampler::kParameters; ++k) {
      values_[k] = read_values(sets.parameter[k], first, count, is_whole, buffers[k]);
    }
    dtype_ = sets.dtype;
    allows_constant_ = allows_equal_bounds_ = sets.allows_constant;
    if constexpr (HasRealBounds<Sampler>) {
      constexpr int k = Sampler::kLowerBound;
      if (sets.allows_constant &&
          (may_move(sets.parameter[k]) || may_move(sets.parameter[k + 1]))) {
        allows_equal_bounds_ = false;
        round_constants(sets, first, count);
      }
    }
    for (int k = 0; k < Sampler::kParameters && !is_whole; ++k) {
      store(buffers[k] + count, V(buffers[k][count - 1]));
    }
  }

  TORCHRAND_INLINE auto lanes_from(int64_t set) const {
    Parameters<V, Sampler::kParameters> lanes{
        {}, dtype_, 0, allows_constant_, allows_equal_bounds_};
    TORCHRAND_UNROLL
    for (int k = 0; k < Sampler::kParameters; ++k) lanes.value[k] = load<V>(values_[k] + set);
    return lanes;
  }

 private:
  static bool may_move(const Operand& bound) {
    if (!bound.data) return read_operand<Value>(bound, 0, bound.role).moved;
    return with_type(bound.dtype, []<class Stored>(Stored) { return !kHolds<Value, Stored>; });
  }

  // Constants are rare, and one lane at a time knows how to round their bounds. A borrowed bound
  // is exact, and so stays as it is.
  void round_constants(const ParameterSets& sets, int64_t first, int64_t count) {
    constexpr int k = Sampler::kLowerBound;
    const auto is_suspect = [&](int64_t i) TORCHRAND_LAMBDA {
      return (values_[k][i] > values_[k + 1][i]) | (k > 0 && values_[k - (k > 0)][i] == 0);
    };
    int suspects = 0;
    for (int64_t i = 0; i < count; ++i) suspects |= is_suspect(i);
    for (int64_t i = 0; suspects && i < count; ++i) {
      if (!is_suspect(i)) continue;
      const auto set = read_set<Sampler>(sets, first + i);
      (*buffers_)[k][i] = set[k], (*buffers_)[k + 1][i] = set[k + 1];
    }
  }

  const Value* values_[kMaxParameters];
  Dtype dtype_;
  bool allows_constant_, allows_equal_bounds_;
  const Scratch<Value[kMaxParameters][kCapacity + kLanes<V>]> buffers_;
};

}  // namespace torchrand::TORCHRAND_TARGET
