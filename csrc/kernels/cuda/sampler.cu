// The CUDA launch of a sampler. The build compiles this file for each header in samplers/.
#include TORCHRAND_HEADER

#include <numeric>

#include "core/float_mode.h"
#include "cuda/strips.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL {
namespace {

template <class S>
TORCHRAND_OUT_OF_LINE void make_plan(const ParameterSets& sets, int64_t set, PlanOf<S>& plan) {
  const auto parameters = read_set<S>(sets, set);
  assert(!broken_rule<S>(parameters) && "torchrand: a parameter tensor holds an invalid value");
  plan = S::plan(parameters);
}

// Tells the compiler the plan's regime, if it is the usual one.
template <class Plan>
TORCHRAND_INLINE bool assume_usual(Plan& plan) {
  if constexpr (requires { plan.regime(); }) {
    const bool is_usual = plan.regime() == 0;
    plan.regime() = 0;
    return is_usual;
  } else {
    return true;
  }
}

// A thread has kPlans plans: one for its whole strip, or one for each element of a chunk. With
// none, the parameters are numbers, and the host's plan stays in constant memory.
template <class S, int kPlans>
struct Fill {
  using Work = typename S::Work;
  static constexpr int kCount = S::kPerBlock, kKept = kPlans > 0 ? kPlans : 1;

  SampleJob job;
  Strips strips;
  PlanOf<S> hosts_plan;

  TORCHRAND_INLINE void run(int64_t block, int thread) const {
    if (block * kThreads + thread >= strips.threads) return;
    const Strip strip = strips[block * kThreads + thread];
    StripReader<S> reader(place_of(job.streams, strip.panel_start), strips, strip);
    const int64_t offset = offset_of(job.output_walk, strip.panel_start);
    if constexpr (kPlans == 0) {
      fill(reader, &hosts_plan, offset);
    } else {
      PlanOf<S> plans[kPlans];
      for (int i = 0; i < kPlans; ++i) {
        // An element outside the panel gets some valid set, and then is not stored.
        const int64_t element =
            strip.panel_start + (kPlans > 1 ? reader.column + i + kCount * job.count : 0);
        make_plan<S>(job.sets, element / job.set_length % job.sets.count, plans[i]);
      }
      fill(reader, plans, offset);
    }
  }

  static TORCHRAND_INLINE void sample(const StripReader<S>& reader, const PlanOf<S>* plans,
                                      Work (&values)[kCount]) {
    reader.for_each_element(
        [&](int i, auto words) { values[i] = S::sample(plans[i % kKept], words); });
  }

  TORCHRAND_INLINE void fill(StripReader<S>& reader, const PlanOf<S>* plans, int64_t offset) const {
    const int done = fill_usual(reader, plans, offset);
    for (int line = done; line < strips.depth && reader.column < strips.panel_length; ++line) {
      Work values[kCount];
      sample(reader, plans, values);
      with_stored_type<Work>(job.sets.dtype, [&](auto out) {
        using Out = decltype(out);
        encode_chunk<Out, S::kRounding>(values).store_inside(static_cast<Out*>(job.output) + offset,
                                                             strips.panel_length, reader.column,
                                                             job.output_walk.stride[0]);
      });
      reader.next_line();
    }
  }

  // The main loop: whole, aligned chunks in the usual regime. Returns how many it has filled.
  TORCHRAND_INLINE int fill_usual(StripReader<S>& reader, const PlanOf<S>* plans,
                                  int64_t offset) const {
    PlanOf<S> usual[kKept];
    bool applies = job.output_walk.stride[0] == 1;
    TORCHRAND_UNROLL
    for (int i = 0; i < kKept; ++i) applies &= assume_usual(usual[i] = plans[i]);
    int lines = applies ? reader.whole_chunks(strips.panel_length, strips.depth) : 0;
    with_stored_type<Work>(job.sets.dtype, [&](auto out) {
      using Out = decltype(out);
      Out* to = static_cast<Out*>(job.output) + offset + reader.column;
      if (!Chunk<Out, kCount>::fits_at(to)) lines = 0;
      TORCHRAND_KEEP_LOOP
      for (int line = 0; line < lines; ++line, to += reader.across * kCount) {
        Work values[kCount];
        sample(reader, usual, values);
        encode_chunk<Out, S::kRounding>(values).store(to);
        reader.next_line();
      }
    });
    return lines;
  }
};

Strips deal(const SampleJob& job, int per_block, int64_t period) {
  const Walk& walk = job.output_walk;
  Strips::Wishes wish{job.count, min(job.streams.run_length, walk.size[0]), per_block, false};
  if (period) {
    wish.period = std::lcm(period, per_block) / per_block;
  } else {
    wish.panel_length = min(wish.panel_length, job.set_length);
  }
  wish.is_aligned = starts_at_blocks(job.streams, wish.panel_length, per_block);
  for (int64_t dim = 1, nearest = 0, inner = walk.size[0]; dim < walk.rank;
       inner *= walk.size[dim++]) {
    if (walk.stride[dim] >= walk.stride[nearest]) continue;
    nearest = dim, wish.interleaved = walk.size[dim], wish.spacing = inner / wish.panel_length;
  }
  return Strips(wish);
}

template <class S, int kPlans>
void launch_fill(const SampleJob& job, const PlanOf<S>& plan, Queue queue) {
  const Strips strips = deal(job, S::kPerBlock, kPlans > 1 ? period_of(job, S::kParameters) : 0);
  launch(Fill<S, kPlans>{job, strips, plan}, strips.threads, queue);
}

template <class S>
void fill(const SampleJob& job, Queue queue) {
  if constexpr (S::kParameters > 0) {
    for (int k = 0; k < S::kParameters; ++k) {
      if (!job.sets.parameter[k].data) continue;
      if (job.set_length < S::kPerBlock) return launch_fill<S, S::kPerBlock>(job, {}, queue);
      return launch_fill<S, 1>(job, {}, queue);
    }
  }
  const KeepSubnormals keep_subnormals;
  launch_fill<S, 0>(job, S::plan(read_set<S>(job.sets, 0)), queue);
}

}  // namespace

SamplerKernels kernels(Dtype dtype) {
  return kernels_for<Sampler>(
      dtype, [](auto sampler) { return SamplerKernels{fill<decltype(sampler)>, nullptr}; });
}

}  // namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL
