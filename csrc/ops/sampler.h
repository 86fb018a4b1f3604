// What an op file says about its sampler. The schemas, checks, and the Meta, Autograd and device
// kernels all follow from it.
#pragma once

#include <optional>
#include <vector>

#include "ops/targets.h"

namespace torchrand {

struct ParameterSpec {
  const char* name;
  Role role;
  // For when it is not given. A bound that may be infinite must default to that.
  // An integer output has no default upper bound.
  std::optional<double> fallback = {};
};

// The public ops to define. Behind them stand the pure `_<name>` and `_<name>_`, which take a key.
enum Form : unsigned {
  kFactory = 1,  // <name>(shape, ...)
  kInPlace = 2,  // <name>_(tensor, ...)
  kModule = 4,   // <name>_run(shape, ..., position, ...), which advances a module's position
};

struct SamplerSpec {
  const char* name;
  SamplerKernels (*kernels)(Target, Dtype);
  std::vector<ParameterSpec> parameters;
  unsigned forms;
  bool allows_constant = false;  // from a scale of zero, or equal bounds
  bool tensorflow_counters = false;
};

// Making one, as the library loads, registers the ops.
struct SamplerOps {
  explicit SamplerOps(SamplerSpec spec);
};

}  // namespace torchrand
