#include "torch/choosing.h"
#include "torch/patch/drawing.h"

namespace torchrand::patch {
namespace {

constexpr int64_t kMostCategories = 1 << 24;  // torch refuses more

// Without replacement, torch goes on to weights of zero when the others run out. Our GPU kernel
// would stop at an assertion, so the host has to look first, which a CUDA graph cannot.
bool may_run_out_on_gpu(const Tensor& weights, int64_t samples) {
  return is_capturing(weights.device()) || weights.gt(0).sum(-1).min().item<int64_t>() < samples;
}

std::optional<Tensor> multinomial(const Tensor& weights, int64_t samples, bool replacement,
                                  Generator generator) {
  if (!is_within_reach(weights, generator) || !is_real_float(weights)) return {};
  if (weights.dim() < 1 || weights.dim() > 2 || weights.size(-1) > kMostCategories) return {};
  if (samples < 1) return {};
  if (weights.is_cuda() && !replacement && samples > 1 && may_run_out_on_gpu(weights, samples))
    return {};
  std::optional<ChoiceCall> call;
  if (!passes([&] { call.emplace("multinomial", weights, false, samples, replacement).survey(); }))
    return {};
  return call->choose(unreplayed_key(generator, weights.device()));
}

Tensor* multinomial_out(const Tensor& weights, int64_t samples, bool replacement,
                        Generator generator, Tensor& out) {
  if (out.scalar_type() != at::kLong || out.device() != weights.device()) return nullptr;
  if (out.dim() > kMaxWalkRank || !can_be_written(out)) return nullptr;
  const auto chosen = patch::multinomial(weights, samples, replacement, std::move(generator));
  if (!chosen) return nullptr;
  if (out.sizes() != chosen->sizes()) out.resize_(chosen->sizes());
  out.copy_(*chosen);
  return &out;
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  replace("multinomial", multinomial);
  replace("multinomial.out", multinomial_out);
}

}  // namespace torchrand::patch
