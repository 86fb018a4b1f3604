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
using I64 = Vector<int64_t>;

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
