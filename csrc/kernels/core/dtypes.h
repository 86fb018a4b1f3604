// From a dtype, which is known only at run time, to the types that code is compiled for.
#pragma once

#include "core/job.h"
#include "core/lanes.h"

namespace torchrand::TORCHRAND_TARGET {

struct Half {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

template <class T>
concept Integer = std::is_integral_v<T>;

template <class T>
concept Floating = std::is_floating_point_v<T>;

TORCHRAND_INLINE constexpr bool is_floating(Dtype dtype) { return dtype <= Dtype::Float64; }

TORCHRAND_INLINE constexpr bool is_signed_integer(Dtype dtype) {
  return Dtype::Int8 <= dtype && dtype <= Dtype::Int64;
}

#ifdef __CUDACC__
#define TORCHRAND_ANY_VISITOR _Pragma("nv_exec_check_disable")  // it may be for the host alone
#else
#define TORCHRAND_ANY_VISITOR
#endif

// Calls visit(T{}) with the type that a floating dtype names.
TORCHRAND_ANY_VISITOR template <class Visit>
TORCHRAND_INLINE auto with_float_type(Dtype dtype, Visit visit) {
  switch (dtype) {
    case Dtype::Float16:
      return visit(Half{});
    case Dtype::BFloat16:
      return visit(BFloat16{});
    case Dtype::Float32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

// Likewise for any dtype. A bool is a byte that holds 0 or 1.
TORCHRAND_ANY_VISITOR template <class Visit>
TORCHRAND_INLINE auto with_type(Dtype dtype, Visit visit) {
  switch (dtype) {
    case Dtype::Int8:
      return visit(int8_t{});
    case Dtype::Int16:
      return visit(int16_t{});
    case Dtype::Int32:
      return visit(int32_t{});
    case Dtype::Int64:
      return visit(int64_t{});
    case Dtype::UInt8:
    case Dtype::Bool:
      return visit(uint8_t{});
    case Dtype::UInt16:
      return visit(uint16_t{});
    case Dtype::UInt32:
      return visit(uint32_t{});
    case Dtype::UInt64:
      return visit(uint64_t{});
    default:
      return with_float_type(dtype, visit);
  }
}

TORCHRAND_INLINE int size_of(Dtype dtype) {
  return with_type(dtype, [](auto value) { return int{sizeof value}; });
}

struct Bytes16 {
  uint64_t half[2];
};

// Calls visit(T{}) with a type of that many bytes, for moving data of any dtype.
TORCHRAND_ANY_VISITOR template <class Widest = uint64_t, class Visit>
TORCHRAND_INLINE void with_unit(int bytes, Visit visit) {
  if (bytes == 1) return visit(uint8_t{});
  if (bytes == 2) return visit(uint16_t{});
  if (bytes == 4) return visit(uint32_t{});
  if (bytes == 8 || sizeof(Widest) == 8) return visit(uint64_t{});
  return visit(Widest{});
}

// Kernels compute in a working type: float, double, uint32_t or uint64_t. All dtypes with the same
// working type share one copy of the maths, and differ only in how a result is stored.
template <class Work>
TORCHRAND_INLINE bool works_in(Dtype dtype) {
  return is_floating(dtype) == Floating<Work> && (size_of(dtype) == 8) == (sizeof(Work) == 8);
}

// Calls visit(T{}) with the type that stores results of that dtype. Signs make no difference.
TORCHRAND_ANY_VISITOR template <class Work, class Visit>
TORCHRAND_INLINE void with_stored_type(Dtype dtype, Visit visit) {
  if constexpr (sizeof(Work) == 8) {
    visit(Work{});
  } else if constexpr (Floating<Work>) {
    if (dtype == Dtype::Float32) return visit(float{});
    dtype == Dtype::Float16 ? visit(Half{}) : visit(BFloat16{});
  } else {
    with_unit<uint32_t>(size_of(dtype), [&](auto unit) {
      if constexpr (sizeof unit <= sizeof(Work)) visit(unit);
    });
  }
}

}  // namespace torchrand::TORCHRAND_TARGET
