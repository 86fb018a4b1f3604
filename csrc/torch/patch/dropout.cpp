// dropout, and native_dropout, which gives the same values and their mask.
#include <ATen/ops/native_dropout.h>

#include "torch/compat.h"
#include "torch/map.h"
#include "torch/patch/drawing.h"

namespace torchrand::patch {
namespace {

// torch has shortcuts or errors for all other calls.
bool draws_a_mask(const Tensor& x, double p, bool train) {
#ifdef TORCHRAND_WITH_CUDA
  const bool has_kernels = x.is_cpu() || x.is_cuda();
#else
  const bool has_kernels = x.is_cpu();
#endif
  return train && 0 < p && p < 1 && has_kernels && x.layout() == at::kStrided && !x.is_nested() &&
         is_real_float(x) && (x.is_cpu() || x.dim() <= kMaxWalkRank) &&
         !TORCH_GUARD_OR_FALSE(x.sym_numel().sym_eq(0));
}

// On a CPU, torch's result comes from a product, which gives a dimension of size 1 a fresh stride.
Tensor allocate_result(const Tensor& x, ScalarType dtype) {
  return x.is_cpu() && x.is_contiguous() ? allocate(x.sym_sizes(), dtype, x.device())
                                         : allocate_like(x, dtype);
}

std::optional<std::tuple<Tensor, Tensor>> native_dropout(const Tensor& x, double p,
                                                         std::optional<bool> train) {
  static const SamplerSpec& sampler = sampler_named("dropout_mask");
  if (!draws_a_mask(x, p, train.value_or(true)) || !is_within_reach(x)) return {};
  const Tensor output = allocate_result(x, x.scalar_type()), kept = allocate_result(x, at::kBool);
  if (!fill_from_numbers(sampler, kept, at::kBool, number(p), {})) return {};
  MapCall{&Target::masked_scale, {{{}, x}, {{}, kept}, number(1 / (1 - p))}}.run(output);
  return {{output, kept}};
}

// Autograd, tracers and tensor subclasses see native_dropout, as they do on a GPU without the
// patch. So a checkpoint saves the same tensors whoever is watching either of its runs.
std::optional<Tensor> dropout(const Tensor& x, double p, bool train) {
  if (!draws_a_mask(x, p, train)) return {};
  if (!compat::is_unobserved() || !compat::is_plain(x) || !x.is_contiguous())
    return std::get<0>(at::native_dropout(x, p, train));
  Tensor output = allocate_result(x, x.scalar_type());
  MapCall{&Target::dropout, {{{}, x}}, p}.run(output, unreplayed_key({}, x.device()));
  return output;
}

Tensor* dropout_(Tensor& self, double p, bool train) {
  const auto dropped = patch::dropout(self, p, train);
  if (!dropped) return nullptr;
  self.copy_(*dropped);
  return &self;
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  replace("native_dropout", native_dropout);
  replace("dropout", dropout, Level::Composite);
  replace("dropout_", dropout_, Level::Composite);
}

}  // namespace torchrand::patch
