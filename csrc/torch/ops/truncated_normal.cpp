#include "torch/sampler.h"

namespace torchrand {

TORCHRAND_DEFINE_OPS {
  static const SamplerSpec spec{
      .name = "truncated_normal",
      .kernels = &Target::truncated_normal,
      .parameters = {{"mean", Role::Location, 0}, {"std", Role::Scale, 1}},
      .has_like = true,
      .allows_constant = true,
  };
  define_sampler(spec);
}

}  // namespace torchrand
