#include "torch/sampler.h"

namespace torchrand {

TORCHRAND_DEFINE_OPS {
  static const SamplerSpec spec{
      .name = "parameterized_truncated_normal",
      .kernels = &Target::parameterized_truncated_normal,
      .parameters = {{"means", Role::Location},
                     {"stdevs", Role::Scale},
                     {"minvals", Role::LowerBound, -INFINITY},
                     {"maxvals", Role::UpperBound, INFINITY}},
      .has_in_place = false,
  };
  define_sampler(spec);

  // The same values in place, under torch.nn.init's names.
  static const SamplerSpec init{
      .name = "trunc_normal",
      .kernels = &Target::parameterized_truncated_normal,
      .parameters = {{"mean", Role::Location},
                     {"std", Role::Scale},
                     {"a", Role::LowerBound, -INFINITY},
                     {"b", Role::UpperBound, INFINITY}},
      .forms = 0,
      .allows_constant = true,
  };
  define_sampler(init);

  static const SamplerSpec icdf{
      .name = "truncated_normal_icdf",
      .kernels = &Target::truncated_normal_icdf,
      .parameters = {{"loc", Role::Location},
                     {"scale", Role::Scale},
                     {"low", Role::LowerBound, -INFINITY},
                     {"high", Role::UpperBound, INFINITY},
                     {"value", Role::Location}},
      .forms = 0,
      .has_in_place = false,
  };
  define_sampler(icdf);
}

}  // namespace torchrand
