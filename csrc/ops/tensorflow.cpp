#include "ops/sampler.h"

namespace torchrand {

TORCHRAND_DECLARE_SAMPLER(tensorflow_uniform)
TORCHRAND_DECLARE_SAMPLER(tensorflow_uniform_int)
TORCHRAND_DECLARE_SAMPLER(tensorflow_truncated_normal)

static const SamplerOps uniform_ops({
    .name = "tensorflow_uniform",
    .kernels = tensorflow_uniform_kernels,
    .parameters = {},
    .forms = kModule,
    .tensorflow_counters = true,
});

static const SamplerOps uniform_int_ops({
    .name = "tensorflow_uniform_int",
    .kernels = tensorflow_uniform_int_kernels,
    .parameters = {{"minval", Role::LowerBound}, {"maxval", Role::UpperBound}},
    .forms = kModule,
    .tensorflow_counters = true,
});

static const SamplerOps truncated_normal_ops({
    .name = "tensorflow_truncated_normal",
    .kernels = tensorflow_truncated_normal_kernels,
    .parameters = {},
    .forms = kModule,
    .tensorflow_counters = true,
});

}  // namespace torchrand
