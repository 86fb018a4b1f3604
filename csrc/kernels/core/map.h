// What a header in maps/ defines.
//
// A Map<Work> computes in float or double, and derives from a source of words or from NoWords. It
// has:
//   kInputs, kOutputs              the most that it reads and writes
//   kRegisters                     how many SIMD registers of elements to take at a time
//   plan(setting)                  all that is the same for every element
//   apply(plan, in, out, words)    the outputs of an element, or of a pack of them
#pragma once

#include "core/kernels.h"
#include "core/operands.h"
#include "core/philox.h"

namespace torchrand::TORCHRAND_TARGET {

// For a map that is not random. A CUDA thread takes kChunk elements at a time.
template <int kChunk>
struct NoWords {
  using Word = uint32_t;
  static constexpr uint64_t kTag = 0;
  static constexpr int kPerBlock = kChunk, kCountersPerBlock = 1, kLevels = 0;
};

// Calls visit(M{}) with the map for outputs of that dtype: in float where there is one and that is
// enough, and else in double.
template <template <class> class Map, class Visit>
void with_map(Dtype dtype, Visit visit) {
  if constexpr (requires { typename Map<float>::Work; }) {
    if (dtype != Dtype::Float64) return visit(Map<float>{});
  }
  visit(Map<double>{});
}

}  // namespace torchrand::TORCHRAND_TARGET
