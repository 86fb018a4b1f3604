#include "torch/sampler.h"

namespace torchrand {

TORCHRAND_DEFINE_OPS {
  static const SamplerSpec spec{
      .name = "exponential",
      .kernels = &Target::exponential,
      .parameters = {{"rate", Role::Scale, 1}},
      .forms = kFunction,
  };
  define_sampler(spec);
}

}  // namespace torchrand
