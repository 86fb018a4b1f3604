#include <cmath>

#include "ops/sampler.h"

namespace torchrand {

TORCHRAND_DECLARE_SAMPLER(parameterized_truncated_normal)
TORCHRAND_DECLARE_SAMPLER(truncated_normal_icdf)

static const SamplerOps ops({
    .name = "parameterized_truncated_normal",
    .kernels = parameterized_truncated_normal_kernels,
    .parameters = {{"means", Role::Location},
                   {"stdevs", Role::Scale},
                   {"minvals", Role::LowerBound, -INFINITY},
                   {"maxvals", Role::UpperBound, INFINITY}},
    .forms = kFactory | kModule,
});

// The same values in place, under torch.nn.init's names.
static const SamplerOps init_ops({
    .name = "trunc_normal",
    .kernels = parameterized_truncated_normal_kernels,
    .parameters = {{"mean", Role::Location},
                   {"std", Role::Scale},
                   {"a", Role::LowerBound, -INFINITY},
                   {"b", Role::UpperBound, INFINITY}},
    .forms = kInPlace,
    .allows_constant = true,
});

static const SamplerOps icdf_ops({
    .name = "truncated_normal_icdf",
    .kernels = truncated_normal_icdf_kernels,
    .parameters = {{"loc", Role::Location},
                   {"scale", Role::Scale},
                   {"low", Role::LowerBound, -INFINITY},
                   {"high", Role::UpperBound, INFINITY},
                   {"value", Role::Location}},
    .forms = 0,
});

}  // namespace torchrand
