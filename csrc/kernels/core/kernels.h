// The entry points that each target is compiled into, and what they share with their host.
#pragma once

#include "core/job.h"

namespace torchrand {

// A cudaStream_t, which CPU kernels ignore. Here a stream is always one of random words.
using Queue = void*;

// The first parameter set that breaks a rule, and the rule; "{k}" in it stands for parameter k.
struct Violation {
  int64_t set;
  const char* rule;  // null if every set is valid
};

// Null functions mean that the sampler has no such dtype.
struct SamplerKernels {
  void (*fill)(const SampleJob&, Queue);
  Violation (*check)(const ParameterSets&);  // on CPU targets only
};

using MapKernel = void (*)(const MapJob&, Queue);

struct ShuffleKernels {
  void (*order)(const OrderJob&, Queue);
  void (*shuffle)(const ShuffleJob&, Queue);
  void (*gather)(const GatherJob&, Queue);
  // In place, and on CPU targets only.
  void (*tensorflow_swaps)(const Key&, int64_t length, void* items, int unit_bytes);
};

struct ChoiceKernels {
  void (*survey)(const Weights&);  // on CPU targets only, whose other kernels need it to have run
  int64_t (*workspace_bytes)(const ChoiceJob&);
  void (*with_replacement)(const ChoiceJob&, Queue);
  // Writes the samples or, if it does not select them, all the times of rows/race.h.
  void (*race)(const ChoiceJob&, Queue);
  bool (*race_selects)(const ChoiceJob&);
};

struct KeyKernels {
  void (*make)(const KeyJob&, int64_t count, Key* keys, Queue);
  // Adds to the counter atomically and, unless `before` is null, writes what it held.
  void (*advance)(int64_t* counter, int64_t amount, int64_t* before, Queue);
};

// One instruction set's kernels, or CUDA's. The build lists the headers in samplers/ and maps/.
struct Target {
  const char* name;
  KeyKernels (*keys)();
  ShuffleKernels (*shuffle)();
  ChoiceKernels (*choice)();
#define TORCHRAND_SAMPLER_MEMBER(sampler) SamplerKernels (*sampler)(Dtype);
  TORCHRAND_FOR_EACH_SAMPLER(TORCHRAND_SAMPLER_MEMBER)
#define TORCHRAND_MAP_MEMBER(map) MapKernel map;
  TORCHRAND_FOR_EACH_MAP(TORCHRAND_MAP_MEMBER)
};

// Lets tests add a target for CPU tensors. It counts as the slowest.
__attribute__((visibility("default"))) void add_cpu_target(const Target& target);

// Makes a row-major copy, on the CPU, of units of up to 8 bytes whose walk has a second stride
// of 1.
void copy_transposed(const void* from, const Walk& walk, void* to, int unit_bytes);

// Faulting fresh memory in 4 KiB at a time costs more than filling it does.
void prefer_huge_pages(const void* memory, uint64_t bytes);

// Splits [0, count) among the host program's threads.
using RangeTask = void (*)(int64_t begin, int64_t end, void* context);
void run_in_parallel(int64_t count, int64_t grain, RangeTask task, void* context);

}  // namespace torchrand
