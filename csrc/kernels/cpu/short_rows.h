// Drawing by weight with a row in each lane.
#pragma once

#include "core/float_mode.h"
#include "core/formats.h"
#include "cpu/memory.h"
#include "cpu/rows.h"
#include "cpu/scratch.h"
#include "rows/weights.h"

namespace torchrand::TORCHRAND_TARGET {

inline constexpr int64_t kLongRow = 48;

// A pack of consecutive rows, which are too short to fill the lanes one at a time.
template <class Real>
class ShortRows {
 public:
  using V = Lanes<Real, 2>;
  using W = Like<uint64_t, V>;
  static constexpr int64_t kCount = kLanes<V>;

  // Lanes past `count` repeat the first of all rows.
  ShortRows(const Weights& weights, int64_t first, int64_t count)
      : weights_(weights), first_(first), count_(count) {
    int64_t starts[kCount] = {};
    for_each_offset(weights.row_walk, first, count,
                    [&](int64_t i, int64_t offset) { starts[i] = offset; });
    with_type(weights.dtype, [&]<class Stored>(Stored) {
      for (int64_t at = 0; at < weights.length; ++at) {
        const Stored* const column = static_cast<const Stored*>(weights.data) + at * weights.stride;
#pragma GCC unroll 4
        for (int64_t i = 0; i < kCount; ++i)
          (*columns_)[at][i] = static_cast<Real>(decode(column[starts[i]]));
      }
    });
  }

  void survey() const {
    Tally<V> tally(weights_.are_logits);
    for (int64_t at = 0; at < weights_.length; ++at) tally.add(load<V>((*columns_)[at]));
    Real peak[kCount], drawable[kCount];
    store(peak, tally.peak), store(drawable, tally.drawable);
    for (int64_t i = 0; i < count_; ++i) {
      weights_.surveys[first_ + i] = {ordered_bits(peak[i]), static_cast<uint32_t>(drawable[i])};
    }
  }

  // Turns each row's words into the indices that they draw.
  void find(uint64_t* words, int64_t samples) const {
    Real peak[kCount];
    for (int64_t i = 0; i < kCount; ++i)
      peak[i] = peak_of(weights_.surveys[i < count_ ? first_ + i : 0]);
    const Scratch<W[kLongRow]> sums;
    W total = uint64_t{0};
    for (int64_t at = 0; at < weights_.length; ++at) {
      (*sums)[at] = total =
          total + share_of(load<V>((*columns_)[at]), load<V>(peak), weights_.are_logits);
    }
    for (int64_t sample = 0; sample < samples; ++sample) {
      uint64_t lanes[kCount] = {};
      for (int64_t i = 0; i < count_; ++i) lanes[i] = words[i * samples + sample];
      const auto threshold = as_signed(mulhilo(load<W>(lanes), total).high);
      W found = uint64_t{0};
      for (int64_t at = 0; at + 1 < weights_.length; ++at) {
        found = found + select(as_signed((*sums)[at]) > threshold, uint64_t{0}, uint64_t{1});
      }
      store(lanes, found);
      for (int64_t i = 0; i < count_; ++i) words[i * samples + sample] = lanes[i];
    }
  }

 private:
  const Weights& weights_;
  const int64_t first_, count_;
  const Scratch<Real[kLongRow][kCount]> columns_;
};

// Returns false, and does nothing, if the rows are too long or too few.
template <class Real, class Visit>
bool for_each_pack_of_short_rows(const Weights& weights, Visit visit) {
  constexpr int64_t kCount = ShortRows<Real>::kCount;
  if (weights.length > kLongRow || weights.rows < kCount / 4) return false;
  for_each_piece(
      1, weights.rows, kGrain / weights.length, [&](int64_t, int64_t begin, int64_t count) {
        const KeepSubnormals keep_subnormals;
        for (int64_t first = begin; first < begin + count; first += kCount) {
          visit(first, ShortRows<Real>(weights, first, min(kCount, begin + count - first)));
        }
      });
  return true;
}

}  // namespace torchrand::TORCHRAND_TARGET
