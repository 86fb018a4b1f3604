// TensorFlow's RandomUniformInt: minval + word % (maxval - minval), modulo bias included.
#pragma once

#include "core/integer_range.h"
#include "core/sampler.h"

namespace torchrand::TORCHRAND_TARGET::tensorflow_uniform_int {

template <Integer Word>
struct Sampler : IntegerRange<Word, 0> {
  static bool gives(Dtype dtype) {
    return dtype == (sizeof(Word) == 4 ? Dtype::Int32 : Dtype::Int64);
  }

  template <class W>
  struct Plan {
    W low, count, reciprocal;
  };

  template <class Set>
  static TORCHRAND_INLINE auto plan(const Set& set) {
    const auto low = convert<Word>(set[0]), count = convert<Word>(set[1]) - low;
    return Plan<std::decay_t<decltype(low)>>{low, count, ~Word{0} / max(count, Word{1})};
  }

  template <class W, class Words>
  static TORCHRAND_INLINE auto sample(const Plan<W>& plan, Words words) {
    const auto word = words(0);
    // The estimated quotient is right or one too small.
    const auto remainder = word - mulhilo(word, plan.reciprocal).high * plan.count;
    return plan.low + min(remainder, remainder - plan.count);
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::tensorflow_uniform_int
