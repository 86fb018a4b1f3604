// The lane primitives of core/scalar.h for N lanes. A Pack spans several registers, so that one
// text of the maths keeps several independent chains of instructions in flight.
#pragma once

#include TORCHRAND_SIMD_HEADER

namespace torchrand::TORCHRAND_TARGET {

#define TORCHRAND_FOR_PARTS(pack) \
  TORCHRAND_UNROLL                \
  for (int i = 0; i < decltype(pack)::kParts; ++i)

// A truth value for each of N lanes of kWidth bytes.
template <int kWidth, int N>
struct PackMask {
  static constexpr int kParts = N * kWidth / native::kBytes;
  native::Mask part[kParts];

  PackMask() = default;
  TORCHRAND_INLINE PackMask(bool all) {
    TORCHRAND_UNROLL
    for (int i = 0; i < kParts; ++i) part[i] = all ? native::full_mask<kWidth>() : native::Mask{};
  }

  friend TORCHRAND_INLINE PackMask operator&&(PackMask a, PackMask b) {
    TORCHRAND_FOR_PARTS (a) a.part[i] &= b.part[i];
    return a;
  }
  friend TORCHRAND_INLINE PackMask operator||(PackMask a, PackMask b) {
    TORCHRAND_FOR_PARTS (a) a.part[i] |= b.part[i];
    return a;
  }
  friend TORCHRAND_INLINE PackMask operator!(PackMask a) {
    TORCHRAND_FOR_PARTS (a) a.part[i] ^= native::full_mask<kWidth>();
    return a;
  }
  friend TORCHRAND_INLINE bool any(PackMask a) {
    native::Mask merged = {};
    TORCHRAND_FOR_PARTS (a) merged |= a.part[i];
    return native::any(merged);
  }
};

#define TORCHRAND_ARITHMETIC(op)                                \
  friend TORCHRAND_INLINE Pack operator op(Pack a, Pack b) {    \
    TORCHRAND_FOR_PARTS (a) a.part[i] = a.part[i] op b.part[i]; \
    return a;                                                   \
  }
#define TORCHRAND_SHIFT(op)                                    \
  friend TORCHRAND_INLINE Pack operator op(Pack a, int bits) { \
    TORCHRAND_FOR_PARTS (a) a.part[i] = a.part[i] op bits;     \
    return a;                                                  \
  }
#define TORCHRAND_UNARY(op)                           \
  friend TORCHRAND_INLINE Pack operator op(Pack a) {  \
    TORCHRAND_FOR_PARTS (a) a.part[i] = op a.part[i]; \
    return a;                                         \
  }
#define TORCHRAND_COMPARISON(op, relation, x, y)                                        \
  friend TORCHRAND_INLINE PackMask<sizeof(T), N> operator op(Pack a, Pack b) {          \
    PackMask<sizeof(T), N> mask;                                                        \
    TORCHRAND_FOR_PARTS (a)                                                             \
      mask.part[i] = native::compare<native::Relation::relation>(x.part[i], y.part[i]); \
    return mask;                                                                        \
  }

template <class T, int N>
struct Pack {
  static constexpr int kCount = N, kParts = N * sizeof(T) / native::kBytes;
  using Part = native::Vector<T>;
  Part part[kParts];

  Pack() = default;
  TORCHRAND_INLINE Pack(T value) {
    // Subtracting zero broadcasts and, unlike adding it, keeps the sign of -0.
    TORCHRAND_UNROLL
    for (int i = 0; i < kParts; ++i) part[i] = value - Part{};
  }

  // clang-format off
  TORCHRAND_ARITHMETIC(+) TORCHRAND_ARITHMETIC(-) TORCHRAND_ARITHMETIC(*) TORCHRAND_ARITHMETIC(/)
  TORCHRAND_ARITHMETIC(&) TORCHRAND_ARITHMETIC(|) TORCHRAND_ARITHMETIC(^)
  TORCHRAND_SHIFT(<<) TORCHRAND_SHIFT(>>) TORCHRAND_UNARY(-) TORCHRAND_UNARY(~)
  TORCHRAND_COMPARISON(<, Less, a, b) TORCHRAND_COMPARISON(<=, LessOrEqual, a, b)
  TORCHRAND_COMPARISON(>, Less, b, a) TORCHRAND_COMPARISON(>=, LessOrEqual, b, a)
  TORCHRAND_COMPARISON(==, Equal, a, b) TORCHRAND_COMPARISON(!=, Unequal, a, b)
  // clang-format on
};

template <class T, int N>
struct LaneTraits<Pack<T, N>> {
  using Element = T;
  template <class Other>
  using With = Pack<Other, N>;
};

template <int kWidth, int N>
struct LaneTraits<PackMask<kWidth, N>> {
  template <class Other>
  using With = Pack<Other, N>;
};

template <class To, class From, int N>
TORCHRAND_INLINE Pack<To, N> reinterpret(Pack<From, N> x) {
  static_assert(sizeof(To) == sizeof(From));
  Pack<To, N> result;
  TORCHRAND_FOR_PARTS (x) result.part[i] = (native::Vector<To>)x.part[i];
  return result;
}

template <class To, class From, int N>
TORCHRAND_INLINE Pack<To, N> convert(Pack<From, N> x) {
  Pack<To, N> result;
  if constexpr (std::is_same_v<From, int64_t> && std::is_same_v<To, double>) {
    TORCHRAND_FOR_PARTS (x) result.part[i] = native::to_double(x.part[i]);
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, double>) {
    TORCHRAND_FOR_PARTS (x) native::widen(x.part[i], result.part[2 * i], result.part[2 * i + 1]);
  } else if constexpr (sizeof(To) == sizeof(From)) {
    TORCHRAND_FOR_PARTS (x) result.part[i] = __builtin_convertvector(x.part[i], native::Vector<To>);
  } else {
    From from[N];
    To to[N];
    memcpy(from, &x, sizeof x);
    for (int i = 0; i < N; ++i) to[i] = static_cast<To>(from[i]);
    memcpy(&result, to, sizeof to);
  }
  return result;
}

template <class T, int N>
TORCHRAND_INLINE Pack<T, N> lane_select(bool condition, Pack<T, N> chosen, Pack<T, N> otherwise) {
  TORCHRAND_FOR_PARTS (chosen) chosen.part[i] = condition ? chosen.part[i] : otherwise.part[i];
  return chosen;
}

template <class T, int N>
TORCHRAND_INLINE Pack<T, N> lane_select(PackMask<sizeof(T), N> mask, Pack<T, N> chosen,
                                        Pack<T, N> otherwise) {
  using native::U32;
  TORCHRAND_FOR_PARTS (chosen) {
    chosen.part[i] = (native::Vector<T>)native::select<sizeof(T)>(mask.part[i], (U32)chosen.part[i],
                                                                  (U32)otherwise.part[i]);
  }
  return chosen;
}

template <class T, int N>
TORCHRAND_INLINE Pack<T, N> lane_min(Pack<T, N> a, Pack<T, N> b) {
  TORCHRAND_FOR_PARTS (a) a.part[i] = native::min(a.part[i], b.part[i]);
  return a;
}

template <class T, int N>
TORCHRAND_INLINE Pack<T, N> lane_max(Pack<T, N> a, Pack<T, N> b) {
  TORCHRAND_FOR_PARTS (a) a.part[i] = native::max(a.part[i], b.part[i]);
  return a;
}

template <class T, int N>
TORCHRAND_INLINE Pack<T, N> lane_fma(Pack<T, N> a, Pack<T, N> b, Pack<T, N> c) {
  TORCHRAND_FOR_PARTS (a) a.part[i] = native::fma(a.part[i], b.part[i], c.part[i]);
  return a;
}

template <class T, int N>
TORCHRAND_INLINE Pack<T, N> sqrt(Pack<T, N> x) {
  TORCHRAND_FOR_PARTS (x) x.part[i] = native::sqrt(x.part[i]);
  return x;
}

template <int N>
TORCHRAND_INLINE auto lane_mulhilo(Pack<uint32_t, N> a, Pack<uint32_t, N> b) {
  Product<Pack<uint32_t, N>> product;
  TORCHRAND_FOR_PARTS (a) {
    native::mulhilo(a.part[i], b.part[i], product.high.part[i], product.low.part[i]);
  }
  return product;
}

template <int N>
TORCHRAND_INLINE auto lane_mulhilo(Pack<uint64_t, N> a, Pack<uint64_t, N> b) {
  using native::multiply_low_halves, native::U64;
  constexpr uint64_t kLowHalf = 0xffffffff;
  Product<Pack<uint64_t, N>> product;
  TORCHRAND_FOR_PARTS (a) {
    const U64 x = a.part[i], y = b.part[i];
    const U64 bottom = multiply_low_halves(x, y);
    const U64 cross = multiply_low_halves(x >> 32, y) + (bottom >> 32);
    const U64 middle = multiply_low_halves(x, y >> 32) + (cross & kLowHalf);
    product.high.part[i] = multiply_low_halves(x >> 32, y >> 32) + (cross >> 32) + (middle >> 32);
    product.low.part[i] = middle << 32 | (bottom & kLowHalf);
  }
  return product;
}

}  // namespace torchrand::TORCHRAND_TARGET
