// One machine register of each element type. The including target sets TORCHRAND_VECTOR_BYTES.
#pragma once

#include "core/scalar.h"

namespace torchrand::TORCHRAND_TARGET::native {

inline constexpr int kBytes = TORCHRAND_VECTOR_BYTES;

template <class T, int kSize>
struct VectorType {
  typedef T Type __attribute__((vector_size(kSize)));
};

template <class T, int kSize = kBytes>
using Vector = typename VectorType<T, kSize>::Type;

using F32 = Vector<float>;
using F64 = Vector<double>;
using U32 = Vector<uint32_t>;
using U64 = Vector<uint64_t>;
using I32 = Vector<int32_t>;
using I64 = Vector<int64_t>;

enum class Relation { Equal = 0, Less = 1, LessOrEqual = 2, Unequal = 4 };  // as x86 numbers them

// Without mask registers, a mask is all ones or all zeros in each lane.
#ifndef TORCHRAND_MASK_REGISTERS
using Mask = U32;

template <int kWidth>
TORCHRAND_INLINE Mask full_mask() {
  return ~Mask{};
}

template <Relation kRelation, class V>
TORCHRAND_INLINE Mask compare(V a, V b) {
  if constexpr (kRelation == Relation::Equal) return (Mask)(a == b);
  if constexpr (kRelation == Relation::Less) return (Mask)(a < b);
  if constexpr (kRelation == Relation::LessOrEqual) return (Mask)(a <= b);
  if constexpr (kRelation == Relation::Unequal) return (Mask)(a != b);
}
#endif

// A target overloads these where an instruction has just this behaviour on ties and NaN.
template <class V>
TORCHRAND_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
TORCHRAND_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

}  // namespace torchrand::TORCHRAND_TARGET::native
