// The CPU loop of a sampler. The build compiles this file for each header in samplers/ and each CPU
// target.
#include TORCHRAND_HEADER

#include <mutex>
#include <new>

#include "core/float_mode.h"
#include "cpu/output.h"
#include "cpu/set_batch.h"
#include "cpu/threads.h"
#include "cpu/words.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL {
namespace {

// Sets shorter than this are handled many at a time, one in each lane.
constexpr int64_t kLongSet = 18;
constexpr int64_t kWidestLine = 1 << 15;  // whose plans are worth keeping

template <class S>
using ResultLanes = Lanes<typename S::Work, 4>;

template <class S>
using Staged = Scratch<typename S::Work[kTile + kValueSlack]>;

template <class S>
TORCHRAND_OUT_OF_LINE auto plan_lanes(const SetBatch<S>& batch, int64_t set) {
  return S::plan(batch.lanes_from(set));
}

// Gives the plans of consecutive sets one by one, and makes them a pack at a time.
template <class S>
class PlanReader {
  static constexpr int kPerPack = kLanes<ResultLanes<S>>;

 public:
  PlanReader(const ParameterSets& sets, int64_t end) : sets_(sets), end_(end) {}

  TORCHRAND_INLINE PlanOf<S> operator[](int64_t set) {
    if (set >= first_ + kPerPack) refill(set);
    PlanOf<S> plan;
    for (int field = 0; field < kFields; ++field)
      memcpy(reinterpret_cast<char*>(&plan) + field * kWidth, place_of(field, set), kWidth);
    return plan;
  }

 private:
  // A plan is nothing but lanes, each the size of a result.
  static constexpr int kWidth = sizeof(typename S::Work), kFields = sizeof(PlanOf<S>) / kWidth;

  TORCHRAND_INLINE char* place_of(int field, int64_t set) {
    static_assert(sizeof plans_ == kPerPack * kFields * kWidth);
    return reinterpret_cast<char*>(&plans_) + (field * kPerPack + set - first_) * kWidth;
  }

  TORCHRAND_OUT_OF_LINE void refill(int64_t set) {
    first_ = set;
    if (set + 1 == end_) {  // a whole pack for one plan would show in a small call's time
      const PlanOf<S> plan = S::plan(read_set<S>(sets_, set));
      for (int field = 0; field < kFields; ++field)
        memcpy(place_of(field, set), reinterpret_cast<const char*>(&plan) + field * kWidth, kWidth);
      return;
    }
    SetBatch<S> batch;
    batch.read(sets_, set, min(int64_t{kPerPack}, end_ - set));
    plans_ = plan_lanes(batch, 0);
  }

  const ParameterSets& sets_;
  const int64_t end_;
  int64_t first_ = -kPerPack;
  decltype(plan_lanes(SetBatch<S>(), 0)) plans_;
};

// One plan at a time, with neighbouring elements in the lanes.
template <class S>
void fill_long_sets(const SampleJob& job, int64_t begin, int64_t end, char* output) {
  using Work = typename S::Work;
  using V = ResultLanes<S>;
  const Dtype dtype = job.sets.dtype;
  const bool is_direct = is_stored_as<Work>(dtype);
  const Staged<S> staged;
  PlanReader<S> plans(job.sets, ceil_div(end, job.set_length));
  for (int64_t first = begin, count; first < end;
       first += count, output += count * size_of(dtype)) {
    count = tile_length(job.streams, first, end);
    TileWords<S> words(job.streams, first, count);
    Work* const values = is_direct ? reinterpret_cast<Work*>(output) : *staged;
    const int64_t room = is_direct ? end - first : kTile + kValueSlack;
    for (int64_t set = first / job.set_length, done = 0; done < count; ++set) {
      const auto plan = plans[set];
      const int64_t stop = min(count, (set + 1) * job.set_length - first);
      // A last pack spills into the next set's elements, which are written after it.
      for (int64_t i = done; i < stop; i += kLanes<V>) {
        const auto at = [&](int level) TORCHRAND_LAMBDA { return load_words<V>(words[level] + i); };
        store_some(values + i, S::sample(plan, at), room - i);
      }
      done = stop;
    }
    if (!is_direct) write_values<Work, S::kRounding>(values, count, dtype, output);
  }
}

// Elements i, i + length, i + 2 * length, ... Inlined, its whole plan would be copied out of the
// caller's short loop, unused regimes included.
template <class Plan, class S>
TORCHRAND_OUT_OF_LINE void sample_column(const Plan& plan, TileWords<S>& words, int64_t i,
                                         int64_t length, typename S::Work* staged) {
  using V = ResultLanes<S>;
  const auto x = S::sample(plan, [&](int level) TORCHRAND_LAMBDA {
    const auto* first = words[level] + i;
    if (length == 1) return load_words<V>(first);
    typename S::Word column[kLanes<V>];
    for (int lane = 0; lane < kLanes<V>; ++lane) column[lane] = first[lane * length];
    return load_words<V>(column);
  });
  if (length == 1) return store(staged + i, x);
  typename S::Work column[kLanes<V>];
  store(column, x);
  for (int lane = 0; lane < kLanes<V>; ++lane) staged[i + lane * length] = column[lane];
}

// A set in each lane: the first element of every set, then the second, and so on.
template <class S>
void fill_short_sets(const SampleJob& job, int64_t begin, int64_t end, char* output) {
  constexpr int kCount = kLanes<ResultLanes<S>>;
  static_assert(kLongSet * kCount <= kTile);
  const int64_t length = job.set_length, last_set = ceil_div(end, length);
  const int64_t per_tile = min(kTile / (length * kCount) * kCount, SetBatch<S>::kCapacity);
  SetBatch<S> batch;
  const Staged<S> staged;
  for (int64_t first_set = begin / length; first_set < last_set; first_set += per_tile) {
    const int64_t sets = min(per_tile, last_set - first_set), first = first_set * length;
    batch.read(job.sets, first_set, sets);
    TileWords<S> words(job.streams, first, sets * length);
    for (int64_t set = 0; set < sets; set += kCount) {
      const auto plan = plan_lanes(batch, set);
      for (int64_t i = set * length; i < (set + 1) * length; ++i) {
        sample_column(plan, words, i, length, *staged);
      }
    }
    const int64_t from = max(first, begin), to = min(first + sets * length, end);
    write_values<typename S::Work, S::kRounding>(*staged + (from - first), to - from,
                                                 job.sets.dtype,
                                                 output + (from - begin) * size_of(job.sets.dtype));
  }
}

// A set for each column of lines that are `width` long. The plans are made once, for all lines.
template <class S>
void fill_lines(const SampleJob& job, int64_t begin, int64_t end, int64_t width, char* output) {
  constexpr int kCount = kLanes<ResultLanes<S>>;
  using Plans = decltype(plan_lanes(SetBatch<S>(), 0));
  const Buffer table(ceil_div(width, kCount) * sizeof(Plans));
  SetBatch<S> batch;
  for (int64_t column = 0; column < width; column += kCount) {
    batch.read(job.sets, begin + column, min(int64_t{kCount}, width - column));
    new (table.as<Plans>() + column / kCount) Plans(plan_lanes(batch, 0));
  }
  const Staged<S> staged;
  for (int64_t first = begin, count, column = 0; first < end; first += count) {
    count = min(kTile - kCount, end - first);
    if (first + count < end) count -= (column + count) % width % kCount;  // so as not to cut a pack
    TileWords<S> words(job.streams, first, count);
    for (int64_t i = 0, some; i < count;
         i += some, column = column + some < width ? column + some : 0) {
      sample_column(table.as<Plans>()[column / kCount], words, i, 1, *staged);
      some = min(int64_t{kCount}, width - column);
    }
    write_values<typename S::Work, S::kRounding>(
        *staged, count, job.sets.dtype, output + (first - begin) * size_of(job.sets.dtype));
  }
}

template <class S>
void fill_range(const SampleJob& job, int64_t begin, int64_t end, void* values) {
  const KeepSubnormals keep_subnormals;
  if constexpr (S::kParameters > 0) {
    if (job.set_length < kLongSet && job.sets.count > 1) {
      const int64_t period = period_of(job, S::kParameters),
                    width = ceil_div(kTile / 2, period) * period;
      if (job.set_length == 1 && width <= min(kWidestLine, (end - begin) / 3)) {
        return fill_lines<S>(job, begin, end, width, static_cast<char*>(values));
      }
      return fill_short_sets<S>(job, begin, end, static_cast<char*>(values));
    }
  }
  fill_long_sets<S>(job, begin, end, static_cast<char*>(values));
}

template <class S>
void fill(const SampleJob& job, Queue) {
  fill_output(job, fill_range<S>);
}

// Lanes find the suspects; a single lane, which also knows what rounding did, has the last word.
template <class S>
Violation check_range(const ParameterSets& sets, int64_t begin, int64_t end) {
  using V = typename SetBatch<S>::V;
  const KeepSubnormals keep_subnormals;
  for (int64_t first = begin; first < end; first += SetBatch<S>::kCapacity) {
    const int64_t count = min(SetBatch<S>::kCapacity, end - first);
    if (count > 1) {
      SetBatch<S> batch;
      batch.read(sets, first, count);
      Mask<V> valid = true;
      for (int64_t set = 0; set < count; set += kLanes<V>) {
        S::check(batch.lanes_from(set),
                 [&](Mask<V> holds, const char*) TORCHRAND_LAMBDA { valid = valid && holds; });
      }
      if (!any(!valid)) continue;
    }
    for (int64_t set = first; set < first + count; ++set) {
      if (const char* rule = broken_rule<S>(read_set<S>(sets, set))) return {set, rule};
    }
  }
  return {};
}

template <class S>
Violation check(const ParameterSets& sets) {
  Violation first{};
  std::mutex mutex;
  parallel_for(sets.count, 4 * kGrain, [&](int64_t begin, int64_t end) {
    const Violation found = check_range<S>(sets, begin, end);
    if (!found.rule) return;
    const std::lock_guard lock(mutex);
    if (!first.rule || found.set < first.set) first = found;
  });
  return first;
}

}  // namespace

SamplerKernels kernels(Dtype dtype) {
  return kernels_for<Sampler>(dtype, []<class S>(S) { return SamplerKernels{fill<S>, check<S>}; });
}

}  // namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL
