// Conversions in bulk between tensors of any dtype and arrays of a working type. They are compiled
// once for each CPU target, and shared by all kernels.
#pragma once

#include "core/operands.h"

namespace torchrand::TORCHRAND_TARGET {

// Elements are handled a tile at a time, so that they stay in the first-level cache.
inline constexpr int64_t kTile = 1152;

// The operand's values at positions [first, first + count), for count <= kTile. They are written to
// `buffer`, unless `may_borrow` and the tensor already holds just those.
template <class Value>
const Value* read_values(const Operand& operand, int64_t first, int64_t count, bool may_borrow,
                         Value* buffer);

// Whether values need no conversion to be stored as that dtype.
template <class Work>
TORCHRAND_INLINE bool is_stored_as(Dtype dtype) {
  return size_of(dtype) == sizeof(Work) && is_floating(dtype) == Floating<Work>;
}

// May read up to kValueSlack values past the count.
inline constexpr int64_t kValueSlack = 64;
template <class Work, Rounding kRounding = Rounding::Nearest>
void write_values(const Work* values, int64_t count, Dtype dtype, void* output);

}  // namespace torchrand::TORCHRAND_TARGET
