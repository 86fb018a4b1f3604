// The CUDA launch of a sampler. The build compiles this file for each header in samplers/.
#include TORCHRAND_HEADER

#include <numeric>

#include "core/float_mode.h"
#include "cuda/chunk.h"
#include "cuda/strips.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_KERNEL {

// Where a kernel finds the parameters of an element, if they are not the same for all.
struct VaryingSets {
  Divisor set_length, set_count;
  int64_t margin;  // a multiple of the output's size, and at least a chunk
  ParameterSets sets;

  // An element just outside the output wraps round, to the set of those further down its strip.
  TORCHRAND_INLINE int64_t set_of(int64_t element) const {
    int64_t set = set_length.quotient(element + margin);
    return set_count.take_digit(set);
  }
};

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
  using Reader = StripReader<S>;
  static constexpr int kCount = S::kPerBlock, kKept = kPlans > 0 ? kPlans : 1;
  // Plans stay in registers, so larger ones leave room for fewer blocks.
  static constexpr int kPlanBytes = kPlans * sizeof(PlanOf<S>);
  static constexpr int kResidentBlocks =
      2 - (sizeof(Work) == 8 && kPlanBytes >= 256) + (kPlans <= 1 && kPlanBytes < 128);

  Strips strips;
  void* output;
  Dtype dtype;
  std::conditional_t<kPlans == 0, PlanOf<S>, VaryingSets> parameters;
  Walk output_walk;
  Streams streams;

  TORCHRAND_INLINE void run(int64_t block, int thread) const {
    if (block * kThreads + thread >= strips.threads) return;
    const Strip strip = strips[block * kThreads + thread];
    const Place place = place_of(streams, strip.panel_start);
    const int64_t offset = offset_of(output_walk, strip.panel_start);
    if constexpr (kPlans == 0) {
      fill({place, strips, strip}, &parameters, offset);
    } else {
      PlanOf<S> plans[kPlans];
      const int64_t first = strip.panel_start + (kPlans > 1 ? Reader::column_of(place, strip) : 0);
      TORCHRAND_UNROLL
      for (int i = 0; i < kPlans; ++i)
        make_plan<S>(parameters.sets, parameters.set_of(first + i), plans[i]);
      fill({place, strips, strip}, plans, offset);
    }
  }

  static TORCHRAND_INLINE void sample(const Reader& reader, const PlanOf<S>* plans,
                                      Work (&values)[kCount]) {
    reader.for_each_element(
        [&](int i, auto words) { values[i] = S::sample(plans[i % kKept], words); });
  }

  TORCHRAND_INLINE void fill(Reader top, const PlanOf<S>* plans, int64_t offset) const {
    top.hold_round_keys();
    PlanOf<S> usual[kKept];
    bool is_usual = true;
    TORCHRAND_UNROLL
    for (int i = 0; i < kKept; ++i) is_usual &= assume_usual(usual[i] = plans[i]);
    Lines done;
    if (is_usual) {
      done = fill_plain(top, usual, offset);
    } else if constexpr (S::kIsOftenUnusual && kPlans == 0) {
      done = fill_plain(top, plans, offset);
    }
    top.for_each_but(done, [&](const Reader& reader) {
      Work values[kCount];
      sample(reader, plans, values);
      with_stored_type<Work>(dtype, [&](auto out) {
        using Out = decltype(out);
        encode_chunk<Out, S::kRounding>(values).store_inside(static_cast<Out*>(output) + offset,
                                                             strips.panel_length, reader.column,
                                                             output_walk.stride[0]);
      });
    });
  }

  // The main loop: whole, aligned chunks. Returns the lines that it has filled.
  TORCHRAND_INLINE Lines fill_plain(const Reader& top, const PlanOf<S>* plans,
                                    int64_t offset) const {
    Lines lines;
    with_stored_type<Work>(dtype, [&](auto out) {
      using Out = decltype(out);
      Out* const panel = static_cast<Out*>(output) + offset;
      if (output_walk.stride[0] == 1 && Chunk<Out, kCount>::fits_at(panel + top.column))
        lines = top.plain_lines();
      const auto fill_chunk = [&](const Reader& reader, Out* to) {
        Work values[kCount];
        sample(reader, plans, values);
        encode_chunk<Out, S::kRounding>(values).store(to);
      };
      top.for_each_of(lines, fill_chunk, panel);
    });
    return lines;
  }
};

Strips deal(const SampleJob& job, int per_block, int64_t period) {
  const Walk& walk = job.output_walk;
  const int64_t chunks_in_sector = ceil_div(32, per_block * size_of(job.sets.dtype));
  Strips::Wishes wish{
      job.count, min(job.streams.run_length, walk.size[0]), per_block, false, 64, chunks_in_sector};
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

template <class S, int kPlans, class Source>
void launch_fill(const SampleJob& job, const Source& parameters, Queue queue) {
  const Strips strips = deal(job, S::kPerBlock, kPlans > 1 ? period_of(job, S::kParameters) : 0);
  launch(
      Fill<S, kPlans>{strips, job.output, job.sets.dtype, parameters, job.output_walk, job.streams},
      strips.threads, queue);
}

template <class S>
void fill(const SampleJob& job, Queue queue) {
  if constexpr (S::kParameters > 0) {
    for (int k = 0; k < S::kParameters; ++k) {
      if (!job.sets.parameter[k].data) continue;
      const VaryingSets sets{job.set_length, job.sets.count, S::kPerBlock * job.count, job.sets};
      if (job.set_length < S::kPerBlock) return launch_fill<S, S::kPerBlock>(job, sets, queue);
      return launch_fill<S, 1>(job, sets, queue);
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
