// The CPU kernels that draw indices by their weights. The build compiles this file for each CPU
// target.
#include "core/float_mode.h"
#include "cpu/least.h"
#include "cpu/rows.h"
#include "cpu/words.h"
#include "rows/race.h"
#include "rows/weights.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

// Reads one row a tile at a time.
template <class Real>
class RowReader {
 public:
  using V = Lanes<Real, 2>;

  RowReader(const Weights& weights, int64_t row) : are_logits_(weights.are_logits) {
    row_.data = static_cast<const char*>(weights.data) +
                offset_of(weights.row_walk, row) * size_of(weights.dtype);
    row_.dtype = weights.dtype, row_.role = Role::Location;
    row_.walk.rank = 1, row_.walk.size[0] = weights.length, row_.walk.stride[0] = weights.stride;
  }

  // Padded to whole packs with values that are never drawn.
  const Real* tile(int64_t first, int64_t count) const {
    const bool is_whole = count % kLanes<V> == 0;
    const Real* values = read_values(row_, first, count, is_whole, *buffer_);
    if (!is_whole) store(*buffer_ + count, V(no_weight<Real>(are_logits_)));
    return values;
  }

  // Calls visit(i, shares) for each pack of elements first + i.
  template <class Visit>
  TORCHRAND_INLINE void for_each_share(Real peak, int64_t first, int64_t count, Visit visit) const {
    const Real* const values = tile(first, count);
    for (int64_t i = 0; i < count; i += kLanes<V>)
      visit(i, share_of(load<V>(values + i), peak, are_logits_));
  }

 private:
  Operand row_;
  const bool are_logits_;
  const Scratch<Real[kTile + kValueSlack]> buffer_;
};

template <class Real>
void survey_piece(const Weights& weights, int64_t row, int64_t begin, int64_t length) {
  using V = typename RowReader<Real>::V;
  const KeepSubnormals keep_subnormals;
  const RowReader<Real> reader(weights, row);
  const Real nothing = no_weight<Real>(weights.are_logits);
  V peak = nothing;
  uint64_t drawable = 0;
  for (int64_t first = begin; first < begin + length; first += kTile) {
    const int64_t count = min(kTile, begin + length - first);
    const Real* const values = reader.tile(first, count);
    V counted = Real(0);
    for (int64_t i = 0; i < count; i += kLanes<V>) {
      const V x = load<V>(values + i);
      peak = max(flaws_as_infinity(x, weights.are_logits), peak);
      counted = counted + select(x > nothing, Real(1), Real(0));
    }
    drawable += fold(counted, [](Real a, Real b) { return a + b; });
  }
  Survey& survey = weights.surveys[row];
  const uint64_t ours = ordered_bits(fold(peak, [](Real a, Real b) { return max(a, b); }));
  if (length == weights.length) return void(survey = {ours, drawable});
  __atomic_fetch_add(&survey.drawable, drawable, __ATOMIC_RELAXED);
  for (uint64_t held = 0; held < ours;) {
    if (__atomic_compare_exchange_n(&survey.peak, &held, ours, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
      break;
  }
}

// The running sums of a row's shares, at the end of each segment.
template <class Real>
class RunningSums {
 public:
  // For few samples it is cheaper to work the chosen segment out again than to keep every sum.
  static constexpr int64_t kSegment = 256;

  RunningSums(const ChoiceJob& job, int64_t row)
      : weights_(job.weights),
        row_(row),
        peak_(peak_of(weights_.surveys[row])),
        segment_(job.samples * 64 > weights_.length ? 1 : kSegment),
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
        uint64_t shares[kSegment];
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
    const int64_t first = segment * kSegment;
    uint64_t shares[kSegment];
    RowReader<Real>(weights_, row_)
        .for_each_share(peak_, first, min(kSegment, weights_.length - first),
                        [&](int64_t i, auto share) TORCHRAND_LAMBDA { store(shares + i, share); });
    int64_t i = 0;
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

// The output first holds the words, which are cheaper to make for many rows at once.
template <class Real>
void choose_with_replacement(const ChoiceJob& job) {
  const Weights& weights = job.weights;
  uint64_t* const words = reinterpret_cast<uint64_t*>(job.output);
  parallel_for(weights.rows * job.samples, kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin, count; first < end; first += count) {
      count = tile_length(job.streams, first, end);
      memcpy(words + first, TileWords<ChoiceWords>(job.streams, first, count)[0],
             count * sizeof *words);
    }
  });
  // Threads share out many rows, or else the work within each.
  const int64_t grain = max(int64_t{7}, 2 * kGrain / (weights.length + 16 * job.samples));
  for_each_piece(weights.rows, 1, grain, [&](int64_t row, int64_t, int64_t) {
    const RunningSums<Real> sums(job, row);
    parallel_for(job.samples, kGrain / 16, [&](int64_t begin, int64_t end) {
      const KeepSubnormals keep_subnormals;
      sums.find(words + row * job.samples + begin, end - begin,
                job.output + row * job.samples + begin);
    });
  });
}

void race_piece(const ChoiceJob& job, int64_t row, int64_t begin, int64_t length) {
  using V = RowReader<double>::V;
  using W = Like<uint64_t, V>;
  const KeepSubnormals keep_subnormals;
  const RowReader<double> reader(job.weights, row);
  const uint64_t mask = index_mask(job.weights.length);
  Least least(job.samples, length);
  for (int64_t first = begin; first < begin + length; first += kTile) {
    const int64_t count = min(kTile, begin + length - first);
    const double* const weights = reader.tile(first, count);
    TileWords<RaceWords> words(job.streams, row * job.weights.length + first, count);
    for (int64_t i = 0; i < count; i += kLanes<V>) {
      const W word = load<W>(words[0] + i);
      const V weight = load<V>(weights + i);
      if (!any(earliest_time_of(word, weight, mask) < least.bound)) continue;
      int64_t times[kLanes<V>];
      store(times,
            time_of(word, weight, lane_numbers<W>() + static_cast<uint64_t>(first + i), mask));
      least.offer(times, min(int64_t{kLanes<V>}, count - i));
    }
  }
  least.merge_into(job.output + row * job.samples);
}

void survey(const Weights& weights, Queue) {
  with_weight_type(weights.dtype, [&]<class Real>(Real) {
    for_each_piece(weights.rows, weights.length, 4 * kGrain,
                   [&](int64_t row, int64_t first, int64_t count) {
                     survey_piece<Real>(weights, row, first, count);
                   });
  });
}

int64_t workspace_bytes(const ChoiceJob&) { return 0; }

void with_replacement(const ChoiceJob& job, Queue) {
  with_weight_type(job.weights.dtype,
                   [&]<class Real>(Real) { choose_with_replacement<Real>(job); });
}

void race(const ChoiceJob& job, Queue) {
  for (int64_t i = 0; i < job.weights.rows * job.samples; ++i) job.output[i] = kNever;
  for_each_piece(
      job.weights.rows, job.weights.length, kGrain,
      [&](int64_t row, int64_t first, int64_t count) { race_piece(job, row, first, count); });
}

}  // namespace

ChoiceKernels choice_kernels() { return {survey, workspace_bytes, with_replacement, race, true}; }

}  // namespace torchrand::TORCHRAND_TARGET
