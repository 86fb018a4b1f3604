#include "torch/sampler.h"

namespace torchrand {

TORCHRAND_DEFINE_OPS {
  static SamplerSpec specs[] = {
      {"tensorflow_uniform", &Target::tensorflow_uniform, {}},
      {"tensorflow_truncated_normal", &Target::tensorflow_truncated_normal, {}},
      {"tensorflow_uniform_int",
       &Target::tensorflow_uniform_int,
       {{"minval", Role::LowerBound}, {"maxval", Role::UpperBound}}},
  };
  for (SamplerSpec& spec : specs) {
    spec.forms = kModule;
    spec.has_in_place = false;
    spec.tensorflow_counters = true;
    define_sampler(spec);
  }
}

}  // namespace torchrand
