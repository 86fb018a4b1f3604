#pragma once

#include "core/float_mode.h"
#include "cpu/row_reader.h"
#include "cpu/threads.h"

namespace torchrand::TORCHRAND_TARGET {

// The running sums of a row's shares, at the end of each segment.
template <class Real>
class RunningSums {
 public:
  // For few samples it is cheaper to work the chosen segment out again than to keep every sum.
  static constexpr int64_t kSegment = 1024;

  RunningSums(const ChoiceJob& job, int64_t row)
      : weights_(job.weights),
        row_(row),
        peak_(peak_of(weights_.surveys[row])),
        segment_(job.samples > 2 + weights_.length / 128 ? 1 : kSegment),
        count_(ceil_div(weights_.length, segment_)),
        guide_bits_(clamp(61 - __builtin_clzll(min(count_, job.samples)), 0, 28)),
        sums_(count_ * sizeof(Sum)),
        guide_(((1 << guide_bits_) + 1) * sizeof(int64_t)) {
    parallel_for(ceil_div(weights_.length, kSegment), 2 * kGrain / kSegment,
                 [&](int64_t begin, int64_t end) {
                   write_shares(begin * kSegment, min(end * kSegment, weights_.length));
                 });
    Sum* const sums = sums_.as<Sum>();
    for (int64_t i = 0; i < count_; ++i) sums[i] = total_ += sums[i];
    write_guide();
  }

  // Each stage fetches what the next will read, so that many searches wait for memory at once.
  void find(const uint64_t* words, int64_t count, int64_t* found) const {
    const Sum* const sums = sums_.as<Sum>();
    constexpr int64_t kAhead = 16;
    for (int64_t i = 0; i < count; ++i) {
      __builtin_prefetch(guide_for(words[min(i + 2 * kAhead, count - 1)]));
      const Sum* const coming = sums + *guide_for(words[min(i + kAhead, count - 1)]);
      __builtin_prefetch(coming), __builtin_prefetch(coming + 4);
      const int64_t* const range = guide_for(words[i]);
      const Sum threshold = threshold_of(words[i], total_);
      found[i] = first_above(sums, range[0], range[1], threshold);
      if (segment_ > 1)
        found[i] = find_within(found[i], threshold - (found[i] ? sums[found[i] - 1] : 0));
    }
  }

 private:
  void write_shares(int64_t begin, int64_t end) const {
    const KeepSubnormals keep_subnormals;
    const RowReader<Real> reader(weights_, row_);
    for (int64_t first = begin; first < end; first += kSegment) {
      const int64_t count = min(kSegment, end - first);
      if (segment_ == 1) {
        const Scratch<uint64_t[kSegment]> scratch;
        uint64_t* const shares = *scratch;
        reader.for_each_share(peak_, first, count, [&](int64_t i, auto share) TORCHRAND_LAMBDA {
          store(shares + i, share);
        });
        for (int64_t i = 0; i < count; ++i) sums_.as<Sum>()[first + i] = shares[i];
      } else {
        Like<uint64_t, typename RowReader<Real>::V> sum = uint64_t{0};
        reader.for_each_share(peak_, first, count,
                              [&](int64_t, auto share) TORCHRAND_LAMBDA { sum = sum + share; });
        sums_.as<Sum>()[first / kSegment] = fold(sum, [](uint64_t a, uint64_t b) { return a + b; });
      }
    }
  }

  // A word's top bits lead to the few segments that it can draw.
  void write_guide() {
    int64_t *const guide = guide_.as<int64_t>(), segment = 0;
    guide[0] = 0, guide[1 << guide_bits_] = count_ - 1;
    for (uint64_t top = 1; top < 1u << guide_bits_; ++top) {
      const Sum threshold = threshold_of(top << (64 - guide_bits_), total_);
      while (sums_.as<Sum>()[segment] <= threshold) ++segment;
      guide[top] = segment;
    }
  }

  const int64_t* guide_for(uint64_t word) const {
    return guide_.as<int64_t>() + (word >> 1 >> (63 - guide_bits_));
  }

  int64_t find_within(int64_t segment, uint64_t rest) const {
    const int64_t first = segment * kSegment, count = min(kSegment, weights_.length - first);
    const Scratch<uint64_t[kSegment]> scratch;
    uint64_t* const shares = *scratch;
    RowReader<Real>(weights_, row_)
        .for_each_share(peak_, first, count,
                        [&](int64_t i, auto share) TORCHRAND_LAMBDA { store(shares + i, share); });
    int64_t i = 0;
    for (constexpr int kStride = 16; i + kStride < count; i += kStride) {
      uint64_t sum = 0;
      for (int k = 0; k < kStride; ++k) sum += shares[i + k];
      if (rest < sum) break;
      rest -= sum;
    }
    for (; rest >= shares[i]; ++i) rest -= shares[i];
    return first + i;
  }

  const Weights& weights_;
  const int64_t row_;
  const Real peak_;
  const int64_t segment_, count_;
  const int guide_bits_;
  const Buffer sums_, guide_;
  Sum total_ = 0;
};

}  // namespace torchrand::TORCHRAND_TARGET
