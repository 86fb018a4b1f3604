// The CUDA kernels of one sampler. The build compiles this file for each header in samplers/.
#include TORCHRAND_SAMPLER_HEADER

#include <cassert>

#include "core/parameters.h"
#include "cuda/grid.h"

namespace torchrand::TORCHRAND_TARGET::TORCHRAND_SAMPLER {
namespace {

// What a thread stores with one instruction.
template <class Out>
struct alignas(16) Chunk {
  static constexpr int kCount = 16 / sizeof(Out);
  Out value[kCount];
};

template <class S>
using PlanOf = decltype(S::plan(Parameters<typename S::Value, S::kParameters>()));

template <class S>
TORCHRAND_OUT_OF_LINE typename S::Word rare_word(Key key, int draw, uint64_t index) {
  return read_word<S>(key, draw, index);
}

template <class Out, class S = Sampler<Out>>
TORCHRAND_INLINE Out sample_one(const PlanOf<S>& plan, const Key& key, uint64_t index,
                                typename S::Word word) {
  return encode<Out>(
      S::sample(plan, [&](int draw) { return draw == 0 ? word : rare_word<S>(key, draw, index); }));
}

// The values at stream indices index, index + 1, ... If they start inside a block, the words come
// from one block more and are shifted down by selects, which keeps them in registers.
template <class Out, bool kMayStartInside, class S = Sampler<Out>>
TORCHRAND_INLINE Chunk<Out> sample_chunk(const PlanOf<S>& plan, const Key& key,
                                         const RoundKeys<uint32_t>& keys, uint64_t index) {
  constexpr int kCount = Chunk<Out>::kCount, kBlocks = kCount / S::kPerBlock;
  typename S::Word words[kCount + S::kPerBlock];
  TORCHRAND_UNROLL
  for (int block = 0; block < kBlocks; ++block) {
    read_block<S>(key, keys, 0, index / S::kPerBlock + block, words + block * S::kPerBlock);
  }
  if (const int skipped = index % S::kPerBlock; kMayStartInside && skipped) {
    read_block<S>(key, keys, 0, index / S::kPerBlock + kBlocks, words + kCount);
    TORCHRAND_UNROLL
    for (int shift = 1; shift < S::kPerBlock; shift *= 2) {
      TORCHRAND_UNROLL
      for (int i = 0; i + shift < kCount + S::kPerBlock; ++i) {
        words[i] = skipped & shift ? words[i + shift] : words[i];
      }
    }
  }
  Chunk<Out> chunk;
  TORCHRAND_UNROLL
  for (int i = 0; i < kCount; ++i) chunk.value[i] = sample_one<Out>(plan, key, index + i, words[i]);
  return chunk;
}

template <class Out>
TORCHRAND_INLINE void store_chunk(Out* to, const Chunk<Out>& chunk) {
#ifdef __CUDA_ARCH__
  uint4 bits;
  memcpy(&bits, &chunk, sizeof bits);
  *reinterpret_cast<uint4*>(to) = bits;
#else
  assert(reinterpret_cast<uintptr_t>(to) % 16 == 0);  // as a GPU demands
  memcpy(to, &chunk, sizeof chunk);
#endif
}

TORCHRAND_INLINE bool is_aligned(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % 16 == 0;
}

// The usual call: numbers for parameters, one stream, and a contiguous output. The plan is made on
// the host and stays in constant memory.
template <class Out>
struct PlainFill {
  PlanOf<Sampler<Out>> plan;
  Keys keys;
  int64_t first_index, count;
  Out* output;
  Deal chunks;

  TORCHRAND_INLINE void run(int64_t block, int thread) const {
    constexpr int kCount = Chunk<Out>::kCount;
    const Key key = key_at(keys, 0);
    auto rounds = round_keys(key.philox_key);
#ifdef __CUDA_ARCH__
    // ptxas would save these registers by adding the round keys up again for every block.
#pragma unroll
    for (int round = 0; round < rounds.kRounds; ++round) {
      rounds.low[round] = __shfl_sync(~0u, rounds.low[round], 0);
      rounds.high[round] = __shfl_sync(~0u, rounds.high[round], 0);
    }
#endif
    chunks.for_each(block, thread, [&](int64_t chunk) {
      const int64_t first = chunk * kCount;
      const auto values = sample_chunk<Out, false>(plan, key, rounds, first_index + first);
      if (first + kCount <= count) return store_chunk(output + first, values);
      TORCHRAND_UNROLL
      for (int i = 0; i < kCount; ++i) {
        if (first + i < count) output[first + i] = values.value[i];
      }
    });
  }
};

// Any other call. A thread keeps its plan and its key for as long as its elements share them.
template <class Out>
struct GeneralFill {
  using S = Sampler<Out>;
  SampleJob job;
  Deal chunks;

  struct Place {
    PlanOf<S> plan;
    Key key;
    int64_t index_shift;  // stream index minus element number
    int64_t set_end, run_end;
  };

  TORCHRAND_INLINE void move_to(Place& place, int64_t element) const {
    if (element >= place.set_end) {
      const int64_t set = element / job.set_length;
      const auto parameters = read_set<S>(job.sets, set);
      assert(!broken_rule<S>(parameters) && "torchrand: a parameter tensor holds an invalid value");
      place.plan = S::plan(parameters);
      place.set_end = (set + 1) * job.set_length;
    }
    if (element >= place.run_end) {
      const int64_t run = element / job.run_length;
      place.key = key_at(job.keys, offset_of(job.key_walk, run));
      place.index_shift = job.first_index + offset_of(job.index_walk, run) - run * job.run_length;
      place.run_end = (run + 1) * job.run_length;
    }
  }

  TORCHRAND_INLINE Out* address(int64_t element) const {
    return static_cast<Out*>(job.output) + offset_of(job.output_walk, element);
  }

  TORCHRAND_INLINE void run(int64_t block, int thread) const {
    constexpr int kCount = Chunk<Out>::kCount;
    Place place{};
    chunks.for_each(block, thread, [&](int64_t chunk) {
      const int64_t first = chunk * kCount, end = min(first + kCount, job.count);
      for (int64_t element = first; element < end; ++element) {
        move_to(place, element);
        const uint64_t index = element + place.index_shift;
        if (element == first && first + kCount <= min(place.set_end, place.run_end)) {
          return store(first, sample_chunk<Out, true>(place.plan, place.key,
                                                      round_keys(place.key.philox_key), index));
        }
        *address(element) =
            sample_one<Out>(place.plan, place.key, index, rare_word<S>(place.key, 0, index));
      }
    });
  }

  TORCHRAND_INLINE void store(int64_t first, const Chunk<Out>& chunk) const {
    const Walk& walk = job.output_walk;
    Out* const to = address(first);
    const bool in_one_row = walk.rank == 1 || first % walk.size[0] + chunk.kCount <= walk.size[0];
    if (in_one_row && walk.stride[0] == 1 && is_aligned(to)) return store_chunk(to, chunk);
    TORCHRAND_UNROLL
    for (int i = 0; i < chunk.kCount; ++i) {
      *(in_one_row ? to + i * walk.stride[0] : address(first + i)) = chunk.value[i];
    }
  }
};

template <class Out>
void fill(const SampleJob& job, Stream stream) {
  using S = Sampler<Out>;
  const int64_t chunk_count = ceil_div(job.count, Chunk<Out>::kCount);
  bool plain = job.run_length == job.count && job.first_index % S::kPerBlock == 0 &&
               is_contiguous(job.output_walk) && is_aligned(job.output);
  for (int k = 0; k < S::kParameters; ++k) plain = plain && !job.sets.parameter[k].data;
  if (plain) {
    const KeepSubnormals keep_subnormals;
    const Deal chunks(chunk_count, 16);
    launch(PlainFill<Out>{S::plan(read_set<S>(job.sets, 0)), job.keys, job.first_index, job.count,
                          static_cast<Out*>(job.output), chunks},
           chunks.blocks(), stream);
  } else {
    const Deal chunks(chunk_count, 32);
    launch(GeneralFill<Out>{job, chunks}, chunks.blocks(), stream);
  }
}

struct KernelsFor {
  template <class Out>
  SamplerKernels operator()(Out) const {
    if constexpr (requires { typename Sampler<Out>::Value; }) {
      return {fill<Out>, nullptr};
    } else {
      return {};
    }
  }
};

}  // namespace

SamplerKernels kernels(Dtype dtype) { return with_type(dtype, KernelsFor{}); }

}  // namespace torchrand::TORCHRAND_TARGET::TORCHRAND_SAMPLER
