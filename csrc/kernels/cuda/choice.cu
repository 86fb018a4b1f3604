// The CUDA kernels that draw indices by their weights, with replacement: find each row's peak, sum
// the shares of each piece, and then look for the samples.
#include <cassert>

#include "cuda/race.h"
#include "cuda/team.h"
#include "cuda/weight_row.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

// This and Shares are what gets searched. for_each visits positions first, first + kStep, ...
// before `end`, and then perhaps some zeros.
struct Sums {
  const Sum* data;

  template <int kStep, class Visit>
  TORCHRAND_INLINE void for_each(int64_t first, int64_t end, Visit visit) const {
    for (int64_t at = first; at < end; at += kStep) visit(data[at]);
  }
};

template <class Real>
struct Shares {
  static constexpr int kBatch = WeightRow<Real>::kBatch;

  WeightRow<Real> row;
  Real peak;
  bool are_logits;

  template <int kStep, class Visit>
  TORCHRAND_INLINE void for_each(int64_t first, int64_t end, Visit visit) const {
    TORCHRAND_KEEP_LOOP
    for (int64_t at = first; at < end; at += kBatch * kStep) {
      Real batch[kBatch];
      row.template read<kStep>(at, end, batch);
      const auto visit_batch = [&](bool of_logits) {
        TORCHRAND_UNROLL
        for (const Real x : batch) visit(share_of(x, peak, of_logits));
      };
      are_logits ? visit_batch(true) : visit_batch(false);
    }
  }
};

template <int kStep = 1, class Values>
TORCHRAND_INLINE Sum sum_of(const Values& values, int64_t first, int64_t end) {
  Sum sum = 0;
  values.template for_each<kStep>(first, end, [&](Sum value) { sum += value; });
  return sum;
}

template <int kSize, class Values>
TORCHRAND_INLINE Sum sum_of(const Team<kSize>& team, const Values& values, int64_t begin,
                            int64_t end) {
  return team.sum([&](int rank) { return sum_of<kSize>(values, begin + rank, end); });
}

// Where the running sum of [begin, end) first exceeds the threshold, as it must. With no early
// exit, the loads need not wait for each other.
template <class Values>
TORCHRAND_INLINE int64_t search(const Values& values, int64_t begin, int64_t end, Sum threshold) {
  Sum sum = 0;
  int64_t found = begin;
  values.template for_each<1>(begin, end, [&](Sum value) { found += (sum += value) <= threshold; });
  return found;
}

// Each member sums a stretch, and one then searches its own.
template <int kSize, class Values>
TORCHRAND_INLINE int64_t search(const Team<kSize>& team, const Values& values, int64_t begin,
                                int64_t end, Sum threshold) {
  if constexpr (kSize == 1) return search(values, begin, end, threshold);
  const int64_t stretch = ceil_div(end - begin, kSize);
  const auto start = [&](int rank) { return min(begin + rank * stretch, end); };
  return team.scan([&](int rank) { return sum_of(values, start(rank), start(rank + 1)); },
                   [&](int rank, Sum before, Sum through) -> int64_t {
                     if (threshold < before || threshold >= through) return 0;
                     return search(values, start(rank), start(rank + 1), threshold - before);
                   });
}

// How a row is cut into pieces, and those into a stretch for each member of a team.
struct Pieces {
  static constexpr int64_t kMost = 4096;  // since each piece reads the peaks of all

  bool one_team_takes_all;  // in a single launch, which a short row would otherwise wait for
  int team_size;
  int64_t stretch, length, count, stretches;

  explicit Pieces(const ChoiceJob& job) {
    const int64_t rows = job.weights.rows, whole = job.weights.length;
    team_size = team_size_for(rows, whole);
    one_team_takes_all = whole <= 8192 || rows * kThreads >= kBusyThreads;
    // Long stretches make for fewer reductions, but a sample has to be looked for in one.
    const int64_t longest = job.samples > 1 ? 8 : team_size == kThreads ? 32 : 16;
    stretch = one_team_takes_all
                  ? longest
                  : clamp<int64_t, int64_t>(4 * rows * whole / kBusyThreads, 4, longest);
    stretch = max(min(stretch, ceil_div(whole, team_size)), ceil_div(whole, kMost * team_size));
    length = stretch * team_size, count = ceil_div(whole, length);
    stretches = job.samples > 1 ? count * team_size : 0;
  }
};

// What the passes learn of a row. The workspace holds one of these for each.
struct Notes {
  Sum *piece_sums, *running_sums;  // the second has one for each stretch
  double *piece_peaks, &peak;
  unsigned long long& pieces_summed;

  // In units of a Sum.
  static TORCHRAND_INLINE int64_t size(const Pieces& pieces) {
    return pieces.count + pieces.stretches + ceil_div(pieces.count + 2, 2);
  }

  TORCHRAND_INLINE Notes(void* workspace, const Pieces& pieces, int64_t row)
      : piece_sums(static_cast<Sum*>(workspace) + row * size(pieces)),
        running_sums(piece_sums + pieces.count),
        piece_peaks(reinterpret_cast<double*>(running_sums + pieces.stretches)),
        peak(piece_peaks[pieces.count]),
        pieces_summed(reinterpret_cast<unsigned long long&>(piece_peaks[pieces.count + 1])) {}
};

// The steps that the passes are made of.
template <class Real>
struct Choosing {
  static constexpr int kResidentBlocks = 3;

  ChoiceJob job;
  Pieces pieces;

  TORCHRAND_INLINE Notes notes(int64_t row) const { return {job.workspace, pieces, row}; }

  TORCHRAND_INLINE Shares<Real> shares(int64_t row, Real peak) const {
    return {{job.weights, row}, peak, job.weights.are_logits};
  }

  template <int kSize>
  TORCHRAND_INLINE Real peak_of_own_part(const Team<kSize>& team) const {
    const WeightRow<Real> row(job.weights, team.row);
    const bool are_logits = job.weights.are_logits;
    return greatest(team, [&](int rank) {
      Real peak = no_weight<Real>(are_logits), batch[Shares<Real>::kBatch];
      TORCHRAND_KEEP_LOOP
      for (int64_t at = team.begin + rank; at < team.end; at += row.kBatch * kSize) {
        row.template read<kSize>(at, team.end, batch);
        TORCHRAND_UNROLL
        for (const Real x : batch) peak = max(flaws_as_infinity(x, are_logits), peak);
      }
      return peak;
    });
  }

  TORCHRAND_INLINE void sum_piece(const auto& team, int64_t piece, Real peak) const {
    team.store(notes(team.row).piece_sums[piece],
               sum_of(team, shares(team.row, peak), start(piece), start(piece + 1)));
  }

  TORCHRAND_INLINE void pick_one(const auto& team, Real peak) const {
    const Sums sums{notes(team.row).piece_sums};
    const Sum threshold = threshold_at(team.row, sum_of(team, sums, 0, pieces.count));
    const int64_t piece = pieces.count > 1 ? search(team, sums, 0, pieces.count, threshold) : 0;
    const Sum rest = piece > 0 ? threshold - sum_of(team, sums, 0, piece) : threshold;
    team.store(job.output[team.row],
               search(team, shares(team.row, peak), start(piece), start(piece + 1), rest));
  }

  // Notes the running sum after each stretch of the piece, and returns the piece's sum.
  TORCHRAND_INLINE Sum accumulate(const auto& team, int64_t piece, Real peak, Sum earlier) const {
    Sum* const running_sums = notes(team.row).running_sums + piece * team.size;
    return team.scan(
        [&](int rank) {
          return sum_of(shares(team.row, peak), start(piece, rank), start(piece, rank + 1));
        },
        [&](int rank, Sum before, Sum through) {
          running_sums[rank] = earlier + through;
          return through - before;
        });
  }

  TORCHRAND_INLINE Sum threshold_at(int64_t item, Sum total) const {
    const Place place = place_of(job.streams, item);
    return threshold_of(read_word<ChoiceWords>(place.key, 0, place.index), total);
  }

  TORCHRAND_INLINE int64_t start(int64_t piece, int64_t stretch = 0) const {
    return min(piece * pieces.length + stretch * pieces.stretch, job.weights.length);
  }

  TORCHRAND_INLINE void assert_can_give([[maybe_unused]] Real peak) const {
    assert(is_finite(peak) && peak > no_weight<Real>(job.weights.are_logits) &&
           "torchrand: a row has a flaw, or nothing to draw");
  }

  template <class Part>
  static TORCHRAND_INLINE Real greatest(const auto& team, Part part) {
    return team.reduce([](Real a, Real b) { return max(a, b); }, part);
  }
};

template <class Real>
struct WholeRows : Choosing<Real> {
  TORCHRAND_INLINE void run(const auto& team) const {
    const Real peak = this->peak_of_own_part(team);
    this->assert_can_give(peak);
    if (this->job.samples == 1) {
      for (int64_t piece = 0; piece < this->pieces.count; ++piece)
        this->sum_piece(team, piece, peak);
      return this->pick_one(team, peak);
    }
    team.store(this->notes(team.row).peak, peak);
    Sum earlier = 0;
    for (int64_t piece = 0; piece < this->pieces.count; ++piece)
      earlier += this->accumulate(team, piece, peak, earlier);
  }
};

template <class Real>
struct FindPeaks : Choosing<Real> {
  TORCHRAND_INLINE void run(const auto& team) const {
    const Notes notes = this->notes(team.row);
    team.store(notes.piece_peaks[team.piece], this->peak_of_own_part(team));
    if (team.piece == 0) team.store(notes.pieces_summed, 0);
  }
};

template <class Real>
struct SumPieces : Choosing<Real> {
  TORCHRAND_INLINE void run(const auto& team) const {
    const Notes notes = this->notes(team.row);
    const Real peak = this->greatest(team, [&](int rank) {
      Real most = -INFINITY;
      for (int64_t i = rank; i < this->pieces.count; i += team.size)
        most = max(Real(notes.piece_peaks[i]), most);
      return most;
    });
    this->assert_can_give(peak);
    if (team.piece == 0) team.store(notes.peak, peak);
    this->sum_piece(team, team.piece, peak);
    if (this->job.samples == 1 && team.is_last_of(this->pieces.count, notes.pieces_summed))
      this->pick_one(team, peak);
  }
};

template <class Real>
struct Accumulate : Choosing<Real> {
  TORCHRAND_INLINE void run(const auto& team) const {
    const Notes notes = this->notes(team.row);
    this->accumulate(team, team.piece, notes.peak,
                     sum_of(team, Sums{notes.piece_sums}, 0, team.piece));
  }
};

template <class Real>
struct PickMany : Choosing<Real> {
  TORCHRAND_INLINE void run(const Member& member) const {
    const Notes notes = this->notes(member.row);
    const Sum* const sums = notes.running_sums;
    const int64_t last = this->pieces.stretches - 1;
    member.for_each_position([&](int64_t sample) {
      const int64_t item = member.row * this->job.samples + sample;
      const Sum threshold = this->threshold_at(item, sums[last]);
      const int64_t stretch = first_above(sums, 0, last, threshold);
      this->job.output[item] =
          search(this->shares(member.row, notes.peak), this->start(0, stretch),
                 this->start(0, stretch + 1), threshold - (stretch ? sums[stretch - 1] : 0));
    });
  }
};

int64_t workspace_bytes(const ChoiceJob& job) {
  if (job.is_race) return race_workspace_bytes(job);
  return job.weights.rows * Notes::size(Pieces(job)) * sizeof(Sum);
}

void with_replacement(const ChoiceJob& job, Queue queue) {
  with_weight_type(job.weights.dtype, [&]<class Real>(Real) {
    const Pieces pieces(job);
    const Choosing<Real> steps{job, pieces};
    const int64_t rows = job.weights.rows, length = job.weights.length;
    if (pieces.one_team_takes_all) {
      with_team_size(pieces.team_size, [&](auto size) {
        launch_teams<size>(WholeRows<Real>{steps}, rows, length, length, queue);
      });
    } else {
      const auto launch = [&](const auto& pass) {
        launch_teams<kThreads>(pass, rows, length, pieces.length, queue);
      };
      launch(FindPeaks<Real>{steps});
      launch(SumPieces<Real>{steps});
      if (job.samples > 1) launch(Accumulate<Real>{steps});
    }
    if (job.samples > 1)
      launch_rows(PickMany<Real>{steps}, Teams::covering(rows, job.samples, 1), queue);
  });
}

}  // namespace

ChoiceKernels choice_kernels() {
  return {nullptr, workspace_bytes, with_replacement, race, race_selects};
}

}  // namespace torchrand::TORCHRAND_TARGET
