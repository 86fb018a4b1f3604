// The CUDA kernels that draw indices by their weights.
#include <cassert>

#include "core/formats.h"
#include "cuda/rows.h"
#include "rows/race.h"
#include "rows/weights.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

template <class Real>
struct Row {
  const void* data;
  int64_t start, stride;
  Dtype dtype;

  TORCHRAND_INLINE Row(const Weights& weights, int64_t row)
      : data(weights.data),
        start(offset_of(weights.row_walk, row)),
        stride(weights.stride),
        dtype(weights.dtype) {}

  TORCHRAND_INLINE Real operator[](int64_t position) const {
    const auto read = [&](auto stored) {
      return static_cast<Real>(
          decode(static_cast<const decltype(stored)*>(data)[start + position * stride]));
    };
    return sizeof(Real) == 4 ? with_float_type(dtype, read) : with_type(dtype, read);
  }
};

TORCHRAND_INLINE void assert_can_give([[maybe_unused]] const Survey& survey,
                                      [[maybe_unused]] int64_t distinct) {
  assert(can_give(survey, distinct) && "torchrand: a row has a flaw, or too few elements to draw");
}

template <class Real>
struct SurveyRows {
  Weights weights;

  TORCHRAND_INLINE void run(const Member& member) const {
    const Row<Real> row(weights, member.row);
    const Real nothing = no_weight<Real>(weights.are_logits);
    Real peak = nothing;
    int drawable = 0;
    member.for_each_position([&](int64_t at) {
      const Real x = row[at];
      peak = max(flaws_as_infinity(x, weights.are_logits), peak), drawable += x > nothing;
    });
    contribute<Combine::Max>(member, ordered_bits(peak), weights.surveys[member.row].peak);
    contribute<Combine::Add>(member, drawable, weights.surveys[member.row].drawable);
  }
};

// The workspace holds a Sum for each segment of each row. A sample works its segment out again, so
// more samples get shorter segments.
struct Segments {
  int64_t length, count;

  explicit Segments(const ChoiceJob& job)
      : length(clamp<int64_t, int64_t>(job.weights.length / job.samples / 8 * 8, 8, 4 * kWarp)),
        count(ceil_div(job.weights.length, length)) {}

  TORCHRAND_INLINE Sum* of(const ChoiceJob& job, int64_t row) const {
    return static_cast<Sum*>(job.workspace) + row * count;
  }
};

template <class Real>
struct SumSegments {
  ChoiceJob job;
  Segments segments;

  TORCHRAND_INLINE void run(const Member& member) const {
    const Survey& survey = job.weights.surveys[member.row];
    assert_can_give(survey, 1);
    const Row<Real> row(job.weights, member.row);
    const Real peak = peak_of(survey);
    uint64_t sum = 0;
    member.for_each_position(
        [&](int64_t at) { sum += share_of(row[at], peak, job.weights.are_logits); });
    Sum* const total = segments.of(job, member.row) + member.piece;
    contribute<Combine::Add>(member, sum, *reinterpret_cast<uint64_t*>(total));  // its low half
  }
};

// Makes the sums running ones. Each member takes a stretch of them.
struct Accumulate {
  static constexpr int kPhases = 2;
  struct Shared {
    Sum stretch[kThreads];
  };

  ChoiceJob job;
  Segments segments;

  TORCHRAND_INLINE void run(int phase, const Member& member, Shared& shared) const {
    if (!member.has_work()) return;
    Sum* const sums = segments.of(job, member.row);
    Sum* const stretches = shared.stretch + member.team * member.team_size;
    const int64_t each = ceil_div(segments.count, member.team_size), first = member.rank * each;
    Sum sum = 0;
    for (int earlier = 0; phase == 1 && earlier < member.rank; ++earlier) sum += stretches[earlier];
    for (int64_t i = first; i < min(first + each, segments.count); ++i) {
      sum += sums[i];
      if (phase == 1) sums[i] = sum;
    }
    if (phase == 0) stretches[member.rank] = sum;
  }
};

template <class Real>
struct Find {
  ChoiceJob job;
  Segments segments;

  TORCHRAND_INLINE void run(const Member& member) const {
    const Row<Real> row(job.weights, member.row);
    const Real peak = peak_of(job.weights.surveys[member.row]);
    const Sum* const sums = segments.of(job, member.row);
    const Place place = place_of(job.streams, member.row * job.samples);
    member.for_each_position([&](int64_t sample) {
      const Sum threshold = threshold_of(read_word<ChoiceWords>(place.key, 0, place.index + sample),
                                         sums[segments.count - 1]);
      const int64_t segment = first_above(sums, 0, segments.count - 1, threshold);
      const uint64_t rest = threshold - (segment ? sums[segment - 1] : 0);
      // With no early exit, the loads need not wait for each other.
      const int64_t first = segment * segments.length;
      int64_t found = first;
      uint64_t sum = 0;
      for (int64_t at = first; at < min(first + segments.length, job.weights.length); ++at) {
        sum += share_of(row[at], peak, job.weights.are_logits);
        found += sum <= rest;
      }
      job.output[member.row * job.samples + sample] = found;
    });
  }
};

struct Race {
  ChoiceJob job;
  uint64_t mask;

  TORCHRAND_INLINE void run(const Member& member) const {
    assert_can_give(job.weights.surveys[member.row], job.samples);
    const Row<double> row(job.weights, member.row);
    const int64_t first = member.row * job.weights.length;
    const Place place = place_of(job.streams, first);
    member.for_each_position([&](int64_t at) {
      const uint64_t word = read_word<RaceWords>(place.key, 0, place.index + at);
      job.output[first + at] = time_of(word, row[at], static_cast<uint64_t>(at), mask);
    });
  }
};

void survey(const Weights& weights, Queue queue) {
  with_weight_type(weights.dtype, [&](auto real) {
    launch_rows(SurveyRows<decltype(real)>{weights},
                Teams::covering(weights.rows, weights.length, 32), queue);
  });
}

int64_t workspace_bytes(const ChoiceJob& job) {
  return job.weights.rows * Segments(job).count * sizeof(Sum);
}

void with_replacement(const ChoiceJob& job, Queue queue) {
  const Segments segments(job);
  const int64_t rows = job.weights.rows, length = job.weights.length;
  with_weight_type(job.weights.dtype, [&](auto real) {
    using Real = decltype(real);
    launch_rows(SumSegments<Real>{job, segments},
                {rows, length, segments.length, min(length, segments.length) / 4}, queue);
    if (segments.count > 1)
      launch_rows(Accumulate{job, segments}, {rows, 1, 1, segments.count / 16}, queue);
    launch_rows(Find<Real>{job, segments}, Teams::covering(rows, job.samples, 1), queue);
  });
}

void race(const ChoiceJob& job, Queue queue) {
  const Weights& weights = job.weights;
  launch_rows(Race{job, index_mask(weights.length)},
              Teams::covering(weights.rows, weights.length, 8), queue);
}

}  // namespace

ChoiceKernels choice_kernels() { return {survey, workspace_bytes, with_replacement, race, false}; }

}  // namespace torchrand::TORCHRAND_TARGET
