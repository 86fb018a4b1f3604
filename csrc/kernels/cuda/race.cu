// The CUDA kernels that draw without replacement: time every element, keep the first to arrive, and
// put those in order.
#include "cuda/race.h"

#include <cassert>
#include <utility>

#include "cuda/team.h"
#include "cuda/weight_row.h"
#include "rows/race.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

// Rows of times, no two of which are equal within a row.
struct Times {
  int64_t* data;
  int64_t length;

  TORCHRAND_INLINE int64_t* of(int64_t row) const { return data + row * length; }
};

struct Race {
  ChoiceJob job;
  Times times;
  uint64_t mask;

  TORCHRAND_INLINE void run(const Member& member) const {
    const WeightRow<double> row(job.weights, member.row);
    const Place place = place_of(job.streams, member.row * times.length);
    member.for_each_position([&](int64_t at) {
      double weight[1];
      row.read<1>(at, at + 1, weight);
      assert(is_finite(flaws_as_infinity(*weight, false)) &&
             "torchrand: a weight is negative or not finite");
      const uint64_t word = read_word<RaceWords>(place.key, 0, place.index + at);
      times.of(member.row)[at] = time_of(word, *weight, static_cast<uint64_t>(at), mask);
    });
  }
};

TORCHRAND_INLINE int count_below(uint64_t bound, const int64_t* times, int first, int step,
                                 int end) {
  int count = 0;
  for (int i = first; i < end; i += step) count += uint64_t(times[i]) < bound;
  return count;
}

// Keeps the `kept` earliest times of each piece, in no order.
struct Heats {
  Times from, to;
  int kept;

  static int64_t piece_length(int64_t kept) { return max(8 * kept, 8 * kThreads); }

  static int64_t survivors(int64_t length, int64_t kept) {
    return length / piece_length(kept) * kept + min(length % piece_length(kept), kept);
  }

  TORCHRAND_INLINE void run(const auto& team) const {
    const int64_t* const times = from.of(team.row) + team.begin;
    const int length = team.end - team.begin;
    const auto below = [&](uint64_t bound) {
      return [=, &team](int rank) { return count_below(bound, times, rank, team.size, length); };
    };
    uint64_t bound = length > kept ? 0 : UINT64_MAX;
    for (int bit = 62, count = length; count != min(kept, length); --bit) {
      count = team.sum(below(bound | uint64_t{1} << bit));
      if (count <= kept) bound |= uint64_t{1} << bit;
    }
    team.scan(below(bound), [&](int rank, int place, int) {
      for (int i = rank; i < length; i += team.size) {
        if (uint64_t(times[i]) < bound) to.of(team.row)[team.piece * kept + place++] = times[i];
      }
      return 0;
    });
  }
};

// A finalist's place is the number of those that arrived earlier.
struct Final {
  Times times, indices;
  uint64_t mask;

  TORCHRAND_INLINE void run(const auto& team) const {
    const int64_t *const all = times.of(team.row), time = all[team.piece];
    const int place =
        team.sum([&](int rank) { return count_below(time, all, rank, team.size, times.length); });
    if (place >= indices.length) return;
    assert((time | mask) != kNever && "torchrand: a row has too few positive weights");
    team.store(indices.of(team.row)[place], time & mask);
  }
};

}  // namespace

// The final takes time in proportion to the square of the samples.
bool race_selects(const ChoiceJob& job) {
  return job.samples <= 1024 && job.samples * job.samples <= 256 * job.weights.length;
}

int64_t race_workspace_bytes(const ChoiceJob& job) {
  const int64_t length = job.weights.length;
  if (!race_selects(job)) return 0;
  return job.weights.rows * (length + Heats::survivors(length, job.samples)) * sizeof(int64_t);
}

void race(const ChoiceJob& job, Queue queue) {
  const int64_t rows = job.weights.rows, length = job.weights.length, kept = job.samples;
  const uint64_t mask = index_mask(length);
  Times times{race_selects(job) ? static_cast<int64_t*>(job.workspace) : job.output, length};
  launch_rows(Race{job, times, mask}, Teams::covering(rows, length, 8), queue);
  if (!race_selects(job)) return;
  for (Times next{times.of(rows), 0}; times.length > max(2 * kept, kWarp); std::swap(times, next)) {
    next.length = Heats::survivors(times.length, kept);
    const auto launch_heats =
        times.length > 16 * kWarp ? launch_teams<kThreads, Heats> : launch_teams<kWarp, Heats>;
    launch_heats({times, next, int(kept)}, rows, times.length, Heats::piece_length(kept), queue);
  }
  const Final last{times, {job.output, kept}, mask};
  if (rows * times.length > kBusyThreads / 8)
    return launch_teams<1>(last, rows, times.length, 1, queue);
  launch_teams<kWarp>(last, rows, times.length, 1, queue);
}

}  // namespace torchrand::TORCHRAND_TARGET
