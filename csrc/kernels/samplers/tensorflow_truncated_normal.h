// TensorFlow's TruncatedNormal: Box-Muller normals, of which those below 2 in magnitude are kept.
#pragma once

#include "core/elementary.h"
#include "samplers/tensorflow_uniform.h"

namespace torchrand::TORCHRAND_TARGET::tensorflow_truncated_normal {

template <class W, class V>
TORCHRAND_INLINE void box_muller(W first, W second, V* normals) {
  using Real = Element<V>;
  const V u = max(tensorflow_uniform::unit_float(first), Real(1e-7));
  const V turns = tensorflow_uniform::unit_float(second);
  // TensorFlow multiplies by 2 pi in double; the second term makes up for float's shorter constant.
  constexpr double kTurn = 6.283185307179586;
  constexpr Real kTurnRest = Real(kTurn - static_cast<double>(Real(kTurn)));
  const auto direction = sincos(fma(turns, Real(kTurn), turns * kTurnRest));
  const V radius = sqrt(Real(-2) * log(u));
  normals[0] = direction.sine * radius;
  normals[1] = direction.cosine * radius;
}

// Each group of elements rejects within a stretch of counters of its own. Here a group is one
// "block", whose words are the bits of the accepted values.
template <Floating Real>
struct Sampler : tensorflow_uniform::Standard<Real> {
  static constexpr int kGroup = 16 / sizeof(Real);
  static constexpr uint32_t kCountersPerBlock = 64 * kGroup;

  template <class W, class K>
  static TORCHRAND_INLINE void make_blocks(Block<W> (&counters)[1], const K& keys) {
    counters[0] = accepted_values(counters[0], keys);
  }

  template <class W, class K>
  static TORCHRAND_INLINE Block<W> accepted_values(Block<W> counter, const K& keys) {
    using V = Like<Real, W>;
    V kept[kGroup] = {}, kept_count = Real(0);
    do {
      const Block<W> bits = philox(counter, keys);
      V normals[kGroup];
      if constexpr (kGroup == 4) {
        box_muller(bits.word[0], bits.word[1], normals);
        box_muller(bits.word[2], bits.word[3], normals + 2);
      } else {
        box_muller(join_halves(bits.word[0], bits.word[1]), join_halves(bits.word[2], bits.word[3]),
                   normals);
      }
      TORCHRAND_UNROLL
      for (int i = 0; i < kGroup; ++i) {
        TORCHRAND_UNROLL
        for (int slot = 0; slot < kGroup; ++slot) {
          kept[slot] = select(kept_count == Real(slot), normals[i], kept[slot]);
        }
        kept_count = kept_count + select(abs(normals[i]) < Real(2), Real(1), Real(0));
      }
      counter.word[0] = counter.word[0] + 1u;
      counter.word[1] = counter.word[1] + select(counter.word[0] == 0u, 1u, 0u);
    } while (any(kept_count < Real(kGroup)));

    Block<W> values;
    TORCHRAND_UNROLL
    for (int i = 0; i < 4; ++i) {
      constexpr int kWordsPerValue = 4 / kGroup;
      const auto bits = bits_of(kept[i / kWordsPerValue]);
      values.word[i] = convert<uint32_t>(bits >> (32 * (i % kWordsPerValue)));
    }
    return values;
  }

  template <class Plan, class Words>
  static TORCHRAND_INLINE auto sample(const Plan&, Words words) {
    return reinterpret<Real>(words(0));
  }
};

}  // namespace torchrand::TORCHRAND_TARGET::tensorflow_truncated_normal
