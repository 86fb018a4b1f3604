// Bernoulli draws. torch builds the other forms, and channel and alpha dropout, on these.
#include "torch/patch/drawing.h"

namespace torchrand::patch {
namespace {

Tensor* bernoulli_by_number(Tensor& self, double p, Generator generator) {
  static const SamplerSpec& sampler = sampler_named("bernoulli");
  const ScalarType dtype = self.scalar_type();
  if (is_wide_unsigned(dtype)) return nullptr;
  return fill_from_numbers(sampler, self, dtype, number(p), generator) ? &self : nullptr;
}

Tensor* bernoulli_by_tensor(Tensor& self, const Tensor& p, Generator generator) {
  static const SamplerSpec& sampler = sampler_named("bernoulli");
  if (is_wide_unsigned(self.scalar_type()) || !p.is_floating_point()) return nullptr;
  return fill_from_tensors(sampler, self, {{{}, p}}, generator) ? &self : nullptr;
}

Tensor* bernoulli_out(const Tensor& p, Generator generator, Tensor& out) {
  if (out.device() != p.device()) return nullptr;
  if (out.sizes() != p.sizes()) out.resize_(p.sizes());
  return bernoulli_by_tensor(out, p, std::move(generator));
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  replace("bernoulli_.float", bernoulli_by_number);
  replace("bernoulli_.Tensor", bernoulli_by_tensor);
  replace("bernoulli.out", bernoulli_out);
}

}  // namespace torchrand::patch
