// The CPU kernels that draw indices by their weights. The build compiles this file for each CPU
// target.
#include "core/float_mode.h"
#include "cpu/least.h"
#include "cpu/rows.h"
#include "cpu/running_sums.h"
#include "cpu/short_rows.h"
#include "cpu/words.h"
#include "rows/race.h"
#include "rows/weights.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

template <class Real>
void survey_piece(const Weights& weights, int64_t row, int64_t begin, int64_t length) {
  using V = typename RowReader<Real>::V;
  const KeepSubnormals keep_subnormals;
  const RowReader<Real> reader(weights, row);
  Tally<V> tally(weights.are_logits);
  uint64_t drawable = 0;
  for (int64_t first = begin; first < begin + length; first += kTile) {
    const int64_t count = min(kTile, begin + length - first);
    const Real* const values = reader.tile(first, count);
    for (int64_t i = 0; i < count; i += kLanes<V>) tally.add(load<V>(values + i));
    drawable += static_cast<int>(fold(tally.drawable, [](Real a, Real b) { return a + b; }));
    tally.drawable = Real(0);
  }
  Survey& survey = weights.surveys[row];
  const uint64_t ours = ordered_bits(fold(tally.peak, [](Real a, Real b) { return max(a, b); }));
  if (length == weights.length) return void(survey = {ours, drawable});
  __atomic_fetch_add(&survey.drawable, drawable, __ATOMIC_RELAXED);
  for (uint64_t held = 0; held < ours;) {
    if (__atomic_compare_exchange_n(&survey.peak, &held, ours, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
      break;
  }
}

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
  const auto find = [&](int64_t row, const ShortRows<Real>& rows) {
    rows.find(words + row * job.samples, job.samples);
  };
  if (for_each_pack_of_short_rows<Real>(weights, find)) return;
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
  double deadline = INFINITY;
  for (int64_t first = begin; first < begin + length; first += kTile) {
    const int64_t count = min(kTile, begin + length - first);
    const double* const weights = reader.tile(first, count);
    TileWords<RaceWords> words(job.streams, row * job.weights.length + first, count);
    for (int64_t i = 0; i < count; i += kLanes<V>) {
      const W word = load<W>(words[0] + i);
      const V weight = load<V>(weights + i);
      if (!any(may_arrive_by(deadline, word, weight))) continue;
      int64_t times[kLanes<V>];
      store(times,
            time_of(word, weight, lane_numbers<W>() + static_cast<uint64_t>(first + i), mask));
      least.offer(times, min(int64_t{kLanes<V>}, count - i));
      deadline = deadline_of(least.bound, mask);
    }
  }
  least.merge_into(job.output + row * job.samples);
}

void survey(const Weights& weights) {
  with_weight_type(weights.dtype, [&]<class Real>(Real) {
    if (for_each_pack_of_short_rows<Real>(weights,
                                          [](int64_t, const auto& rows) { rows.survey(); }))
      return;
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
  const uint64_t mask = index_mask(job.weights.length);
  for (int64_t i = 0; i < job.weights.rows * job.samples; ++i) job.output[i] &= mask;
}

bool race_selects(const ChoiceJob&) { return true; }

}  // namespace

ChoiceKernels choice_kernels() {
  return {survey, workspace_bytes, with_replacement, race, race_selects};
}

}  // namespace torchrand::TORCHRAND_TARGET
