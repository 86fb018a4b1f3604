// Reading an operand, whatever its dtype, into the working precision.
#pragma once

#include "core/formats.h"
#include "core/walk.h"

namespace torchrand::TORCHRAND_TARGET {

// The sign of rounded - exact, where `rounded` is the float nearest to `exact`.
template <class Real, Number Exact>
TORCHRAND_INLINE int rounding_direction(Real rounded, Exact exact) {
  if constexpr (Integer<Exact>) {
    constexpr int kValueBits = 8 * sizeof(Exact) - std::is_signed_v<Exact>;
    if (rounded >= Real(2) * Real(uint64_t{1} << (kValueBits - 1))) return 1;
  }
  const auto back = static_cast<Exact>(rounded);
  return (back > exact) - (back < exact);
}

// Integers in [low, high) are those in [ceil(low), ceil(high)). A bound that no int64 can stand
// for becomes one that leaves the interval empty, so the sampler's check refuses it.
template <Number Exact>
TORCHRAND_INLINE int64_t to_integer_bound(Exact exact, Role role) {
  const int64_t empty = role == Role::LowerBound ? INT64_MAX : INT64_MIN;
  if constexpr (Integer<Exact>) {
    const auto bound = static_cast<int64_t>(exact);
    return std::is_unsigned_v<Exact> && bound < 0 ? empty : bound;
  } else {
    if (!(exact >= Exact(-0x1p63) && exact < Exact(0x1p63))) return empty;
    const auto truncated = static_cast<int64_t>(exact);
    return truncated + (static_cast<Exact>(truncated) < exact);
  }
}

template <class Value>
struct Rounded {
  Value value;
  bool moved;  // a bound that had to be rounded inwards
};

template <class Value, class Stored>
inline constexpr bool kHolds = sizeof(Stored) < sizeof(Value) || std::is_same_v<Stored, Value>;

template <class Value, Number Exact>
TORCHRAND_INLINE Rounded<Value> to_working(Exact exact, Role role) {
  if constexpr (Integer<Value>) {
    return {to_integer_bound(exact, role), false};
  } else if constexpr (kHolds<Value, Exact>) {
    return {static_cast<Value>(exact), false};
  } else {
    const auto nearest = static_cast<Value>(exact);
    const int direction = rounding_direction(nearest, exact);
    const bool raise = (role == Role::LowerBound) & (direction < 0);
    // A negative scale must not pass as zero.
    const bool lower =
        ((role == Role::UpperBound) | ((role == Role::Scale) & (nearest == 0))) & (direction > 0);
    return {step_up_if(raise, step_down_if(lower, nearest)), direction != 0};
  }
}

template <class Stored>
TORCHRAND_INLINE Stored stored_value(const Operand& operand, int64_t offset) {
  if (operand.data) return static_cast<const Stored*>(operand.data)[offset];
  Stored number;
  memcpy(&number, &operand.number, sizeof number);
  return number;
}

TORCHRAND_INLINE int64_t offset_of(const Operand& operand, int64_t position) {
  return operand.data ? offset_of(operand.walk, position) : 0;
}

// Kept out of line: it has a case for every dtype, and runs once for many samples.
template <class Value>
TORCHRAND_OUT_OF_LINE Rounded<Value> read_at_offset(const Operand& operand, int64_t offset,
                                                    Role role) {
  return with_type(operand.dtype, [&](auto stored) {
    return to_working<Value>(decode(stored_value<decltype(stored)>(operand, offset)), role);
  });
}

template <class Value>
TORCHRAND_INLINE Rounded<Value> read_operand(const Operand& operand, int64_t position, Role role) {
  constexpr Dtype kOwn = sizeof(Value) == 4 ? Dtype::Float32 : Dtype::Float64;
  const int64_t offset = offset_of(operand, position);
  if (Floating<Value> && operand.data && operand.dtype == kOwn)
    return {static_cast<const Value*>(operand.data)[offset], false};
#ifndef __CUDACC__
  if (!operand.data && operand.dtype == Dtype::Float64)  // which shows in a small call's time
    return to_working<Value>(stored_value<double>(operand, 0), role);
#endif
  return read_at_offset<Value>(operand, offset, role);
}

}  // namespace torchrand::TORCHRAND_TARGET
