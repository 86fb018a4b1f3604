// Reads a row of weights or logits, whatever their dtype and strides.
#pragma once

#include "core/formats.h"
#include "rows/weights.h"

namespace torchrand::TORCHRAND_TARGET {

template <class Real>
class WeightRow {
 public:
  // A batch's loads do not wait for each other, and share one look at the dtype.
  static constexpr int kBatch = sizeof(Real) == 4 ? 8 : 2;

  TORCHRAND_INLINE WeightRow(const Weights& weights, int64_t row)
      : weights_(weights), start_(offset_of(weights.row_walk, row)) {}

  // Reads positions first, first + kStep, ... Those from `end` on have no weight.
  template <int kStep, int kCount>
  TORCHRAND_INLINE void read(int64_t first, int64_t end, Real (&batch)[kCount]) const {
    const int left = min(end - first, kCount * kStep);
    const auto read_as = [&]<class Stored>(Stored) {
      const Stored* from =
          static_cast<const Stored*>(weights_.data) + start_ + first * weights_.stride;
      if (sizeof(Real) == 4 && weights_.stride == 1 && left > (kCount - 1) * kStep) {
        TORCHRAND_UNROLL
        for (int i = 0; i < kCount; ++i) batch[i] = decode(from[i * kStep]);
        return;
      }
      TORCHRAND_UNROLL
      for (int i = 0; i < kCount; ++i, from += kStep * weights_.stride)
        batch[i] = i * kStep < left ? Real(decode(*from)) : no_weight<Real>(weights_.are_logits);
    };
    if constexpr (sizeof(Real) == 4) {
      with_stored_type<Real>(weights_.dtype, read_as);
    } else {
      with_type(weights_.dtype, read_as);
    }
  }

 private:
  const Weights& weights_;
  int64_t start_;
};

}  // namespace torchrand::TORCHRAND_TARGET
