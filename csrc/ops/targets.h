// The targets in this build, and how to find their kernels.
#pragma once

#include <string>
#include <vector>

#include "core/kernels.h"

namespace torchrand {

// The build defines TORCHRAND_FOR_EACH_TARGET(X, argument) as X(target, argument) for each target.
#define TORCHRAND_ENUMERATOR(target, unused) target,
enum class Target { TORCHRAND_FOR_EACH_TARGET(TORCHRAND_ENUMERATOR, ) };

#define TORCHRAND_DECLARE_IN_TARGET(target, declaration) \
  namespace target {                                     \
  declaration                                            \
  }
#define TORCHRAND_ADDRESS_IN_TARGET(target, function) &target::function,

// Defines `<name>_kernels(Target, Dtype)` for the sampler in samplers/<name>.h.
#define TORCHRAND_DECLARE_SAMPLER(name)                                               \
  TORCHRAND_FOR_EACH_TARGET(                                                          \
      TORCHRAND_DECLARE_IN_TARGET, namespace name { SamplerKernels kernels(Dtype); }) \
  inline SamplerKernels name##_kernels(Target target, Dtype dtype) {                  \
    constexpr SamplerKernels (*kByTarget[])(Dtype) = {                                \
        TORCHRAND_FOR_EACH_TARGET(TORCHRAND_ADDRESS_IN_TARGET, name::kernels)};       \
    return kByTarget[static_cast<int>(target)](dtype);                                \
  }

ShuffleKernels shuffle_kernels(Target target);

// Runs the kernels for CPU tensors: the widest that this processor has, unless one was forced.
Target cpu_target();

// Like cpu_target(), but never host_grid, which has only the kernels that a GPU has.
Target host_target();

void force_cpu_target(const std::string& name);
std::string target_name(Target target);
std::vector<std::string> built_targets();
std::vector<std::string> usable_cpu_targets();

}  // namespace torchrand
