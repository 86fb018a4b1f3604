#include "ops/sampler.h"

namespace torchrand {

TORCHRAND_DECLARE_SAMPLER(uniform)

static const SamplerOps ops({
    .name = "uniform",
    .kernels = uniform_kernels,
    .parameters = {{"low", Role::LowerBound, 0}, {"high", Role::UpperBound, 1}},
    .forms = kFactory | kInPlace | kModule,
    .allows_constant = true,
});

}  // namespace torchrand
