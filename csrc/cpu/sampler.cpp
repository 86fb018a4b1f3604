// The CPU kernels of one sampler. The build compiles this file for each header in samplers/ and
// each CPU target.
#include TORCHRAND_SAMPLER_HEADER

#include "core/float_mode.h"
#include "core/kernels.h"
#include "cpu/output.h"
#include "cpu/parameters.h"
#include "cpu/words.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_SAMPLER {
namespace {

// Sets and runs shorter than these are handled many at a time, one in each lane.
constexpr int64_t kLongSet = 18;
constexpr int64_t kLongRun = 96;

template <class S>
TORCHRAND_OUT_OF_LINE auto plan_lanes(const SetBatch<S>& batch, int64_t set) {
  return S::plan(batch.lanes_from(set));
}

// Gives the plans of consecutive sets one by one, and makes them a pack at a time.
template <class S>
class PlanReader {
  using Set = Parameters<typename S::Value, S::kParameters>;
  using Plan = decltype(S::plan(Set()));
  static constexpr int kPerPack = kLanes<typename SetBatch<S>::V>;

 public:
  PlanReader(const ParameterSets& sets, int64_t end) : sets_(sets), end_(end) {}

  TORCHRAND_INLINE Plan operator[](int64_t set) {
    if (set >= first_ + kPerPack) {
      first_ = set;
      SetBatch<S> batch;
      batch.read(sets_, set, min(int64_t{kPerPack}, end_ - set));
      plans_ = plan_lanes(batch, 0);
    }
    // A plan is nothing but lanes, each the size of a word.
    constexpr int kWidth = sizeof(typename S::Word);
    static_assert(sizeof plans_ == kPerPack * sizeof(Plan));
    Plan plan;
    for (size_t field = 0; field < sizeof plan / kWidth; ++field) {
      memcpy(reinterpret_cast<char*>(&plan) + field * kWidth,
             reinterpret_cast<char*>(&plans_) + (field * kPerPack + set - first_) * kWidth, kWidth);
    }
    return plan;
  }

 private:
  const ParameterSets& sets_;
  const int64_t end_;
  int64_t first_ = -kPerPack;
  decltype(plan_lanes(SetBatch<S>(), 0)) plans_;
};

// One plan at a time, with neighbouring elements in the lanes.
template <class Out>
void fill_long_sets(const SampleJob& job, int64_t begin, int64_t end, Out* values) {
  using S = Sampler<Out>;
  using W = Lanes<typename S::Word, 4>;
  PlanReader<S> plans(job.sets, ceil_div(end, job.set_length));
  for (int64_t first = begin, count; first < end; first += count, values += count) {
    count = min(kTile, end - first);
    if (job.run_length >= kLongRun) count = min(count, job.run_length - first % job.run_length);
    TileWords<S> words(job, first, count);
    const int64_t room = end - first;
    for (int64_t set = first / job.set_length, done = 0; done < count; ++set) {
      const auto plan = plans[set];
      const int64_t stop = min(count, (set + 1) * job.set_length - first);
      // A last pack spills into the next set's elements, which are written after it.
      for (int64_t i = done; i < stop; i += kLanes<W>) {
        const auto x =
            S::sample(plan, [&](int draw) TORCHRAND_LAMBDA { return load<W>(words[draw] + i); });
        if (i + kLanes<W> <= room) [[likely]] {
          store(values + i, x);
        } else {
          Out last[kLanes<W>];
          store(last, x);
          memcpy(values + i, last, (room - i) * sizeof(Out));
        }
      }
      done = stop;
    }
  }
}

// Elements i, i + length, i + 2 * length, ... Inlined, its whole plan would be copied out of the
// caller's short loop, unused regimes included.
template <class Plan, class S, class Out>
TORCHRAND_OUT_OF_LINE void sample_column(const Plan& plan, TileWords<S>& words, int64_t i,
                                         int64_t length, Out* staged) {
  using W = Like<typename S::Word, typename SetBatch<S>::V>;
  constexpr int kCount = kLanes<W>;
  const auto x = S::sample(plan, [&](int draw) TORCHRAND_LAMBDA {
    const auto* first = words[draw] + i;
    if (length == 1) return load<W>(first);
    typename S::Word column[kCount];
    for (int lane = 0; lane < kCount; ++lane) column[lane] = first[lane * length];
    return load<W>(column);
  });
  if (length == 1) return store(staged + i, x);
  Out column[kCount];
  store(column, x);
  for (int lane = 0; lane < kCount; ++lane) staged[i + lane * length] = column[lane];
}

// A set in each lane: the first element of every set, then the second, and so on.
template <class Out>
void fill_short_sets(const SampleJob& job, int64_t begin, int64_t end, Out* values) {
  using S = Sampler<Out>;
  constexpr int kCount = kLanes<typename SetBatch<S>::V>;
  static_assert(kLongSet * kCount <= kTile);
  const int64_t length = job.set_length, last_set = ceil_div(end, length);
  const int64_t per_tile = min(kTile / (length * kCount) * kCount, SetBatch<S>::kCapacity);
  SetBatch<S> batch;
  const Scratch<Out[kTile]> scratch;
  Out* const staged = *scratch;
  for (int64_t first_set = begin / length; first_set < last_set; first_set += per_tile) {
    const int64_t sets = min(per_tile, last_set - first_set), first = first_set * length;
    batch.read(job.sets, first_set, sets);
    TileWords<S> words(job, first, sets * length);
    for (int64_t set = 0; set < sets; set += kCount) {
      const auto plan = plan_lanes(batch, set);
      for (int64_t i = set * length; i < (set + 1) * length; ++i) {
        sample_column(plan, words, i, length, staged);
      }
    }
    const int64_t from = max(first, begin), to = min(first + sets * length, end);
    memcpy(values + (from - begin), staged + (from - first), (to - from) * sizeof(Out));
  }
}

template <class Out>
void fill_range(const SampleJob& job, int64_t begin, int64_t end, void* values) {
  const KeepSubnormals keep_subnormals;
  if constexpr (Sampler<Out>::kParameters > 0) {
    if (job.set_length < kLongSet && job.sets.count > 1) {
      return fill_short_sets(job, begin, end, static_cast<Out*>(values));
    }
  }
  fill_long_sets(job, begin, end, static_cast<Out*>(values));
}

template <class Out>
void fill(const SampleJob& job, Stream) {
  fill_output(job, fill_range<Out>, sizeof(Out));
}

// Lanes find the suspects; a single lane, which also knows what rounding did, has the last word.
template <class S>
Violation check(const ParameterSets& sets, int64_t begin, int64_t end) {
  using V = typename SetBatch<S>::V;
  const KeepSubnormals keep_subnormals;
  SetBatch<S> batch;
  for (int64_t first = begin; first < end; first += batch.kCapacity) {
    const int64_t count = min(batch.kCapacity, end - first);
    if (count > 1) {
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

}  // namespace

SamplerKernels kernels(Dtype dtype) {
  return with_type(dtype, []<class Out>(Out) -> SamplerKernels {
    if constexpr (requires { typename Sampler<Out>::Value; }) {
      return {fill<Out>, check<Sampler<Out>>};
    }
    return {};
  });
}

}  // namespace torchrand::TORCHRAND_TARGET::TORCHRAND_SAMPLER
