#include "torch/sampler.h"

namespace torchrand {

TORCHRAND_DEFINE_OPS {
  static const SamplerSpec spec{
      .name = "uniform",
      .kernels = &Target::uniform,
      .parameters = {{"low", Role::LowerBound, 0}, {"high", Role::UpperBound, 1}},
      .has_like = true,
      .allows_constant = true,
  };
  define_sampler(spec);
}

}  // namespace torchrand
