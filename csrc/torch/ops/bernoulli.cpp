#include "torch/sampler.h"

namespace torchrand {

TORCHRAND_DEFINE_OPS {
  static const SamplerSpec spec{
      .name = "bernoulli",
      .kernels = &Target::bernoulli,
      .parameters = {{"p", Role::Location, 0.5}},
      .forms = kFunction,
      .default_dtype = at::kBool,
  };
  define_sampler(spec);
}

}  // namespace torchrand
