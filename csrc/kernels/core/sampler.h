// What a header in samplers/ defines, and what the loops that run it have in common.
//
// A Sampler<Work> gives results of a working type, and derives from a source of words. It has:
//   Value, kParameters      the type that its parameters are rounded to, and their number
//   check(set, require)     the rules that a set of parameters must keep
//   plan(set)               all that depends on the parameters alone, as a struct of lanes
//                           (a plan may have a regime(), which is 0 in the usual case)
//   sample(plan, words)     a result from words(0) and, if it must, words(1), words(2), ...
#pragma once

#include "core/kernels.h"
#include "core/operands.h"
#include "core/philox.h"

namespace torchrand::TORCHRAND_TARGET {

template <class WorkType, class Source>
struct SamplerBase : Source {
  using Work = WorkType;
  using Value = std::conditional_t<Floating<Work>, Work, int64_t>;
  static constexpr Rounding kRounding = Rounding::Nearest;
  static constexpr bool kIsOftenUnusual = false;  // earns its other regimes a CUDA main loop too

  static bool gives(Dtype dtype) { return works_in<Work>(dtype) && dtype != Dtype::Bool; }
};

// The usual choice: a word is as wide as a result.
template <class Work, uint64_t kStreamTag>
using OneWordSampler = SamplerBase<Work, PhiloxWords<UnsignedFor<Work>, kStreamTag>>;

// make(S{}) for the S that gives the dtype, or else null kernels.
template <template <class> class Sampler, class Make>
SamplerKernels kernels_for(Dtype dtype, Make make) {
  SamplerKernels kernels{};
  const auto offer = [&]<class Work>(Work) {
    if constexpr (requires { typename Sampler<Work>::Value; }) {
      if (Sampler<Work>::gives(dtype)) kernels = make(Sampler<Work>{});
    }
  };
  offer(float{}), offer(double{}), offer(uint32_t{}), offer(uint64_t{});
  return kernels;
}

// Between them, a double and an int64 tell apart the values of every dtype.
TORCHRAND_INLINE bool are_equal(const Operand& a, const Operand& b, int64_t set) {
  return read_operand<double>(a, set, Role::Location).value ==
             read_operand<double>(b, set, Role::Location).value &&
         read_operand<int64_t>(a, set, Role::LowerBound).value ==
             read_operand<int64_t>(b, set, Role::LowerBound).value;
}

// One set for each lane. Clearing any of the flags can only make a check stricter.
template <class V, int kCount>
struct Parameters {
  using Lanes = V;
  V value[kCount ? kCount : 1];
  Dtype dtype = {};    // of the samples
  unsigned moved = 0;  // bit k says that bound k was rounded
  bool allows_constant = false;
  bool allows_equal_bounds = false;  // and if they are equal now, they were so as given

  TORCHRAND_INLINE const V& operator[](int k) const { return value[k]; }
};

// The upper bound follows the lower one, and a scale, if there is one, precedes it.
template <class Sampler>
concept HasRealBounds = requires { Sampler::kLowerBound; };

// Bounds round inwards, but those of a constant round to nearest.
template <int kLower, class Set>
TORCHRAND_RARE Set with_bounds_of_a_constant(Set result, const ParameterSets& sets, int64_t set,
                                             bool has_no_spread) {
  using Value = typename Set::Lanes;
  const Operand &low = sets.parameter[kLower], &high = sets.parameter[kLower + 1];
  result.allows_equal_bounds = are_equal(low, high, set);
  if (has_no_spread || result.allows_equal_bounds) {
    result.value[kLower] = read_operand<Value>(low, set, Role::Location).value;
    result.value[kLower + 1] = read_operand<Value>(high, set, Role::Location).value;
  }
  return result;
}

template <class Sampler>
TORCHRAND_INLINE auto read_set(const ParameterSets& sets, int64_t set) {
  using Value = typename Sampler::Value;
  Parameters<Value, Sampler::kParameters> result{
      {}, sets.dtype, 0, sets.allows_constant, sets.allows_constant};
  TORCHRAND_UNROLL
  for (int k = 0; k < Sampler::kParameters; ++k) {
    const auto rounded = read_operand<Value>(sets.parameter[k], set, sets.parameter[k].role);
    result.value[k] = rounded.value;
    result.moved |= unsigned{rounded.moved} << k;
  }
  if constexpr (HasRealBounds<Sampler>) {
    constexpr int k = Sampler::kLowerBound;
    const bool has_no_spread = k > 0 && result[k - (k > 0)] == 0;
    if (sets.allows_constant && result.moved >> k &&
        (has_no_spread || result[k] >= result[k + 1])) {
      return with_bounds_of_a_constant<k>(result, sets, set, has_no_spread);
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

// How many elements later the parameters first repeat themselves.
inline int64_t period_of(const SampleJob& job, int parameter_count) {
  int64_t period = 1;
  for (int k = 0; k < parameter_count; ++k) {
    const Operand& parameter = job.sets.parameter[k];
    if (!parameter.data) continue;
    const int outermost = parameter.walk.rank - 1;
    const int64_t repeats = parameter.walk.stride[outermost] ? 1 : parameter.walk.size[outermost];
    period = max(period, job.count / repeats);
  }
  return period;
}

template <class S>
using PlanOf = decltype(S::plan(Parameters<typename S::Value, S::kParameters>()));

}  // namespace torchrand::TORCHRAND_TARGET
