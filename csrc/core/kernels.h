// The entry points that each target is compiled into.
#pragma once

#include "core/job.h"

namespace torchrand {

// A cudaStream_t. CPU kernels ignore it.
using Stream = void*;

// The first parameter set that breaks a rule, and the rule; "{k}" in it stands for parameter k.
struct Violation {
  int64_t set;
  const char* rule;  // null if every set is valid
};

// Null functions mean that the sampler has no such dtype.
struct SamplerKernels {
  void (*fill)(const SampleJob&, Stream);
  Violation (*check)(const ParameterSets&, int64_t begin, int64_t end);  // CPU targets only
};

struct ShuffleKernels {
  void (*order)(const OrderJob&, Stream);
  void (*shuffle)(const ShuffleJob&, Stream);
  void (*gather)(const GatherJob&, Stream);
  // In place, and on CPU targets only.
  void (*tensorflow_swaps)(const Key&, int64_t length, void* items, int unit_bytes);
};

struct KeyKernels {
  void (*make)(const KeyJob&, int64_t count, Key* keys, Stream);
  // Adds to the counter atomically and, unless `before` is null, writes what it held.
  void (*advance)(int64_t* counter, int64_t amount, int64_t* before, Stream);
};

}  // namespace torchrand
