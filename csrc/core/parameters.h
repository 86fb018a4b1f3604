// Reading a parameter, whatever its dtype, into the working precision.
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
TORCHRAND_INLINE Stored stored_value(const Parameter& parameter, int64_t offset) {
  if (parameter.data) return static_cast<const Stored*>(parameter.data)[offset];
  Stored number;
  memcpy(&number, &parameter.number, sizeof number);
  return number;
}

TORCHRAND_INLINE int64_t offset_of(const Parameter& parameter, int64_t set) {
  return parameter.data ? offset_of(parameter.walk, set) : 0;
}

// Kept out of line: it has a case for every dtype, and runs once for many samples.
template <class Value>
TORCHRAND_OUT_OF_LINE Rounded<Value> read_parameter(const Parameter& parameter, int64_t set,
                                                    Role role) {
  const int64_t offset = offset_of(parameter, set);
  return with_type(parameter.dtype, [&](auto stored) {
    return to_working<Value>(decode(stored_value<decltype(stored)>(parameter, offset)), role);
  });
}

// Between them, a double and an int64 tell apart the values of every dtype.
TORCHRAND_INLINE bool are_equal(const Parameter& a, const Parameter& b, int64_t set) {
  return read_parameter<double>(a, set, Role::Location).value ==
             read_parameter<double>(b, set, Role::Location).value &&
         read_parameter<int64_t>(a, set, Role::LowerBound).value ==
             read_parameter<int64_t>(b, set, Role::LowerBound).value;
}

// One set for each lane. Clearing any of the flags can only make a check stricter.
template <class V, int kCount>
struct Parameters {
  V value[kCount ? kCount : 1];
  unsigned moved = 0;  // bit k says that bound k was rounded
  bool allows_constant = false;
  bool allows_equal_bounds = false;  // and if they are equal now, they were so as given

  TORCHRAND_INLINE const V& operator[](int k) const { return value[k]; }
};

// The upper bound follows the lower one, and a scale, if there is one, precedes it.
template <class Sampler>
concept HasRealBounds = requires { Sampler::kLowerBound; };

template <class Sampler>
TORCHRAND_INLINE auto read_set(const ParameterSets& sets, int64_t set) {
  using Value = typename Sampler::Value;
  Parameters<Value, Sampler::kParameters> result{{}, 0, sets.allows_constant, sets.allows_constant};
  TORCHRAND_UNROLL
  for (int k = 0; k < Sampler::kParameters; ++k) {
    const auto rounded = read_parameter<Value>(sets.parameter[k], set, sets.parameter[k].role);
    result.value[k] = rounded.value;
    result.moved |= unsigned{rounded.moved} << k;
  }
  if constexpr (HasRealBounds<Sampler>) {
    // Bounds round inwards, but those of a constant round to nearest.
    constexpr int k = Sampler::kLowerBound;
    const bool has_no_spread = k > 0 && result[k - (k > 0)] == 0;
    if (sets.allows_constant && result.moved >> k &&
        (has_no_spread || result[k] >= result[k + 1])) {
      const Parameter &low = sets.parameter[k], &high = sets.parameter[k + 1];
      result.allows_equal_bounds = are_equal(low, high, set);
      if (has_no_spread || result.allows_equal_bounds) {
        result.value[k] = read_parameter<Value>(low, set, Role::Location).value;
        result.value[k + 1] = read_parameter<Value>(high, set, Role::Location).value;
      }
    }
  }
  return result;
}

// The first of the sampler's rules that a set breaks, or null.
template <class Sampler, class Set>
TORCHRAND_INLINE const char* broken_rule(const Set& set) {
  const char* broken = nullptr;
  Sampler::check(set, [&](bool holds, const char* rule) {
    if (!holds && !broken) broken = rule;
  });
  return broken;
}

}  // namespace torchrand::TORCHRAND_TARGET
