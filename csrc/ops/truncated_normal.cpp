#include "ops/sampler.h"

namespace torchrand {

TORCHRAND_DECLARE_SAMPLER(truncated_normal)

static const SamplerOps ops({
    .name = "truncated_normal",
    .kernels = truncated_normal_kernels,
    .parameters = {{"mean", Role::Location, 0}, {"std", Role::Scale, 1}},
    .forms = kFactory | kInPlace | kModule,
    .allows_constant = true,
});

}  // namespace torchrand
